"""The native module's part for pyramids."""

from pixrush._core import Image, Images, Run, _Results

def pyr_down(run: Run, images: Images, /) -> _Results: ...
def pyr_up(run: Run, images: Images, size: list[list[int]], /) -> _Results: ...
def pyramid(
    run: Run, images: Images, levels: int | None, is_laplacian: bool, /
) -> list[_Results]: ...
def collapse(run: Run, levels: list[Images], dtype: str | None, /) -> _Results: ...
def blend(
    run: Run,
    images: Images,
    masks: Images,
    offsets: list[list[int]],
    canvas: list[int] | None,
    bands: int,
    coverage: int,
    /,
) -> Image: ...
