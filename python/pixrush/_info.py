"""What files' headers say."""

from dataclasses import dataclass, field

from pixrush._results import ResultList


@dataclass(frozen=True)
class ImageInfo:
    """A file's headers. `mode`, `channels` and `bits` are as a decode in mode `native` has them."""

    __module__ = "pixrush"

    kind: str
    """`png`, or for a JPEG `sequential`, `progressive`, `arithmetic` or `lossless`."""
    width: int
    """After orientation."""
    height: int
    """After orientation."""
    mode: str
    channels: int
    bits: int
    sampling: tuple[tuple[int, int], ...]
    """Across and down, for each component of a JPEG. Empty for PNG."""
    orientation: int
    """EXIF's, from 1 to 8."""
    exif: bytes = field(repr=False)
    """From its TIFF header on. Empty if there is none, as are `icc` and `xmp`."""
    icc: bytes = field(repr=False)
    xmp: bytes = field(repr=False)


class InfoList(ResultList[ImageInfo]):
    """An `ImageInfo` for each source, with `None` for each that failed."""

    __module__ = "pixrush"
