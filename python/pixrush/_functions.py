"""The calls as functions, on the default context of the device that their arguments are on."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, overload

from pixrush import _arguments, _calls, _core
from pixrush._context import Context, SharedCalls
from pixrush._core import Call
from pixrush._decoding import Decode
from pixrush._encoding import Encode
from pixrush._job import Job
from pixrush._native_contexts import (
    current_context,
    default_handle,
    download_context,
    gpu_context,
    host_context,
    is_ordered,
)
from pixrush._results import ImageInfo, InfoList
from pixrush._types import GPU_ENGINES, Device, Images, Layout, OnError, PixelMode, Source, Stream

_contexts: dict[str, Context] = {}
os.register_at_fork(after_in_child=_contexts.clear)


def default_context(device: Device = None) -> Context:
    """Returns the context that the module's functions use for `device`, as for `release_memory()`.

    The default device is the thread's current GPU, or the CPU if there is no GPU.
    """
    handle = default_handle(_arguments.device_name(device))
    name = handle.device
    return _contexts.get(name) or _contexts.setdefault(name, Context._of_default(handle))


class _OnDefaultContexts(SharedCalls):
    _plain_context = staticmethod(current_context)

    def _context_for(self, call: Call) -> _core.Context:
        if (gpu := call.gpu()) or call.takes_any_gpu:
            return gpu_context(gpu)
        return host_context(call.engine, call.has_stream or call.has_pinned())

    def _context_for_decode(self, call: Decode) -> _core.Context:
        if call.device == "cpu":
            return host_context(call.engine, is_ordered(call.has_stream, call.out))
        device = call.device or ("cuda" if call.engine in GPU_ENGINES else None)
        return default_handle(device).native()

    def _context_for_encode(self, call: Encode) -> _core.Context:
        if call.images.device == "cpu":
            return host_context(call.engine, is_ordered(call.has_stream, call.images))
        return default_handle(call.images.device).native()

    def _context_for_jobs(self, jobs: Sequence[Job]) -> _core.Context:
        if len(jobs) == 1 and jobs[0]._stays_on_host:
            return host_context("auto", False)
        gpus = (job._device for job in jobs if job._device not in (None, "cpu"))
        return default_handle(next(gpus, None)).native()


functions = _OnDefaultContexts()

adjust = functions.adjust
blend = functions.blend
calibrate = functions.calibrate
collapse = functions.collapse
compare = functions.compare
convert_color = functions.convert_color
corners = functions.corners
decode = functions.decode
encode = functions.encode
expect = functions.expect
filter2d = functions.filter2d
frame_budget = functions.frame_budget
gaussian_blur = functions.gaussian_blur
gaussian_pyramid = functions.gaussian_pyramid
judge = functions.judge
laplacian_pyramid = functions.laplacian_pyramid
load = functions.load
pyr_down = functions.pyr_down
pyr_up = functions.pyr_up
resize = functions.resize
separable = functions.separable
submit_decode = functions.submit_decode
submit_encode = functions.submit_encode
submit_load = functions.submit_load
track = functions.track
warp = functions.warp


@overload
def info(sources: Source, *, on_error: OnError = "raise") -> ImageInfo | Any: ...
@overload
def info(sources: Iterable[Source], *, on_error: OnError = "raise") -> InfoList: ...
def info(sources: Source | Iterable[Source], *, on_error: OnError = "raise") -> Any:
    """Reads files' headers. This decodes no pixels, and does not start CUDA.

    Args:
        sources: One source or several, as for `decode`.
        on_error: With `keep`, a failed entry is `None`, and the list's `errors` says why.

    Returns:
        An `ImageInfo` for one source, and otherwise an `InfoList`.
    """
    return _calls.Info(sources, on_error).run(default_handle("cpu").native())


def upload(
    arrays: Images,
    *,
    mode: PixelMode | None = None,
    layout: Layout = "hwc",
    device: Device = None,
    stream: Stream = None,
    out: Images | None = None,
) -> Any:
    """Packs arrays of any sizes and strides into one batch, and copies them to the GPU together.

    On return the copy is complete, and the arrays may change.

    Args:
        arrays: One image, an iterable of images, or an array of four axes whose first counts
            images. An image is an `Image`, or an array on the host or a GPU with two or three axes,
            of `uint8`, `uint16`, `int16`, `float16` or `float32`. An entry that is `None` stays
            `None`.
        mode: The mode of inputs that are plain arrays. By default 1 to 4 channels are grey, grey
            with alpha, RGB and RGBA. `ycbcr` is three channels of full size, or one channel that
            holds I420. `nv12` is one channel, with half as many rows of Cb and Cr below the rows of
            Y.
        layout: Whether an array's channels are its last axis, `hwc`, or its first, `chw`.
        device: Where the result is placed. By default the GPU that `out` or the arrays are on, else
            the current GPU, else the host.
        stream: Nothing on the GPU is touched before the work already on this stream has run.
        out: Memory to copy into, as for `decode`.

    Returns:
        An `Image` for one image, and otherwise a `Batch`. Both have their channels last.
    """
    call = _calls.Transfer(arrays, mode, layout, stream, out)
    name = _arguments.device_name(device)
    if name is None and call.images.device != "cpu":
        name = call.images.device
    if device is None and call.out is not None:
        name = call.out.device
    if name == "cpu":
        batch = call.run(download_context(call.images, call.has_stream, call.out), False)
        return batch[0] if call.single else batch
    return call.upload(default_handle(name).native())


def download(
    images: Images,
    *,
    layout: Layout = "hwc",
    stream: Stream = None,
    out: Images | None = None,
) -> Any:
    """Copies images to the host together, as NumPy arrays of height x width x channels.

    Args:
        images: A `Batch`, or anything else that `upload` takes.
        layout: Whether an array's channels are its last axis, `hwc`, or its first, `chw`.
        stream: Nothing on the GPU is read before the work already on this stream has run.
        out: Host memory to copy into, as for `decode`.

    Returns:
        An array for one image, and otherwise a list of arrays, with `None` for each entry that had
        failed.
    """
    call = _calls.Transfer(images, None, layout, stream, out)
    return call.download(download_context(call.images, call.has_stream, call.out))
