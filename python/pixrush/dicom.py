"""DICOM through pydicom, which `pip install pixrush[dicom]` brings.

>>> pixrush.dicom.register()  # `Dataset.pixel_array` now decodes with pixrush.
>>> volume = pixrush.dicom.read_series("ct/")  # Slices x rows x columns x 1, on the GPU.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import uid
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import convert_color_space

from pixrush import _dicom_plugin
from pixrush._dicom_files import File, Slice, read_slices
from pixrush._dicom_plugin import AS_STORED, SYNTAXES, samples_of
from pixrush._functions import decode, filter2d, info, upload
from pixrush._images import Batch, Image
from pixrush._results import InfoList
from pixrush._types import Device

__all__ = ["read_datasets", "read_series", "register"]

_PLUGIN_NAME = "pixrush"


def register() -> None:
    """Makes pixrush pydicom's first choice for JPEG, lossless JPEG, JPEG-LS, JPEG 2000 and HTJ2K.

    pydicom goes on to its other plugins if pixrush refuses a frame. It decodes one frame at a time,
    so the plugin works on the CPU. Calling this again changes nothing.
    """
    for syntax in SYNTAXES:
        decoder = get_decoder(syntax)
        if _PLUGIN_NAME not in decoder.available_plugins:
            decoder.add_plugin(_PLUGIN_NAME, (_dicom_plugin.__name__, "decode_frame"))
        # pydicom tries plugins in the order of this dictionary, and has no call that changes it.
        plugins = getattr(decoder, "_available", {})
        for name in [name for name in plugins if name != _PLUGIN_NAME]:
            plugins[name] = plugins.pop(name)


def read_datasets(paths: File | Iterable[File]) -> list[pydicom.Dataset]:
    """Reads and checks a series as `read_series` does, and returns its data sets in slice order.

    They have each slice's position, spacing and rescale, and `read_series` takes them too.
    """
    return [one.dataset for one in read_slices(paths)]


def read_series(
    paths: File | Iterable[File], *, device: Device = None, as_rgb: bool = False
) -> Batch:
    """Decodes all frames of a series in one batch, to the values of pydicom's `pixel_array`.

    Files are sorted by their position along the normal of the slices, and failing that by
    InstanceNumber. The frames of one file keep their order. No rescale, window or palette is
    applied.

    Args:
        paths: A folder, one file, or any iterable of files. A file is a path, an open binary file
            or a pydicom `Dataset`.
        device: Where the result is placed: `cpu`, `cuda` or `cuda:N`. By default on the current GPU
            if there is one.
        as_rgb: Whether YBR_FULL and YBR_FULL_422 become RGB, as pydicom converts them. By default
            the samples stay as they are stored, as with pydicom's `raw=True`.

    Returns:
        One array of frames x rows x columns x samples, which `from_dlpack` takes without a copy.
        Its type is `uint8`, `uint16`, `float32`, or `int16` for signed data.

    Raises:
        Error: With the `index` and `filename` of a file that cannot be read, or that differs from
            the first in its series, size, sample type or photometric interpretation.
    """
    slices = read_slices(paths)
    first = slices[0]
    if first.dtype.itemsize > 2 and first.dtype != np.float32:
        raise first.origin.error("unsupported", f"a volume cannot hold samples of {first.dtype}")
    coded = [one.coded_frames() for one in slices]
    frames = [frame for own in coded for frame in own]
    owners = [one for one, own in zip(slices, coded, strict=True) for _ in own]
    converts = as_rgb and first.photometric in ("YBR_FULL", "YBR_FULL_422")
    if all(coded) and not converts:
        volume = _decode_in_place(frames, owners, device)
        if volume is not None:
            return volume

    images = iter(_decode(frames, owners, "cpu"))
    arrays: list[NDArray[Any]] = []
    for one, own in zip(slices, coded, strict=True):
        arrays += [_values_of(next(images), one) for _ in own] or list(one.other_frames())
    if converts:
        with first.origin.translating_errors():
            arrays = [convert_color_space(array, "YBR_FULL", "RGB") for array in arrays]
    dtype = np.int16 if first.dtype == np.int8 else first.dtype
    volume = upload([array.astype(dtype, copy=False) for array in arrays], device=device)
    assert isinstance(volume, Batch)
    return volume


def _raise_first_error(results: Batch | InfoList, owners: list[Slice]) -> None:
    """Raises the error of a frame as that of its file."""
    for error in results.errors[:1]:
        index = error.index or 0
        owner = owners[index]
        cause = str(error).partition(f"{error.kind}: ")[2]
        raise owner.origin.error(error.kind, f"frame {index - owners.index(owner)}: {cause}")


def _decode(frames: list[bytes], owners: list[Slice], device: Device) -> Batch:
    batch = decode(frames, device=device, on_error="keep", **AS_STORED)
    _raise_first_error(batch, owners)
    return batch


def _value_bits(owner: Slice, precision: int) -> int:
    """Returns how many low bits of a frame's samples pydicom takes for the value and its sign."""
    return owner.bits_stored if owner.syntax in uid.JPEGTransferSyntaxes else precision


def _values_of(image: Image, owner: Slice) -> NDArray[Any]:
    """Returns a frame on the host, with its spare bits cleared or set to the sign."""
    with owner.origin.translating_errors():
        values = samples_of(image, owner.shape, owner.dtype)
    spare_bits = 8 * values.itemsize - _value_bits(owner, image.bits)
    if spare_bits > 0:
        values <<= spare_bits
        values >>= spare_bits
    return values


def _decode_in_place(frames: list[bytes], owners: list[Slice], device: Device) -> Batch | None:
    """Decodes straight to the device. Returns None if the samples need work on the host."""
    infos = info(frames, on_error="keep")
    _raise_first_error(infos, owners)
    codings = {
        ((one.height, one.width, one.channels), one.dtype, one.bits, _value_bits(owner, one.bits))
        for one, owner in zip(infos, owners, strict=True)
    }
    shape, dtype, precision, bits = codings.pop()
    if codings or shape != owners[0].shape or precision > bits:
        return None
    if dtype == owners[0].dtype:
        return _decode(frames, owners, device)
    # Only JPEG is decoded on the GPU, so the other formats lose nothing on the way through NumPy.
    if (
        dtype == "uint16"
        and owners[0].dtype == np.int16
        and owners[0].syntax in uid.JPEGTransferSyntaxes
    ):
        return _extend_signs(_decode(frames, owners, device), 16 - bits)
    return None


class _AsSigned:
    """Shows a batch of `uint16` on a GPU as `int16`."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.__cuda_array_interface__ = batch.__cuda_array_interface__ | {"typestr": "<i2"}


def _extend_signs(batch: Batch, spare_bits: int) -> Batch:
    """Shifts the sign to the top bit and back. Filters multiply by powers of two exactly."""
    if spare_bits > 0:
        batch = filter2d(batch, [[2.0**spare_bits]])
    signed: Any = batch.numpy().view(np.int16) if batch.device == "cpu" else _AsSigned(batch)
    volume: Batch = filter2d(signed, [[2.0**-spare_bits]], device=batch.device)
    return volume
