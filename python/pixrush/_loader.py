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
from pixrush._default_contexts import functions
from pixrush._errors import Error, wrong_call
from pixrush._loading import Load, Loaded, LoadOptions, RowOptions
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
    """It unpacks as `images, labels`. Each array has an entry for each row, and is on the host."""

    __module__ = "pixrush"

    images: Loaded
    labels: Any
    """None if the loader has none."""
    indices: NDArray[np.int64]
    """Among the loader's sources."""
    crops: NDArray[np.int32]
    """What was resized, as (left, top, right, bottom). Zeros in a row that is not valid."""
    flips: NDArray[np.bool_]
    failed: NDArray[np.int64]
    """For each of `errors`, and not for each row: the index of the source that failed."""

    @property
    def valid(self) -> NDArray[np.bool_]:
        """Whether a row has an image. One that has none is zeros."""
        return self.images.valid

    @property
    def errors(self) -> list[Error]:
        """Why sources failed. An error's `index` is the row that its source was to have."""
        return self.images.errors

    @property
    def warnings(self) -> list[str | None]:
        """For each row, what was odd about its file, if anything."""
        return self.images.warnings

    def __iter__(self) -> Iterator[Any]:
        return iter((self.images, self.labels))


def _range(name: str, ends: Any) -> list[float]:
    listed = _arguments.as_list(ends)
    if listed is None or len(listed) != 2:
        raise wrong_call(f"{name} is (least, most), and not {ends!r}")
    return [_arguments.number(name, end) for end in listed]


class Loader:
    """Loads batches ahead, on threads of its own. Each loop over it is the next epoch.

    The order depends only on the seed and the epoch, and a source's crop and flip only on those and
    its index.

    Args:
        sources: As for `decode`.
        batch_size: On this rank.
        width: Of each row.
        height: Of each row.
        labels: Anything that NumPy makes an array of, with an entry for each source.
        shuffle: Whether each epoch has an order of its own.
        seed: All ranks need the same.
        random_crop: Whether to draw boxes as torchvision's `RandomResizedCrop` does. They are
            stretched to the size of a row.
        scale: The least and the most of a picture's area that such a box has. By default 0.08 to 1.
        ratio: Likewise for its width over its height. By default 3/4 to 4/3.
        random_flip: The chance of one. `True` is a half.
        rank: Ranks take the epoch's sources in turn. Its first ones fill up the last turn, so that
            all ranks have equally many.
        world_size: The number of ranks.
        drop_last: Leave out what does not fill a batch on every rank.
        prefetch: How many batches are under way beyond the last one given.
        context: Whose memory and threads it uses. By default the one that `load` would.
        on_error: With `raise`, a source that fails raises its error, and the loop may go on with
            the next batch. With `replace`, another source fills its row, with its own index and
            label; the choice depends only on the seed, the epoch and which sources fail. With
            `keep`, the row is zeros and not `valid`. Those two warn once an epoch, list the failure
            in the batch's `errors`, and raise if every row of a batch fails.
        options: Those of `load`, but for `out`.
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
        shuffle: bool = False,
        seed: int = 0,
        random_crop: bool = False,
        scale: tuple[float, float] | None = None,
        ratio: tuple[float, float] | None = None,
        random_flip: bool | float = False,
        rank: int = 0,
        world_size: int = 1,
        drop_last: bool = False,
        prefetch: int = 3,
        context: Context | None = None,
        on_error: Literal["raise", "keep", "replace"] = "raise",
        **options: Unpack[RowOptions],
    ) -> None:
        _arguments.check_class("context", context, Context)
        load = Load(sources, width, height, None, LoadOptions(**options, on_error="raise"))
        self._labels = None if labels is None else np.asarray(labels)
        if self._labels is not None and self._labels.shape[:1] != (len(load.items),):
            raise wrong_call(
                f"labels has the shape {self._labels.shape}, for {len(load.items)} sources"
            )
        self._on_error = _arguments.text("on_error", on_error)
        self._warned_epoch: int | None = None
        self._stream = options.get("stream")  # It must live as long as the loader.
        self._in_loop = False
        if not isinstance(random_crop, Hashable) or random_crop not in (None, False, True):
            raise wrong_call(f"random_crop is True or False, and not {random_crop!r}; see scale")
        if not random_crop and (scale is not None or ratio is not None):
            raise wrong_call(f"{'ratio' if scale is None else 'scale'} needs random_crop=True")
        ranges = [
            *_range("scale", (0.08, 1.0) if scale is None else scale),
            *_range("ratio", (3 / 4, 4 / 3) if ratio is None else ratio),
        ]
        is_switch = isinstance(random_flip, bool | np.bool_)
        self._native = _core.Loader(
            (context or functions)._context_for(load.call),
            load.items,
            load.options,
            _arguments.count("batch_size", batch_size, 63),
            bool(shuffle),
            _arguments.count("seed", seed, 64),
            ranges if random_crop else None,
            _arguments.number("random_flip", random_flip) * (0.5 if is_switch else 1),
            _arguments.count("rank", rank, 31),
            _arguments.count("world_size", world_size, 31),
            bool(drop_last),
            _arguments.count("prefetch", prefetch, 31),
            self._on_error,
        )

    def __len__(self) -> int:
        """The batches of an epoch, which are equally many on every rank."""
        return self._native.size()

    def __iter__(self) -> Iterator[LoaderBatch]:
        """The batches of one epoch. If the last loop was left early, its epoch is over too."""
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
        """Only an epoch's first failure gives a warning."""
        if (epoch := self.epoch) != self._warned_epoch:
            self._warned_epoch = epoch
            fate = "are zeros" if self._on_error == "keep" else "are filled from other sources"
            warnings.warn(
                f"pixrush.Loader, epoch {epoch}: {error}. The rows of sources that fail {fate}, "
                "and each batch's errors list them.",
                RuntimeWarning,
                stacklevel=3,
            )

    @property
    def epoch(self) -> int:
        """The one that is under way, or else the next. The first is 0."""
        return self.state_dict()["epoch"]

    def set_epoch(self, epoch: int) -> None:
        """Goes to the start of an epoch, unless it has only just resumed within that one."""
        self._native.set_epoch(_arguments.count("epoch", epoch, 63))
        self._in_loop = False

    def state_dict(self) -> dict[str, int]:
        """Where it stands, as plain numbers to keep with a checkpoint. All ranks have the same."""
        return dict(zip(_STATE_FIELDS, self._native.state(), strict=True))

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Makes the next loop give the rest of that state's epoch.

        Raises:
            Error: If the state is of another version, or of a loader with another number of
                sources, `batch_size`, `world_size`, `seed`, `shuffle` or `drop_last`.
        """
        if not isinstance(state, Mapping):
            raise TypeError(f"state must be a dict, and not {type(state).__name__}")
        version = self.state_dict()["version"]
        if state.get("version") != version:  # Another may have other fields.
            raise wrong_call(
                f"the state's version is {state.get('version')}, and this loader's is {version}"
            )
        if odd := state.keys() ^ set(_STATE_FIELDS):
            raise wrong_call(f"the state lacks, or should not have, {min(map(repr, odd))}")
        self._native.resume([_arguments.count(name, state[name], 64) for name in _STATE_FIELDS])
        self._in_loop = False

    def __repr__(self) -> str:
        state = self.state_dict()
        return f"<pixrush.Loader in epoch {state['epoch']}, at {state['batch']} of {len(self)}>"
