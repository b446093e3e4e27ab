"""Measures `load` and `Loader` beside torchvision, and adds the rows to the results.

It needs a GPU, PyTorch and torchvision. docs/performance.md has the method.
"""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import PIL.Image
import torch
from common import (
    BATCHES,
    NORMALIZED_HALVES,
    RANDOM_CROPS,
    SETS,
    Call,
    Row,
    endless_epochs,
    in_batches,
    keep_in_flight,
    make_parser,
    save_rows,
    timed_row,
)
from python_cases import BATCH, RIVAL_TOLERANCE, as_tensors, read_set
from torchvision import transforms
from torchvision.io import ImageReadMode, decode_jpeg
from torchvision.transforms.v2 import functional

import pixrush as px

SHORTER_SIDE = 256
SIDE, MEAN, STD = (NORMALIZED_HALVES[key] for key in ("width", "mean", "std"))
CENTER_CROP: dict[str, Any] = {**NORMALIZED_HALVES, "shorter_side": SHORTER_SIDE, "orient": False}


def load_blocking(files: list[bytes]) -> px.Loaded:
    return px.load(files, **CENTER_CROP)


def make_loader(files: list[bytes]) -> Call:
    batches = endless_epochs(px.Loader(files, BATCH, **RANDOM_CROPS))
    return lambda _: torch.from_dlpack(next(batches).images)


def make_torchvision() -> Call:
    mean, std = (255 * torch.tensor(each, device="cuda").view(3, 1, 1) for each in (MEAN, STD))

    def load(files: list[torch.Tensor]) -> torch.Tensor:
        images = decode_jpeg(files, mode=ImageReadMode.RGB, device="cuda")
        # Resizing takes one launch for floats, and four for bytes.
        resized = (functional.resize(image.float(), [SHORTER_SIDE]) for image in images)
        rows = torch.stack([functional.center_crop(image, [SIDE]) for image in resized])
        result = rows.sub_(mean).div_(std).half()
        torch.cuda.current_stream().synchronize()
        return result

    return load


def check(files: list[bytes], theirs: torch.Tensor) -> None:
    transform = transforms.Compose(
        [
            transforms.Resize(SHORTER_SIDE),
            transforms.CenterCrop(SIDE),
            transforms.ToTensor(),
            transforms.Normalize(MEAN, STD),
        ]
    )
    pictures = (PIL.Image.open(io.BytesIO(file)).convert("RGB") for file in files)
    expected = torch.stack([transform(picture) for picture in pictures]).half().cuda()
    ours = load_blocking(files)
    if ours.engine != "cuda" or not torch.equal(torch.from_dlpack(ours), expected):
        raise SystemExit("the rows are not from the kernels, or differ from those made by Pillow")
    error = (theirs - expected).abs().float().mean().item() * 255 * max(STD)
    if error > RIVAL_TOLERANCE:
        raise SystemExit(f"torchvision is off by {error:.1f} levels on average")


def measure_cases(folder: Path, seconds: float) -> Iterator[list[Row]]:
    """Yields the rows of each case as soon as it has been measured."""
    files = read_set(folder)
    ours = in_batches(files, BATCH)
    theirs = in_batches(as_tensors(files), BATCH)
    rival = make_torchvision()
    check(ours[0], rival(theirs[0]))

    def row(case: str, impl: str, setup: str, load: Call, threads: int = 1) -> Row:
        batches = ours if impl == "pixrush" else theirs
        return timed_row(case, impl, setup, [load] * threads, batches, seconds)

    case = f"load/{folder.name}"
    submit = keep_in_flight(lambda batch: px.submit_load(batch, **CENTER_CROP))
    rival_rows = [row(case, "torchvision", f"threads: {n}", rival, n) for n in (1, 2, BATCHES)]
    yield [
        row(case, "pixrush", f"submit_load, batches in flight: {BATCHES}", submit),
        max(rival_rows, key=lambda each: each["per_second"]),
    ]
    yield [row(f"{case}/blocking", "pixrush", "load", load_blocking)]
    yield [row(f"{case}/loader", "pixrush", "Loader, random crops and flips", make_loader(files))]


def add_limits(rows: list[Row], folder: Path, copy_bytes_per_second: float) -> None:
    """Adds the memory limit, at which each file and its float16 result are moved once."""
    files = read_set(folder)
    moved = sum(map(len, files)) / len(files) + SIDE * SIDE * 3 * 2
    for row in rows:
        if row["impl"] == "pixrush":
            row |= {"limit": "memory", "limit_per_second": round(copy_bytes_per_second / moved)}


def main() -> None:
    arguments = make_parser(__doc__, 2, "the time for each figure").parse_args()
    results = json.loads(arguments.results.read_text()) if arguments.results else {}
    for rows in measure_cases(SETS / "web", arguments.seconds):
        if copy_rate := results.get("copy_bytes_per_second"):
            add_limits(rows, SETS / "web", copy_rate)
        save_rows(arguments.results, rows)


if __name__ == "__main__":
    main()
