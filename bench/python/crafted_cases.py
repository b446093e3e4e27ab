"""Times batches that hold one crafted file each, and adds the times to the results.

It needs a GPU and pixrush. docs/performance.md has the method.
"""

import time
from typing import Any

import numpy as np
from common import SETS, add_to_results, make_parser
from crafted import Budget, jpeg, png

import pixrush as px

COMPANIONS = 7


def measure(name: str, file: bytes, companions: list[bytes], seconds: float) -> dict[str, Any]:
    """The longest time of several, with a GPU and without."""
    entry: dict[str, Any] = {"file": name, "bytes": len(file)}
    options: dict[str, Any] = {"on_error": "keep", "partial": True}
    if "lossless" in name:
        options["mode"] = "native"
    else:
        options["dtype"] = "uint8"
    pictures = []
    for device, engine in (("cuda", "auto"), ("cpu", "cpu")):
        options["engine"] = engine
        times: list[float] = []
        while not times or sum(times) < seconds:
            start = time.perf_counter()
            batch = px.decode([file, *companions], device=device, **options)
            times.append(time.perf_counter() - start)
        image, *others = batch
        if any(other is None for other in others):
            raise SystemExit(f"{name} has harmed another file")
        pictures += [] if image is None else [image.numpy()]
        outcome = batch.errors[0].kind if image is None else image.engine
        entry[device] = {"seconds": round(max(times), 3), "outcome": outcome}
    if len(pictures) == 2 and not np.array_equal(pictures[0], pictures[1]):
        raise SystemExit(f"the engines differ on {name}")
    print(
        f"{name:28}",
        *(f"{entry[d]['seconds']:7.3f} s {entry[d]['outcome']:11}" for d in ("cuda", "cpu")),
    )
    return entry


def main() -> None:
    arguments = make_parser(__doc__, 0.3, "the least time for each figure").parse_args()
    companions = [path.read_bytes() for path in sorted((SETS / "hd").iterdir())[:COMPANIONS]]
    px.decode(companions, device="cuda")  # CUDA starts.
    budget = Budget()
    entries = []
    for kind, makers in (("jpeg", jpeg.MAKERS), ("png", png.MAKERS)):
        for name, make in makers.items():
            file = make(budget)
            if len(file) > budget.file_bytes:
                raise SystemExit(f"{kind}/{name} has {len(file)} bytes")
            entries.append(measure(f"{kind}/{name}", file, companions, arguments.seconds))
    add_to_results(arguments.results, crafted=entries)


if __name__ == "__main__":
    main()
