"""The picture that a notebook shows for an image."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# A notebook stores every picture that it shows, and scales larger ones down anyway.
_LONGEST_SIDE = 2048

# From Y, Cb and Cr, by BT.601.
_TO_RGB = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]])


def preview(planes: list[NDArray[Any]], height: int, width: int, mode: Any, bits: int) -> bytes:
    """An 8-bit PNG file. Floating-point samples are shown from 0 to 1."""
    from pixrush import _functions  # It makes images, and so imports this module.

    step = -(-max(height, width) // _LONGEST_SIDE)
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
    return bytes(
        _functions.encode((255 * shown).round().astype(np.uint8), "png", mode=mode, engine="cpu")
    )
