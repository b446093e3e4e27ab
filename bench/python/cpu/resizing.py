"""The CPU engine's resize beside OpenCV's.

OpenCV antialiases only with INTER_AREA, so shrinking compares that with `box`.
"""

import cv2
import numpy as np

import pixrush as px
from pixrush._resizing import Filter

from . import Calls

INTERPOLATIONS = {"box": cv2.INTER_AREA, "bilinear": cv2.INTER_LINEAR, "bicubic": cv2.INTER_CUBIC}
TYPES = {"u8c3": ("uint8", 3), "u8": ("uint8", 1), "f32": ("float32", 1)}
SIZES = {"uhd": (3840, 2160), "hd": (1920, 1080), "720p": (1280, 720), "web": (500, 375)}
SIZES["224"] = (224, 224)
RESIZES: list[tuple[str, str, Filter]] = [
    ("uhd", "hd", "box"),
    ("hd", "720p", "box"),
    ("web", "224", "box"),
    ("hd", "uhd", "bilinear"),
    ("hd", "uhd", "bicubic"),
]


def calls_for(context: px.Context, kind: str, before: str, after: str, filter: Filter) -> Calls:
    dtype, channels = TYPES[kind]
    width, height = SIZES[after]
    shape = (*SIZES[before][::-1], channels)
    pixels = np.random.default_rng(1).integers(0, 256, shape, "uint8").astype(dtype)
    out = np.zeros((height, width, channels), dtype)
    return (
        lambda: context.resize(pixels, width=width, height=height, filter=filter, out=out),
        lambda: cv2.resize(pixels, (width, height), out, interpolation=INTERPOLATIONS[filter]),
    )


def cases(context: px.Context) -> dict[str, Calls]:
    return {
        f"resize/{kind}/{before}-{after}/{filter}": calls_for(context, kind, before, after, filter)
        for kind in TYPES
        for before, after, filter in RESIZES
    }
