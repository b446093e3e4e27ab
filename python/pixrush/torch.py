"""A loader that yields PyTorch's tensors, for plain loops, DDP and Lightning.

>>> loader = pixrush.torch.Loader.folder("train", 256, width=224, height=224, shuffle=True)
>>> for images, labels in loader:
...     loss = criterion(model(images), labels)
"""

from __future__ import annotations

import copy
import dataclasses
import functools
import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
import torch

import pixrush
from pixrush._arguments import check_keywords
from pixrush._errors import invalid_argument
from pixrush._folder import list_classes
from pixrush._loader_batch import LoaderBatch
from pixrush._recipe import LoaderOptions

__all__ = ["Batch", "Loader"]


def _map_tensors(change: Callable[[Any], Any], value: Any) -> Any:
    """Applies a function to what lists and dicts hold, at any depth."""
    if isinstance(value, list):
        return [_map_tensors(change, each) for each in value]
    if isinstance(value, dict):
        return {key: _map_tensors(change, each) for key, each in value.items()}
    return change(value)


@dataclasses.dataclass(eq=False)
class Batch:
    """One batch as tensors. It unpacks as `images, labels`.

    It has the other attributes of `pixrush.LoaderBatch` too, such as `repeated` and `transforms`.
    """

    images: Any
    """The rows, or with `views` a list that has them for each view."""
    labels: Any
    """The labels. Arrays of numbers are tensors, also within ragged labels."""
    masks: Any
    """The masks in the form of `images`, or `None`."""
    details: dataclasses.InitVar[LoaderBatch]

    def __post_init__(self, details: LoaderBatch) -> None:
        self._details = details  # This is no field, since frameworks convert all fields.
        self._note_use: Callable[[], None] = lambda: None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._details, name)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.images, self.labels))

    def __getitem__(self, index: int) -> Any:
        return (self.images, self.labels)[index]

    def __deepcopy__(self, memo: dict[int, Any]) -> Batch:
        return self._with(*copy.deepcopy((self.images, self.labels, self.masks), memo))

    def _with(self, images: Any, labels: Any, masks: Any) -> Batch:
        batch = Batch(images, labels, masks, self._details)
        batch._note_use = self._note_use
        return batch

    def to(self, target: torch.device | torch.dtype | str, non_blocking: bool = False) -> Batch:
        """Returns the batch with its tensors on a device, or with its floats of another type."""

        def move(value: Any) -> Any:
            if not isinstance(value, torch.Tensor):
                return value
            is_kept = isinstance(target, torch.dtype) and not value.is_floating_point()
            return value if is_kept else value.to(target, non_blocking=non_blocking)

        self._note_use()
        return self._with(*_map_tensors(move, [self.images, self.labels, self.masks]))


def _label_on(device: torch.device, label: Any) -> Any:
    if isinstance(label, np.ndarray) and label.dtype == object:
        return _map_tensors(lambda each: _label_on(device, each), label.tolist())
    if isinstance(label, np.ndarray):
        label = torch.tensor(label) if label.dtype.kind in "biuf" else label.tolist()
    if not isinstance(label, torch.Tensor) or label.device == device:
        return label
    # A copy from pageable memory might wait for the model's work on the stream.
    is_upload = device.type == "cuda" and label.device.type == "cpu"
    return label.pin_memory().to(device, non_blocking=True) if is_upload else label.to(device)


class _Sampler:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def set_epoch(self, epoch: int) -> None:
        """Leaves a loop in that epoch alone, since Lightning may have begun it already."""
        if not self._loader._ready()._in_loop or epoch != self._loader.epoch:
            self._loader.set_epoch(epoch)


