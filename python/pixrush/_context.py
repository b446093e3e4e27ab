"""A context, and its calls."""

import dataclasses
import functools
import os
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from pixrush import _arguments, _calls, _core
from pixrush._color import Color
from pixrush._decoding import Decode, Decoding
from pixrush._encoding import Encode, Encoding
from pixrush._expecting import Expecting
from pixrush._features import Features
from pixrush._filters import Filters
from pixrush._info import ImageInfo, InfoList
from pixrush._job import Job
from pixrush._loading import Loading
from pixrush._pyramids import Pyramids
from pixrush._resizing import Resizing
from pixrush._run import Call
from pixrush._types import (
    Device,
    Images,
    Layout,
    OnError,
    PixelMode,
    Source,
    Stream,
)

_USUAL = _core.Limits()


@dataclasses.dataclass(frozen=True, kw_only=True)
class Limits:
    """Past any of these the answer is `too_large`. All but the time are checked before memory
    is set aside for pixels."""

    __module__ = "pixrush"

    pixels: int = _USUAL.pixels
    """Of one image."""
    file_bytes: int = _USUAL.file_bytes
    """Of one file."""
    scans: int = _USUAL.scans
    """Of one JPEG."""
    metadata_bytes: int = _USUAL.metadata_bytes
    """Of one file."""
    call_bytes: int | None = _USUAL.call_bytes
    """The decoded bytes of one call. A call past it fails as a whole."""
    cpu_seconds: float = _USUAL.cpu_seconds
    """The CPU engine's time for a file whose size does not bound its work: an arithmetic JPEG, or a
    JPEG whose scan headers are damaged. A file of more than 16 megapixels or 10 MiB gets more in
    proportion. It may be infinite."""

    def _native(self) -> _core.Limits:
        native = _core.Limits()
        for name, value in dataclasses.asdict(self).items():
            if name == "cpu_seconds":
                native.cpu_seconds = _arguments.number(name, value)
            elif value is not None or name != "call_bytes":
                setattr(native, name, _arguments.count(name, value, 31 if name == "scans" else 64))
        return native


class MemoryUse(NamedTuple):
    """The memory that a context holds, in use or kept for the next call."""

    workspace_bytes: int
    """On the GPU, beyond the outputs."""
    pinned_bytes: int
    output_bytes: int
    """On the GPU and on the host."""


def warn_of_gpu(problem: str, stacklevel: int) -> None:
    """Tells the user why the machine's GPU is passed over, if it is."""
    if problem:
        warnings.warn(f"pixrush is using the CPU: {problem}", RuntimeWarning, stacklevel + 1)


class SharedCalls(
    Decoding, Encoding, Filters, Pyramids, Features, Resizing, Loading, Color, Expecting
):
    """They are methods of a context, and the module's functions."""


MemoryUse.__module__ = "pixrush"


class Context(SharedCalls):
    """Serves one GPU or none, and owns its streams, pools and threads.

    Threads may share it, and their calls overlap. It pickles as its settings. After a fork one for
    the CPU goes on working, and one for a GPU raises.

    Args:
        device: `cpu`, `cuda` or `cuda:N`. By default the thread's current GPU, if there is one.
        threads: For reading, staging and the CPU engine. By default one for each core that the
            process may use, and no more than its cgroup's CPU quota, rounded up.
        workspace_bytes: The most GPU memory held beyond the outputs, and likewise the most pinned
            memory. A batch that needs more is worked through in parts.
        limits: How large a file or an image may be.
        borrow_gpu: For the device `cpu`: lets `auto` use a GPU for work that is done sooner there,
            and start CUDA once that pays. Results stay on the host.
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
        self._threads = 0 if threads is None else _arguments.count("threads", threads, 31)
        self._workspace_bytes = _arguments.count("workspace_bytes", workspace_bytes, 64)
        self._limits = limits or Limits()
        self._borrow_gpu = bool(borrow_gpu)
        self._start(_arguments.device_name(device))
        warn_of_gpu(self._started.gpu_problem, 2)

    def _start(self, device: str | None) -> None:
        self._started = _core.Context(
            device, self._threads, self._workspace_bytes, self._limits._native(), self._borrow_gpu
        )
        self._process = os.getpid()
        self._device = self._started.device

    @property
    def _native(self) -> _core.Context:
        if self._device == "cpu" and self._process != os.getpid():
            self._start("cpu")  # A fork has left its threads behind.
        return self._started

    def _context_for(self, call: Call) -> _core.Context:
        return self._native

    def _context_for_decode(self, call: Decode) -> _core.Context:
        return self._native

    def _context_for_encode(self, call: Encode) -> _core.Context:
        return self._native

    def _context_for_jobs(self, jobs: Sequence[Job]) -> _core.Context:
        return self._native

    @property
    def device(self) -> str:
        """`cpu` or `cuda:N`."""
        return self._device

    @property
    def threads(self) -> int:
        """How many work on one call."""
        return self._started.threads

    @property
    def limits(self) -> Limits:
        """How large a file or an image may be."""
        return self._limits

    @overload
    def info(self, sources: Source, *, on_error: OnError = "raise") -> ImageInfo | Any: ...
    @overload
    def info(self, sources: Iterable[Source], *, on_error: OnError = "raise") -> InfoList: ...
    def info(self, sources: Source | Iterable[Source], *, on_error: OnError = "raise") -> Any:
        """As `pixrush.info`, under this context's limits."""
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
        """As `pixrush.upload`, to this context's device."""
        return _calls.Transfer(arrays, mode, layout, stream, out).upload(self._native)

    def download(
        self,
        images: Images,
        *,
        layout: Layout = "hwc",
        stream: Stream = None,
        out: Images | None = None,
    ) -> Any:
        """As `pixrush.download`."""
        return _calls.Transfer(images, None, layout, stream, out).download(self._native)

    def allocate_pinned(self, nbytes: int) -> NDArray[np.uint8]:
        """Page-locked memory, from which files go to the GPU without a copy.

        This is slow, so keep and reuse the array.
        """
        return self._native.allocate_pinned(_arguments.count("nbytes", nbytes, 63))

    def memory_use(self) -> MemoryUse:
        """What the context holds, in use or kept for the next call."""
        return MemoryUse(*self._native.memory_use())

    def release_memory(self) -> None:
        """Gives back what no call and no image is using.

        It waits for all work on the GPU, which CUDA forbids during a stream capture.
        """
        self._native.release_memory()

    def __reduce__(self) -> tuple[Any, ...]:
        alike = functools.partial(
            Context,
            threads=self._threads,
            workspace_bytes=self._workspace_bytes,
            limits=self._limits,
            borrow_gpu=self._borrow_gpu,
        )
        return alike, (self._device,)

    def __repr__(self) -> str:
        return f"<pixrush.Context device={self.device}, threads={self.threads}>"
