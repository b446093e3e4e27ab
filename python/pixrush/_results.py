"""The results of `info` and `encode`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, overload

from pixrush import _core
from pixrush._errors import Error

T = TypeVar("T")


class ResultList(list[T | Any]):
    """A value for each entry of a call, with `None` for each that failed."""

    errors: list[Error]
    """Why entries failed, by rising `index`."""

    def __init__(self, values: Iterable[T | None], errors: list[Error]) -> None:
        super().__init__(values)
        self.errors = errors


class Level(NamedTuple):
    """One resolution of a pyramid, in pixels after orientation."""

    width: int
    height: int
    tile_width: int
    """Both sides of a tile are 0 if the level is not tiled."""
    tile_height: int


Level.__module__ = "pixrush"


@dataclass(frozen=True)
class ImageInfo:
    """What a file's headers say about its first frame.

    `mode`, `channels`, `bits` and `dtype` are those that a decode in mode `native` gives.
    """

    __module__ = "pixrush"

    kind: str
    """For a JPEG `sequential`, `progressive`, `arithmetic` or `lossless`, and otherwise `png`,
    `webp`, `tiff`, `jpeg2000`, `htj2k`, `jpegls`, `avif`, `gif`, `bmp` or `pnm`."""
    width: int
    """The width in pixels, after orientation."""
    height: int
    """The height in pixels, after orientation."""
    mode: str
    channels: int
    bits: int
    sampling: tuple[tuple[int, int], ...]
    """The horizontal and vertical sampling factors of each component of a JPEG, or nothing."""
    orientation: int
    """The EXIF orientation, from 1 to 8."""
    exif: bytes = field(repr=False)
    """The EXIF data from its TIFF header on. Like `icc` and `xmp`, it is empty if there is none."""
    icc: bytes = field(repr=False)
    xmp: bytes = field(repr=False)
    dtype: str = "uint8"
    frames: int = 1
    """The number of pages, or of an animation's frames."""
    levels: tuple[Level, ...] = ()
    """The levels that `decode(level=)` chooses from, starting with the full resolution."""


class InfoList(ResultList[ImageInfo]):
    """An `ImageInfo` for each source, with `None` for each that failed."""

    __module__ = "pixrush"


class EncodedFile(_core.File):
    """A whole file in host memory, as a read-only buffer. `bytes(file)` copies it.

    Files that came from the GPU together share memory, so one of them keeps all alive. A file
    pickles as `bytes`.
    """

    __module__ = "pixrush"
    __slots__ = ()

    if TYPE_CHECKING:

        def __buffer__(self, flags: int, /) -> memoryview: ...

    def __len__(self) -> int:
        return len(memoryview(self))

    @overload
    def __getitem__(self, index: int) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> memoryview: ...
    def __getitem__(self, index: int | slice) -> int | memoryview:
        return memoryview(self)[index]

    def __iter__(self) -> Iterator[int]:
        return iter(memoryview(self))

    def __contains__(self, part: Any) -> bool:
        return part in bytes(self)

    def __eq__(self, other: object) -> bool:
        return memoryview(self).__eq__(other)

    def __hash__(self) -> int:
        return hash(bytes(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (bytes(self),)

    def __repr__(self) -> str:
        return f"<pixrush.EncodedFile of {len(self)} bytes, by the {self.engine} engine>"


class EncodedBatch(ResultList[EncodedFile]):
    """An `EncodedFile` for each image, with `None` for each that failed."""

    __module__ = "pixrush"


_core.set_result_classes(ImageInfo, Level, EncodedFile)
