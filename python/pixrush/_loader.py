"""Batches for training, read ahead."""

import dataclasses
import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from pixrush import _arguments, _core
from pixrush._calls import first_error
from pixrush._context import Context
from pixrush._errors import Error, invalid_argument
from pixrush._functions import functions
from pixrush._loading import Load, Loaded, RowOptions
from pixrush._types import Source

_STATE_FIELDS = (
    "version",
    "epoch",
    "batch",
    "sources",
    "batch_size",
    "world_size",
    "seed",
    "shuffle",
    "drop_last",
)


@dataclasses.dataclass(frozen=True, eq=False)
class LoaderBatch:
    """One batch of a `Loader`. It unpacks as `images, labels`.

    The NumPy arrays have an entry for each row.
    """

    __module__ = "pixrush"

    images: Loaded
    labels: Any
    """The rows' labels, or `None` if the loader has no labels."""
    indices: NDArray[np.int64]
    """Each row's index among the loader's sources."""
    crops: NDArray[np.int32]
    """The box that was resized, as (left, top, right, bottom). It is zeros in a row that is not
    valid."""
    flips: NDArray[np.bool_]
    failed: NDArray[np.int64]
    """The index of the source that failed, for each entry of `errors` and not for each row."""

    @property
    def valid(self) -> NDArray[np.bool_]:
        """Whether each row has an image. A row without an image is zeros."""
        return self.images.valid

    @property
    def errors(self) -> list[Error]:
        """Why sources failed. An error's `index` is the row that its source would have had."""
        return self.images.errors

    @property
    def warnings(self) -> list[str | None]:
        """For each row, the warning about its file, or `None`."""
        return self.images.warnings

    def __iter__(self) -> Iterator[Any]:
        return iter((self.images, self.labels))


class LoaderOptions(RowOptions, total=False):
    """The keywords of `Loader` that the native module reads."""

    shuffle: bool
    seed: int
    rank: int
    world_size: int
    drop_last: bool
    prefetch: int | None
    on_error: Literal["raise", "keep", "replace"]


def _range(name: str, bounds: Any) -> list[float]:
    listed = _arguments.as_list(bounds)
    if listed is None or len(listed) != 2:
        raise invalid_argument(f"{name} is (least, most), and not {bounds!r}")
    return [_arguments.number(name, bound) for bound in listed]


