"""Measures how much GPU time the `hardware` engine leaves to a model, and how inexact it is.

It needs a GPU with JPEG units, and PyTorch. docs/engines.md has the method.
"""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from common import SETS, Row, make_parser, save_fields, save_rows
from python_cases import read_set

import pixrush as px
from pixrush._types import Engine

# Each setting is the size of the model's square matrices, and the target rate in images a second.
SETTINGS = ((4096, 2500), (8192, 500), (8192, 2500))
BATCH = 64
ROUNDS = 3
ENGINES: list[Engine | None] = [None, "cuda", "hardware"]


def feed(files: list[bytes], engine: Engine | None, rate: float, seconds: float) -> float:
    """Decodes batches on a schedule, and returns the rate achieved in images a second."""
    stream = torch.cuda.Stream()
    start, images = time.perf_counter(), 0
    while engine is not None and time.perf_counter() < start + seconds:
        px.decode(files, engine=engine, stream=stream)
        images += len(files)
        time.sleep(max(start + images / rate - time.perf_counter(), 0))
    return images / (time.perf_counter() - start)


def multiply(side: int, seconds: float) -> float:
    """Keeps a stream full of matrix products, and returns how many it does in a second."""
    a, b, product = torch.randn(3, side, side, dtype=torch.bfloat16, device="cuda")
    rounds = [torch.cuda.Event(blocking=True) for _ in range(2)]
    torch.cuda.current_stream().synchronize()
    start, count = time.perf_counter(), 0
    while time.perf_counter() < start + seconds:
        rounds[0].synchronize()
        for _ in range(8):
            torch.matmul(a, b, out=product)
        count += 8
        rounds[0].record()
        rounds.reverse()
    torch.cuda.current_stream().synchronize()
    return count / (time.perf_counter() - start)


def beside_model(files: list[bytes], side: int, rate: int, seconds: float) -> list[Row]:
    batch = (files * BATCH)[:BATCH]
    meter = px.EnergyMeter()
    samples: dict[Engine | None, list[tuple[float, ...]]] = {engine: [] for engine in ENGINES}
    with ThreadPoolExecutor(1) as feeder, torch.cuda.stream(torch.cuda.Stream()):
        for engine in ENGINES:  # This is the warm-up.
            feed(batch, engine, rate, 0.1)
            multiply(side, 0.3)
        for engine in ENGINES * ROUNDS:
            with meter:
                feeding = feeder.submit(feed, batch, engine, rate, seconds)
                products, images = multiply(side, seconds), feeding.result()
            reading = meter.reading
            samples[engine].append((images, products, reading.host_cores, reading.board_watts or 0))
    rows = []
    for engine, figures in samples.items():
        images, products, cores, watts = map(statistics.median, zip(*figures, strict=True))
        name = engine or "none"
        print(f"{name:9}{images:7.0f} images/s{products:8.1f} products/s{cores:5.1f} cores")
        rows.append(
            {
                "side": side,
                "asked_per_second": rate,
                "engine": name,
                "images_per_second": round(images),
                "products_per_second": round(products, 1),
                "host_cores": round(cores, 2),
                "watts": round(watts) or None,
            }
        )
    return rows


def pixel_differences(files: list[bytes]) -> dict[str, float]:
    ours, theirs = (
        np.concatenate([each.ravel() for each in px.download(px.decode(files, engine=engine))])
        for engine in ("cuda", "hardware")
    )
    difference = np.abs(ours.astype(np.int16) - theirs)
    return {
        "differing_share": round(float(np.mean(difference > 0)), 4),
        "mean_levels": round(float(difference.mean()), 4),
        "most_levels": int(difference.max()),
    }


def main() -> None:
    arguments = make_parser(__doc__, 1.0, "the time for each try").parse_args()
    px.default_context("cuda").allocate_pinned(1)
    if reason := px.expect("decode", size=(64, 64)).estimates["hardware"].refusal:
        print(f"The hardware engine is not measured: {reason}")
        return
    pixels = {
        name: pixel_differences([path.read_bytes() for path in sorted((SETS / name).iterdir())])
        for name in ("hd", "uhd", "web")
    }
    print(pixels)
    save_fields(arguments.results, hardware_pixels=pixels)
    files = read_set(SETS / "hd")
    for side, rate in SETTINGS:
        rows = beside_model(files, side, rate, arguments.seconds)
        save_rows(arguments.results, rows, "beside_model", ("side", "asked_per_second", "engine"))


if __name__ == "__main__":
    main()
