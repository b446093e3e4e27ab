"""Makes a JPEG thumbnail of each file in a folder, on Ray Data, and lists the files that fail.

On a cluster of several machines, all must see both folders.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import ray.data

import pixrush.ray


def write(row: dict[str, Any], source: Path, target: Path) -> dict[str, Any]:
    """Ray repeats the work of a worker that dies, so writing twice must do no harm."""
    if row["error"] is None:
        # The old extension stays, so that a.png and a.jpg do not collide.
        path = target / f"{Path(row['path']).relative_to(source)}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(row["bytes"])
    return {"error": row["error"] or ""}  # A block of only None would have another type.


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--side", type=int, default=256, help="the longer one, in pixels")
    parser.add_argument("--gpus", type=float, default=0, help="for each actor, such as 0.25")
    arguments = parser.parse_args()
    source, target = arguments.source.resolve(), arguments.target.resolve()

    files = ray.data.read_binary_files(str(source), include_paths=True)
    thumbnails = pixrush.ray.convert(
        files,
        "jpeg",
        width=arguments.side,
        height=arguments.side,
        quality=85,
        on_error="keep",
        num_gpus=arguments.gpus,
    )
    written = failed = 0
    for row in thumbnails.map(write, fn_args=(source, target)).iter_rows():
        if row["error"]:
            print(row["error"], file=sys.stderr)
            failed += 1
        else:
            written += 1
    print(f"{written} written, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
