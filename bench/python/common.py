"""What the benchmark's scripts share: their arguments, the sets and the file of results."""

import argparse
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

SETS = Path(os.environ.get("PIXRUSH_DATA", "../shared")) / "bench"

Row = dict[str, Any]


def make_parser(description: str | None, seconds: float, meaning: str) -> argparse.ArgumentParser:
    """`seconds` and `meaning` are the default and the help of `--seconds`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("results", type=Path, nargs="?", help="what `pixrush bench` wrote")
    parser.add_argument("--seconds", type=float, default=seconds, help=meaning)
    return parser


def add_to_results(path: Path | None, rows: Iterable[Row] = (), **fields: Any) -> None:
    """Each row replaces that of its case and implementation. Without a path nothing is kept."""
    if path is None:
        return
    results = json.loads(path.read_text())
    measured = {(row["case"], row["impl"]): row for row in rows}
    kept = [row for row in results["rows"] if (row["case"], row["impl"]) not in measured]
    results |= {"rows": [*kept, *measured.values()], **fields}
    path.write_text(json.dumps(results, indent=1) + "\n")
