"""Convolution, and the distance between images."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pixrush import _arguments, _core
from pixrush._core import Call
from pixrush._errors import invalid_argument
from pixrush._run import Operators, RunOptions
from pixrush._tensor import Tensor
from pixrush._types import DType, Images, PixelMode

Border: TypeAlias = Literal["reflect101", "replicate", "reflect", "wrap", "constant"]
Metric: TypeAlias = Literal["absolute", "squared", "largest"]


class FilterOptions(RunOptions, total=False):
    """The keywords of all three filters."""

    border: Border
    border_value: float
    dtype: DType
    scale: float
    offset: float
    precision: Literal["accurate", "fast"]
    mode: PixelMode | None


def _kernels(name: str, given: Any, axes: int) -> list[NDArray[np.float32]]:
    """Reads one array with that many axes, or several such arrays, which may differ in size."""
    try:
        several = isinstance(given, list | tuple) and any(np.ndim(g) == axes for g in given[:1])
        arrays = [np.asarray(each, np.float32) for each in (given if several else [given])]
    except ValueError as error:
        raise invalid_argument(f"{name} is no array of numbers: {error}") from None
    if not several and arrays[0].ndim == axes + 1:
        arrays = list(arrays[0])
    for array in arrays:
        if array.ndim != axes:
            raise invalid_argument(f"{name} has the shape {array.shape}, and needs {axes} axes")
    return arrays


def _broadcast(**lists: list[Any]) -> list[Any]:
    """Zips the lists. A list of one entry is repeated to the length of the others."""
    counts = {name: len(entries) for name, entries in lists.items() if len(entries) != 1}
    if len(set(counts.values())) > 1:
        raise invalid_argument(
            "there are " + " and ".join(f"{n} of {k}" for k, n in counts.items())
        )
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
    options: FilterOptions,
) -> Any:
    call = Call(options, FilterOptions)
    return native_call(call, owner, images, options.get("mode"), kernels, options)


class Filters(Operators):
    """The filters, as methods of `Context` and as functions of the module."""

    def filter2d(self, images: Images, kernel: ArrayLike, **options: Unpack[FilterOptions]) -> Any:
        """Correlates each channel with a kernel, as OpenCV's `filter2D` does.

        Args:
            images: One image, which gives an `Image`, or several, which give a `Batch`.
            kernel: Rows of weights on the host, or such a kernel for each image. The kernel is not
                flipped, and its anchor is at half its size, rounded down.
            border: How the image is extended: `reflect101` (the default, as in OpenCV),
                `replicate`, `reflect`, `wrap` or `constant`.
            border_value: The value of the border `constant`. By default 0.
            dtype: The type of the result. By default the image's. Integers round to even, and
                saturate.
            scale: The factor by which the sum is multiplied. By default 1.
            offset: The value that is then added. By default 0.
            precision: `accurate` (the default) or `fast`, which lets the GPU round the weights to
                `float16` if the images and the results are of that type.
            mode: The mode of inputs that are plain arrays. By default 1 to 4 channels are grey,
                grey with alpha, RGB and RGBA. The results keep it.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`, as for every
                operator.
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
            images: One image, which gives an `Image`, or several, which give a `Batch`.
            across: The horizontal weights on the host, or a row of weights for each image. A single
                column, as OpenCV makes kernels, counts as one row.
            down: The vertical weights, in the same form. By default the same as `across`.
            options: The keywords of `filter2d`, with the same defaults.
        """

        def rows(name: str, given: Any) -> list[Any]:
            is_column = isinstance(given, np.ndarray) and given.shape[1:] == (1,)
            return [row.tolist() for row in _kernels(name, given.T if is_column else given, 1)]

        kernels = _broadcast(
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
        """Blurs as OpenCV's `GaussianBlur` does, with identical results on `uint8` and `uint16`.

        `sigma`, `size`, `sigma_down` and `size_down` are each one number for all images, or one for
        each.

        Args:
            images: One image, which gives an `Image`, or several, which give a `Batch`.
            sigma: The standard deviation in pixels. By default it is computed from the size.
            size: The number of weights, which must be odd. By default it is computed from the
                sigma.
            sigma_down: The vertical sigma. By default the same as `sigma`.
            size_down: The vertical size. By default the same as `size`.
            options: The keywords of `filter2d`, with the same defaults.
        """
        is_one_kernel = type(sigma) in (int, float) and type(size) is int
        if is_one_kernel and sigma_down is None and size_down is None:
            kernel = (sigma, _arguments.count("size", size, 31))
            return _filter(self, _core.gaussian_blur, images, [kernel * 2], options)
        kernels = _broadcast(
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
        """Returns each image's distance from its target as `float64`, or NaN if either is missing.

        Args:
            images: Any number of images. One image gives a tensor of one distance.
            targets: One target for all images, or one for each, of the image's shape and type.
            metric: How the samples' differences are combined: the sum of the `absolute` values, the
                sum of the `squared` values, or the `largest`.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`, as for every
                operator.
        """
        call = Call(options, RunOptions)
        native, native_targets = call.add_input(images, None), call.add_input(targets, None)
        call.add_output_tensors(1)
        return Tensor(_core.compare(call.start(self), native, native_targets, {"metric": metric}))
