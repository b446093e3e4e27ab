"""Loading files into a model's input tensor."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

from pixrush import _arguments, _core
from pixrush._calls import ONE_SOURCE, HasPlainContext, Sources, first_error
from pixrush._core import Call
from pixrush._decoding import SharedDecodeOptions
from pixrush._errors import Error
from pixrush._images import Batch
from pixrush._pending import Pending
from pixrush._resizing import PerChannel, ResampleOptions
from pixrush._run import Operators
from pixrush._tensor import Tensor
from pixrush._types import Device, DType, Engine, Layout, LoadSource, OnError, Stream

# The tensor, the errors, the rows that are not valid, and the warnings by row.
LoadResults: TypeAlias = tuple[_core.Tensor, list[Error], list[int], dict[int, str]]


class TransformOptions(SharedDecodeOptions, ResampleOptions, total=False):
    """The keywords of `load` that `pixrush.ray.load` passes on."""

    fit: Literal["cover", "stretch", "pad"]
    shorter_side: int | None
    centering: Literal["round", "floor"]
    flip: bool | Sequence[bool] | NDArray[Any]
    mode: Literal["rgb", "bgr", "gray", "rgba", "index"]
    layout: Layout
    dtype: DType
    mean: PerChannel
    std: PerChannel


class RowOptions(TransformOptions, total=False):
    """The keywords of `load` that `Loader` takes too."""

    device: Device
    engine: Engine
    stream: Stream


class LoadOptions(RowOptions, total=False):
    """The keywords of `load` and `submit_load`."""

    on_error: OnError


# A call with no other keywords takes a short way, as in `decode`.
_PLAIN_KEYWORDS = TransformOptions.__optional_keys__


class Loaded(Tensor):
    """A tensor with a row for each source. A row that failed is zeros."""

    __module__ = "pixrush"
    __slots__ = ("_invalid_rows", "_valid", "_warnings", "errors")

    errors: list[Error]
    """Why rows failed, by rising `index`."""

    def __init__(
        self,
        native: _core.Tensor,
        errors: Iterable[Error] = (),
        invalid_rows: Sequence[int] = (),
        warnings: Mapping[int, str] = {},
    ) -> None:
        """Only the library calls this. Use `load` or `Loader`."""
        Tensor.__init__(self, native)
        self.errors = [*errors]
        self._invalid_rows = invalid_rows
        self._valid: NDArray[np.bool_] | None = None
        self._warnings = warnings

    @property
    def valid(self) -> NDArray[np.bool_]:
        """For each row, whether it has an image."""
        if self._valid is None:
            valid = np.ones(len(self), bool)
            valid[list(self._invalid_rows)] = False
            self._valid = valid
        return self._valid

    @valid.setter
    def valid(self, valid: NDArray[np.bool_]) -> None:
        self._valid = valid

    @property
    def warnings(self) -> list[str | None]:
        """For each row, the warning about its file, or `None`. With `partial` this covers
        damage."""
        return [self._warnings.get(row) for row in range(len(self))]

    def copy(self, device: Device = None, *, stream: Stream = None) -> "Loaded":
        """Copies as `Tensor.copy` does, with the same `errors`, `valid` and `warnings`."""
        native = super().copy(device, stream=stream)._native
        return Loaded(native, self.errors, np.flatnonzero(~self.valid).tolist(), self._warnings)


def listed_sources(sources: Any, image_axes: int) -> list[Any]:
    """Returns the sources as a list. An array with more than `image_axes` axes holds several."""
    if isinstance(sources, Batch) or getattr(sources, "ndim", 0) > image_axes:
        return list(sources)
    listed = _arguments.as_sources(sources)
    return [sources] if listed is None else listed


class Load(Sources):
    """The checked arguments of `load`."""

    def __init__(
        self, sources: object, width: int, height: int, out: object, options: Mapping[str, object]
    ) -> None:
        call = self.call = Call(options, LoadOptions)
        super().__init__(listed_sources(sources, 3), options.get("on_error", "raise"))
        self.out = None if out is None else call.tensor_argument("out", out, True, True)
        if call.device is None and self.out is not None:
            call.device = self.out.device
        call.takes_any_gpu = call.device is None
        keywords = {**options, "width": width, "height": height, "device": call.device}
        self.options = _core.LoadOptions(keywords, len(self.items), call.stream(self.out))


def finish(results: LoadResults, keep: bool) -> Loaded:
    """Returns or raises, as `on_error` says."""
    loaded = Loaded(*results)
    if loaded.errors and not keep:
        raise first_error(loaded.errors, loaded)
    return loaded


class Loading(Operators, HasPlainContext):
    """Loading, as methods of `Context` and as functions of the module."""

    def load(
        self,
        sources: LoadSource | Iterable[LoadSource],
        *,
        width: int,
        height: int,
        out: Any = None,
        **options: Unpack[LoadOptions],
    ) -> Loaded:
        """Decodes, crops, resizes, flips and normalises files into one tensor.

        The values equal those of torchvision's transforms on Pillow's images. On return they are
        all written, and any stream may read them.

        Args:
            sources: The files, as for `decode`, or decoded pixels of `uint8` or `uint16`: an
                `Image`, an array with its channels last, or Pillow's image. Pixels are not turned
                by any orientation. One source gives a tensor of one row.
            width: The width of each row's image.
            height: The height of each row's image.
            out: An array of exactly the result's shape and type, which is contiguous or in
                PyTorch's format `channels_last`.
            fit: `cover` (the default) resizes and then cuts out the middle, as `Resize` and
                `CenterCrop` do. `stretch` and `pad` are as for `resize`.
            filter: The resampling filter, as for `resize`. By default `bilinear`.
            order: The order of the passes, as for `resize`. By default `pillow13`.
            shorter_side: With `cover`, the length to which the shorter side is resized. By default
                just enough to cover the row.
            centering: With `cover`, how an odd margin is split: `round` (the default) as in
                torchvision, or `floor` as in Hugging Face's image processors.
            fill: The colour around an image that is smaller than the row, from 0 to 255, or for
                `uint16` in the samples' own range. By default transparent black.
            crop: (left, top, right, bottom) after orientation and before the resize: one box for
                all images, or one for each. With `fit="stretch"` this is torchvision's
                `resized_crop`. By default there is no crop.
            flip: Whether to flip horizontally: one bool for all images, or one for each. By default
                false.
            mode: `rgb` (the default), `bgr`, `gray` or `rgba`, or with the filter `nearest` and an
                integer type `index`.
            layout: `chw` (the default) or `hwc`.
            dtype: `uint8` and `uint16` give the samples, as for `decode`. `float16`, `bfloat16` and
                `float32` (the default) keep a file's whole depth, and give
                (sample / maximum - mean) / std, where the maximum of 8 bits is 255.
            mean: One mean for all channels, or one for each, on a scale of 0 to 1. By default 0.
            std: The standard deviation, in the same form. By default 1.
            on_error: With `raise` (the default), the first failure is raised, and its `batch` is
                the tensor. With `keep`, a failed row is zeros, and `valid` and `errors` report it.
            options: `orient`, `partial`, `exact`, `background`, `frame`, `level`, `to_srgb`,
                `device`, `engine` and `stream` are as for `decode`, with the same defaults. The
                result's `warnings` name the rows that `partial` recovered.
        """
        if type(sources) in ONE_SOURCE and out is None and _PLAIN_KEYWORDS.issuperset(options):
            keywords = {**options, "width": width, "height": height}
            results = _core.load_one(self._plain_context(), sources, keywords)
            return finish(results, False) if isinstance(results, tuple) else Loaded(results)
        load = Load(sources, width, height, out, options)
        context = self._context_for(load.call)
        return finish(_core.load(context, load.items, load.options, load.out), load.keep)

    def submit_load(
        self,
        sources: LoadSource | Iterable[LoadSource],
        *,
        width: int,
        height: int,
        out: Any = None,
        **options: Unpack[LoadOptions],
    ) -> Pending[Loaded]:
        """Starts a `load` and returns at once. The result's `get()` gives the tensor.

        It takes the arguments of `load`, with the same defaults.
        """
        load = Load(sources, width, height, out, options)
        call = _core.submit_load(self._context_for(load.call), load.items, load.options, load.out)
        keep = load.keep
        return Pending(call, lambda results: finish(results, keep))
