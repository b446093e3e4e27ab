"""Convolution, and the distance between images."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pixrush import _arguments, _core
from pixrush._errors import wrong_call
from pixrush._run import Call, Operators, RunOptions
from pixrush._tensor import Tensor
from pixrush._types import DType, Images, PixelMode

Border: TypeAlias = Literal["reflect101", "replicate", "reflect", "wrap", "constant"]
Metric: TypeAlias = Literal["absolute", "squared", "largest"]


class FilterOptions(RunOptions, total=False):
    """The keywords of all three filters."""

    border: Border
    """What lies outside an image. By default `reflect101`, as in OpenCV."""
    border_value: float
    """For the border `constant`. By default 0."""
    dtype: DType
    """Of the result, and by default the image's. Integers round to even, and saturate."""
    scale: float
    """The result is this times the sum, plus `offset`."""
    offset: float
    precision: Literal["accurate", "fast"]
    """`fast` lets the GPU round the weights to halves, on images and results of `float16`."""
    mode: PixelMode | None
    """What bare arrays hold, which the results keep."""


def _kernels(name: str, given: Any, axes: int) -> list[NDArray[np.float32]]:
    """One array of so many axes, or several, which may differ in size."""
    try:
        several = isinstance(given, list | tuple) and any(np.ndim(g) == axes for g in given[:1])
        arrays = [np.asarray(each, np.float32) for each in (given if several else [given])]
    except ValueError as error:
        raise wrong_call(f"{name} is no array of numbers: {error}") from None
    if not several and arrays[0].ndim == axes + 1:
        arrays = list(arrays[0])
    for array in arrays:
        if array.ndim != axes:
            raise wrong_call(f"{name} has the shape {array.shape}, and needs {axes} axes")
    return arrays


def _side_by_side(**lists: list[Any]) -> list[Any]:
    """Tuples of their entries, in which a list of one serves all."""
    counts = {name: len(entries) for name, entries in lists.items() if len(entries) != 1}
    if len(set(counts.values())) > 1:
        raise wrong_call("there are " + " and ".join(f"{n} of {k}" for k, n in counts.items()))
    count = next(iter(counts.values()), 1)
    return list(
        zip(*(each * count if len(each) == 1 else each for each in lists.values()), strict=True)
    )


def _numbers(given: Any) -> list[Any]:
    return list(given) if np.ndim(given) > 0 else [given]


def _filter(
    owner: Operators,
    native_call: Callable[..., Any],
    images: Images,
    kernels: list[Any],
    options: Any,
) -> Any:
    settings = (
        _arguments.text("border", options.pop("border", "reflect101")),
        _arguments.number("border_value", options.pop("border_value", 0)),
        _arguments.dtype_name(options.pop("dtype", None)),
        _arguments.number("scale", options.pop("scale", 1)),
        _arguments.number("offset", options.pop("offset", 0)),
        _arguments.text("precision", options.pop("precision", "accurate")),
    )
    mode = options.pop("mode", None)
    call = Call(options)
    native = call.read(images, mode)
    return call.images(native_call(call.start_mapping(owner), native, kernels, settings))


class Filters(Operators):
    """As methods of a context, and as the module's functions."""

    def filter2d(self, images: Images, kernel: ArrayLike, **options: Unpack[FilterOptions]) -> Any:
        """Correlates each channel with a kernel, as OpenCV's `filter2D` does.

        Args:
            images: One image gives an `Image`, and several a `Batch`.
            kernel: Rows of weights on the host, or such a kernel for each image. It is not flipped,
                and its anchor is at half its size, rounded down.
            options: `border`, `border_value`, `dtype`, `scale`, `offset`, `precision` and `mode`,
                and `device`, `engine`, `stream`, `out`, `workspace` and `layout`.
        """
        kernels = [
            (k.shape[1], k.shape[0], k.ravel().tolist()) for k in _kernels("kernel", kernel, 2)
        ]
        return _filter(self, _core.filter2d, images, kernels, options)

    def separable(
        self,
        images: Images,
        across: ArrayLike,
        down: ArrayLike | None = None,
        **options: Unpack[FilterOptions],
    ) -> Any:
        """Filters along the rows and then down the columns, as OpenCV's `sepFilter2D` does.

        Args:
            images: One image gives an `Image`, and several a `Batch`.
            across: Weights on the host, or such a row of them for each image. One column, as
                OpenCV makes them, counts as one row.
            down: Likewise, and by default the same.
            options: As for `filter2d`.
        """

        def rows(name: str, given: Any) -> list[Any]:
            is_column = isinstance(given, np.ndarray) and given.shape[1:] == (1,)
            return [row.tolist() for row in _kernels(name, given.T if is_column else given, 1)]

        kernels = _side_by_side(
            across=rows("across", across), down=rows("down", across if down is None else down)
        )
        return _filter(self, _core.separable, images, kernels, options)

    def gaussian_blur(
        self,
        images: Images,
        sigma: float | Sequence[float] = 0,
        *,
        size: int | Sequence[int] = 0,
        sigma_down: float | Sequence[float] | None = None,
        size_down: int | Sequence[int] | None = None,
        **options: Unpack[FilterOptions],
    ) -> Any:
        """Blurs as OpenCV's `GaussianBlur` does: on `uint8` and `uint16`, to the very integers.

        Args:
            images: One image gives an `Image`, and several a `Batch`.
            sigma: In pixels. By default it follows from the size. This and the next three are one
                number for all images, or one for each.
            size: An odd number of weights. By default it follows from the sigma.
            sigma_down: By default the same as across.
            size_down: Likewise.
            options: As for `filter2d`.
        """
        kernels = _side_by_side(
            sigma=[_arguments.number("sigma", each) for each in _numbers(sigma)],
            size=[_arguments.count("size", each, 31) for each in _numbers(size)],
            sigma_down=[
                _arguments.number("sigma_down", each)
                for each in _numbers(sigma if sigma_down is None else sigma_down)
            ],
            size_down=[
                _arguments.count("size_down", each, 31)
                for each in _numbers(size if size_down is None else size_down)
            ],
        )
        return _filter(self, _core.gaussian_blur, images, kernels, options)

    def compare(
        self,
        images: Images,
        targets: Images,
        metric: Metric = "absolute",
        **options: Unpack[RunOptions],
    ) -> Tensor:
        """Each image's distance from its target, as `float64`. It is NaN where one is missing.

        Args:
            images: Any number. One image gives a tensor of one score.
            targets: One for all, or one for each, of the image's shape and type.
            metric: Of all samples' differences: the sum of the `absolute` values, the sum of the
                `squared` ones, or the `largest`.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`.
        """
        call = Call(options)
        ours, wanted = call.read(images), call.read(targets)
        call.write_tensors(call.out, 1)
        name = _arguments.text("metric", metric)
        return Tensor(_core.compare(call.start(self), ours, wanted, name))
