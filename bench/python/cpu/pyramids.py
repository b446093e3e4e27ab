"""The CPU engine's pyramids and blending, each beside OpenCV's."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import pixrush as px

from . import Calls

HEIGHT, WIDTH = 2160, 3840
TYPES = {"u8c1": ("uint8", 1), "u8c3": ("uint8", 3), "u16c1": ("uint16", 1), "f32": ("float32", 1)}


def noise(seed: int, scale: int, dtype: str, channels: int) -> NDArray[Any]:
    shape = (HEIGHT // scale, WIDTH // scale, channels)
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8).astype(dtype)


def pyramid_calls(
    ours: Callable[..., object],
    theirs: Callable[..., object],
    image: NDArray[Any],
    out: NDArray[Any],
) -> Calls:
    return lambda: ours(image, out=out), lambda: theirs(image, out)


def blend(context: px.Context) -> Calls:
    images = [noise(seed, 1, "uint8", 3) for seed in (1, 2)]
    rising = np.tile(np.linspace(1, 254, WIDTH).astype(np.uint8), (HEIGHT, 1))
    masks = [rising, 255 - rising]
    out = np.empty_like(images[0])

    def in_opencv() -> object:
        blender = cv2.detail.MultiBandBlender(0, 5)
        blender.prepare((0, 0, WIDTH, HEIGHT))
        for image, mask in zip(images, masks, strict=True):
            blender.feed(image, mask, (0, 0))
        return blender.blend(np.empty(0), np.empty(0))

    return lambda: context.blend(images, masks, bands=5, out=out), in_opencv


def cases(context: px.Context) -> dict[str, Calls]:
    calls = {}
    for name, kind in TYPES.items():
        large, small = noise(1, 1, *kind), noise(2, 2, *kind)
        calls[f"pyr_down/{name}"] = pyramid_calls(
            context.pyr_down, cv2.pyrDown, large, small.copy()
        )
        calls[f"pyr_up/{name}"] = pyramid_calls(context.pyr_up, cv2.pyrUp, small, large.copy())
    return calls | {"blend/uhd": blend(context)}
