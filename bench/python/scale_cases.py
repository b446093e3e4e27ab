"""Measures a decode at ten times the batch and ten times the image, and adds both to the results.

It needs a GPU and pixrush. docs/performance.md has the method.
"""

import time
from statistics import median
from typing import Any

import numpy as np
from common import SETS, make_parser, repeated, save_rows

import pixrush as px

BATCH = 128
SCALE = 10


def measure(files: list[bytes], count: int, seconds: float) -> dict[str, Any]:
    """Times a blocking call on a new context. Each copy of a file has its own buffer."""
    sources = [bytearray(file) for file in repeated(files, count)]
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
    normal = [image.numpy() for image in px.decode(sorted((SETS / "hd").iterdir()))]
    large = [np.concatenate([pixels] * SCALE) for pixels in normal]
    formats: dict[Any, dict[str, Any]] = {"jpeg": {"quality": 90}, "png": {}}
    for kind, options in formats.items():
        for images, count in ((normal, BATCH), (normal, SCALE * BATCH), (large, BATCH)):
            files = [bytes(file) for file in px.encode(images, kind, **options)]
            height, width, _ = images[0].shape
            entry = {"format": kind, "width": width, "height": height}
            entry |= measure(files, count, arguments.seconds)
            print(entry)
            save_rows(arguments.results, [entry], "scale", key=("format", "height", "images"))


if __name__ == "__main__":
    main()
