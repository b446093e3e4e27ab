"""A decoding plugin for pydicom, which fixes the names and signatures of what it exports."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import uid
from pydicom.pixels.decoders.base import DecodeRunner

from pixrush._decoding import PixelOptions
from pixrush._functions import decode
from pixrush._images import Image

SYNTAXES = (
    uid.JPEGBaseline8Bit,
    uid.JPEGExtended12Bit,
    uid.JPEGLossless,
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEGLSNearLossless,
    uid.JPEG2000Lossless,
    uid.JPEG2000,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.HTJ2K,
)
DECODER_DEPENDENCIES = dict.fromkeys(SYNTAXES, ("pixrush",))

# The data set says what the components hold. Calling them RGB leaves them unconverted.
AS_STORED: PixelOptions = {"mode": "native", "colorspace": "rgb", "orient": False}


def is_available(syntax: str) -> bool:
    """Returns whether the plugin decodes a transfer syntax."""
    return syntax in SYNTAXES


def samples_of(image: Image, shape: tuple[int, int, int], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Returns the bits of a frame on the host in the data set's type, in place if they fit it."""
    if image.shape != shape:
        raise ValueError(f"a frame has the shape {image.shape}, and the data set says {shape}")
    samples = image.numpy()
    if samples.itemsize == dtype.itemsize:
        return samples.view(dtype)
    bits = 8 * dtype.itemsize
    if image.bits > bits and (int(samples.max()) >> bits > 0 or int(samples.min()) >> bits < -1):
        raise ValueError(f"a frame has samples of more than the {bits} bits that are allocated")
    return samples.astype(dtype)


def decode_frame(frame: bytes, runner: DecodeRunner) -> bytearray:
    """Decodes one frame. pydicom then extends signs and converts colours."""
    # The CPU engine never starts CUDA, which a process that forks later could not use.
    image = decode(frame, device="cpu", engine="cpu", **AS_STORED)
    shape = runner.rows, runner.columns, runner.samples_per_pixel
    pixels = bytearray(samples_of(image, shape, runner.pixel_dtype).data)
    runner.set_option("planar_configuration", 0)
    runner.set_option("bits_allocated", max(runner.bits_allocated, 8))
    if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
        runner.set_option("photometric_interpretation", "RGB")  # JPEG 2000 undoes these itself.
    return pixels
