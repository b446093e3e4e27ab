"""Crafted PNG files."""

import random
import zlib
from functools import partial

from crafted import PERIOD, Budget, Maker, noise

GRAY, RGBA = 0, 6
PAETH = b"\x04"
ZLIB_HEADER = b"\x78\x01"


def chunk(kind: bytes, content: bytes = b"") -> bytes:
    return len(content).to_bytes(4) + kind + content + zlib.crc32(kind + content).to_bytes(4)


def png(width: int, height: int, chunks: bytes, deep: bool = False, adam7: bool = False) -> bytes:
    kind = bytes([16, RGBA] if deep else [8, GRAY]) + bytes([0, 0, adam7])
    header = chunk(b"IHDR", width.to_bytes(4) + height.to_bytes(4) + kind)
    return b"\x89PNG\r\n\x1a\n" + header + chunks + chunk(b"IEND")


def packed(bits: str) -> bytes:
    return int(bits[::-1], 2).to_bytes(-(-len(bits) // 8), "little")


def number(value: int, bits: int) -> str:
    return f"{value:0{bits}b}"[::-1]


def flat_stream(budget: Budget) -> bytes:
    return zlib.compress(bytes((budget.side + 1) * budget.side))


def flat(budget: Budget) -> bytes:
    return png(budget.side, budget.side, chunk(b"IDAT", flat_stream(budget)))


def after_blocks(bits: str, budget: Budget, make: Maker = flat) -> bytes:
    """Inserts copies of a deflate block before the pixels. Eight copies always fill whole bytes."""
    head, _, rest = make(budget).partition(b"IDAT")
    stream = ZLIB_HEADER + budget.filled_with(packed(bits * 8)) + rest[len(ZLIB_HEADER) : -16]
    return head[:-4] + chunk(b"IDAT", stream) + chunk(b"IEND")


def after_chunks(unit: bytes, budget: Budget) -> bytes:
    pixels = chunk(b"IDAT", flat_stream(budget))
    return png(budget.side, budget.side, budget.filled_with(unit) + pixels)


def dynamic_header(lengths: list[int], is_final: bool = False) -> str:
    """A block header with these literal/length code lengths, and one distance code of one bit.

    Each code length is written in four bits.
    """
    counts = number(len(lengths) - 257, 5) + number(0, 5) + number(15, 4)
    code = number(0, 3) * 3 + number(4, 3) * 16
    return f"{is_final:d}01" + counts + code + "".join(f"{bits:04b}" for bits in [*lengths, 1])


# This block's only code is the end-of-block code. Two runs of zero lengths precede its length.
TINY_DYNAMIC = (
    "001" + number(0, 10) + number(14, 4) + "000000100" + "000" * 14 + "100"
    + "1" + number(127, 7) + "1" + number(107, 7) + "00" + "0"
)  # fmt: skip


def out_of_step(budget: Budget) -> bytes:
    """All codes have three bits, and no starting bit leads to the end-of-block code."""
    count = (budget.side + 1) * budget.side
    words = noise(count, ["000", "001", "010", "100"])
    rows = bytes(int(words[at : at + 3], 2) for at in range(0, min(3 * PERIOD, len(words)), 3))
    rows = (rows * (count // len(rows) + 1))[:count]
    bits = dynamic_header([3] * 7 + [0] * 249 + [3], is_final=True) + words + "111"
    stream = ZLIB_HEADER + packed(bits) + zlib.adler32(rows).to_bytes(4)
    return png(budget.side, budget.side, chunk(b"IDAT", stream))


def spare_data(budget: Budget) -> bytes:
    """Every two bits after the pixels inflate to 258 bytes."""
    start = dynamic_header([2] + [0] * 255 + [2] + [0] * 28 + [1], is_final=True) + "10"
    start += "0" * (-len(start) % 8)
    matches = budget.filled_with(b"\0")
    stream = ZLIB_HEADER + packed(start) + matches + b"\xfe\xff" + bytes(4)
    return png(budget.side, budget.side, chunk(b"IDAT", stream))


def of_width(width: int, budget: Budget, adam7: bool = False) -> bytes:
    """The image has the largest pixels, 16-bit RGBA, and the slowest filter, Paeth."""
    height = budget.side**2 // width
    # Every byte is a valid filter type, so it does not matter where interlaced rows start.
    count = height * (8 * width + 1) + (7 * height // 8 if adam7 else 0)
    return png(width, height, chunk(b"IDAT", zlib.compress(PAETH * count)), True, adam7)


def of_height(height: int, budget: Budget) -> bytes:
    return of_width(budget.side**2 // height, budget)


def square(budget: Budget, adam7: bool = False) -> bytes:
    return of_width(budget.side, budget, adam7)


def deep_noise(budget: Budget) -> bytes:
    """Noise defeats branch prediction. Random rows fill the file, and then the last row repeats."""
    random_bytes = random.Random(1).randbytes
    size = 8 * budget.side
    count = min(budget.side, 9 * budget.file_bytes // 10 // size)
    rows = [PAETH + random_bytes(size) for _ in range(count)]
    stream = zlib.compress(b"".join(rows) + rows[-1] * (budget.side - count))
    return png(budget.side, budget.side, chunk(b"IDAT", stream), deep=True)


def with_wrong_crc(make: Maker, budget: Budget) -> bytes:
    """The CRC is wrong, so the GPU does all its work before the CPU decodes the file again."""
    return make(budget)[:-16] + bytes(4) + chunk(b"IEND")


def text_bomb(budget: Budget) -> bytes:
    digits = zlib.compress(b"\nexif\n1\n" + b"0 " * (3 * budget.file_bytes))
    profile = chunk(b"zTXt", b"Raw profile type exif\0\0" + digits)
    return png(budget.side, budget.side, profile + chunk(b"IDAT", flat_stream(budget)))


MAKERS: dict[str, Maker] = {
    "empty-stored-blocks": partial(after_blocks, "0" * 24 + "1" * 16),
    "empty-fixed-blocks": partial(after_blocks, "010" + "0" * 7),
    "empty-dynamic-blocks": partial(after_blocks, TINY_DYNAMIC),
    "long-codes": partial(after_blocks, dynamic_header([*range(2, 16), 15, *[0] * 241, 1]) + "0"),
    "out-of-step": out_of_step,
    "spare-data": spare_data,
    "deep": square,
    "deep-interlaced": partial(square, adam7=True),
    "deep-noise": deep_noise,
    "one-column": partial(of_width, 1),
    "one-row": partial(of_height, 1),
    "tall": partial(of_width, 16),
    "wide": partial(of_height, 16),
    "deep-dynamic-blocks": partial(after_blocks, TINY_DYNAMIC, make=partial(square, adam7=True)),
    "one-row-dynamic-blocks": partial(after_blocks, TINY_DYNAMIC, make=partial(of_height, 1)),
    "damaged-dynamic-blocks": partial(with_wrong_crc, partial(after_blocks, TINY_DYNAMIC)),
    "damaged-tall": partial(with_wrong_crc, partial(of_width, 16)),
    "empty-chunks": partial(after_chunks, chunk(b"IDAT")),
    "other-chunks": partial(after_chunks, chunk(b"prVt")),
    "texts": partial(after_chunks, chunk(b"zTXt", b"XML:com.adobe.xmp\0\0" + zlib.compress(b"x"))),
    "text-bomb": text_bomb,
}
