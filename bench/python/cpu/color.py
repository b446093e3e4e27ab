"""`convert_color` on the CPU, and OpenCV's `cvtColor`."""

import cv2
import numpy as np

import pixrush as px

from . import Calls


def cases(context: px.Context) -> dict[str, Calls]:
    rgb = np.random.default_rng(1).integers(0, 256, (2160, 3840, 3), np.uint8)
    gray, other = np.empty_like(rgb[..., 0]), np.empty_like(rgb)
    nv12 = context.convert_color(rgb, "nv12").numpy()
    return {
        "color/gray": (
            lambda: context.convert_color(rgb, "gray", out=gray),
            lambda: cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY, gray),
        ),
        "color/bgr": (
            lambda: context.convert_color(rgb, "bgr", out=other),
            lambda: cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR, other),
        ),
        "color/from-nv12": (
            lambda: context.convert_color(nv12, "rgb", mode="nv12", out=other),
            lambda: cv2.cvtColor(nv12, cv2.COLOR_YUV2RGB_NV12, other),
        ),
    }
