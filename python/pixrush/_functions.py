"""The calls as functions, on the default context of the device that their arguments are on."""

from collections.abc import Iterable
from typing import Any, overload

from pixrush import _arguments, _calls
from pixrush._default_contexts import default_context, download_context, functions
from pixrush._info import ImageInfo, InfoList
from pixrush._types import (
    Device,
    Images,
    Layout,
    OnError,
    PixelMode,
    Source,
    Stream,
)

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


@overload
def info(sources: Source, *, on_error: OnError = "raise") -> ImageInfo | Any: ...
@overload
def info(sources: Iterable[Source], *, on_error: OnError = "raise") -> InfoList: ...
def info(sources: Source | Iterable[Source], *, on_error: OnError = "raise") -> Any:
    """Reads files' headers. It decodes no pixels, and does not start CUDA.

    Args:
        sources: As for `decode`.
        on_error: With `keep`, a failed entry is `None`, and the list's `errors` says why.

    Returns:
        An `ImageInfo` for one source, and otherwise an `InfoList`.
    """
    return default_context("cpu").info(sources, on_error=on_error)


def upload(
    arrays: Images,
    *,
    mode: PixelMode | None = None,
    layout: Layout = "hwc",
    device: Device = None,
    stream: Stream = None,
    out: Images | None = None,
) -> Any:
    """Packs arrays of any sizes and strides into one batch, which crosses the link together.

    On return the pixels are there, and the arrays may change.

    Args:
        arrays: One image, an iterable of them, or an array whose first of four axes counts them.
            An image is an `Image`, or an array on the host or a GPU with two or three axes, of
            `uint8`, `uint16`, `int16`, `float16` or `float32`. An entry that is `None` stays so.
        mode: What an array's channels are. By default one to four are grey, grey with alpha, RGB
            and RGBA. `ycbcr` is three channels of full size, or one that holds I420. `nv12` is one
            channel, with half as many rows of Cb and Cr below those of Y.
        layout: Whether an array's channels are its last axis, `hwc`, or its first, `chw`.
        device: By default the GPU that `out` or the arrays are on, else the current one, else the
            host.
        stream: Nothing on the GPU is touched before the work already on it has run.
        out: Memory to copy into, as for `decode`.

    Returns:
        An `Image` for one image, and otherwise a `Batch`. Either has its channels last.
    """
    call = _calls.Transfer(arrays, mode, layout, stream, out)
    name = _arguments.device_name(device)
    if name is None and call.images.device != "cpu":
        name = call.images.device
    if device is None and call.out is not None:
        name = call.out.device
    if name == "cpu":
        batch = call.run(download_context(call), False)
        return batch[0] if call.single else batch
    return call.upload(default_context(name)._native)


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
        stream: Nothing on the GPU is read before the work already on it has run.
        out: Host memory to copy into, as for `decode`.

    Returns:
        An array for one image, and otherwise a list of them, with `None` for each that had failed.
    """
    call = _calls.Transfer(images, None, layout, stream, out)
    return call.download(download_context(call))
