"""The native module's part for resizing."""

from collections.abc import Sequence

from pixrush._core import Images, Run, _Results

def resize(
    run: Run,
    images: Images,
    width: int,
    height: int,
    fit: str,
    filter: str,
    enlarge: bool,
    fill: Sequence[float],
    order: str,
    /,
) -> _Results: ...
