"""Small pictures, and the files that Pillow makes of them."""

import io

import numpy as np
from PIL import Image


def picture(mode, size=(37, 21)):
    """Returns smooth noise, which is the same for each size."""
    noise = np.random.default_rng(size).bytes(size[0] * size[1])
    bands = Image.frombytes("RGBA", (size[0] // 2, size[1] // 2), noise).split()
    smooth = Image.merge("RGBA", [band.resize(size) for band in bands])
    return smooth.convert(mode) if "A" in mode else smooth.convert("RGB").convert(mode)


def saved(image, name, **options):
    """Returns the bytes of a file in the named format."""
    file = io.BytesIO()
    image.save(file, name, **options)
    return file.getvalue()
