"""The CPU engine's filters, and OpenCV's, on 4K images of noise."""

from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import pixrush as px

from . import Calls


def cases(context: px.Context) -> dict[str, Calls]:
    random = np.random.default_rng(1)
    images: dict[str, NDArray[Any]] = {
        "f32": random.random((2160, 3840, 1), np.float32),
        "u8c3": random.integers(0, 256, (2160, 3840, 3), np.uint8),
    }
    calls: dict[str, Calls] = {}
    for name, image in images.items():
        out = np.empty_like(image)
        for side in (3, 5, 7, 15):
            kernel = random.random((side, side), np.float32)
            kernel /= kernel.sum()
            calls[f"filter/{name}/{side}"] = (
                partial(context.filter2d, image, kernel, out=out),
                partial(cv2.filter2D, image, -1, kernel, out),
            )
        for side in (7, 15):
            row = random.random(side, np.float32)
            row /= row.sum()
            calls[f"separable/{name}/{side}"] = (
                partial(context.separable, image, row, out=out),
                partial(cv2.sepFilter2D, image, -1, row, row, out),
            )
        calls[f"gaussian/{name}/7"] = (
            partial(context.gaussian_blur, image, size=7, out=out),
            partial(cv2.GaussianBlur, image, (7, 7), 0, out),
        )
        target = image[::-1].copy()
        calls[f"compare/{name}"] = (
            partial(context.compare, image, target),
            partial(cv2.norm, image, target, cv2.NORM_L1),
        )
    return calls
