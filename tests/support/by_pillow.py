"""Pillow's resizing, and the steps that torchvision's transforms take on Pillow's images."""

import io

import numpy as np
import PIL
from PIL import Image, ImageOps

# pixrush's name for the order of the two resize passes in the installed Pillow.
ORDER = "pillow13" if int(PIL.__version__.split(".")[0]) >= 13 else "pillow12"

FILTERS = ["nearest", "box", "bilinear", "bicubic", "lanczos"]
FITS = {"contain": ImageOps.contain, "cover": ImageOps.fit, "pad": ImageOps.pad}


def resized(pixels, size, filter, fit="stretch", **options):
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    method = Image.Resampling[filter.upper()]
    return np.atleast_3d(FITS.get(fit, Image.Image.resize)(image, size, method, **options))


def decoded(file, mode="RGB"):
    return np.atleast_3d(ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert(mode))


def resized_crop(pixels, crop, size, filter="bilinear"):
    left, top, right, bottom = crop
    return resized(pixels[top:bottom, left:right], size, filter)


def centre(pixels, shorter_side, size, filter="bilinear"):
    """Applies `Resize(shorter_side)` and then `CenterCrop`, which pads a smaller image."""
    sides = pixels.shape[1::-1]
    pixels = resized(pixels, [int(shorter_side * side / min(sides)) for side in sides], filter)
    missing = [max(want - have, 0) for want, have in zip(size[::-1], pixels.shape, strict=False)]
    pixels = np.pad(pixels, [(n // 2, n - n // 2) for n in missing] + [(0, 0)])
    top, left = round((pixels.shape[0] - size[1]) / 2), round((pixels.shape[1] - size[0]) / 2)
    return pixels[top : top + size[1], left : left + size[0]]
