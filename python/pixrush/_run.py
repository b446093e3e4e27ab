"""What all operators share: their common keywords, and the way from arguments to results."""

from typing import Any, TypedDict

import numpy as np

from pixrush import _arguments, _core
from pixrush._calls import check_description, images_of, outputs_of
from pixrush._errors import Error, wrong_call
from pixrush._images import Batch, Image
from pixrush._streams import stream_of_call
from pixrush._tensor import Tensor
from pixrush._types import GPU_ENGINES, Device, Engine, Layout, PixelMode, Stream


class Workspace:
    """GPU memory of your own in which operators work, as capturing them in a CUDA graph needs.

    A call that is not captured makes it grow, so run each call once before capturing it. It must
    outlive the graph, and serves one stream at a time.
    """

    __module__ = "pixrush"

    def __init__(self) -> None:
        self._native = _core.Workspace()

    @property
    def nbytes(self) -> int:
        """How much it holds."""
        return self._native.bytes

    def __repr__(self) -> str:
        return f"<pixrush.Workspace of {self.nbytes} bytes>"


class RunOptions(TypedDict, total=False):
    """The keywords that every operator takes."""

    device: Device
    """Where the results live. By default where `out` is, or else the GPU if any input is there."""
    engine: Engine
    """`auto` is the kernels if an input is on the GPU, and otherwise whichever is sooner."""
    stream: Stream
    """The call puts its kernels there and returns. By default the current stream of PyTorch or CuPy
    if it is given their arrays, and otherwise CUDA's legacy default stream."""
    out: Any
    """Memory for the results, in their form, and apart from all inputs."""
    workspace: Workspace | None
    """By default the call borrows from its context's."""
    layout: Layout
    """Where the channels are in bare arrays that the call reads. Results have them last."""


class Operators:
    """The base of each family of operators."""

    def _context_for(self, call: "Call") -> _core.Context:
        raise NotImplementedError


class Call:
    """Name what it reads and writes, give `start()` to the native function, and wrap results."""

    def __init__(self, options: RunOptions) -> None:
        _arguments.refuse_unknown(options, RunOptions.__optional_keys__)
        self.device = _arguments.device_name(options.get("device"))
        self.engine = _arguments.text("engine", options.get("engine", "auto"))
        self._named_stream = _arguments.named_stream(options.get("stream"))
        self.names_stream = self._named_stream is not None
        self.out = options.get("out")
        self._workspace = options.get("workspace")
        _arguments.check_class("workspace", self._workspace, Workspace)
        self._channels_first = _arguments.is_channels_first(options.get("layout", "hwc"))
        self.takes_any_gpu = False
        """Whether it goes to the current GPU, if there is one, though nothing asks for that."""
        self.single = False
        """Whether the first images that it reads are one image, and no list of them."""
        self._errors: list[Error] = []
        self._images: list[_core.Images] = []
        self._tensors: list[_core.Numbers] = []
        self._out_images: list[_core.Images] = []
        self._out_tensors: list[_core.Numbers] = []

    def read(self, images: object, mode: PixelMode | None = None) -> _core.Images:
        """One argument of images. `mode` describes bare arrays."""
        name = None if mode is None else _arguments.text("mode", mode)
        reading = _core.Reading(name, self._channels_first, False, self._named_stream)
        native, single = images_of(images, reading, False)
        if not self._images:
            self.single = single
            self._errors = images.errors if isinstance(images, Batch) else []
        self._images.append(native)
        return native

    def read_tensor(self, name: str, numbers: Any, dtype: str) -> _core.Numbers:
        """Lists and NumPy's arrays are converted. Others must be of `dtype`, and contiguous."""
        if isinstance(numbers, list | tuple | np.ndarray):
            numbers = np.ascontiguousarray(numbers, dtype)
        self._tensors.append(self.numbers(name, numbers, False))
        return self._tensors[-1]

    def write(self, out: object, count: int, single: bool) -> None:
        """The caller's memory, if any, for the next `count` images."""
        if (native := outputs_of(out, single, self._named_stream)) is not None:
            if native.count != count:
                raise wrong_call(f"there are {native.count} outputs for {count} images")
            self._out_images.append(native)

    def write_tensors(self, out: Any, count: int) -> None:
        """The caller's memory, if any, for the results: an array, or a tuple of `count`."""
        if out is not None:
            arrays = [out] if count == 1 else _arguments.as_list(out)
            if arrays is None or len(arrays) != count:
                raise wrong_call(f"out must be a tuple of {count} arrays")
            self._out_tensors += [self.numbers("out", array, True) for array in arrays]

    def numbers(self, name: str, array: object, is_output: bool) -> _core.Numbers:
        """A `Tensor` or anyone's array, as native functions take it."""
        native = array._native if isinstance(array, Tensor) else array
        return _core.Numbers(native, name, is_output, self._named_stream)

    def gpu(self) -> str | None:
        """The one that its arguments ask for."""
        memory: list[Any] = [*self._images, *self._tensors, *self._out_images, *self._out_tensors]
        devices = [*(each.device for each in memory), self.device or "cpu"]
        return next(
            (d for d in devices if d != "cpu"), "cuda" if self.engine in GPU_ENGINES else None
        )

    def stream(self, *others: _core.Numbers | None) -> int:
        """The handle of the one that it runs on, once all of its arguments are read."""
        return stream_of_call(
            self._named_stream,
            *self._images,
            *self._tensors,
            *self._out_images,
            *self._out_tensors,
            *others,
        )

    def any_pinned(self) -> bool:
        """Whether a stream may still be copying into its memory on the host."""
        return any(images.pinned for images in self._images + self._out_images)

    def start(self, owner: Operators) -> _core.Run:
        """The first argument of the native function."""
        check_description(self._images)
        self._context = owner._context_for(self)
        workspace = None if self._workspace is None else self._workspace._native
        return _core.Run(
            self._context,
            self.device,
            self.engine,
            self.stream(),
            workspace,
            self._images,
            self._tensors,
            self._out_images,
            self._out_tensors,
        )

    def start_mapping(self, owner: Operators) -> _core.Run:
        """The same for an operator that makes one image of each of the first that it reads."""
        self.write(self.out, self._images[0].count, self.single)
        return self.start(owner)

    def images(self, results: tuple[list[_core.Image | None], list[Error]]) -> Any:
        """An `Image` or a `Batch`, as the first that it read."""
        natives, errors = results
        made = next((native for native in natives if native is not None), None)
        if made is not None and self.single:
            return Image(made)
        on_host = made.gpu < 0 if made else self.device == "cpu" or self.gpu() is None
        return Batch(
            natives, list(self._errors or errors), "cpu" if on_host else self._context.device
        )
