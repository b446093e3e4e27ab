"""Measures the operators' CPU engine beside OpenCV on the same cores, and adds both to the results.

It needs pixrush and OpenCV, and no GPU. docs/performance.md has the method.
"""

import importlib
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import cv2
from common import Row, make_parser, save_rows

import pixrush as px


def measure(call: Callable[[], object], seconds: float) -> Row:
    call()
    times: list[float] = []
    cpu_start = time.process_time()
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return {
        "per_second": round(1 / statistics.median(times), 3),
        "host_cores": round((time.process_time() - cpu_start) / sum(times), 3),
        "joules": None,
    }


def main() -> None:
    parser = make_parser(__doc__, 0.3, "the least for each figure")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--only", default="", help="run the cases whose name contains this")
    arguments = parser.parse_args()
    cv2.setNumThreads(arguments.threads)
    context = px.Context("cpu", threads=arguments.threads)
    setups = {"pixrush": "", "opencv": f"OpenCV {cv2.__version__}, "}
    for family in sorted((Path(__file__).parent / "cpu").glob("[!_]*.py")):
        for name, calls in importlib.import_module(f"cpu.{family.stem}").cases(context).items():
            if arguments.only not in name:
                continue
            rows = []
            for (impl, setup), call in zip(setups.items(), calls, strict=True):
                figures = measure(call, arguments.seconds)
                figures["setup"] = f"{setup}threads: {arguments.threads}"
                rows.append({"case": f"cpu/{name}", "impl": impl, **figures})
            ours, theirs = (1e3 / row["per_second"] for row in rows)
            print(f"{name:32}{ours:9.2f} ms, OpenCV{theirs:9.2f} ms:{theirs / ours:6.2f} times")
            save_rows(arguments.results, rows)


if __name__ == "__main__":
    main()
