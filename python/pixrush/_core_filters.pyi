"""The native module's part for filters."""

from typing import TypeAlias

from pixrush._core import Images, Run, Tensor, _Results

_Options: TypeAlias = tuple[str, float, str | None, float, float, str]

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
