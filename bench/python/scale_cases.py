"""Measures a decode at ten times the batch and ten times the image, and adds both to the results.

It needs a GPU and pixrush. docs/performance.md has the method.
"""

import time
from statistics import median
from typing import Any

import numpy as np
from common import SETS, add_to_results, make_parser

import pixrush as px

BATCH = 128
SCALE = 10


def measure(files: list[bytes], count: int, seconds: float) -> dict[str, Any]:
    """One blocking call on a new context, with each copy of a file in a buffer of its own."""
    sources = [bytearray(files[index % len(files)]) for index in range(count)]
    times: list[float] = []
    context = px.Context("cuda")
    while len(times) < 4 or sum(times[1:]) < seconds:
        start = time.perf_counter()
        context.decode(sources, engine="cuda")
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            use = context.memory_use()
    return {"images": count, "seconds": round(median(times[1:]), 5), **use._asdict()}


def main() -> None:
    arguments = make_parser(__doc__, 0.5, "the least time for each figure").parse_args()
    usual = [image.numpy() for image in px.decode(sorted((SETS / "hd").iterdir()))]
    large = [np.concatenate([pixels] * SCALE) for pixels in usual]
    entries = []
    formats: dict[Any, dict[str, Any]] = {"jpeg": {"quality": 90}, "png": {}}
    for kind, options in formats.items():
        for pictures, count in ((usual, BATCH), (usual, SCALE * BATCH), (large, BATCH)):
            files = [bytes(file) for file in px.encode(pictures, kind, **options)]
            height, width, _ = pictures[0].shape
            entry = {"format": kind, "width": width, "height": height}
            entries.append(entry | measure(files, count, arguments.seconds))
            print(entries[-1])
    add_to_results(arguments.results, scale=entries)


if __name__ == "__main__":
    main()
