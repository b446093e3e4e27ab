"""Adds OpenCV's rates on the PNG cases, and each encoder's file sizes, to the results.

It needs a GPU, pixrush and OpenCV. docs/performance.md has the method.
"""

import itertools
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from common import SETS, Row, make_parser, save_fields, save_rows

import pixrush as px

CORES = len(os.sched_getaffinity(0))

Work = Callable[[Any], Any]


def decode(file: bytes) -> Any:
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    return cv2.imdecode(np.frombuffer(file, np.uint8), flags)


def encode(bgr: Any) -> Any:
    return cv2.imencode(".png", bgr)[1]


def measure(work: Work, inputs: Sequence[Any], processes: int, seconds: float) -> Row:
    """Times processes that each make whole passes over the inputs. Threads would share the GIL."""
    forking = multiprocessing.get_context("fork")
    ready = forking.Barrier(processes)
    figures = forking.SimpleQueue()

    def run(first: int) -> None:
        sequence = itertools.islice(itertools.cycle(inputs), first, None)
        work(next(sequence))
        ready.wait()
        images, start, cpu_start = 0, time.perf_counter(), time.process_time()
        while time.perf_counter() - start < seconds or images % len(inputs) != 0:
            work(next(sequence))
            images += 1
        elapsed = time.perf_counter() - start
        figures.put((images / elapsed, (time.process_time() - cpu_start) / elapsed))

    workers = [forking.Process(target=run, args=(first,)) for first in range(processes)]
    for worker in workers:
        worker.start()
    rate, cores = np.sum([figures.get() for _ in workers], axis=0)
    for worker in workers:
        worker.join()
    return {
        "per_second": round(float(rate), 1),
        "host_cores": round(float(cores), 3),
        "joules": None,
        "setup": f"OpenCV {cv2.__version__}, processes: {processes}",
    }


class PngSet:
    """A set's pixels in OpenCV's channel order, and its images as PNG files."""

    def __init__(self, folder: Path) -> None:
        paths = sorted(folder.iterdir())
        images = px.decode(paths, mode="bgr", orient=False, device="cpu", engine="cpu")
        self.bgr = [image.numpy() for image in images]
        self.by_libpng = [
            bytes(file) for file in px.encode(images, "png", effort="small", engine="cpu")
        ]
        is_png = paths[0].suffix == ".png"
        self.files = [path.read_bytes() for path in paths] if is_png else self.by_libpng
        self.check(self.files)

    def check(self, files: Sequence[Any]) -> int:
        """Checks that OpenCV decodes the files correctly, and returns their total size."""
        for file, pixels in zip(files, self.bgr, strict=True):
            if not np.array_equal(decode(bytes(file)), pixels):
                raise SystemExit("OpenCV reads other pixels than the CPU engine")
        return sum(len(bytes(file)) for file in files)

    def sizes(self) -> dict[str, int]:
        return {
            "pixrush": self.check(px.encode(self.bgr, "png", mode="bgr", engine="cuda")),
            "opencv": self.check([encode(pixels) for pixels in self.bgr]),
            "libpng": sum(map(len, self.by_libpng)),
        }


def measure_cases(name: str, png_set: PngSet, seconds: float) -> Iterator[tuple[str, Row]]:
    """Yields the name and the figures of each case as soon as it has been measured."""
    on_all_cores = measure(decode, png_set.files, CORES, seconds)
    yield f"decode/{name}", on_all_cores
    yield f"decode/{name}/single", measure(decode, png_set.files, 1, seconds / 4)
    if name == "hd-png":
        yield f"decode/{name}/pageable", on_all_cores  # Pinning makes no difference to OpenCV.
    if name != "web-png":
        yield f"encode/{name}", measure(encode, png_set.bgr, CORES, seconds)


def main() -> None:
    arguments = make_parser(__doc__, 1, "the least time for each figure").parse_args()
    cv2.setNumThreads(1)
    sets = {name: PngSet(SETS / name) for name in ("hd", "web", "screens")}
    for name, source in (("hd-png", "hd"), ("web-png", "web"), ("screens", "screens")):
        for case, figures in measure_cases(name, sets[source], arguments.seconds):
            rate, cores = figures["per_second"], figures["host_cores"]
            print(f"{case:28}opencv{rate:9.0f} images/s{cores:6.1f} cores")
            save_rows(arguments.results, [{"case": case, "impl": "opencv", **figures}])
    # CUDA starts only here, so that no process is forked after it has started.
    sizes = {name: sets[name].sizes() for name in ("hd", "screens")}
    print("Bytes of PNG:", sizes)
    save_fields(arguments.results, png_bytes=sizes)


if __name__ == "__main__":
    main()
