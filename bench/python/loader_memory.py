"""Measures the GPU memory of a default `Loader` as it runs, and adds the figures to the results.

It needs PyTorch, and a GPU that no other process uses. docs/performance.md has the method.
"""

import argparse
from pathlib import Path

import torch
from calls import sets
from common import LOADER_BATCH, RANDOM_CROPS, endless_epochs, repeated, save_fields

import pixrush as px

IMAGES = (10_000, 100_000, 500_000, 1_000_000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="?", help="what `pixrush bench` wrote")
    arguments = parser.parse_args()
    paths = repeated(map(str, sets.paths_of("imagenet")), IMAGES[-1])
    free_before, _ = torch.cuda.mem_get_info()
    batches = endless_epochs(px.Loader(paths, LOADER_BATCH, **RANDOM_CROPS))
    rows, loaded, peak = [], 0, 0
    for images in IMAGES:
        while loaded < images:
            loaded += len(torch.from_dlpack(next(batches).images))
            peak = max(peak, free_before - torch.cuda.mem_get_info()[0])
        print(f"at most {peak / 1e9:.2f} GB in the first {images:,} images")
        rows.append({"images": images, "peak_bytes": peak})
    save_fields(
        arguments.results, loader_memory=rows, loader_memory_gpu=torch.cuda.get_device_name()
    )


if __name__ == "__main__":
    main()
