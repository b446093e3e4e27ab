"""The picture that a notebook shows for an image."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# A notebook stores every picture that it shows, and scales larger ones down anyway.
_LONGEST_SIDE = 2048


def preview(pixels: NDArray[Any], mode: Any, bits: int) -> bytes:
    """An 8-bit PNG file. Floating-point samples are shown from 0 to 1."""
    from pixrush import _functions  # It makes images, and so imports this module.

    step = -(-max(pixels.shape[:2]) // _LONGEST_SIDE)
    white = 1.0 if pixels.dtype.kind == "f" else min(2**bits - 1, np.iinfo(pixels.dtype).max)
    shown = np.nan_to_num(pixels[::step, ::step].astype(np.float32) / white).clip(0, 1)
    if mode == "cmyk":
        shown, mode = shown[..., :3] * shown[..., 3:], "rgb"
    return bytes(_functions.encode((255 * shown).round().astype(np.uint8), "png", mode=mode))
