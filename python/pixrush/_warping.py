"""The operator for affine and perspective transforms."""

from typing import Any, Literal, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike

from pixrush import _core
from pixrush._core import Call
from pixrush._errors import invalid_argument
from pixrush._resizing import PerChannel
from pixrush._run import Operators, RunOptions
from pixrush._types import Images, PixelMode

WarpFilter: TypeAlias = Literal["nearest", "bilinear", "bicubic"]

_MATRIX_SHAPES = ((6,), (2, 3), (8,), (3, 3))
_MATRIX_FORMS = "a matrix is 6 or 2 x 3 numbers, or for a perspective 8 or 3 x 3"


class WarpOptions(RunOptions, total=False):
    """The keywords of `warp`."""

    width: int | None
    height: int | None
    filter: WarpFilter
    fill: PerChannel


def _coefficients(matrix: Any) -> list[list[float]]:
    """Returns Pillow's 6 or 8 coefficients for each matrix."""
    try:
        numbers = np.asarray(matrix.tolist() if hasattr(matrix, "tolist") else matrix, np.float64)
    except ValueError:
        if isinstance(matrix, list | tuple) and all(hasattr(each, "__len__") for each in matrix):
            return [one for each in matrix if not isinstance(each, str) for one in _of_one(each)]
        raise invalid_argument(_MATRIX_FORMS) from None
    if numbers.shape in _MATRIX_SHAPES:
        numbers = numbers[np.newaxis]
    if numbers.shape[1:] not in _MATRIX_SHAPES and numbers.shape != (0,):
        raise invalid_argument(f"{_MATRIX_FORMS}, and not of the shape {numbers.shape}")
    if numbers.shape[1:] == (3, 3):
        if not numbers[:, 2, 2].all():
            raise invalid_argument("the last number of a 3 x 3 matrix cannot be 0")
        numbers = (numbers / numbers[:, 2:, 2:]).reshape(-1, 9)[:, :8]
    return list(numbers.reshape(len(numbers), -1).tolist()) if numbers.size else []


def _of_one(matrix: Any) -> list[list[float]]:
    """Reads one entry of a list that mixes the forms."""
    if len(coefficients := _coefficients(matrix)) != 1:
        raise invalid_argument(_MATRIX_FORMS)
    return coefficients


class Warping(Operators):
    """Warping, as a method of `Context` and as a function of the module."""

    def warp(
        self,
        images: Images,
        matrix: ArrayLike,
        *,
        mode: PixelMode | None = None,
        **options: Unpack[WarpOptions],
    ) -> Any:
        """Applies an affine or a perspective transform, as Pillow's `transform` does.

        8-bit results are identical to Pillow's.

        Args:
            images: One image, which gives an `Image`, or several, which give a `Batch`.
            matrix: One matrix for all images, or one for each. It takes a point of the result to
                the image's point, where the top left pixel covers (0, 0) to (1, 1). Pillow's
                `AFFINE` is 6 numbers or 2 x 3, and its `PERSPECTIVE` is 8 numbers or 3 x 3.
            mode: The mode of inputs that are plain arrays. By default 1 to 4 channels are grey,
                grey with alpha, RGB and RGBA.
            width: The width of the results. By default each has its image's.
            height: The height of the results, with the same default.
            filter: `nearest` (the default), `bilinear` or `bicubic`. None of them antialiases.
            fill: The colour of the points outside the image, as for `resize`. By default
                transparent black.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`, as for every
                operator.
        """
        call = Call(options, WarpOptions)
        return _core.warp(call, self, images, mode, _coefficients(matrix), options)
