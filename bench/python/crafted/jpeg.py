"""Crafted JPEG files. All quantisers are 1, and no component is subsampled."""

import itertools
from collections.abc import Iterable, Iterator
from functools import cache, partial

from crafted import PERIOD, Budget, Maker, noise

SEQUENTIAL, PROGRESSIVE, LOSSLESS, ARITHMETIC = 0xC1, 0xC2, 0xC3, 0xCA
DC, AC = 0x00, 0x10
MAX_SCANS = 500
MAX_EOB_RUN = 32767
EOI = b"\xff\xd9"


def segment(code: int, *payload: int) -> bytes:
    return bytes([0xFF, code, *(len(payload) + 2).to_bytes(2), *payload])


def header(kind: int, width: int, height: int, components: int, bits: int = 8) -> bytes:
    parts = (byte for index in range(components) for byte in (index, 0x11, 0))
    frame = segment(kind, bits, *height.to_bytes(2), *width.to_bytes(2), components, *parts)
    return b"\xff\xd8" + segment(0xDB, 0, *[1] * 64) + frame


def table(slot: int, *symbols: int) -> bytes:
    """The symbols get the codes 0, 10, 110 and so on."""
    return segment(0xC4, slot, *[1] * len(symbols), *[0] * (16 - len(symbols)), *symbols)


