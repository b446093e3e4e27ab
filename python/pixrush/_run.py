"""What all operators share: their common keywords, and the handling of arguments and results."""

from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np

from pixrush import _arguments, _core
from pixrush._calls import check_description, images_of, outputs_of
from pixrush._errors import Error, invalid_argument
from pixrush._images import Batch, Image
from pixrush._streams import stream_of_call
from pixrush._tensor import Tensor
from pixrush._types import GPU_ENGINES, Device, Engine, Layout, PixelMode, Stream


class Workspace:
    """GPU scratch memory that you own, which operators need to be captured in a CUDA graph.

    A call that is not captured makes the workspace grow, so run each call once before capturing it.
    The workspace must outlive the graph, and serves one stream at a time.
    """

    __module__ = "pixrush"

    def __init__(self) -> None:
        self._native = _core.Workspace()

    @property
    def nbytes(self) -> int:
        """The size of the workspace in bytes."""
        return self._native.bytes

    def __repr__(self) -> str:
        return f"<pixrush.Workspace of {self.nbytes} bytes>"


class RunOptions(TypedDict, total=False):
    """The keywords that every operator takes."""

    device: Device
    """Where the results are placed. By default where `out` is, or else on the GPU if any input is
    there."""
    engine: Engine
    """`auto` uses the GPU if an input is there, and otherwise the engine that finishes sooner."""
    stream: Stream
    """The stream on which the call launches its kernels before it returns. By default the current
    stream of PyTorch or CuPy if the call is given their arrays, and otherwise CUDA's legacy default
    stream."""
    out: Any
    """Memory for the results, in the same form as the results. It must not overlap any input."""
    workspace: Workspace | None
    """The scratch memory to use. By default the call borrows from its context."""
    layout: Layout
    """Where the channels are in inputs that are plain arrays. Results have their channels last."""


class Operators:
    """The base of each family of operators."""

    def _context_for(self, call: "Call") -> _core.Context:
        raise NotImplementedError


class Call:
    """One call of an operator.

    Add its inputs and outputs, pass `start()` to the native function, and wrap the results.
    """

    def __init__(self, options: Mapping[str, Any], accepted: Any = RunOptions) -> None:
        """`accepted` is the TypedDict of all keywords that the function takes."""
        _arguments.check_keywords(options, accepted.__optional_keys__)
        self.device = _arguments.device_name(options.get("device"))
        self.engine = _arguments.text("engine", options.get("engine", "auto"))
        self._named_stream = _arguments.named_stream(options.get("stream"))
        self.has_stream = self._named_stream is not None
        self.out = options.get("out")
        self._workspace = options.get("workspace")
        _arguments.check_class("workspace", self._workspace, Workspace)
        self._channels_first = _arguments.is_channels_first(options.get("layout", "hwc"))
        self.takes_any_gpu = False
        """Whether the call uses the current GPU, if there is one, even if no argument is there."""
        self.single = False
        """Whether the first input is a single image and not a list."""
        self._errors: list[Error] = []
        self._images: list[_core.ImageArgument] = []
        self._tensors: list[_core.TensorArgument] = []
        self._out_images: list[_core.ImageArgument] = []
        self._out_tensors: list[_core.TensorArgument] = []

    def add_input(self, images: object, mode: PixelMode | None = None) -> _core.ImageArgument:
        """Adds an argument of images. `mode` describes plain arrays."""
        name = None if mode is None else _arguments.text("mode", mode)
        description = _core.ImageDescription(name, self._channels_first, False, self._named_stream)
        native, single = images_of(images, description, False)
        if not self._images:
            self.single = single
            self._errors = images.errors if isinstance(images, Batch) else []
        self._images.append(native)
        return native

    def add_input_tensor(self, name: str, array: Any, dtype: str) -> _core.TensorArgument:
        """Adds a tensor. Lists and NumPy arrays are converted to `dtype`.

        Other arrays must already be contiguous and of that type.
        """
        if isinstance(array, list | tuple | np.ndarray):
            array = np.ascontiguousarray(array, dtype)
        self._tensors.append(self.tensor_argument(name, array, False))
        return self._tensors[-1]

    def add_output(self, out: object, count: int, single: bool) -> None:
        """Adds the caller's memory, if there is any, for the next `count` images."""
        if (native := outputs_of(out, single, self._named_stream)) is not None:
            if native.count != count:
                raise invalid_argument(f"there are {native.count} outputs for {count} images")
            self._out_images.append(native)

    def add_output_tensors(self, out: Any, count: int) -> None:
        """Adds the caller's memory for the results, if any: an array, or a tuple of `count`."""
        if out is not None:
            arrays = [out] if count == 1 else _arguments.as_list(out)
            if arrays is None or len(arrays) != count:
                raise invalid_argument(f"out must be a tuple of {count} arrays")
            self._out_tensors += [self.tensor_argument("out", array, True) for array in arrays]

    def tensor_argument(self, name: str, array: object, is_output: bool) -> _core.TensorArgument:
        """Returns a `Tensor` or any library's array in the form that native functions take."""
        native = array._native if isinstance(array, Tensor) else array
        return _core.TensorArgument(native, name, is_output, self._named_stream)

    def gpu(self) -> str | None:
        """Returns the GPU that the arguments ask for, if any."""
        memory: list[Any] = [*self._images, *self._tensors, *self._out_images, *self._out_tensors]
        devices = [*(each.device for each in memory), self.device or "cpu"]
        return next(
            (d for d in devices if d != "cpu"), "cuda" if self.engine in GPU_ENGINES else None
        )

    def stream(self, *others: _core.TensorArgument | None) -> int:
        """Returns the handle of the call's stream. All arguments must have been added."""
        return stream_of_call(
            self._named_stream,
            *self._images,
            *self._tensors,
            *self._out_images,
            *self._out_tensors,
            *others,
        )

    def has_pinned(self) -> bool:
        """Returns whether a stream may still be copying into the call's host memory."""
        return any(images.has_pinned for images in self._images + self._out_images)

    def start(self, owner: Operators) -> _core.Run:
        """Returns the first argument of the native function."""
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

    def start_per_image(self, owner: Operators) -> _core.Run:
        """Starts an operator that makes one image from each image of its first input."""
        self.add_output(self.out, self._images[0].count, self.single)
        return self.start(owner)

    def wrap_images(self, results: tuple[list[_core.Image | None], list[Error]]) -> Any:
        """Returns an `Image` if the first input was a single image, and otherwise a `Batch`."""
        natives, errors = results
        first = next((native for native in natives if native is not None), None)
        if first is not None and self.single:
            return Image(first)
        on_host = first.gpu < 0 if first else self.device == "cpu" or self.gpu() is None
        return Batch(
            natives, list(self._errors or errors), "cpu" if on_host else self._context.device
        )