class Loader:
    """A `pixrush.Loader` whose batches are tensors, which the current stream may use at once.

    It takes the same arguments, as do `folder`, `stream` and `shards`. By default the rank and the
    world size are those of `torch.distributed`, and the device is PyTorch's current GPU if there is
    one. These are looked up when a loop begins, so the loader may be made before the process group.
    With `memory_format=torch.channels_last`, the rows have that format without a copy.
    """

    classes: list[str] | None = None
    """For `Loader.folder`, the name of each label."""
    batch_sampler = None
    """Lightning expects this beside `sampler`."""
    _has_begun = False

    def __init__(self, sources: Iterable[Any], batch_size: int, **options: Any) -> None:
        for name in ("labels", "masks"):
            if isinstance(options.get(name), Iterator):
                options[name] = list(options[name])
        listed = list(sources) if isinstance(sources, Iterator) else sources
        self._set_up("", listed, batch_size, options)

    @classmethod
    def folder(cls, root: str | os.PathLike[str], batch_size: int, **options: Any) -> Self:
        """Reads a tree that has a folder for each class, as `pixrush.Loader.folder` does."""
        paths, labels, classes = list_classes(root)
        loader = cls(paths, batch_size, labels=labels, **options)
        loader.classes = classes
        return loader

    @classmethod
    def stream(cls, pairs: Iterable[Any], batch_size: int, **options: Any) -> Self:
        """Reads an iterable, as `pixrush.Loader.stream` does.

        If each rank's iterable has only that rank's samples, give `world_size=1`.
        """
        return cls.__new__(cls)._set_up("stream", pairs, batch_size, options)

    @classmethod
    def shards(cls, tars: Any, batch_size: int, **options: Any) -> Self:
        """Reads WebDataset's tar files, as `pixrush.Loader.shards` does."""
        listed = list(tars) if isinstance(tars, Iterator) else tars
        return cls.__new__(cls)._set_up("shards", listed, batch_size, options)

    def _set_up(self, kind: str, data: Any, batch_size: int, options: dict[str, Any]) -> Self:
        memory_format = options.pop("memory_format", torch.contiguous_format)
        self._is_channels_last = memory_format == torch.channels_last
        if self._is_channels_last and options.get("layout", "chw") == "chw":
            options["layout"] = "hwc"
        elif memory_format != torch.contiguous_format:
            raise invalid_argument(
                "memory_format is torch.contiguous_format, or with layout chw torch.channels_last"
            )
        own = inspect.signature(getattr(pixrush.Loader, kind, pixrush.Loader)).parameters
        check_keywords(options, LoaderOptions.__optional_keys__.union(own))
        self._kind = kind
        self._data = data
        self.batch_size = batch_size
        self._options = options
        self._loader: pixrush.Loader | None = None
        self._place: dict[str, Any] = {}
        self._saved: dict[str, int] | None = None
        self._used: dict[str, int] = {}  # The state after the last batch whose `to` was called.
        return self

    def _current_place(self) -> dict[str, Any]:
        """Returns the options that follow the process, unless the caller has set them."""
        place: dict[str, Any] = {}
        is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
        if is_distributed and "world_size" not in self._options:
            place["rank"] = torch.distributed.get_rank()
            place["world_size"] = torch.distributed.get_world_size()
        if self._options.get("device") in (None, "cuda") and not self._options.get("context"):
            # Until PyTorch has started CUDA, asking it for the GPU would start it on the first.
            place["device"] = self._options.get("device")
            if torch.cuda.is_initialized():  # type: ignore[no-untyped-call, unused-ignore]
                place["device"] = f"cuda:{torch.cuda.current_device()}"
        return place

    def _ready(self) -> pixrush.Loader:
        """Returns the loader for this rank and device, which is made anew if they have changed."""
        place = self._current_place()
        if self._loader is not None and (place == self._place or self._has_begun):
            return self._loader
        saved = self._saved if self._loader is None else self._loader.state_dict()
        make: Any = getattr(pixrush.Loader, self._kind, pixrush.Loader)
        loader: pixrush.Loader = make(self._data, self.batch_size, **{**self._options, **place})
        if saved is not None and saved["batch"] == 0:
            loader.set_epoch(saved["epoch"])
        elif saved is not None:
            loader.load_state_dict(saved)
        self._loader, self._place, self._saved = loader, place, None
        self._has_begun = False
        return loader

    def __len__(self) -> int:
        """Returns the number of batches in an epoch, which is the same on every rank."""
        return len(self._ready())

    def __bool__(self) -> bool:
        return self._kind == "stream" or len(self) > 0

    def __iter__(self) -> Iterator[Batch]:
        """Yields the batches of one epoch. If the last loop was left early, its epoch is over."""
        return map(self._as_tensors, self._ready())

    def _as_tensors(self, batch: LoaderBatch) -> Batch:
        self._has_begun = True

        def rows_of(tensor: Any) -> torch.Tensor:
            rows = torch.from_dlpack(tensor)
            return rows.permute(0, 3, 1, 2) if self._is_channels_last else rows

        device = torch.device(batch.views[0].images.device)
        labels = batch.labels
        if isinstance(labels, list) and all(getattr(each, "ndim", 1) == 0 for each in labels):
            labels = np.array([each.item() for each in labels])  # A dataset may yield such tensors.
        labels = _map_tensors(lambda label: _label_on(device, label), labels)
        masks = None if batch.masks is None else _map_tensors(torch.from_dlpack, batch.masks)
        tensors = Batch(_map_tensors(rows_of, batch.images), labels, masks, batch)
        if self._kind == "stream":
            tensors._note_use = functools.partial(self._used.update, self._ready().state_dict())
        return tensors

    @property
    def sampler(self) -> _Sampler:
        """Serves code that calls `loader.sampler.set_epoch`, as Lightning does."""
        return _Sampler(self)

    @property
    def epoch(self) -> int:
        """The epoch that is under way, or else the next epoch. The first is 0."""
        return self._ready().epoch

    def set_epoch(self, epoch: int) -> None:
        """Goes to the start of an epoch, unless the loader has just resumed within that epoch."""
        self._ready().set_epoch(epoch)

    def state_dict(self) -> dict[str, int]:
        """Returns the loader's position as plain numbers. It is the same on all ranks."""
        state = self._ready().state_dict()
        # Lightning fetches a stream's next batch early, and moves a batch only when it uses it.
        before = {**state, "batch": state["batch"] - 1}
        return before if before == self._used else state

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Makes the next loop yield the rest of that state's epoch."""
        self._used.clear()
        self._ready().load_state_dict(state)

    def __getstate__(self) -> dict[str, Any]:
        """A spawned process gets the arguments and the position, and makes its own loader."""
        saved = self._saved if self._loader is None else self._loader.state_dict()
        return {**self.__dict__, "_loader": None, "_saved": saved}
