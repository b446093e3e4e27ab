"""The CPU engine's corners and flow beside OpenCV's."""

import cv2
import numpy as np

import pixrush as px

from . import Calls


def cases(context: px.Context) -> dict[str, Calls]:
    """The frames are a 1080p texture before and after the camera rotates, zooms and pans."""
    noise = np.random.default_rng(0).normal(size=(1080, 1920))
    texture = sum(sigma * cv2.GaussianBlur(noise, (0, 0), sigma) for sigma in (1.5, 5, 15))
    before = np.clip(128 + 60 * texture, 0, 255).astype("uint8")
    motion = cv2.getRotationMatrix2D((960, 540), 0.3, 1.005) + np.array([[0, 0, 3.3], [0, 0, -2.1]])
    after = cv2.warpAffine(before, motion, (1920, 1080), borderMode=cv2.BORDER_REPLICATE)
    [points] = context.corners(before, max_corners=10_000).numpy()
    moved = np.empty_like(points)
    return {
        "corners/hd": (
            lambda: context.corners(before, max_corners=10_000),
            lambda: cv2.goodFeaturesToTrack(before, 10_000, 0.01, 7),
        ),
        "track/hd": (
            lambda: context.track(before, after, points),
            lambda: cv2.calcOpticalFlowPyrLK(before, after, points, moved),
        ),
    }
