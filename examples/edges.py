"""Writes a picture's edges in relief: python edges.py photo.jpg edges.png.

The pixels stay on the GPU, if there is one, from the decoder to the encoder.
"""

import sys
from pathlib import Path

import pixrush as px

source, target = sys.argv[1:]
smooth = px.gaussian_blur(px.decode(source, mode="gray"), sigma=1.5)
# The horizontal Sobel gradient, centred on middle grey.
relief = px.separable(smooth, [-1, 0, 1], [1, 2, 1], scale=0.5, offset=128)
Path(target).write_bytes(px.encode(relief, "png"))
