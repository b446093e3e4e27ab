"""The native contexts: their handles, and one lazy default context for each device and process.

Images and tensors use the default contexts to copy themselves, so this module lies below them. The
public `Context` wraps a handle.
"""

import functools
import multiprocessing
import os
import threading
import warnings
from typing import Any

from pixrush import _core
from pixrush._types import GPU_ENGINES


class ContextHandle:
    """A native context, and the options from which it is made again after a fork or a pickle."""

    def __init__(self, device: str | None, options: dict[str, Any], limits: _core.Limits) -> None:
        self.options = options
        self._limits = limits
        self._start(device)

    def _start(self, device: str | None) -> None:
        self._native = _core.Context({"device": device, **self.options}, self._limits)
        self._process = os.getpid()
        self.device = self._native.device
        self.threads = self._native.threads

    def native(self) -> _core.Context:
        if self.device == "cpu" and self._process != os.getpid():
            self._start("cpu")  # The context's threads do not exist in a forked child.
        return self._native


def warn_of_gpu(problem: str, stacklevel: int) -> None:
    """Tells the user why the machine's GPU is not used, if there is such a problem."""
    if problem:
        warnings.warn(f"pixrush is using the CPU: {problem}", RuntimeWarning, stacklevel + 1)


_handles: dict[str, ContextHandle] = {}
_handles_by_gpu: dict[int, ContextHandle] = {}
_lock = threading.Lock()
_is_forked = False


@functools.cache
def _default_device() -> str:
    count, problem = _core.count_gpus()
    warn_of_gpu(problem, 1)
    return "cuda" if count > 0 else "cpu"


def _reset_after_fork() -> None:
    global _lock, _is_forked
    _lock = threading.Lock()
    _is_forked = True
    _handles.clear()
    _handles_by_gpu.clear()
    _default_device.cache_clear()


os.register_at_fork(after_in_child=_reset_after_fork)


def default_handle(device: str | None) -> ContextHandle:
    """Returns the device's default context. None is the current GPU, or else the CPU."""
    # Resolving a name asks the driver about every GPU, which is too slow for each call. The current
    # GPU can be asked for only where CUDA works, as a GPU's handle proves.
    if _handles_by_gpu and device in (None, "cuda"):
        handle = _handles_by_gpu.get(_core.current_gpu())
    else:
        handle = _handles.get(_default_device() if device is None else device)
    if handle is not None:
        return handle
    name = _core.resolve_device(_default_device() if device is None else device)
    with _lock:
        if name not in _handles:
            # Each of a data loader's many workers would otherwise take its own share of the GPU.
            is_worker = _is_forked or multiprocessing.parent_process() is not None
            _handles[name] = ContextHandle(name, {"borrow_gpu": not is_worker}, _core.Limits({}))
            if name != "cpu":
                _handles_by_gpu[int(name.removeprefix("cuda:"))] = _handles[name]
            warn_of_gpu(_handles[name].native().gpu_problem, 1)
        return _handles[name]


def current_context() -> _core.Context:
    """Returns `default_handle(None).native()`, in fewer steps."""
    handle = _handles_by_gpu.get(_core.current_gpu()) if _handles_by_gpu else None
    return default_handle(None).native() if handle is None else handle._native


def gpu_context(name: str | None) -> _core.Context:
    """Returns `default_handle(name).native()` for a GPU, in fewer steps."""
    return _handles[name]._native if name in _handles else default_handle(name).native()


def host_context(engine: str, ordered: bool) -> _core.Context:
    """Returns the context for work from host memory to host memory.

    `ordered` is whether the work must wait for a stream.
    """
    if engine in GPU_ENGINES or ordered:
        return default_handle("cuda" if engine in GPU_ENGINES else None).native()
    # The CPU's context would borrow a GPU that has started too, but with pools of its own.
    for name, handle in list(_handles.items()) if engine == "auto" else ():
        if name != "cpu" and _core.has_started(name):
            return handle.native()
    return default_handle("cpu").native()


def is_ordered(has_stream: bool, *arguments: _core.ImageArgument | None) -> bool:
    """Returns whether work on host memory must wait for a stream."""
    return has_stream or any(images and images.has_pinned for images in arguments)


def download_context(
    images: _core.ImageArgument, has_stream: bool, out: _core.ImageArgument | None
) -> _core.Context:
    """Returns the context that copies the images to the host."""
    if images.device == "cpu":
        return host_context("cpu", is_ordered(has_stream, images, out))
    return default_handle(images.device).native()
