"""The list that a call gives if its values are no images."""

from collections.abc import Iterable
from typing import Any, TypeVar

from pixrush._errors import Error

T = TypeVar("T")


class ResultList(list[T | Any]):
    """A value for each entry of a call, with `None` for each that failed."""

    errors: list[Error]
    """Why entries failed, by rising `index`."""

    def __init__(self, values: Iterable[T | None], errors: list[Error]) -> None:
        super().__init__(values)
        self.errors = errors
