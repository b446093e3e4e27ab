"""The arguments, the standard sets and the results file of the Python benchmarks."""

import argparse
import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

SETS = Path(os.environ.get("PIXRUSH_DATA", "../shared")) / "bench"

Row = dict[str, Any]


def make_parser(description: str | None, seconds: float, help: str) -> argparse.ArgumentParser:
    """`seconds` and `help` are the default and the help text of `--seconds`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("results", type=Path, nargs="?", help="what `pixrush bench` wrote")
    parser.add_argument("--seconds", type=float, default=seconds, help=help)
    return parser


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
