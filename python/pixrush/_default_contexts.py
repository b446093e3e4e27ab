"""One lazy context for each device and process, and which of them serves a call."""

import functools
import multiprocessing
import os
import threading
from collections.abc import Sequence

from pixrush import _arguments, _calls, _core
from pixrush._context import Context, SharedCalls, warn_of_gpu
from pixrush._decoding import Decode
from pixrush._encoding import Encode
from pixrush._job import Job
from pixrush._run import Call
from pixrush._types import (
    GPU_ENGINES,
    Device,
)

_contexts: dict[str, Context] = {}
_lock = threading.Lock()
_is_forked = False


@functools.cache
def _usual_device() -> str:
    count, problem = _core.count_gpus()
    warn_of_gpu(problem, 1)
    return "cuda" if count > 0 else "cpu"


def _forget_parent() -> None:
    global _lock, _is_forked
    _lock = threading.Lock()
    _is_forked = True
    _contexts.clear()
    _usual_device.cache_clear()


os.register_at_fork(after_in_child=_forget_parent)


def default_context(device: Device = None) -> Context:
    """The context that the module's functions use for `device`, as for `release_memory()`.

    By default that is the thread's current GPU, or the CPU if there is none.
    """
    name = _arguments.device_name(device)
    if name is not None and (context := _contexts.get(name)):
        return context
    name = _core.resolve_device(_usual_device() if name is None else name)
    with _lock:
        if name not in _contexts:
            # Each of a data loader's many workers would otherwise take its own share of the GPU.
            is_worker = _is_forked or multiprocessing.parent_process() is not None
            _contexts[name] = Context(name, borrow_gpu=not is_worker)
        return _contexts[name]


def _host_context(engine: str, ordered: bool) -> _core.Context:
    """For work from the host to the host. `ordered` is whether a stream's order must be kept."""
    if engine in GPU_ENGINES or ordered:
        return default_context("cuda" if engine in GPU_ENGINES else None)._native
    # The CPU's context would borrow that GPU too, but with pools of its own.
    for name, context in list(_contexts.items()) if engine == "auto" else ():
        if name != "cpu" and _core.has_started(name):
            return context._native
    return default_context("cpu")._native


def _is_ordered(names_stream: bool, *arguments: _core.Images | None) -> bool:
    return names_stream or any(images and images.pinned for images in arguments)


def download_context(call: _calls.Transfer) -> _core.Context:
    if call.images.device == "cpu":
        return _host_context("cpu", _is_ordered(call.names_stream, call.images, call.out))
    return default_context(call.images.device)._native


class _OnDefaultContexts(SharedCalls):
    def _context_for(self, call: Call) -> _core.Context:
        if (gpu := call.gpu()) or call.takes_any_gpu:
            return default_context(gpu)._native
        return _host_context(call.engine, call.names_stream or call.any_pinned())

    def _context_for_decode(self, call: Decode) -> _core.Context:
        if call.device == "cpu":
            return _host_context(call.engine, _is_ordered(call.names_stream, call.out))
        return default_context(
            call.device or ("cuda" if call.engine in GPU_ENGINES else None)
        )._native

    def _context_for_encode(self, call: Encode) -> _core.Context:
        if call.images.device == "cpu":
            return _host_context(call.engine, _is_ordered(call.names_stream, call.images))
        return default_context(call.images.device)._native

    def _context_for_jobs(self, jobs: Sequence[Job]) -> _core.Context:
        if len(jobs) == 1 and jobs[0]._keeps_to_host:
            return _host_context("auto", False)
        gpus = (job._device for job in jobs if job._device not in (None, "cpu"))
        return default_context(next(gpus, None))._native


functions = _OnDefaultContexts()
