"""Patches of a whole slide, which this module writes as a pyramid of JPEG tiles in BigTIFF."""

import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from common import BATCHES, in_batches

import pixrush as px
from calls import libraries, sets
from calls.contender import Contender, require, require_equal

TILES_ACROSS = (400, 100, 25)  # The first level has 10.5 gigapixels.
PATCHES = 1024
SHORT, LONG, LONG8 = 3, 4, 16


def write_level(file: BinaryIO, across: int, is_reduced: bool) -> int:
    """Appends tiles in a random order and their directory, but for its link. Returns its offset."""
    tiles = sets.files_of("tiles")
    chosen = np.random.default_rng(across).integers(len(tiles), size=across**2)
    counts = np.array([len(tile) for tile in tiles], "<u8")[chosen]
    offsets = file.tell() + np.cumsum(counts) - counts
    file.writelines(tiles[index] for index in chosen)
    tables = file.seek(file.tell() + file.tell() % 2)
    file.write(offsets.tobytes() + counts.tobytes())
    side = across * sets.TILE_SIDE
    entries = [
        (254, LONG, 1, is_reduced),
        (256, LONG, 1, side),
        (257, LONG, 1, side),
        (258, SHORT, 3, 0x000800080008),
        (259, SHORT, 1, 7),  # The compression is JPEG.
        (262, SHORT, 1, 6),  # The samples are YCbCr.
        (277, SHORT, 1, 3),
        (284, SHORT, 1, 1),
        (322, LONG, 1, sets.TILE_SIDE),
        (323, LONG, 1, sets.TILE_SIDE),
        (324, LONG8, across**2, tables),
        (325, LONG8, across**2, tables + offsets.nbytes),
    ]
    directory = file.tell()
    file.write(struct.pack("<Q", len(entries)))
    file.writelines(struct.pack("<HHQQ", *entry) for entry in entries)
    return directory


def write_slide(path: Path) -> None:
    with path.open("wb") as file:
        file.write(b"II+\0\x08\0\0\0")
        for level, across in enumerate(TILES_ACROSS):
            link = file.tell()
            file.write(bytes(8))
            directory = write_level(file, across, level > 0)
            end = file.tell()
            file.seek(link)
            file.write(struct.pack("<Q", directory))
            file.seek(end)
        file.write(bytes(8))


def random_boxes(count: int) -> list[tuple[int, ...]]:
    side = sets.TILE_SIDE
    corners = np.random.default_rng(0).integers((TILES_ACROSS[0] - 1) * side, size=(count, 2))
    return [tuple(box) for box in np.hstack([corners, corners + side]).tolist()]


def decode_patches() -> Iterator[Contender]:
    """The boxes are too many for OpenSlide's cache of tiles, and nearly all touch four tiles."""
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "slide.tif"))
        write_slide(Path(path))
        boxes = random_boxes(4 * BATCHES * PATCHES)

        def decode(some: list[tuple[int, ...]]) -> px.Batch:
            return px.decode([path] * len(some), crop=some)

        calls = [libraries.slide_reader(path, sets.TILE_SIDE) for _ in range(libraries.CORES)]
        batch = decode(boxes[:PATCHES])
        for box, image in zip(boxes[:64], batch, strict=False):
            require(image.device != "cpu", "there is no GPU")
            require_equal(image.numpy(), calls[0](box))
        yield Contender(
            "pixrush", "decode, from the page cache", [decode], in_batches(boxes, PATCHES)
        )
        yield Contender("openslide", f"read_region, threads: {len(calls)}", list(calls), boxes)
