"""Measures operators on PyTorch's tensors beside CV-CUDA, and adds the rows to the results.

It needs a GPU, PyTorch and CV-CUDA. docs/performance.md has the method.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import cvcuda
import torch
from common import (
    Row,
    add_cases_option,
    chosen_cases,
    make_parser,
    repeated,
    save_fields,
    save_rows,
    timed_row,
)
from tensors import HD, MANY_HD, MANY_SMALL, MANY_WEB, ONE_SMALL, UHD, Shape, copies_for, pictures

import pixrush as px

# The stream is waited for after this many calls.
ROUND_CALLS = 200
# CV-CUDA's results are not exact, so their mean error may be up to this many levels.
MAX_RIVAL_ERROR_LEVELS = 2.0
GAUSSIAN_SIZE = 7
GAUSSIAN_SIGMA = 1.4
# This context makes the references.
HOST = px.Context("cpu")

# A call of CV-CUDA takes the output and then the input.
RivalCall = Callable[[Any, Any], Any]


@dataclass
class Case:
    shape: Shape
    ours: Callable[[Any, Any, Any], Any]
    """It takes the module or a context, the input and the output."""
    rivals: dict[str, RivalCall]


def resize(shape: Shape, width: int, height: int, name: Any) -> Case:
    filters = {"bilinear": "LINEAR", "bicubic": "CUBIC", "lanczos": "LANCZOS"}
    interp = getattr(cvcuda.Interp, filters[name])
    return Case(
        shape,
        lambda owner, images, out: owner.resize(
            images, width=width, height=height, filter=name, out=out
        ),
        {
            "pillowresize_into": lambda out, images: cvcuda.pillowresize_into(
                out, images, cvcuda.Format.RGB8, interp
            ),
            "hq_resize_into": lambda out, images: cvcuda.hq_resize_into(
                out, images, antialias=True, interpolation=interp
            ),
        },
    )


def convert(shape: Shape, mode: Any) -> Case:
    code = getattr(cvcuda.ColorConversion, f"RGB2{mode.upper()}")
    return Case(
        shape,
        lambda owner, images, out: owner.convert_color(images, mode, out=out),
        {"cvtcolor_into": lambda out, images: cvcuda.cvtcolor_into(out, images, code)},
    )


def blur(shape: Shape) -> Case:
    sizes, sigmas, border = (GAUSSIAN_SIZE,) * 2, (GAUSSIAN_SIGMA,) * 2, cvcuda.Border.REFLECT101
    return Case(
        shape,
        lambda owner, images, out: owner.gaussian_blur(
            images, GAUSSIAN_SIGMA, size=GAUSSIAN_SIZE, out=out
        ),
        {
            "gaussian_into": lambda out, images: cvcuda.gaussian_into(
                out, images, sizes, sigmas, border
            )
        },
    )


SHAPES = {"uhd": UHD, "32hd": MANY_HD, "256small": MANY_SMALL, "one-small": ONE_SMALL}
CASES: dict[str, Callable[[], Case]] = {
    "resize/uhd-hd/bilinear": partial(resize, UHD, 1920, 1080, "bilinear"),
    "resize/uhd-hd/lanczos": partial(resize, UHD, 1920, 1080, "lanczos"),
    "resize/hd-uhd/bicubic": partial(resize, HD, 3840, 2160, "bicubic"),
    "resize/32hd-224/bilinear": partial(resize, MANY_HD, 224, 224, "bilinear"),
    "resize/32hd-360p/bicubic": partial(resize, MANY_HD, 640, 360, "bicubic"),
    "resize/256web-224/bilinear": partial(resize, MANY_WEB, 224, 224, "bilinear"),
    **{f"gray/{name}": partial(convert, shape, "gray") for name, shape in SHAPES.items()},
    "bgr/32hd": partial(convert, MANY_HD, "bgr"),
    **{f"gaussian7/{name}": partial(blur, shape) for name, shape in SHAPES.items()},
}


def run_round(call: Callable[[Any, Any], Any], pairs: list[tuple[Any, Any]]) -> None:
    for first, second in pairs:
        call(first, second)
    torch.cuda.synchronize()


def rows_of(name: str, case: Case, seconds: float) -> Iterator[Row]:
    """Checks and times pixrush, and then each way of CV-CUDA."""
    source = pictures(case.shape)
    reference = torch.from_dlpack(case.ours(HOST, source.cpu(), None)).cuda()
    copies = copies_for(source.nbytes + reference.nbytes)
    pairs = [(source.clone(), torch.empty_like(reference)) for _ in range(copies)]
    wrapped = [
        (cvcuda.as_tensor(out, "NHWC"), cvcuda.as_tensor(images, "NHWC")) for images, out in pairs
    ]
    ours: Callable[[Any, Any], Any] = partial(case.ours, px)
    contenders = [("pixrush", "out=", ours, pairs, 0.0)]
    contenders += [
        ("cv-cuda", setup, call, wrapped, MAX_RIVAL_ERROR_LEVELS)
        for setup, call in case.rivals.items()
    ]
    for impl, setup, call, arguments, max_error in contenders:
        result = pairs[0][1].zero_()
        run_round(call, arguments[:1])
        if (error := float((result.float() - reference).abs().mean())) > max_error:
            raise SystemExit(f"{name}: {impl} is off by {error:.2g} levels")
        calls = repeated(arguments, copies * -(-ROUND_CALLS // copies))
        yield timed_row(name, impl, setup, [partial(run_round, call)], [calls], seconds, "calls")


def main() -> None:
    parser = make_parser(__doc__, 1, "the time for each figure")
    add_cases_option(parser)
    arguments = parser.parse_args()
    names = chosen_cases(parser, arguments.cases, CASES)
    save_fields(arguments.results, operator_calls_gpu=torch.cuda.get_device_name())
    for name in names:
        rows = rows_of(name, CASES[name](), arguments.seconds)
        save_rows(
            arguments.results, sorted(rows, key=lambda row: row["per_second"]), "operator_calls"
        )


if __name__ == "__main__":
    main()
