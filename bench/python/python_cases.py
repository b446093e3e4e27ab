"""Measures the installed Python package beside torchvision, and adds the rows to the results.

It needs a GPU, PyTorch and torchvision. docs/performance.md has the method.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from common import (
    BATCHES,
    SERVER_THREADS,
    SETS,
    Call,
    Row,
    in_batches,
    make_parser,
    repeated,
    save_rows,
    timed_row,
)
from torchvision.io import ImageReadMode, decode_jpeg

import pixrush as px

BATCH = 128
# nvJPEG is not exact, so its mean error may be up to this many levels.
RIVAL_TOLERANCE = 2.0


def decode_with_pixrush(files: Any) -> Any:
    return px.decode(files, device="cuda", orient=False)


def decode_with_torchvision(files: Any) -> Any:
    images = decode_jpeg(files, mode=ImageReadMode.RGB, device="cuda")
    torch.cuda.current_stream().synchronize()
    return images


def read_set(folder: Path) -> list[bytes]:
    """Returns the set's files, repeated to fill all batches. Each copy has its own buffer."""
    return [path.read_bytes() for path in repeated(sorted(folder.iterdir()), BATCH * BATCHES)]


def as_tensors(files: list[bytes]) -> list[torch.Tensor]:
    return [torch.frombuffer(bytearray(file), dtype=torch.uint8) for file in files]


def check(files: list[bytes], tensors: list[torch.Tensor]) -> None:
    references = px.decode(files, device="cpu", engine="cpu", orient=False)
    both = zip(decode_with_pixrush(files), decode_with_torchvision(tensors), strict=True)
    for reference, (ours, theirs) in zip(references, both, strict=True):
        pixels = reference.numpy()
        if ours.engine != "cuda" or not np.array_equal(ours.numpy(), pixels):
            raise SystemExit("an image is not from the kernels, or differs from the CPU engine's")
        error = np.abs(theirs.permute(1, 2, 0).cpu().numpy().astype(np.int16) - pixels).mean()
        if error > RIVAL_TOLERANCE:
            raise SystemExit(f"torchvision is off by {error:.1f} levels on average")


def rows_for(folder: Path, as_server: bool, seconds: float) -> list[Row]:
    files = read_set(folder)
    tensors = as_tensors(files)
    check(files[:BATCH], tensors[:BATCH])
    case = f"python/decode/{folder.name}" + ("/threads" if as_server else "")
    threads = SERVER_THREADS if as_server else 1
    setup = f"threads: {threads}, images a call: {1 if as_server else BATCH}"
    rows = []
    implementations: list[tuple[str, Call, list[Any]]] = [
        ("pixrush", decode_with_pixrush, files),
        ("torchvision", decode_with_torchvision, tensors),
    ]
    for impl, decode, inputs in implementations:
        arguments = inputs if as_server else in_batches(inputs, BATCH)
        rows.append(timed_row(case, impl, setup, [decode] * threads, arguments, seconds))
    return rows


def main() -> None:
    arguments = make_parser(__doc__, 2, "the time for each figure").parse_args()
    for name, as_server in (("hd", False), ("web", False), ("web", True)):
        save_rows(arguments.results, rows_for(SETS / name, as_server, arguments.seconds))


if __name__ == "__main__":
    main()
