"""Times batches that hold one crafted file each, and adds the times to the results.

It needs a GPU and pixrush. docs/performance.md has the method.
"""

import time
from typing import Any

import numpy as np
from common import SETS, make_parser, save_rows
from crafted import Budget, jpeg, png

import pixrush as px

VALID_FILES = 7  # The ordinary files in each batch, beside the crafted file.


def measure(name: str, file: bytes, valid_files: list[bytes], seconds: float) -> dict[str, Any]:
    """Returns the longest time of several runs, with a GPU and without."""
    entry: dict[str, Any] = {"file": name, "bytes": len(file)}
    options: dict[str, Any] = {"on_error": "keep", "partial": True}
    if "lossless" in name:
        options["mode"] = "native"
    else:
        options["dtype"] = "uint8"
    results = []
    for device, engine in (("cuda", "auto"), ("cpu", "cpu")):
        options["engine"] = engine
        times: list[float] = []
        while not times or sum(times) < seconds:
            start = time.perf_counter()
            batch = px.decode([file, *valid_files], device=device, **options)
            times.append(time.perf_counter() - start)
        image, *others = batch
        if any(other is None for other in others):
            raise SystemExit(f"{name} has harmed another file")
        results += [] if image is None else [image.numpy()]
        outcome = batch.errors[0].kind if image is None else image.engine
        entry[device] = {"seconds": round(max(times), 3), "outcome": outcome}
    if len(results) == 2 and not np.array_equal(results[0], results[1]):
        raise SystemExit(f"the engines differ on {name}")
    print(
        f"{name:28}",
        *(f"{entry[d]['seconds']:7.3f} s {entry[d]['outcome']:11}" for d in ("cuda", "cpu")),
    )
    return entry


def main() -> None:
    arguments = make_parser(__doc__, 0.3, "the least time for each figure").parse_args()
    valid_files = [path.read_bytes() for path in sorted((SETS / "hd").iterdir())[:VALID_FILES]]
    px.decode(valid_files, device="cuda")  # This starts CUDA before anything is timed.
    budget = Budget()
    for kind, makers in (("jpeg", jpeg.MAKERS), ("png", png.MAKERS)):
        for name, make in makers.items():
            file = make(budget)
            if len(file) > budget.file_bytes:
                raise SystemExit(f"{kind}/{name} has {len(file)} bytes")
            entry = measure(f"{kind}/{name}", file, valid_files, arguments.seconds)
            save_rows(arguments.results, [entry], "crafted", key=("file",))


if __name__ == "__main__":
    main()
