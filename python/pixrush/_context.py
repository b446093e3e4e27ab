"""The public context, and its limits."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import NDArray

from pixrush import _arguments, _calls, _core
from pixrush._adjusting import Adjusting
from pixrush._color import Color
from pixrush._core import Call
from pixrush._decoding import Decode, Decoding
from pixrush._encoding import Encode, Encoding
from pixrush._expecting import Expecting
from pixrush._features import Features
from pixrush._filters import Filters
from pixrush._job import Job
from pixrush._loading import Loading
from pixrush._native_contexts import ContextHandle, warn_of_gpu
from pixrush._pyramids import Pyramids
from pixrush._resizing import Resizing
from pixrush._results import ImageInfo, InfoList
from pixrush._types import (
    Device,
    Images,
    Layout,
    OnError,
    PixelMode,
    Source,
    Stream,
)
from pixrush._warping import Warping

_DEFAULT_LIMITS = _core.Limits({})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Limits:
    """Limits on the input. Exceeding one is an error of the kind `too_large`.

    All but `cpu_seconds` are checked before any memory is allocated for pixels.
    """

    __module__ = "pixrush"

    pixels: int = _DEFAULT_LIMITS.pixels
    """The maximum number of pixels in one image."""
    file_bytes: int = _DEFAULT_LIMITS.file_bytes
    """The maximum size of one file."""
    scans: int = _DEFAULT_LIMITS.scans
    """The maximum number of scans in one JPEG."""
    metadata_bytes: int = _DEFAULT_LIMITS.metadata_bytes
    """The maximum size of one file's metadata."""
    call_bytes: int | None = _DEFAULT_LIMITS.call_bytes
    """The maximum decoded size of one call. A call that exceeds it fails as a whole."""
    cpu_seconds: float = _DEFAULT_LIMITS.cpu_seconds
    """The CPU engine's time limit for a file whose size does not bound its work: an arithmetic
    JPEG, or a JPEG whose scan headers are damaged. A file of more than 16 megapixels or 10 MiB gets
    proportionally more. The limit may be infinite."""


class MemoryUse(NamedTuple):
    """The memory that a context holds, in use or kept for the next call."""

    workspace_bytes: int
    """GPU memory other than the outputs."""
    pinned_bytes: int
    output_bytes: int
    """The memory of outputs, on the GPU and on the host."""


class SharedCalls(
    Decoding,
    Encoding,
    Filters,
    Pyramids,
    Features,
    Resizing,
    Warping,
    Adjusting,
    Loading,
    Color,
    Expecting,
):
    """The calls that are both methods of `Context` and functions of the module."""


MemoryUse.__module__ = "pixrush"


class Context(SharedCalls):
    """Runs calls on one GPU or on the CPU alone, and owns their streams, memory pools and threads.

    Threads may share a context, and their calls overlap. A context pickles as its settings. In a
    forked child, a CPU context keeps working and a GPU context raises.

    Args:
        device: `cpu`, `cuda` or `cuda:N`. By default the thread's current GPU, if there is one.
        threads: The number of threads for reading, staging and the CPU engine. By default one for
            each core that the process may use, and no more than its cgroup's CPU quota, rounded up.
        workspace_bytes: The limit on GPU memory other than the outputs, and also the limit on
            pinned memory. A batch that needs more is processed in parts.
        limits: How large a file or an image may be.
        borrow_gpu: With the device `cpu`, lets the engine `auto` use a GPU for work that finishes
            sooner there, and start CUDA once that saves time. Results stay on the host.
    """

    __module__ = "pixrush"

    def __init__(
        self,
        device: Device = None,
        *,
        threads: int | None = None,
        workspace_bytes: int = _core.DEFAULT_WORKSPACE_BYTES,
        limits: Limits | None = None,
        borrow_gpu: bool = False,
    ) -> None:
        _arguments.check_class("limits", limits, Limits)
        self._limits = limits or Limits()
        self._handle = ContextHandle(
            _arguments.device_name(device),
            {
                "threads": 0 if threads is None else threads,
                "workspace_bytes": workspace_bytes,
                "borrow_gpu": borrow_gpu,
            },
            _core.Limits(vars(self._limits)),
        )
        warn_of_gpu(self._native.gpu_problem, 2)

    @classmethod
    def _of_default(cls, handle: ContextHandle) -> Self:
        context = cls.__new__(cls)
        context._handle, context._limits = handle, Limits()
        return context

    @property
    def _native(self) -> _core.Context:
        return self._handle.native()

    def _plain_context(self) -> _core.Context:
        return self._handle.native()

    def _context_for(self, call: Call) -> _core.Context:
        return self._handle.native()

    def _context_for_decode(self, call: Decode) -> _core.Context:
        return self._handle.native()

    def _context_for_encode(self, call: Encode) -> _core.Context:
        return self._handle.native()

    def _context_for_jobs(self, jobs: Sequence[Job]) -> _core.Context:
        return self._handle.native()

    @property
    def device(self) -> str:
        """`cpu` or `cuda:N`."""
        return self._handle.device

    @property
    def threads(self) -> int:
        """The number of threads that work on one call."""
        return self._handle.threads

    @property
    def limits(self) -> Limits:
        """How large a file or an image may be."""
        return self._limits

    @overload
    def info(self, sources: Source, *, on_error: OnError = "raise") -> ImageInfo | Any: ...
    @overload
    def info(self, sources: Iterable[Source], *, on_error: OnError = "raise") -> InfoList: ...
    def info(self, sources: Source | Iterable[Source], *, on_error: OnError = "raise") -> Any:
        """Reads files' headers as `pixrush.info` does, under this context's limits."""
        return _calls.Info(sources, on_error).run(self._native)

    def upload(
        self,
        arrays: Images,
        *,
        mode: PixelMode | None = None,
        layout: Layout = "hwc",
        stream: Stream = None,
        out: Images | None = None,
    ) -> Any:
        """Copies arrays to this context's device, as `pixrush.upload` does."""
        return _calls.Transfer(arrays, mode, layout, stream, out).upload(self._native)

    def download(
        self,
        images: Images,
        *,
        layout: Layout = "hwc",
        stream: Stream = None,
        out: Images | None = None,
    ) -> Any:
        """Copies images to the host, as `pixrush.download` does."""
        return _calls.Transfer(images, None, layout, stream, out).download(self._native)

    def allocate_pinned(self, nbytes: int) -> NDArray[np.uint8]:
        """Allocates page-locked memory, from which files go to the GPU without a staging copy.

        Allocating it is slow, so keep and reuse the array.
        """
        return self._native.allocate_pinned(_arguments.count("nbytes", nbytes, 63))

    def memory_use(self) -> MemoryUse:
        """Returns how much memory the context holds, in use or cached for the next call."""
        return MemoryUse(*self._native.memory_use())

    def release_memory(self) -> None:
        """Frees the memory that no call and no image is using.

        This waits for all work on the GPU, which CUDA forbids during a stream capture.
        """
        self._native.release_memory()

    def __reduce__(self) -> tuple[Any, ...]:
        make = functools.partial(Context, limits=self._limits, **self._handle.options)
        return make, (self.device,)

    def __repr__(self) -> str:
        return f"<pixrush.Context device={self.device}, threads={self.threads}>"
