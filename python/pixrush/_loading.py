"""From files to a model's input."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from pixrush import _arguments, _core
from pixrush._calls import Sources, first_error
from pixrush._errors import Error, wrong_call
from pixrush._pending import Pending
from pixrush._resizing import Filter, Order, PerChannel, per_channel
from pixrush._run import Call, Operators
from pixrush._tensor import Tensor
from pixrush._types import Color, Crop, Device, DType, Engine, Layout, OnError, Source, Stream

# The tensor, the errors, the rows that are not valid, and the warnings by row.
LoadResults: TypeAlias = tuple[_core.Tensor, list[Error], list[int], dict[int, str]]


class RowOptions(TypedDict, total=False):
    """The keywords that `load`, `submit_load` and `Loader` share."""

    fit: Literal["cover", "stretch", "pad"]
    filter: Filter
    order: Order
    shorter_side: int | None
    fill: PerChannel
    crop: Crop | None
    flip: bool | Sequence[bool] | NDArray[Any]
    mode: Literal["rgb", "bgr", "gray", "rgba"]
    layout: Layout
    dtype: DType
    mean: PerChannel
    std: PerChannel
    orient: bool
    partial: bool
    exact: bool
    background: Color | None
    device: Device
    engine: Engine
    stream: Stream


class LoadOptions(RowOptions, total=False):
    """The keywords of `load` and `submit_load`."""

    on_error: OnError


class Loaded(Tensor):
    """A tensor with a row for each source. A row that failed is zeros."""

    __module__ = "pixrush"
    __slots__ = ("_warnings", "errors", "valid")

    errors: list[Error]
    """Why rows failed, by rising `index`."""
    valid: NDArray[np.bool_]
    """For each row, whether it has an image."""

    def __init__(
        self,
        native: _core.Tensor,
        errors: list[Error],
        invalid_rows: Iterable[int],
        warnings: Mapping[int, str],
    ) -> None:
        """For the library's own use. `load` and `Loader` make these."""
        super().__init__(native)
        self.errors = list(errors)
        self.valid = np.ones(len(self), bool)
        for row in invalid_rows:
            self.valid[row] = False
        self._warnings = warnings

    @property
    def warnings(self) -> list[str | None]:
        """For each row, what was odd about its file, if anything. With `partial`, any damage."""
        return [self._warnings.get(row) for row in range(len(self))]

    def copy(self, device: Device = None, *, stream: Stream = None) -> "Loaded":
        """As a tensor's, with the same `errors`, `valid` and `warnings`."""
        native = super().copy(device, stream=stream)._native
        return Loaded(native, self.errors, np.flatnonzero(~self.valid), self._warnings)


def _flips(flip: object, sources: int) -> list[bool]:
    flips = np.asarray(flip)
    if flips.shape not in ((), (sources,)) or (flips.dtype.kind not in "biu" and flips.size > 0):
        raise wrong_call(f"flip is a bool, or one for each of the {sources} sources")
    return list(flips.astype(bool).reshape(-1).tolist()) if flips.any() else []


class Load(Sources):
    """The arguments of `load`, once they are read."""

    def __init__(
        self, sources: object, width: int, height: int, out: object, options: LoadOptions
    ) -> None:
        _arguments.refuse_unknown(options, LoadOptions.__optional_keys__)
        super().__init__(sources, options.get("on_error", "raise"))
        call = self.call = Call(
            {
                "device": options.get("device"),
                "engine": options.get("engine", "auto"),
                "stream": options.get("stream"),
            }
        )
        self.out = None if out is None else call.numbers("out", out, True)
        if call.device is None and self.out is not None:
            call.device = self.out.device
        call.takes_any_gpu = call.device is None
        side = options.get("shorter_side")
        self.options = _core.LoadOptions(
            _arguments.count("width", width, 31),
            _arguments.count("height", height, 31),
            _arguments.text("fit", options.get("fit", "cover")),
            _arguments.text("filter", options.get("filter", "bilinear")),
            _arguments.text("order", options.get("order", "pillow13")),
            None if side is None else _arguments.count("shorter_side", side, 31),
            per_channel("fill", options.get("fill")),
            _arguments.crop_boxes(options.get("crop"), len(self.items)),
            _flips(options.get("flip", False), len(self.items)),
            _arguments.text("mode", options.get("mode", "rgb")),
            not _arguments.is_channels_first(options.get("layout", "chw")),
            _arguments.dtype_name(options.get("dtype")) or "float32",
            per_channel("mean", options.get("mean")),
            per_channel("std", options.get("std")),
            bool(options.get("orient", True)),
            bool(options.get("partial", False)),
            bool(options.get("exact", True)),
            _arguments.color("background", options.get("background")),
            call.device,
            call.engine,
            call.stream(self.out),
        )


def deliver(results: LoadResults, keep: bool) -> Loaded:
    """Returns or raises, as `on_error` says."""
    loaded = Loaded(*results)
    if loaded.errors and not keep:
        raise first_error(loaded.errors, loaded)
    return loaded


class Loading(Operators):
    """As methods of a context, and as the module's functions."""

    def load(
        self,
        sources: Source | Iterable[Source],
        *,
        width: int,
        height: int,
        out: Any = None,
        **options: Unpack[LoadOptions],
    ) -> Loaded:
        """Decodes, crops, resizes, flips and normalises files into one tensor.

        The numbers are those of torchvision's transforms on Pillow's images. On return they are all
        written, and any stream may read them.

        Args:
            sources: As for `decode`. One source gives a tensor of one row.
            width: Of each row.
            height: Of each row.
            out: A contiguous array of just the result's shape and type.
            fit: `cover`, the default, resizes and then cuts out the middle, as `Resize` and
                `CenterCrop` do. `stretch` and `pad` are as for `resize`.
            filter: As for `resize`, and by default `bilinear`.
            order: As for `resize`.
            shorter_side: With `cover`, what that side becomes. By default just enough.
            fill: What lies around a picture that is smaller than the row, from 0 to 255, or for
                `uint16` in the samples' own range.
            crop: (left, top, right, bottom) after orientation, and before the resize: one for all
                images, or one for each. With `fit="stretch"` that is `resized_crop`.
            flip: Whether left and right change places: for all images, or for each.
            mode: `rgb`, the default, `bgr`, `gray` or `rgba`.
            layout: `chw`, the default, or `hwc`.
            dtype: `uint8` and `uint16` give the samples, as for `decode`. `float16` and `float32`,
                the default, keep a file's whole depth, and give (sample / largest - mean) / std,
                where the largest sample of 8 bits is 255.
            mean: One for all channels, or one for each, on the scale of 0 to 1.
            std: Likewise.
            on_error: With `raise`, the first failure is raised, and its `batch` is the tensor. With
                `keep`, a failed row is zeros, and `valid` and `errors` say so.
            options: `orient`, `partial`, `exact`, `background`, `device`, `engine` and `stream` are
                as for `decode`. The result's `warnings` name the rows that `partial` let through.
        """
        load = Load(sources, width, height, out, options)
        context = self._context_for(load.call)
        return deliver(_core.load(context, load.items, load.options, load.out), load.keep)

    def submit_load(
        self,
        sources: Source | Iterable[Source],
        *,
        width: int,
        height: int,
        out: Any = None,
        **options: Unpack[LoadOptions],
    ) -> Pending[Loaded]:
        """The same as `load`, but returns at once. The result's `get()` gives the tensor."""
        load = Load(sources, width, height, out, options)
        call = _core.submit_load(self._context_for(load.call), load.items, load.options, load.out)
        keep = load.keep
        return Pending(call, lambda results: deliver(results, keep))
