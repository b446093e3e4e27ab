"""The native module's part for resizing."""

from collections.abc import Sequence

from pixrush._core import Image, Images, Run
from pixrush._errors import Error

def resize(
    run: Run,
    images: Images,
    width: int,
    height: int,
    fit: str,
    filter: str,
    enlarge: bool,
    fill: Sequence[float],
    /,
) -> tuple[list[Image | None], list[Error]]: ...
