"""The picture that a notebook shows for an image."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixrush import _core
from pixrush._native_contexts import host_context

# A notebook stores every picture that it shows, and scales larger ones down anyway.
_MAX_SIDE = 2048

# The matrix from Y, Cb and Cr to RGB, by BT.601.
_TO_RGB = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]])


def preview(planes: list[NDArray[Any]], height: int, width: int, mode: str, bits: int) -> bytes:
    """Returns an 8-bit PNG file. Floating-point samples are shown from 0 to 1."""
    step = -(-max(height, width) // _MAX_SIDE)
    rows, columns = np.ogrid[0:height:step, 0:width:step]
    pixels = np.dstack(
        [p[rows * p.shape[0] // height, columns * p.shape[1] // width] for p in planes]
    )
    white = 1.0 if pixels.dtype.kind == "f" else min(2**bits - 1, np.iinfo(pixels.dtype).max)
    shown = np.nan_to_num(pixels.astype(np.float32) / white).clip(0, 1)
    if mode == "cmyk":
        shown, mode = shown[..., :3] * shown[..., 3:], "rgb"
    elif mode in ("ycbcr", "nv12") and shown.shape[2] == 3:
        shown, mode = ((shown - (0, 128 / 255, 128 / 255)) @ _TO_RGB).clip(0, 1), "rgb"
    elif mode == "ycbcr":
        mode = "luma"
    description = _core.ImageDescription(mode, False, False, None)
    image = _core.ImageArgument([(255 * shown).round().astype(np.uint8)], False, description)
    request = _core.EncodeRequest("png", {"engine": "cpu"}, 1, 0)
    files, errors = host_context("cpu", False).encode(image, request)
    if files[0] is None:
        raise errors[0]
    return bytes(files[0])
