"""Joins two overlapping photographs, side by side, without a visible seam.

Usage: python panorama.py LEFT RIGHT OVERLAP_PIXELS RESULT.jpg [DEGREES]
DEGREES turns the right photograph anticlockwise about the middle of the seam, to level it.
"""

import math
import sys
from pathlib import Path

import numpy as np

import pixrush as px


def rotation(degrees: float, x: float, y: float) -> list[list[float]]:
    """Returns the matrix of a turn about (x, y). It takes the result's points to the image's."""
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return [[cosine, -sine, x - cosine * x + sine * y], [sine, cosine, y - sine * x - cosine * y]]


def main(left_file: str, right_file: str, overlap: str, result: str, degrees: str = "0") -> None:
    left, right = px.decode([left_file, right_file])  # On the GPU, if there is one.
    offset = left.width - int(overlap)
    seam = int(overlap) // 2  # This is a column of the right image.

    # A white image that is warped alike shows where the tile has picture.
    matrix = rotation(float(degrees), seam, right.height / 2)
    tile = px.warp(right, matrix, filter="bicubic")
    white = np.full((right.height, right.width), 255, np.uint8)
    tile_mask = px.warp(white, matrix).numpy()[..., 0].copy()

    # The tile is weighted on its own side of the seam, and the left image everywhere else. An
    # image's pixels past the seam show how it continues.
    tile_mask[:, :seam] = 0
    left_mask = np.full((left.height, left.width), 255, np.uint8)
    left_mask[: right.height, offset:] -= tile_mask[: left.height, : int(overlap)]

    canvas = px.blend([left, tile], [left_mask, tile_mask], offsets=[(0, 0), (offset, 0)], bands=5)
    Path(result).write_bytes(bytes(px.encode(canvas, "jpeg", quality=90)))
    print(f"{result}: {canvas.width} x {canvas.height} pixels, blended on {canvas.device}")


if __name__ == "__main__":
    if len(sys.argv) not in (5, 6):
        sys.exit(__doc__)
    main(*sys.argv[1:])
