"""What an encode gives."""

from collections.abc import Iterator
from typing import Any, overload

from pixrush import _core
from pixrush._results import ResultList


class EncodedFile(_core.File):
    """A whole file in host memory, as a read-only buffer. `bytes(file)` copies it.

    It keeps the files that came from the GPU with it alive. It pickles as `bytes`.
    """

    __module__ = "pixrush"
    __slots__ = ()

    @property
    def engine(self) -> str:
        """The engine that made it: `cuda` or `cpu`."""
        return self._engine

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