def scan(components: Iterable[int], first: int = 0, last: int = 63, shifts: int = 0) -> bytes:
    parts = [byte for index in components for byte in (index, 0)]
    return segment(0xDA, len(parts) // 2, *parts, first, last, shifts)


@cache
def data(bits: str) -> bytes:
    padded = bits + "1" * (-len(bits) % 8)
    return int(padded, 2).to_bytes(len(padded) // 8).replace(b"\xff", b"\xff\0")


def restarts(interval: int) -> bytes:
    return segment(0xDD, *interval.to_bytes(2))


def between_markers(bits: str, count: int) -> bytes:
    units = [data(bits) + bytes([0xFF, 0xD0 + number]) for number in range(8)]
    return (b"".join(units) * (count // 8 + 1))[: count * len(units[0]) - 2]


def padded_with(unit: bytes, budget: Budget) -> bytes:
    """A flat image whose scan is preceded by copies of the unit."""
    start = header(SEQUENTIAL, budget.side, budget.side, 1) + table(DC, 0) + table(AC, 0)
    return start + budget.filled_with(unit) + scan([0]) + data("00" * budget.blocks) + EOI


# With `table(slot, 2, 1)`, each of these is a code and its extra bits. All have three bits, so a
# decoder that starts at a wrong bit never synchronises.
THREE_BIT_CODES = ["000", "001", "010", "011", "100", "101"]


def out_of_step(budget: Budget) -> bytes:
    start = header(SEQUENTIAL, budget.side, budget.side, 1) + table(DC, 0) + table(AC, 2, 1)
    words = noise(63 * PERIOD, THREE_BIT_CODES)
    blocks = ["0" + words[at : at + 3 * 63] for at in range(0, len(words), 3 * 63)]
    return start + scan([0]) + data(noise(budget.blocks, blocks)) + EOI


def lossless_out_of_step(budget: Budget, tall: bool = False) -> bytes:
    height = min(budget.side * 16, 65500) if tall else budget.side
    width = budget.side**2 // height
    start = header(LOSSLESS, width, height, 1, 16) + table(DC, 2, 1)
    return start + scan([0], 7, 0) + data(noise(width * height, THREE_BIT_CODES)) + EOI


def lossless_flat(budget: Budget) -> bytes:
    start = header(LOSSLESS, budget.side, budget.side, 4, 16) + table(DC, 0)
    return start + scan(range(4), 7, 0) + bytes(budget.side**2 // 2) + EOI


def restart_every_block(budget: Budget) -> bytes:
    start = header(SEQUENTIAL, budget.side, budget.side, 4) + table(DC, 0) + table(AC, 0)
    scans = (scan([index]) + between_markers("00", budget.blocks) for index in range(4))
    return start + restarts(1) + b"".join(scans) + EOI


def progression(components: int, bands: int) -> Iterator[tuple[int, int, int, int]]:
    """Yields the component, Ss, Se and Ah/Al byte of AC scans that send one bit each, down to 0."""
    edges = [1 + 63 * band // bands for band in range(bands + 1)]
    top = min((MAX_SCANS - 1) // (components * bands), 14) - 1
    for shift, component, (first, end) in itertools.product(
        range(top, -1, -1), range(components), itertools.pairwise(edges)
    ):
        yield component, first, end - 1, shift if shift == top else (shift + 1) << 4 | shift


def eob_runs(blocks: int) -> str:
    """Returns EOB runs that cover the blocks, with the code 0 for EOB14. The last may overshoot."""
    return ("0" + "1" * 14) * -(-blocks // MAX_EOB_RUN)


def progressive_header(budget: Budget, components: int, bits: int = 8) -> bytes:
    start = header(PROGRESSIVE, budget.side, budget.side, components, bits) + table(DC, 0)
    return start + scan(range(components), 0, 0) + data("0" * components * budget.blocks)


def many_scans(budget: Budget, components: int = 1, bands: int = 35, bits: int = 8) -> bytes:
    """As many scans as fit have an EOB for each block. The others use EOB runs, which are tiny."""
    num_dense_scans = (budget.file_bytes - budget.blocks // 2 - 60 * MAX_SCANS) * 8 // budget.blocks
    scans = list(progression(components, bands))
    each, runs = data("0" * budget.blocks), data(eob_runs(budget.blocks))
    return (
        progressive_header(budget, components, bits)
        + b"".join(
            table(AC, 0x00 if number < num_dense_scans else 0xE0)
            + scan([component], *rest)
            + (each if number < num_dense_scans else runs)
            for number, (component, *rest) in zip(range(len(scans))[::-1], scans, strict=True)
        )
        + EOI
    )


def empty_scans(budget: Budget, components: int = 1, bands: int = 35) -> bytes:
    return many_scans(Budget(budget.side, 0), components, bands)


def coarse_scans(budget: Budget) -> bytes:
    """The lowest frequencies lack their last bit, so libjpeg-turbo applies block smoothing."""
    file = empty_scans(budget, 4, 8)
    return file[: file.rindex(table(AC, 0xE0) + scan([0], 1, 7, 0x10))] + EOI


def repeated_scan(budget: Budget) -> bytes:
    """The scans are out of order, so the CPU decodes the file, under the CPU time limit."""
    again = scan([0], 1, 63, 0x10) + data(eob_runs(budget.blocks))
    return progressive_header(budget, 1) + table(AC, 0xE0) + again * (MAX_SCANS - 1) + EOI


def restarting_scans(budget: Budget) -> bytes:
    """The last scan has another restart interval, so it cannot be pipelined behind the others."""
    every = between_markers("0", budget.blocks)
    *scans, last = list(progression(1, 1))[-13:]
    start = progressive_header(budget, 1) + table(AC, 0x00) + restarts(1)
    start += b"".join(
        scan([0], 1, 63, shifts & 15 if number == 0 else shifts) + every
        for number, (_, _, _, shifts) in enumerate(scans)
    )
    return start + restarts(0) + scan([0], *last[1:]) + data("0" * budget.blocks) + EOI


def dense_refinements(budget: Budget) -> bytes:
    """Each coefficient is set by the second scan, and corrected by two more."""
    count = 63 * budget.blocks
    return (
        progressive_header(budget, 1)
        + (table(AC, 0xE0) + scan([0], 1, 63, 3) + data(eob_runs(budget.blocks)))
        + (table(AC, 0x01) + scan([0], 1, 63, 0x32) + data(noise(count, ["00", "01"])))
        + table(AC, 0x00)
        + b"".join(
            scan([0], 1, 63, shifts)
            + data(noise(budget.blocks, ["0" + noise(63 + n, ["0", "1"])[:63] for n in range(99)]))
            for shifts in (0x21, 0x10)
        )
        + EOI
    )


def refined_by(symbols: list[int], bits: str, budget: Budget) -> bytes:
    """13 refinement scans have these bits for each pair of blocks. Only coefficient 63 is set."""
    start = progressive_header(budget, 1) + table(AC, 0xF0, 0xE1) + scan([0], 1, 63, 13)
    start += data("000101" * budget.blocks) + table(AC, *symbols)
    again = data(bits * (budget.blocks // 2))
    scans = (scan([0], 1, 63, (shift + 1) << 4 | shift) + again for shift in range(12, -1, -1))
    return start + b"".join(scans) + EOI


def truncated(make: Maker, budget: Budget) -> bytes:
    """The file is truncated, so the GPU does all its work before the CPU decodes it again."""
    return make(budget)[:-6] + EOI


def arithmetic(budget: Budget) -> bytes:
    """An arithmetic decoder continues past the end of the data, so the scans can be empty."""
    scans = (scan([component], *rest) for component, *rest in progression(4, 8))
    start = header(ARITHMETIC, budget.side, budget.side, 4) + scan(range(4), 0, 0)
    return start + b"".join(scans) + EOI


def hidden_scans(budget: Budget) -> bytes:
    """The parser stops counting scans at the stray marker, which libjpeg-turbo skips."""
    first = scan([0], 1, 63) + data(eob_runs(1)) + b"\xff\x02"
    again = scan([0], 1, 63, 0x10) + data(eob_runs(budget.blocks))
    start = progressive_header(budget, 1) + table(AC, 0xE0) + restarts(1) + first + b"\xff\xd0"
    return start + restarts(0) + budget.filled_with(again) + EOI


def empty_segments(budget: Budget) -> bytes:
    """Each restart segment of a 12-bit file lacks its data, so `partial` meets damage in each."""
    markers = b"".join(bytes([0xFF, 0xD0 + number % 8]) for number in range(budget.blocks - 1))
    scans = list(progression(1, 35))[: max(budget.file_bytes // (len(markers) + 100) - 1, 1)]
    start = progressive_header(budget, 1, 12) + table(AC, 0x00) + restarts(1)
    return start + b"".join(scan([0], *rest) + markers for _, *rest in scans) + EOI


def spare_blocks(budget: Budget) -> bytes:
    """Each bit after the scan's last block looks like another block."""
    start = progressive_header(budget, 1) + table(AC, 0x00)
    return start + scan([0], 1, 63) + budget.filled_with(b"\0") + EOI


def bands_out_of_step(budget: Budget) -> bytes:
    """Nine scans that set seven coefficients each."""
    words = data(noise(7 * budget.blocks, THREE_BIT_CODES))
    scans = (scan([0], first, first + 6) + words for first in range(1, 64, 7))
    return progressive_header(budget, 1) + table(AC, 2, 1) + b"".join(scans) + EOI


MAKERS: dict[str, Maker] = {
    "out-of-step": out_of_step,
    "bands-out-of-step": bands_out_of_step,
    "lossless-out-of-step": lossless_out_of_step,
    "lossless-tall": partial(lossless_out_of_step, tall=True),
    "lossless-flat": lossless_flat,
    "restart-every-block": restart_every_block,
    "restarting-scans": restarting_scans,
    "dense-refinements": dense_refinements,
    "spare-blocks": spare_blocks,
    "empty-scans": empty_scans,
    "empty-scans-cmyk": partial(empty_scans, components=4, bands=8),
    "many-scans": many_scans,
    "many-scans-cmyk": partial(many_scans, components=4, bands=8),
    "many-scans-12-bit": partial(many_scans, components=4, bands=8, bits=12),
    "coarse-scans": coarse_scans,
    "short-runs": partial(refined_by, [0x10], "0000"),
    "long-steps": partial(refined_by, [0xF0, 0x00], "000100" * 2),
    "cut-many-scans": partial(truncated, many_scans),
    "cut-dense-refinements": partial(truncated, dense_refinements),
    "cut-lossless": partial(truncated, lossless_flat),
    "repeated-scan": repeated_scan,
    "damaged-hidden-scans": hidden_scans,
    "damaged-segments": empty_segments,
    "arithmetic": arithmetic,
    "fill-bytes": partial(padded_with, b"\xff"),
    "comments": partial(padded_with, segment(0xFE)),
    "tables": partial(padded_with, table(AC, 0)),
}
