"""Transcodes a series of DICOM files to lossless JPEG, and verifies the result.

Usage: python dicom_series.py SERIES_FOLDER NEW_FOLDER
"""

import itertools
import sys
from pathlib import Path

import numpy as np
from pydicom import encaps, uid
from pydicom.pixels.utils import pixel_array

import pixrush as px
import pixrush.dicom

# What these photometric interpretations become once the frames are decoded.
DECODED_AS = {"YBR_FULL_422": "YBR_FULL", "YBR_ICT": "RGB", "YBR_RCT": "RGB"}


def transcode(source: Path, target: Path) -> None:
    series = pixrush.dicom.read_datasets(source)
    volume = pixrush.dicom.read_series(series).numpy()
    bits = max(series[0].BitsStored, 2)
    # JPEG has no signs, so it stores the low bits of each value.
    samples = (volume.astype(np.uint16) & (2**bits - 1)).astype("u1" if bits <= 8 else "u2")
    photometric = series[0].PhotometricInterpretation
    photometric = DECODED_AS.get(photometric, photometric)
    is_ycbcr = photometric == "YBR_FULL"
    files = iter(
        px.encode(samples, "jpeg", lossless=True, bits=bits, mode="ycbcr" if is_ycbcr else None)
    )

    target.mkdir(parents=True)
    pixrush.dicom.register()
    written = []
    for dataset in series:
        frames = itertools.islice(files, int(dataset.get("NumberOfFrames") or 1))
        dataset.PixelData = encaps.encapsulate([bytes(frame) for frame in frames])
        dataset["PixelData"].VR = "OB"
        for stale in ("ExtendedOffsetTable", "ExtendedOffsetTableLengths"):
            dataset.pop(stale, None)
        if dataset.file_meta.TransferSyntaxUID in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit):
            dataset.LossyImageCompression = "01"  # DICOM keeps this flag once it is set.
        dataset.file_meta.TransferSyntaxUID = uid.JPEGLosslessSV1
        dataset.PhotometricInterpretation = photometric
        path = target / Path(dataset.filename).name
        dataset.save_as(path)
        written.append(pixel_array(path, raw=True).reshape(-1, *volume.shape[1:]))
    if not np.array_equal(np.concatenate(written), volume):
        raise ValueError(f"{target} differs from its source")
    print(f"{len(volume)} frames verified, with values from {volume.min()} to {volume.max()}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        transcode(Path(sys.argv[1]), Path(sys.argv[2]))
    except (px.Error, OSError, ValueError) as error:
        sys.exit(f"dicom_series: {error}")
