"""Pillow's operations, and the steps that torchvision's transforms take on Pillow's images."""

import io
import math

import numpy as np
import PIL
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

# pixrush's names for the order of the resize passes and the rounding of the installed Pillow.
ORDER = "pillow13" if int(PIL.__version__.split(".")[0]) >= 13 else "pillow12"
ROUNDING = (
    "pillow13.1" if tuple(map(int, PIL.__version__.split(".")[:2])) >= (13, 1) else "pillow12"
)

FILTERS = ["nearest", "box", "bilinear", "bicubic", "lanczos"]
FITS = {"contain": ImageOps.contain, "cover": ImageOps.fit, "pad": ImageOps.pad}


def resized(pixels, size, filter, fit="stretch", **options):
    image = as_image(pixels)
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


def as_image(pixels):
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def warped(pixels, matrix, size, filter="nearest", fill=None):
    kind = Image.Transform.AFFINE if len(matrix) == 6 else Image.Transform.PERSPECTIVE
    image = as_image(pixels).transform(
        size, kind, tuple(matrix), Image.Resampling[filter.upper()], fillcolor=fill
    )
    return np.atleast_3d(image)


def shifted_hue(image, turn):
    """Shifts the hue as torchvision's `adjust_hue` does."""
    if image.mode == "L":
        return image
    hue, *others = image.convert("HSV").split()
    hue = hue.point(lambda level: (level + int(turn * 255)) % 256)
    return Image.merge("HSV", (hue, *others)).convert("RGB")


def _only_if(change):
    return lambda image, wanted=True: change(image) if wanted else image


# The steps of `adjust` in their order, on images without alpha.
ADJUSTMENTS = {
    "brightness": lambda image, factor: ImageEnhance.Brightness(image).enhance(factor),
    "contrast": lambda image, factor: ImageEnhance.Contrast(image).enhance(factor),
    "saturation": lambda image, factor: ImageEnhance.Color(image).enhance(factor),
    "hue": shifted_hue,
    "sharpness": lambda image, factor: ImageEnhance.Sharpness(image).enhance(factor),
    "posterize": lambda image, bits: ImageOps.posterize(image, int(bits)),
    "solarize": ImageOps.solarize,
    "autocontrast": _only_if(ImageOps.autocontrast),
    "equalize": _only_if(ImageOps.equalize),
    "invert": _only_if(ImageOps.invert),
}


def adjusted(pixels, **values):
    colors = 1 if pixels.shape[2] < 3 else 3
    image = as_image(pixels[..., :colors])
    for name, step in ADJUSTMENTS.items():
        image = step(image, values[name]) if name in values else image
    return np.dstack([image, pixels[..., colors:]])


def augmented(pixels, steps, filter="nearest", fill=0):
    """Replays the steps that a loader has drawn, with the calls that torchvision makes."""
    image = as_image(pixels)
    options = {
        "resample": Image.Resampling[filter.upper()],
        "fillcolor": (fill,) * len(image.getbands()),
    }
    for name, value in steps:
        angle = math.radians(math.degrees(math.atan(value)))
        matrix = {
            "shear_x": (1, math.tan(angle), 0, 0, 1, 0),
            "shear_y": (1, 0, 0, math.sin(angle) / math.cos(angle), 1, 0),
            "translate_x": (1, 0, -value, 0, 1, 0),
            "translate_y": (1, 0, 0, 0, 1, -value),
        }.get(name)
        if matrix is not None:
            image = image.transform(image.size, Image.Transform.AFFINE, matrix, **options)
        elif name == "rotate":
            image = image.rotate(value, **options)
        elif name == "gray":
            image = image.convert("L").convert(image.mode)
        elif name == "blur":
            image = image.filter(ImageFilter.GaussianBlur(value))
        elif name in ("autocontrast", "equalize"):
            image = ADJUSTMENTS[name](image)
        else:
            image = ADJUSTMENTS[name](image, value)
    return np.atleast_3d(image)


def row_of(pixels, view, row, size, filter="bilinear"):
    """Returns a loader's row after its crop, resize and flip."""
    resized_row = resized_crop(pixels, view.crops[row], size, filter)
    return np.ascontiguousarray(resized_row[:, :: -1 if view.flips[row] else 1])
