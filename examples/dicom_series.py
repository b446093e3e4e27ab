"""Transcodes a series of JPEG-compressed DICOM files to lossless JPEG, and verifies the result.

Usage: python dicom_series.py SERIES_FOLDER NEW_FOLDER
"""

import io
import itertools
import sys
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import encaps, uid

import pixrush as px

LOSSLESS = (uid.JPEGLossless, uid.JPEGLosslessSV1)
LOSSY = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
# DICOM says what the components hold, and the JPEG's own markers often do not.
COLORSPACES: dict[str, Literal["rgb", "ycbcr"]] = {
    "RGB": "rgb",
    "YBR_FULL": "ycbcr",
    "YBR_FULL_422": "ycbcr",
}


def frame_count(dataset: pydicom.Dataset) -> int:
    return int(dataset.get("NumberOfFrames") or 1)


def decode(series: list[pydicom.FileDataset]) -> px.Batch:
    """Decodes all frames of all files in one batch."""
    frames: list[bytes] = []
    for dataset in series:
        if (syntax := dataset.file_meta.TransferSyntaxUID) not in LOSSLESS + LOSSY:
            raise ValueError(f"{dataset.filename!r} is not JPEG, but {syntax.name}")
        if "PixelData" not in dataset:
            raise ValueError(f"{dataset.filename!r} has no pixels")
        file_frames = list(
            encaps.generate_frames(dataset.PixelData, number_of_frames=frame_count(dataset))
        )
        if len(file_frames) != frame_count(dataset):
            raise ValueError(
                f"{dataset.filename!r} has {len(file_frames)} of {frame_count(dataset)} frames"
            )
        frames += file_frames
    kinds = {(d.PhotometricInterpretation, d.file_meta.TransferSyntaxUID in LOSSY) for d in series}
    if len(kinds) != 1:
        raise ValueError("the folder does not hold one series of one kind of pixels")
    ((photometric, is_lossy),) = kinds
    return px.decode(
        frames,
        # `native` turns lossy YCbCr into RGB. Lossless YCbCr stays, and is written as such.
        mode="ycbcr" if photometric == "YBR_FULL" and not is_lossy else "native",
        colorspace=COLORSPACES.get(photometric, "auto"),
        orient=False,
    )


def stored_values(image: px.Image, dataset: pydicom.Dataset) -> NDArray[Any]:
    """Returns the values as pydicom's `pixel_array` has them, with the signs that JPEG lacks."""
    samples = np.dstack([plane.numpy() for plane in image.planes])
    if dataset.PixelRepresentation == 0:
        return samples
    spare_bits = 16 - int(dataset.BitsStored)
    return (samples.astype(np.uint16) << spare_bits).view(np.int16) >> spare_bits


def transcode(source: Path, target: Path) -> None:
    paths = sorted(path for path in source.iterdir() if path.is_file())
    series = [pydicom.dcmread(path) for path in paths]
    batch = decode(series)
    files = iter(px.encode(batch, "jpeg", lossless=True))  # Each frame keeps its depth.
    contents = [io.BytesIO() for _ in series]
    for content, dataset in zip(contents, series, strict=True):
        if dataset.file_meta.TransferSyntaxUID in LOSSY:
            dataset.LossyImageCompression = "01"  # DICOM keeps this flag once it is set.
            if dataset.PhotometricInterpretation in COLORSPACES:
                dataset.PhotometricInterpretation = "RGB"
        file_frames = [bytes(file) for file in itertools.islice(files, frame_count(dataset))]
        dataset.PixelData = encaps.encapsulate(file_frames)
        for stale in ("ExtendedOffsetTable", "ExtendedOffsetTableLengths"):
            dataset.pop(stale, None)
        dataset.file_meta.TransferSyntaxUID = uid.JPEGLosslessSV1
        dataset.save_as(content)
    target.mkdir(parents=True)
    for path, content in zip(paths, contents, strict=True):
        (target / path.name).write_bytes(content.getvalue())

    written = [pydicom.dcmread(target / path.name) for path in paths]
    owners = [dataset for dataset in written for _ in range(frame_count(dataset))]
    extremes = []
    for before, after, dataset in zip(batch, decode(written), owners, strict=True):
        values = stored_values(after, dataset)
        if not np.array_equal(values, stored_values(before, dataset)):
            raise ValueError(f"{dataset.filename!r} differs from its source")
        extremes += [values.min(), values.max()]
    print(f"{len(batch)} frames verified, with values from {min(extremes)} to {max(extremes)}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        transcode(Path(sys.argv[1]), Path(sys.argv[2]))
    except (px.Error, pydicom.errors.InvalidDicomError, OSError, TypeError, ValueError) as error:
        sys.exit(f"dicom_series: {error}")
