"""A Loader finds the files of every format in folders and in shards."""

from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from shards import numbers_in, saved, write_tar

import pixrush as px

OPTIONS = {"width": 4, "height": 4, "dtype": "uint8", "device": "cpu"}
KINDS = {"avif": "avif", "bmp": "bmp", "gif": "gif", "j2k": "jpeg2000", "jls": None}
KINDS |= {"JP2": "jpeg2000", "pgm": "ppm", "svs": "tiff", "tif": "tiff", "webp": "webp"}


@pytest.fixture
def files():
    """The names and the bytes of files whose pixels all hold their index."""
    named = []
    for index, (extension, kind) in enumerate(KINDS.items()):
        pixels = np.full((8, 8), index, np.uint8)
        exact = {"lossless": True, "quality": 100} if kind in ("avif", "webp") else {}
        data = saved(pixels, kind, **exact) if kind else bytes(imagecodecs.jpegls_encode(pixels))
        named.append((f"{index}.{extension}", data))
    return named


def test_a_folder(files):
    Path("root/class").mkdir(parents=True)
    for name, data in [*files, ("notes.txt", b"words")]:
        Path("root/class", name).write_bytes(data)
    [batch] = px.Loader.folder("root", len(files), **OPTIONS)
    assert sorted(numbers_in(batch)) == list(range(len(files)))


def test_a_shard(files):
    [batch] = px.Loader.shards([write_tar("a.tar", files)], len(files), **OPTIONS)
    assert sorted(numbers_in(batch)) == list(range(len(files)))