class Loader:
    """Loads batches ahead of their use, on its own threads. Each loop over it is the next epoch.

    The order depends only on the seed and the epoch. A source's crop and flip depend only on the
    seed, the epoch and the source's index.

    Args:
        sources: The files, as for `decode`.
        batch_size: The number of rows in a batch on this rank.
        width: The width of each row's image.
        height: The height of each row's image.
        labels: Anything that NumPy can make an array of, with an entry for each source.
        random_crop: Whether to draw boxes as torchvision's `RandomResizedCrop` does. They are
            stretched to the size of a row.
        scale: The minimum and maximum fraction of an image's area that such a box covers. By
            default 0.08 to 1.
        ratio: The minimum and maximum of a box's width divided by its height. By default 3/4 to
            4/3.
        random_flip: The probability of a horizontal flip. `True` is 0.5.
        context: The context whose memory and threads the loader uses. By default the one that
            `load` would use.
        shuffle: Whether each epoch has its own random order. By default false.
        seed: The seed of the order, the crops and the flips. All ranks need the same seed. By
            default 0.
        rank: The rank of this process, by default 0. The epoch's sources are dealt to the ranks
            round-robin. The epoch's first sources pad the last round, so that all ranks have
            equally many.
        world_size: The number of ranks. By default 1.
        drop_last: Whether to leave out the sources that do not fill a batch on every rank. By
            default false.
        prefetch: How many batches are in flight beyond the last one returned. By default 3 at
            first. For batches on the GPU it then grows while the loop has to wait for them, to at
            most 16, and as far as they fit in the context's `workspace_bytes`.
        on_error: With `raise` (the default), a source that fails raises its error, and the loop may
            continue with the next batch. With `replace`, another source fills its row, with its own
            index and label; the choice depends only on the seed, the epoch and which sources fail.
            With `keep`, the row is zeros and not `valid`. `replace` and `keep` warn once an epoch,
            list the failure in the batch's `errors`, and raise if every row of a batch fails.
        options: The other keywords of `load` except `out`, with the same defaults.
    """

    __module__ = "pixrush"

    def __init__(
        self,
        sources: Iterable[Source],
        batch_size: int,
        *,
        width: int,
        height: int,
        labels: Any = None,
        random_crop: bool = False,
        scale: tuple[float, float] | None = None,
        ratio: tuple[float, float] | None = None,
        random_flip: bool | float = False,
        context: Context | None = None,
        **options: Unpack[LoaderOptions],
    ) -> None:
        _arguments.check_class("context", context, Context)
        _arguments.check_keywords(options, LoaderOptions.__optional_keys__)
        row_options = {k: v for k, v in options.items() if k in RowOptions.__optional_keys__}
        load = Load(sources, width, height, None, row_options)
        self._labels = None if labels is None else np.asarray(labels)
        if self._labels is not None and self._labels.shape[:1] != (len(load.items),):
            raise invalid_argument(
                f"labels has the shape {self._labels.shape}, for {len(load.items)} sources"
            )
        self._on_error = options.get("on_error", "raise")
        self._warned_epoch: int | None = None
        self._stream = options.get("stream")  # The stream must live as long as the loader.
        self._in_loop = False
        if not isinstance(random_crop, Hashable) or random_crop not in (None, False, True):
            raise invalid_argument(
                f"random_crop is True or False, and not {random_crop!r}; see scale"
            )
        if not random_crop and (scale is not None or ratio is not None):
            raise invalid_argument(
                f"{'ratio' if scale is None else 'scale'} needs random_crop=True"
            )
        ranges = [
            *_range("scale", (0.08, 1.0) if scale is None else scale),
            *_range("ratio", (3 / 4, 4 / 3) if ratio is None else ratio),
        ]
        flip_probability = _arguments.number("random_flip", random_flip)
        if isinstance(random_flip, bool | np.bool_):
            flip_probability *= 0.5
        self._native = _core.Loader(
            (context or functions)._context_for(load.call),
            load.items,
            load.options,
            ranges if random_crop else None,
            {**options, "batch_size": batch_size, "random_flip": flip_probability},
        )

    def __len__(self) -> int:
        """Returns the number of batches in an epoch, which is the same on every rank."""
        return self._native.size()

    def __iter__(self) -> Iterator[LoaderBatch]:
        """Yields the batches of one epoch. If the last loop was left early, its epoch is over."""
        if self._in_loop:
            self.set_epoch(self.epoch + 1)
        return iter(self._next, None)

    def _next(self) -> LoaderBatch | None:
        parts = self._native.next()
        self._in_loop = parts is not None
        if parts is None:
            return None
        results, indices, crops, flips, failed, error = parts
        images = Loaded(*results)
        if error is not None:
            raise first_error(images.errors if self._on_error == "raise" else [error], images)
        if images.errors:
            self._warn_of(images.errors[0])
        rows = np.frombuffer(indices, np.int64)
        return LoaderBatch(
            images,
            None if self._labels is None else self._labels[rows],
            rows,
            np.frombuffer(crops, np.int32).reshape(-1, 4),
            np.frombuffer(flips, np.bool_),
            np.frombuffer(failed, np.int64),
        )

    def _warn_of(self, error: Error) -> None:
        """Warns of an error, if it is the first of its epoch."""
        if (epoch := self.epoch) != self._warned_epoch:
            self._warned_epoch = epoch
            outcome = "are zeros" if self._on_error == "keep" else "are filled from other sources"
            warnings.warn(
                f"pixrush.Loader, epoch {epoch}: {error}. The rows of sources that fail {outcome}, "
                "and each batch's errors list them.",
                RuntimeWarning,
                stacklevel=3,
            )

    @property
    def epoch(self) -> int:
        """The epoch that is under way, or else the next epoch. The first is 0."""
        return self.state_dict()["epoch"]

    def set_epoch(self, epoch: int) -> None:
        """Goes to the start of an epoch, unless the loader has just resumed within that epoch."""
        self._native.set_epoch(_arguments.count("epoch", epoch, 63))
        self._in_loop = False

    def state_dict(self) -> dict[str, int]:
        """Returns the loader's position as plain numbers, for a checkpoint.

        The state is the same on all ranks.
        """
        return dict(zip(_STATE_FIELDS, self._native.state(), strict=True))

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Makes the next loop yield the rest of that state's epoch.

        Raises:
            Error: If the state has another version, or is from a loader that differs in the number
                of sources, `batch_size`, `world_size`, `seed`, `shuffle` or `drop_last`.
        """
        if not isinstance(state, Mapping):
            raise TypeError(f"state must be a dict, and not {type(state).__name__}")
        version = self.state_dict()["version"]
        if state.get("version") != version:  # Another version may have other fields.
            raise invalid_argument(
                f"the state's version is {state.get('version')}, and this loader's is {version}"
            )
        if mismatched := state.keys() ^ set(_STATE_FIELDS):
            raise invalid_argument(
                f"the state lacks, or should not have, {min(map(repr, mismatched))}"
            )
        self._native.resume([_arguments.count(name, state[name], 64) for name in _STATE_FIELDS])
        self._in_loop = False

    def __repr__(self) -> str:
        state = self.state_dict()
        return f"<pixrush.Loader in epoch {state['epoch']}, at {state['batch']} of {len(self)}>"
