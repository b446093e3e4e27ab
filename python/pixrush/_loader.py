"""Batches for training, read ahead."""

import glob
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, Unpack

import numpy as np

from pixrush import _arguments, _core
from pixrush._calls import first_error
from pixrush._context import Context
from pixrush._errors import Error, invalid_argument
from pixrush._folder import list_classes
from pixrush._functions import functions
from pixrush._loader_batch import LoaderBatch, ViewBatch, as_labels
from pixrush._loading import Load, Loaded, RowOptions, listed_sources
from pixrush._recipe import LoaderOptions, native_fields
from pixrush._tensor import Tensor
from pixrush._types import LoadSource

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
    "shuffle_buffer",
)


def _state_fields(version: int) -> tuple[str, ...]:
    return _STATE_FIELDS[:-1] if version == 1 else _STATE_FIELDS


def _matches_of(pattern: str | os.PathLike[str]) -> list[str]:
    """Returns the files that wildcards stand for, or else the path itself."""
    path = os.path.expanduser(pattern)
    return [path] if os.path.exists(path) else sorted(glob.glob(path)) or [path]


class Loader:
    """Loads batches ahead of their use, on its own threads. Each loop over it is the next epoch.

    The order depends only on the seed and the epoch. What is drawn for a source depends only on the
    seed, the epoch and the source's index. A row is cropped, resized, flipped, augmented in the
    order below, and normalised. `Loader.folder`, `Loader.stream` and `Loader.shards` read other
    kinds of data.

    Args:
        sources: The files or the decoded pixels, as for `load`.
        batch_size: The number of rows in a batch on this rank.
        labels: An entry for each source. They may be ragged, as the boxes of a detector are.
        masks: A file with a palette or grey samples, or such pixels, for each source. A mask has
            the size of its image as that is stored, and gets the image's orientation, crop, flip,
            shears and rotations.
        context: The context whose memory and threads the loader uses. By default the one that
            `load` would use.
        width: The width of each row's image.
        height: The height of each row's image.
        random_crop: Whether to draw boxes as torchvision's `RandomResizedCrop` does. They are
            stretched to the size of a row.
        scale: The minimum and maximum fraction of an image's area that such a box covers. By
            default 0.08 to 1.
        ratio: The minimum and maximum of a box's width divided by its height. By default 3/4 to
            4/3.
        random_flip: The probability of a horizontal flip. `True` is 0.5.
        rand_augment: torchvision's `RandAugment`, as (operations, magnitude). `True` is (2, 9).
        trivial_augment: Whether to apply torchvision's `TrivialAugmentWide`.
        color_jitter: torchvision's `ColorJitter`, as (brightness, contrast, saturation, hue), as
            one strength for the first three, or as a dict of those and a `probability`.
        random_gray: The probability that a row becomes grey. `True` is 0.1.
        random_blur: The probability of Pillow's `GaussianBlur`, or a dict of `probability` and the
            range `sigma`, by default 0.5 and (0.1, 2).
        random_solarize: The probability of solarising, or a dict of `probability` and `threshold`,
            by default 0.5 and 128.
        random_erase: The probability of torchvision's `RandomErasing`, or a dict of `probability`,
            `scale` and `ratio`. The box takes the colour `mean`, and so is zeros in the row.
        augment_filter: The filter of shears and rotations: `nearest` (the default), `bilinear` or
            `bicubic`. They uncover the colour `fill`.
        rounding: Which Pillow the adjustments follow, as for `adjust`.
        views: A dict for each row that is made of one decoded source. It may set `width`, `height`,
            `fit`, `filter`, `shorter_side`, `mean`, `std`, and the keywords from `random_crop` to
            `augment_filter`. The loader's own are its defaults.
        mask_dtype: `uint8` (the default) or `uint16`.
        mask_fill: The value of a mask where its row shows no picture. By default 255.
        shuffle: Whether each epoch has its own random order. By default false.
        seed: The seed of the order and of all that is drawn. All ranks need the same seed. By
            default 0.
        rank: The rank of this process, by default 0. The epoch's sources are dealt to the ranks
            round-robin. The epoch's first sources pad the last round, so that all ranks have
            equally many, and those rows are `repeated`.
        world_size: The number of ranks. By default 1.
        drop_last: Whether to leave out the sources that do not fill a batch on every rank. By
            default false.
        prefetch: How many batches are in flight beyond the last one returned. By default 3 at
            first. For batches on the GPU it then grows while the loop has to wait for them, to at
            most 16, and they take turns on about two fifths of the context's `workspace_bytes`.
        on_error: With `raise` (the default), a source that fails raises its error, and the loop may
            continue with the next batch. With `replace`, another source fills its row, with its own
            index and label; the choice depends only on the seed, the epoch and which sources fail.
            With `keep`, the row is zeros and not `valid`. `replace` and `keep` warn once an epoch,
            list the failure in the batch's `errors`, and raise if every row of a batch fails.
        options: The other keywords of `load` except `out`, with the same defaults.
    """

    __module__ = "pixrush"

    classes: list[str] | None = None
    """For `Loader.folder`, the name of each label."""
    _labels: Any = None
    _members: Sequence[str] = ()
    _is_stream = False
    _is_iterator = False
    _has_read = False

    def __init__(
        self,
        sources: Iterable[LoadSource],
        batch_size: int,
        *,
        labels: Any = None,
        masks: Iterable[LoadSource] | None = None,
        context: Context | None = None,
        **options: Unpack[LoaderOptions],
    ) -> None:
        load, native_context, native_options = self._prepare(sources, batch_size, context, options)
        count = len(load.items)
        if labels is not None:
            self._labels = as_labels(labels)
            shape = (len(self._labels),) if isinstance(self._labels, list) else self._labels.shape
            if shape[:1] != (count,):
                raise invalid_argument(f"labels has the shape {shape}, for {count} sources")
        listed = [] if masks is None else listed_sources(masks, 2)
        if masks is not None and len(listed) != count:
            raise invalid_argument(f"there are {len(listed)} masks for {count} sources")
        self._native = _core.Loader(native_context, load.items, listed, native_options)

    @classmethod
    def folder(
        cls,
        root: str | os.PathLike[str],
        batch_size: int,
        *,
        context: Context | None = None,
        **options: Unpack[LoaderOptions],
    ) -> Self:
        """Reads a tree that has a folder for each class, as torchvision's `ImageFolder` does.

        The labels count the folders in the order of their names, which `classes` lists. Hidden
        files and folders are left out. The other arguments are those of `Loader`.
        """
        paths, labels, classes = list_classes(root)
        loader = cls(paths, batch_size, labels=labels, context=context, **options)
        loader.classes = classes
        return loader

    @classmethod
    def stream(
        cls,
        pairs: Iterable[Any] | Callable[[], Iterable[Any]],
        batch_size: int,
        *,
        shuffle_buffer: int | None = None,
        context: Context | None = None,
        **options: Unpack[LoaderOptions],
    ) -> Self:
        """Reads an iterable as its samples are needed, on the thread that loops over the loader.

        Each epoch iterates over it anew, after calling its `set_epoch` if it has one. An iterator,
        such as a generator, has one epoch, and a loop that was left is continued by the next. Every
        rank reads all samples and loads its own. Resuming reads the epoch again up to its state.

        Args:
            pairs: Sources, (source, label) or (source, label, mask), or a function that returns
                them for each epoch.
            batch_size: The number of rows in a batch on this rank.
            shuffle_buffer: The number of samples that are held and drawn from at random. With
                `shuffle=True` it is 10,000 by default.
            context: As for `Loader`.
            options: As for `Loader`. With `replace`, another row of the batch fills a failed one.
        """
        is_iterable = isinstance(pairs, Iterable) or hasattr(pairs, "__getitem__")
        if isinstance(pairs, str | bytes | Mapping) or not (is_iterable or callable(pairs)):
            raise TypeError(f"pairs must be an iterable of samples, and not {type(pairs).__name__}")

        def open_epoch(epoch: int) -> Iterator[Any]:
            samples: Any = pairs() if callable(pairs) and not is_iterable else pairs
            if hasattr(samples, "set_epoch"):
                samples.set_epoch(epoch)
            return iter(_arguments.arrow_values(samples) or samples)

        loader = cls.__new__(cls)
        loader._is_stream = True
        loader._is_iterator = isinstance(pairs, Iterator)
        _, native_context, native = loader._prepare(
            [], batch_size, context, options, shuffle_buffer
        )
        loader._native = _core.Loader.stream(native_context, open_epoch, native)
        return loader

    @classmethod
    def shards(
        cls,
        tars: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
        batch_size: int,
        *,
        image: str | None = None,
        masks: str | None = None,
        members: Iterable[str] = (),
        shuffle_buffer: int | None = None,
        context: Context | None = None,
        **options: Unpack[LoaderOptions],
    ) -> Self:
        """Reads WebDataset's tar files, whose headers are all read now. `.cls` holds the label.

        Each rank gets a consecutive part of the shards, which `shuffle` first puts in a new order.

        Args:
            tars: The paths of plain tar files. A path may have ranges, as `train-{000..127}.tar`,
                or wildcards.
            batch_size: The number of rows in a batch on this rank.
            image: The extension of the images. By default a sample's image is its one member that
                holds an image and is not named by `masks` or `members`.
            masks: The extension of the masks, such as `seg.png`.
            members: The extensions of further members, whose bytes are in a batch's `members`.
            shuffle_buffer: The number of consecutive samples that a rank mixes. With `shuffle=True`
                it is 1,048,576 by default. Fewer suit storage that seeks slowly.
            context: As for `Loader`.
            options: As for `Loader`.
        """
        paths = [match for path in _arguments.as_items(tars) for match in _matches_of(path)]
        loader = cls.__new__(cls)
        loader._members = [
            _arguments.text("members", name) for name in _arguments.as_items(members)
        ]
        _, native_context, native = loader._prepare(
            [], batch_size, context, options, shuffle_buffer
        )
        loader._native = _core.Loader.shards(
            native_context,
            paths,
            "" if image is None else _arguments.text("image", image),
            "" if masks is None else _arguments.text("masks", masks),
            loader._members,
            native,
        )
        return loader

    def _prepare(
        self,
        sources: object,
        batch_size: int,
        context: Context | None,
        options: Mapping[str, Any],
        shuffle_buffer: int | None = None,
    ) -> tuple[Load, _core.Context, _core.LoaderOptions]:
        """Checks and keeps what all kinds of loader share."""
        _arguments.check_class("context", context, Context)
        _arguments.check_keywords(options, LoaderOptions.__optional_keys__)
        fields = native_fields(options)
        row_options = {k: v for k, v in options.items() if k in RowOptions.__optional_keys__}
        load = Load(sources, options.get("width", 0), options.get("height", 0), None, row_options)
        self._has_views = bool(fields["views"])
        self._on_error = options.get("on_error", "raise")
        self._warned_epoch: int | None = None
        self._stream = options.get("stream")  # The stream must live as long as the loader.
        self._in_loop = False
        fields |= {"batch_size": batch_size, "shuffle_buffer": shuffle_buffer}
        native_options = _core.LoaderOptions(load.options, fields)
        return load, (context or functions)._context_for(load.call), native_options

    def __len__(self) -> int:
        """Returns the number of batches in an epoch, which is the same on every rank."""
        if self._is_stream:
            raise TypeError("a loader of a stream has no length")
        return self._native.size()

    def __bool__(self) -> bool:
        return self._is_stream or len(self) > 0

    def __iter__(self) -> Iterator[LoaderBatch]:
        """Yields the batches of one epoch. If the last loop was left early, its epoch is over."""
        if self._in_loop and not self._is_iterator:
            self.set_epoch(self.epoch + 1)
        if self._is_iterator and self._has_read and not self._in_loop:
            warnings.warn(
                "pixrush.Loader: the stream is an iterator that has ended; for several epochs, "
                "give the function that makes it",
                RuntimeWarning,
                stacklevel=2,
            )
        return iter(self._next, None)

    def _next(self) -> LoaderBatch | None:
        self._has_read = True
        self._in_loop = self._in_loop or self._is_iterator
        parts = self._native.next()
        self._in_loop = parts is not None
        if parts is None:
            return None
        first = Loaded(*parts.results)
        if parts.error is not None:
            raise first_error(first.errors if self._on_error == "raise" else [parts.error], first)
        if first.errors:
            self._warn_of(first.errors[0])
        views = [
            ViewBatch(
                Loaded(tensor, *parts.results[1:]) if index else first,
                None if masks is None else Tensor(masks),
                records,
            )
            for index, (tensor, masks, records) in enumerate(parts.take_views())
        ]
        indices = np.frombuffer(parts.indices, np.int64)
        return LoaderBatch(
            self._labels_of(parts, indices),
            indices,
            np.frombuffer(parts.repeated, np.bool_),
            np.frombuffer(parts.failed, np.int64),
            parts.keys or None,
            dict(zip(self._members, parts.members, strict=True)),
            views,
            self._has_views,
        )

    def _labels_of(self, parts: _core.BatchParts, indices: Any) -> Any:
        if isinstance(self._labels, list):
            return [self._labels[index] for index in indices.tolist()]
        if self._labels is not None:
            return self._labels[indices]
        if not self._is_stream:
            return np.frombuffer(parts.labels, np.int64) if parts.labels else None
        labels = parts.stream_labels
        if all(label is None for label in labels):
            return None
        # Whether longer labels are ragged cannot be told from one batch, so they are always a list.
        return as_labels(labels) if all(map(np.isscalar, labels)) else labels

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
        """Goes to the start of an epoch, unless the loader has just resumed within that epoch.

        An iterator cannot go back, so a loader that is reading one stays where it is.
        """
        number = _arguments.count("epoch", epoch, 63)
        if not (self._is_iterator and self._in_loop):
            self._native.set_epoch(number)
            self._in_loop = False

    def state_dict(self) -> dict[str, int]:
        """Returns the loader's position as plain numbers, for a checkpoint.

        The state is the same on all ranks.
        """
        state = self._native.state()
        return dict(zip(_state_fields(state[0]), state, strict=False))

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Makes the next loop yield the rest of that state's epoch.

        Raises:
            Error: If the state has another version, or is from a loader that differs in the number
                of sources, `batch_size`, `world_size`, `seed`, `shuffle`, `drop_last` or
                `shuffle_buffer`.
        """
        if not isinstance(state, Mapping):
            raise TypeError(f"state must be a dict, and not {type(state).__name__}")
        version = self.state_dict()["version"]
        if state.get("version") != version:  # Another version may have other fields.
            raise invalid_argument(
                f"the state's version is {state.get('version')}, and this loader's is {version}"
            )
        if mismatched := state.keys() ^ set(_state_fields(version)):
            raise invalid_argument(
                f"the state lacks, or should not have, {min(map(repr, mismatched))}"
            )
        self._native.resume([_arguments.count(key, state.get(key, 0), 64) for key in _STATE_FIELDS])
        self._in_loop = False

    def __repr__(self) -> str:
        state = self.state_dict()
        end = "" if self._is_stream else f" of {len(self)}"
        return f"<pixrush.Loader in epoch {state['epoch']}, at {state['batch']}{end}>"
