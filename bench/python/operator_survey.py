"""Measures every operator on each sample type and channel count, and adds the rows to the results.

It needs a GPU and PyTorch. docs/performance.md has the method.
"""

import itertools
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from common import Row, add_cases_option, chosen_cases, make_parser, save_fields, save_rows
from tensors import MANY_SMALL, ONE_SMALL, UHD, Shape, copies_for, pictures

import pixrush as px

SHAPES = {"one-small": ONE_SMALL, "256small": MANY_SMALL, "uhd": UHD}
# The largest sample of each type.
DTYPES = {"uint8": 255, "uint16": 65535, "int16": 32767, "float16": 1, "float32": 1}
CHANNELS = (1, 2, 3, 4)
LEVELS = 4
POINTS = 1000
MAX_COPIES = 16

# A call that lacks only `out`, and the tensors that it reads.
Prepared = tuple[Callable[..., Any], list[torch.Tensor]]


def tensors_of(result: Any) -> Any:
    """Returns a call's result in the form that `out` takes."""
    if isinstance(result, list | tuple):
        return [tensors_of(part) for part in result]
    return torch.from_dlpack(result)


def bytes_of(tensors: Any) -> int:
    return sum(map(bytes_of, tensors)) if isinstance(tensors, list) else int(tensors.nbytes)


def simple(call: Callable[..., Any], **options: Any) -> Callable[[torch.Tensor], Prepared]:
    return lambda images: (partial(call, images, **options), [images])


def resize(images: torch.Tensor) -> Prepared:
    _, height, width, _ = images.shape
    return partial(px.resize, images, width=width // 2, height=height // 2), [images]


def warp(images: torch.Tensor) -> Prepared:
    """Rotates by 10 degrees about the centre."""
    _, height, width, _ = images.shape
    cos, sin = np.cos(np.radians(10)), np.sin(np.radians(10))
    rotation, center = np.array([[cos, sin], [-sin, cos]]), np.array([width, height]) / 2
    matrix = np.column_stack([rotation, center - rotation @ center])
    return partial(px.warp, images, matrix, filter="bilinear"), [images]


def convert_color(images: torch.Tensor) -> Prepared:
    return partial(px.convert_color, images, "rgb" if images.shape[3] == 1 else "gray"), [images]


def compare(images: torch.Tensor) -> Prepared:
    targets = images.clone()
    return partial(px.compare, images, targets), [images, targets]


def collapse(images: torch.Tensor) -> Prepared:
    levels = tensors_of(px.laplacian_pyramid(images, LEVELS))
    return partial(px.collapse, levels, dtype=str(images.dtype).removeprefix("torch.")), levels


def blend(images: torch.Tensor) -> Prepared:
    """Lays at least two images on a grid, each over a quarter of its neighbours."""
    images = torch.cat([images, images]) if len(images) == 1 else images
    count, height, width, _ = images.shape
    offsets = np.array([(i % 16 * width, i // 16 * height) for i in range(count)]) * 3 // 4
    fade = torch.linspace(1, 255, width, device="cuda").to(torch.uint8)
    masks = px.upload(list(fade.expand(count, height, width).contiguous()))
    return partial(px.blend, images, masks, offsets=offsets), [images, tensors_of(masks)]


def track(images: torch.Tensor) -> Prepared:
    moved = images.roll((2, 3), (1, 2))
    points = torch.from_dlpack(px.corners(images, max_corners=POINTS).points)
    return partial(px.track, images, moved, points), [images, moved]


WEIGHTS = np.random.default_rng(0).dirichlet(np.ones(25))
OPERATORS: dict[str, Callable[[torch.Tensor], Prepared]] = {
    "resize": resize,
    "warp": warp,
    "adjust": simple(px.adjust, brightness=1.2, contrast=0.8, saturation=1.3),
    "convert_color": convert_color,
    "filter2d": simple(px.filter2d, kernel=WEIGHTS.reshape(5, 5)),
    "separable": simple(px.separable, across=WEIGHTS[:7] / WEIGHTS[:7].sum()),
    "gaussian_blur": simple(px.gaussian_blur, sigma=1.4, size=7),
    "compare": compare,
    "pyr_down": simple(px.pyr_down),
    "pyr_up": simple(px.pyr_up),
    "gaussian_pyramid": simple(px.gaussian_pyramid, levels=LEVELS),
    "laplacian_pyramid": simple(px.laplacian_pyramid, levels=LEVELS),
    "collapse": collapse,
    "blend": blend,
    "corners": simple(px.corners, max_corners=POINTS),
    "track": track,
}
ONLY_BYTES = ("adjust", "corners", "track")
CASES = [f"{name}/{shape}" for name in OPERATORS for shape in SHAPES]


def inputs_of(shape: Shape) -> Iterator[tuple[str, torch.Tensor]]:
    rgb = pictures(shape)
    samples = torch.cat([rgb, rgb[..., 1:2]], 3) / 255
    for (dtype, largest), channels in itertools.product(DTYPES.items(), CHANNELS):
        yield dtype, (samples[..., :channels] * largest).to(getattr(torch, dtype)).contiguous()


def seconds_per_call(calls: list[Callable[[], Any]], seconds: float) -> float:
    """Doubles the calls between two waits for the GPU until they take half of `seconds`."""
    count, elapsed = len(calls), 0.0
    while elapsed < seconds / 2:
        count *= 2
        torch.cuda.synchronize()
        start = time.perf_counter()
        for call in itertools.islice(itertools.cycle(calls), count):
            call()
        torch.cuda.synchronize()
        elapsed = time.perf_counter() - start
    return elapsed / count


def measure(name: str, images: torch.Tensor, seconds: float) -> tuple[float, int]:
    """Returns the time of a call, and the bytes of its inputs and results."""
    calls: list[Callable[[], Any]] = []
    moved = 0
    while not calls or len(calls) < min(copies_for(moved), MAX_COPIES):
        call, inputs = OPERATORS[name](images.clone())
        out = tensors_of(call())
        moved = bytes_of([*inputs, out])
        calls.append(partial(call, out=out))
    return seconds_per_call(calls, seconds), moved


def copy_rate() -> float:
    """Returns the bytes that a copy on the GPU reads and writes in a second."""
    source, target = torch.empty((2, 1 << 29), dtype=torch.uint8, device="cuda")
    return 2 * bytes_of(source) / seconds_per_call([partial(target.copy_, source)], 0.1)


def rows_of(case: str, seconds: float, bytes_per_second: float) -> Iterator[Row]:
    name, shape = case.split("/")
    for dtype, images in inputs_of(SHAPES[shape]):
        if dtype == "uint8" or name not in ONLY_BYTES:
            call_seconds, moved = measure(name, images, seconds)
            yield {
                "case": case,
                "samples": f"{dtype} x {images.shape[3]}",
                "microseconds": round(call_seconds * 1e6, 1),
                "share": round(moved / bytes_per_second / call_seconds, 3),
            }


def main() -> None:
    parser = make_parser(__doc__, 0.1, "the time for each figure")
    add_cases_option(parser)
    arguments = parser.parse_args()
    cases = chosen_cases(parser, arguments.cases, CASES)
    save_fields(arguments.results, operator_survey_gpu=torch.cuda.get_device_name())
    bytes_per_second = copy_rate()
    for case in cases:
        rows = list(rows_of(case, arguments.seconds, bytes_per_second))
        print(f"{case:28}", *(f"{row['microseconds']:.0f}" for row in rows), "microseconds")
        save_rows(arguments.results, rows, "operator_survey", ("case", "samples"))


if __name__ == "__main__":
    main()
