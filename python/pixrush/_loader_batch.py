"""The batches that a loader yields."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixrush import _core
from pixrush._errors import Error
from pixrush._loading import Loaded
from pixrush._tensor import Tensor


class ViewBatch:
    """One view's rows of a batch, and what was drawn for each.

    All but the flip is zeros or empty for a row that is not valid.
    """

    __module__ = "pixrush"

    def __init__(self, images: Loaded, masks: Tensor | None, records: _core.Records) -> None:
        """Only the library calls this. Use `Loader`."""
        self.images = images
        self.masks = masks
        """The masks as rows x height x width, or `None` if the loader has none."""
        self._records = records

    @functools.cached_property
    def crops(self) -> NDArray[np.int32]:
        """The box that was resized, as (left, top, right, bottom)."""
        return np.frombuffer(self._records.crops(), np.int32).reshape(-1, 4)

    @functools.cached_property
    def flips(self) -> NDArray[np.bool_]:
        """Whether left and right were mirrored."""
        return np.frombuffer(self._records.flips(), np.bool_)

    @functools.cached_property
    def augmentations(self) -> list[list[tuple[str, float]]]:
        """The name and the value of each step, in the order in which they ran."""
        return self._records.steps()

    @functools.cached_property
    def erased(self) -> NDArray[np.int32]:
        """The box of the row that was erased, as (left, top, right, bottom), or zeros."""
        return np.frombuffer(self._records.erased(), np.int32).reshape(-1, 4)

    @functools.cached_property
    def transforms(self) -> NDArray[np.float64]:
        """The 3 x 3 matrix that takes a point (x, y, 1) of the oriented source to the row's.

        The top left pixel covers the square from (0, 0) to (1, 1).
        """
        return np.frombuffer(self._records.transforms(), np.float64).reshape(-1, 3, 3)


@dataclasses.dataclass(frozen=True, eq=False)
class LoaderBatch:
    """One batch of a `Loader`. It unpacks as `images, labels`.

    The arrays and lists have an entry for each row. If the loader has `views`, then `images`,
    `masks`, `crops`, `flips`, `augmentations`, `erased` and `transforms` are lists with such an
    entry for each view.
    """

    __module__ = "pixrush"

    labels: Any
    """The rows' labels: an array, a list if they are ragged, or `None` if there are none."""
    indices: NDArray[np.int64]
    """Each row's index among the loader's sources, or its position in a stream."""
    repeated: NDArray[np.bool_]
    """Whether a row only fills up this rank's last batch. Leave such rows out of an evaluation."""
    failed: NDArray[np.int64]
    """The index of the source that failed, for each entry of `errors` and not for each row."""
    keys: list[str] | None
    """The samples' names in their shards."""
    members: dict[str, list[bytes | None]]
    """The members that were asked of shards, by extension. A sample that lacks one has `None`."""
    views: list[ViewBatch]
    """The rows of each view. A loader without `views` has one."""
    _has_views: bool = dataclasses.field(repr=False)

    def _of_views(self, name: str) -> Any:
        values = [getattr(view, name) for view in self.views]
        return values if self._has_views else values[0]

    @property
    def images(self) -> Any:
        """The rows, as a `Loaded` tensor."""
        return self._of_views("images")

    @property
    def masks(self) -> Any:
        """The masks, as a `Tensor` of rows x height x width, or `None` if the loader has none."""
        return None if self.views[0].masks is None else self._of_views("masks")

    @property
    def crops(self) -> Any:
        """The box that was resized, as (left, top, right, bottom). See `ViewBatch`."""
        return self._of_views("crops")

    @property
    def flips(self) -> Any:
        """Whether left and right were mirrored."""
        return self._of_views("flips")

    @property
    def augmentations(self) -> Any:
        """The name and the value of each step that was drawn. See `ViewBatch`."""
        return self._of_views("augmentations")

    @property
    def erased(self) -> Any:
        """The box of the row that was erased, or zeros."""
        return self._of_views("erased")

    @property
    def transforms(self) -> Any:
        """The 3 x 3 matrix from the source's points to the row's. See `ViewBatch`."""
        return self._of_views("transforms")

    @property
    def valid(self) -> NDArray[np.bool_]:
        """Whether each row has an image. A row without an image is zeros."""
        return self.views[0].images.valid

    @property
    def errors(self) -> list[Error]:
        """Why sources failed. An error's `index` is the row that its source would have had."""
        return self.views[0].images.errors

    @property
    def warnings(self) -> list[str | None]:
        """For each row, the warning about its file, or `None`."""
        return self.views[0].images.warnings

    def __iter__(self) -> Iterator[Any]:
        return iter((self.images, self.labels))


def as_labels(labels: Any) -> Any:
    """Returns the labels as an array, or as a list if NumPy would change or refuse them."""
    if isinstance(labels, list | tuple) and len({isinstance(each, str) for each in labels}) > 1:
        return list(labels)
    try:
        return np.asarray(labels)
    except ValueError:
        return list(labels)
