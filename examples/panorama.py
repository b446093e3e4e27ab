"""Joins two overlapping photographs, side by side, without a visible seam.

Usage: python panorama.py LEFT RIGHT OVERLAP_PIXELS RESULT.jpg
"""

import sys
from pathlib import Path

import numpy as np

import pixrush as px


def main(left_file: str, right_file: str, overlap: str, result: str) -> None:
    left, right = px.decode([left_file, right_file])  # On the GPU, if there is one.
    offset = left.width - int(overlap)
    seam = offset + int(overlap) // 2

    # Each image is weighted on its own side of the seam. Its pixels past the seam show how it
    # continues.
    masks = [np.zeros((image.height, image.width), np.uint8) for image in (left, right)]
    masks[0][:, :seam] = 255
    masks[1][:, seam - offset :] = 255

    canvas = px.blend([left, right], masks, offsets=[(0, 0), (offset, 0)], bands=5)
    Path(result).write_bytes(bytes(px.encode(canvas, "jpeg", quality=90)))
    print(f"{result}: {canvas.width} x {canvas.height} pixels, blended on {canvas.device}")


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
