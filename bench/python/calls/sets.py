"""The sets of the plain calls. Pillow derives most of them from the standard sets."""

import functools
import io
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import PIL.Image
from common import SETS, repeated

TILE_SIDE = 256


def paths_of(name: str) -> list[Path]:
    return sorted((SETS / name).iterdir())


def pictures_of(name: str) -> Iterator[PIL.Image.Image]:
    for path in paths_of(name):
        with PIL.Image.open(path) as picture:
            yield picture


def saved(picture: PIL.Image.Image, file_format: str, **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, file_format, **options)
    return file.getvalue()


def shrunk(side: int, file_format: str, **options: Any) -> list[bytes]:
    pictures = (each.convert("RGB").resize((side, side)) for each in pictures_of("imagenet"))
    return [saved(picture, file_format, **options) for picture in pictures]


def tiles() -> list[bytes]:
    return [
        saved(picture.crop((left, top, left + TILE_SIDE, top + TILE_SIDE)), "jpeg", quality=80)
        for picture in pictures_of("hd")
        for top in range(0, picture.height - TILE_SIDE + 1, TILE_SIDE)
        for left in range(0, picture.width - TILE_SIDE + 1, TILE_SIDE)
    ]


def progressive() -> list[bytes]:
    options = {"quality": "keep", "progressive": True}
    return [saved(picture, "jpeg", **options) for picture in pictures_of("imagenet")]


def converted(name: str, file_format: str, **options: Any) -> list[bytes]:
    pictures = [each.convert("RGB") for each in pictures_of(name)]
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda picture: saved(picture, file_format, **options), pictures))


PREDICTOR_2 = {"tiffinfo": {317: 2}}
DERIVED: dict[str, Callable[[], list[bytes]]] = {
    "tiles": tiles,
    "tiny": lambda: shrunk(64, "jpeg", quality=75),
    # Pillow would copy the ICC profiles, and the rival's libpng prints warnings about some.
    "tiny-png": lambda: shrunk(32, "png", icc_profile=None),
    "imagenet-progressive": progressive,
    "tiff-jpeg": lambda: converted("hd", "tiff", compression="jpeg", quality=90),
    "tiff-deflate": lambda: converted(
        "hd", "tiff", compression="tiff_adobe_deflate", **PREDICTOR_2
    ),
    "tiff-lzw": lambda: converted("hd", "tiff", compression="tiff_lzw", **PREDICTOR_2),
    "webp": lambda: converted("imagenet", "webp", quality=80),
}


@functools.cache
def files_of(name: str) -> list[bytes]:
    return DERIVED[name]() if name in DERIVED else [path.read_bytes() for path in paths_of(name)]


def copies_of(name: str, count: int) -> list[bytes]:
    """Repeats the set's files. Each copy has a buffer of its own."""
    return [bytes(memoryview(file)) for file in repeated(files_of(name), count)]
