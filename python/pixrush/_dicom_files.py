"""The files of a DICOM series: reading, checking and sorting them."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pydicom
from pydicom import encaps
from pydicom.errors import InvalidDicomError
from pydicom.pixels.utils import pixel_array

from pixrush._dicom_plugin import SYNTAXES
from pixrush._errors import Error, invalid_argument, make_error

File = str | os.PathLike[str] | BinaryIO | pydicom.Dataset

_PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
# Direction cosines are stored as short decimals, which vary a little from slice to slice.
_COSINE_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Origin:
    """Which of the caller's files something comes from."""

    index: int
    filename: str | None

    def __str__(self) -> str:
        return self.filename or f"source {self.index}"

    def error(self, kind: str, cause: object, number: int = 0) -> Error:
        """Makes an error that names the file."""
        return make_error(kind, f"{self}: {kind}: {cause}", self.index, self.filename, number)

    @contextlib.contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Turns the many kinds of exception that pydicom raises into `pixrush.Error`."""
        try:
            yield
        except (Error, MemoryError, Warning):
            raise
        except InvalidDicomError as error:
            raise self.error("not_an_image", "the file is not DICOM") from error
        except NotImplementedError as error:
            raise self.error("unsupported", error) from error
        except Exception as error:
            if isinstance(error, OSError) and error.errno:
                raise self.error("io", error.strerror, error.errno) from error
            raise self.error("malformed", error) from error


class Slice:
    """One file of a series, which may have several frames."""

    def __init__(self, index: int, file: File) -> None:
        is_dataset = isinstance(file, pydicom.Dataset)
        name = getattr(file, "filename", None) if is_dataset else file
        self.origin = Origin(
            index, os.fspath(name) if isinstance(name, str | os.PathLike) else None
        )
        if not isinstance(file, str | os.PathLike | pydicom.Dataset) and not hasattr(file, "read"):
            raise TypeError(f"a file is a path, a binary file or a Dataset, not {type(file)}")
        with self.origin.translating_errors():
            self._read(file if isinstance(file, pydicom.Dataset) else pydicom.dcmread(file))

    def _read(self, dataset: pydicom.Dataset) -> None:
        if not any(keyword in dataset for keyword in _PIXEL_KEYWORDS):
            raise self.origin.error("not_an_image", "the file has no pixel data, or is cut short")
        self.dataset = dataset
        self.syntax = dataset.file_meta.TransferSyntaxUID
        self.shape = int(dataset.Rows), int(dataset.Columns), int(dataset.SamplesPerPixel)
        self.photometric = str(dataset.PhotometricInterpretation)
        kind = "ui"[dataset.PixelRepresentation] if "PixelData" in dataset else "f"
        self.dtype = np.dtype(f"{kind}{max(dataset.BitsAllocated // 8, 1)}")
        self.bits_stored = int(dataset.get("BitsStored") or 8 * self.dtype.itemsize)
        if not 1 <= self.bits_stored <= 8 * self.dtype.itemsize:
            raise ValueError(f"{self.bits_stored} bits are stored in samples of {self.dtype}")
        self.series = dataset.get("SeriesInstanceUID")
        self.number = _numbers(dataset, "InstanceNumber", 1)
        self.position = _numbers(dataset, "ImagePositionPatient", 3)
        self.orientation = _numbers(dataset, "ImageOrientationPatient", 6)

    def coded_frames(self) -> list[bytes]:
        """Returns the frames if pixrush decodes them, and otherwise none."""
        if self.syntax not in SYNTAXES:
            return []
        with self.origin.translating_errors():
            count = int(self.dataset.get("NumberOfFrames") or 1)
            table = self.dataset.get("ExtendedOffsetTable")
            offsets = (table, self.dataset.ExtendedOffsetTableLengths) if table else None
            frames = list(
                encaps.generate_frames(
                    self.dataset.PixelData, number_of_frames=count, extended_offsets=offsets
                )
            )
        if len(frames) < count:
            raise self.origin.error("truncated", f"the file has {len(frames)} of {count} frames")
        return frames

    def other_frames(self) -> Any:
        """Returns frames x rows x columns x samples as pydicom reads them, as it does RLE."""
        with self.origin.translating_errors():
            return pixel_array(self.dataset, raw=True).reshape(-1, *self.shape)


def _numbers(dataset: pydicom.Dataset, keyword: str, count: int) -> list[float] | None:
    """Returns the values of an element, or None unless it has that many numbers."""
    try:
        value = dataset.get(keyword)
        numbers = [float(number) for number in (value if count > 1 else [value])]
    except (TypeError, ValueError):
        return None
    return numbers if len(numbers) == count else None


def _check_alike(slices: list[Slice]) -> None:
    first = slices[0]
    for other in slices:
        for what, attribute in (
            ("series", "series"),
            ("rows, columns and samples", "shape"),
            ("sample type", "dtype"),
            ("photometric interpretation", "photometric"),
        ):
            own, wanted = getattr(other, attribute), getattr(first, attribute)
            if own != wanted:
                cause = f"the file has the {what} {own}, and {first.origin} has {wanted}"
                raise other.origin.error("invalid_argument", cause)


def _in_slice_order(slices: list[Slice]) -> list[Slice]:
    if all(one.number for one in slices):
        slices = sorted(slices, key=lambda one: one.number or [])
    if not all(one.position and one.orientation for one in slices):
        return slices
    cosines = np.array([one.orientation for one in slices])
    if np.ptp(cosines, axis=0).max() > _COSINE_TOLERANCE:
        return slices
    normal = np.cross(cosines[0, :3], cosines[0, 3:])
    depths = (np.array([one.position for one in slices]) * normal).sum(axis=1)
    return [slices[i] for i in np.argsort(depths, kind="stable")]


def read_slices(files: File | Iterable[File]) -> list[Slice]:
    """Reads the files of one series, or of a folder, and returns them in slice order."""
    listed: Any = files
    if isinstance(files, str | os.PathLike) and os.path.isdir(files):
        listed = sorted(
            path
            for path in Path(files).iterdir()
            if path.is_file() and path.name != "DICOMDIR" and not path.name.startswith(".")
        )
    elif isinstance(files, str | os.PathLike | pydicom.Dataset) or hasattr(files, "read"):
        listed = [files]
    slices = [Slice(index, file) for index, file in enumerate(listed)]
    if not slices:
        raise invalid_argument("the series has no files")
    _check_alike(slices)
    return _in_slice_order(slices)
