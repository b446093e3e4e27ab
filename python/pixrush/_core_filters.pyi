"""The native module's part for filters."""

from typing import TypeAlias

from pixrush._core import Image, Images, Run, Tensor
from pixrush._errors import Error

_Options: TypeAlias = tuple[str, float, str | None, float, float, str]
_Results: TypeAlias = tuple[list[Image | None], list[Error]]

def filter2d(
    run: Run, images: Images, kernels: list[tuple[int, int, list[float]]], options: _Options, /
) -> _Results: ...
def separable(
    run: Run, images: Images, kernels: list[tuple[list[float], list[float]]], options: _Options, /
) -> _Results: ...
def gaussian_blur(
    run: Run, images: Images, kernels: list[tuple[float, int, float, int]], options: _Options, /
) -> _Results: ...
def compare(run: Run, images: Images, targets: Images, metric: str, /) -> Tensor: ...
