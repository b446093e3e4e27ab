"""The arguments, the standard sets, the timing and the results file of the Python benchmarks."""

import argparse
import collections
import itertools
import json
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeVar

SETS = Path(os.environ.get("PIXRUSH_DATA", "../shared")) / "bench"
BATCHES = 4
SERVER_THREADS = 16
LOADER_BATCH = 256
# The options of `load` for a usual ImageNet model.
NORMALIZED_HALVES: dict[str, Any] = {
    "width": 224,
    "height": 224,
    "dtype": "float16",
    "mean": [0.485, 0.456, 0.406],
    "std": [0.229, 0.224, 0.225],
}
RANDOM_CROPS = {"shuffle": True, "random_crop": True, "random_flip": True, **NORMALIZED_HALVES}

T = TypeVar("T")
Row = dict[str, Any]
Call = Callable[[Any], Any]


def repeated(items: Iterable[T], count: int) -> list[T]:
    return list(itertools.islice(itertools.cycle(items), count))


def endless_epochs(loader: Iterable[T]) -> Iterator[T]:
    return itertools.chain.from_iterable(itertools.repeat(loader))


def in_batches(inputs: list[Any], size: int) -> list[list[Any]]:
    return [inputs[first : first + size] for first in range(0, len(inputs), size)]


def keep_in_flight(submit: Call) -> Call:
    """Returns a call that submits a batch, and waits for the oldest once BATCHES are in flight."""
    in_flight: collections.deque[Any] = collections.deque()

    def call(batch: Any) -> None:
        in_flight.append(submit(batch))
        if len(in_flight) == BATCHES:
            in_flight.popleft().get()

    return call


def time_calls(calls: Sequence[Call], arguments: Sequence[Any], seconds: float) -> Row:
    """Times a thread for each call, which it makes again and again. A list argument is a batch."""
    stop = threading.Event()

    def work(thread: int) -> int:
        images = 0
        for argument in itertools.cycle(arguments[thread :: len(calls)]):
            calls[thread](argument)
            images += len(argument) if isinstance(argument, list) else 1
            if stop.is_set():
                break
        return images

    start, cpu_start = time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(len(calls)) as pool:
        counts = pool.map(work, range(len(calls)))
        time.sleep(seconds)
        stop.set()
        images = sum(counts)
    elapsed = time.perf_counter() - start
    cores = (time.process_time() - cpu_start) / elapsed
    return {"per_second": round(images / elapsed, 1), "host_cores": round(cores, 3)}


def timed_row(
    case: str,
    impl: str,
    setup: str,
    calls: Sequence[Call],
    arguments: Sequence[Any],
    seconds: float,
    unit: str = "images",
) -> Row:
    """Times the calls after a warm-up, prints the figures, and returns them as a row."""
    time_calls(calls, arguments, seconds / 4)
    figures = time_calls(calls, arguments, seconds)
    rate, cores = figures["per_second"], figures["host_cores"]
    print(f"{case:40}{impl:13}{rate:9.0f} {unit}/s{cores:6.1f} cores, {setup}")
    return {"case": case, "impl": impl, **figures, "joules": None, "setup": setup}


def make_parser(description: str | None, seconds: float, help: str) -> argparse.ArgumentParser:
    """`seconds` and `help` are the default and the help text of `--seconds`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("results", type=Path, nargs="?", help="what `pixrush bench` wrote")
    parser.add_argument("--seconds", type=float, default=seconds, help=help)
    return parser


def add_cases_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cases", nargs="+", default=["*"], help="patterns, as in '*/hd/*'")


def chosen_cases(
    parser: argparse.ArgumentParser, patterns: list[str], cases: Iterable[str]
) -> list[str]:
    """Returns the cases that match any of the patterns. Exits if there are none."""
    names = [name for name in cases if any(fnmatchcase(name, each) for each in patterns)]
    if not names:
        parser.error(f"no case matches; the cases are {', '.join(cases)}")
    return names


def save_fields(path: Path | None, **fields: Any) -> None:
    """Sets fields of the results file, if there is one. The file is replaced atomically."""
    if path is None:
        return
    path = path.resolve()
    results = json.loads(path.read_text()) | fields
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        temporary.write_text(json.dumps(results, indent=1) + "\n")
        shutil.copymode(path, temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def save_rows(
    path: Path | None,
    rows: Iterable[Row],
    field: str = "rows",
    key: tuple[str, ...] = ("case", "impl"),
) -> None:
    """Appends rows to a list in the results file, and removes old rows with the same `key`.

    A benchmark calls this after every case, so that a run that is stopped keeps its results.
    """
    if path is None:
        return
    new = {tuple(row[name] for name in key): row for row in rows}
    old = json.loads(path.read_text()).get(field, [])
    kept = [row for row in old if tuple(row[name] for name in key) not in new]
    save_fields(path, **{field: [*kept, *new.values()]})
