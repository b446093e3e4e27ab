"""The calls as functions, on one lazy context for each device and process."""

import functools
import multiprocessing
import os
import threading
from collections.abc import Iterable, Sequence
from typing import Any, Unpack, overload

from pixrush import _arguments, _calls, _core
from pixrush._context import Context, warn_of_gpu
from pixrush._images import Batch, Image
from pixrush._info import ImageInfo, InfoList
from pixrush._pending import Pending
from pixrush._types import (
    GPU_ENGINES,
    ColorSpace,
    Crop,
    DecodeMode,
    DecodeOptions,
    Device,
    DType,
    Effort,
    Engine,
    Format,
    Images,
    Layout,
    Metadata,
    OnError,
    PixelMode,
    Source,
    Stream,
    Subsampling,
    Tables,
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


def host_context(engine: str, ordered: bool) -> _core.Context:
    """For work from the host to the host. `ordered` is whether a stream's order must be kept."""
    if engine in GPU_ENGINES or ordered:
        return default_context("cuda" if engine in GPU_ENGINES else None)._native
    # The CPU's context would borrow that GPU too, but with pools of its own.
    for name, context in list(_contexts.items()) if engine == "auto" else ():
        if name != "cpu" and _core.has_started(name):
            return context._native
    return default_context("cpu")._native


def _is_ordered(stream: Stream, *arguments: _core.Images | None) -> bool:
    return stream is not None or any(images and images.pinned for images in arguments)


def _decode_context(call: _calls.Decode, engine: Engine, stream: Stream) -> _core.Context:
    if call.device == "cpu":
        return host_context(engine, _is_ordered(stream, call.out))
    return default_context(call.device or ("cuda" if engine in GPU_ENGINES else None))._native


def _encode_context(call: _calls.Encode, engine: Engine, stream: Stream) -> _core.Context:
    if call.images.device == "cpu":
        return host_context(engine, _is_ordered(stream, call.images))
    return default_context(call.images.device)._native


def _download_context(call: _calls.Transfer, stream: Stream) -> _core.Context:
    if call.images.device == "cpu":
        return host_context("cpu", _is_ordered(stream, call.images, call.out))
    return default_context(call.images.device)._native


@overload
def decode(sources: Source, **options: Unpack[DecodeOptions]) -> Image | Any: ...
@overload
def decode(sources: Iterable[Source], **options: Unpack[DecodeOptions]) -> Batch: ...
def decode(
    sources: Source | Iterable[Source],
    *,
    mode: DecodeMode = "rgb",
    dtype: DType = None,
    orient: bool = True,
    crop: Crop | None = None,
    colorspace: ColorSpace = "auto",
    partial: bool = False,
    exact: bool = True,
    on_error: OnError = "raise",
    device: Device = None,
    engine: Engine = "auto",
    stream: Stream = None,
    out: Images | None = None,
) -> Any:
    """Decodes JPEG and PNG files to the pixels of libjpeg-turbo and libpng.

    On return every pixel is written, and any stream may read it.

    Args:
        sources: One source, or any iterable of them. A source is a path, a file's bytes in any
            buffer or host tensor, or an open binary file. Its content tells its format.
        mode: `rgb`, `bgr`, `gray` and `rgba` convert as Pillow does; `native` does not convert.
            `luma`, `ycbcr` and `nv12` give the planes of a grey or YCbCr JPEG: see `Image.planes`.
        dtype: By default `uint8`, with the top 8 bits of deeper samples; for `native`, whichever
            holds the file's samples. `uint16` keeps the file's depth.
        orient: Whether to turn the picture as its EXIF or XMP says.
        crop: (left, top, right, bottom) after orientation: one for all images, or one for each.
        colorspace: Overrides the guess at what a JPEG of three or four components holds, for
            containers such as DICOM that say it themselves.
        partial: For damaged pixel data, give what the CPU library makes of it, with a warning.
        exact: If false, `auto` may use the `hardware` engine, whose pixels are its own, and
            which may not notice damage.
        on_error: With `raise`, the first failure is raised, and its `batch` has the other images.
            With `keep`, a failed entry is `None`, and `batch.errors` says why.
        device: Where the result lives: `cpu`, `cuda` or `cuda:N`. By default where `out` is, or
            the current GPU if there is one.
        engine: `auto` is whichever `expect` says is done first. `cpu`, `cuda` and `hardware` do the
            work themselves or report that they cannot.
        stream: No pixel is written before the work already on it has run. By default CUDA's legacy
            default stream.
        out: Memory to decode into, with any strides: an array for each image, or one N x height x
            width x channels array for all.

    Returns:
        An `Image` for one source, and otherwise a `Batch`.

    Raises:
        Error: With the `kind` of failure, and the `index` and `filename` of its source.
    """
    call = _calls.Decode(
        sources,
        mode,
        dtype,
        orient,
        crop,
        colorspace,
        partial,
        exact,
        on_error,
        device,
        engine,
        stream,
        out,
    )
    return call.run(_decode_context(call, engine, stream))


@overload
def submit_decode(sources: Source, **options: Unpack[DecodeOptions]) -> Pending[Image | Any]: ...
@overload
def submit_decode(
    sources: Iterable[Source], **options: Unpack[DecodeOptions]
) -> Pending[Batch]: ...
def submit_decode(
    sources: Source | Iterable[Source],
    *,
    mode: DecodeMode = "rgb",
    dtype: DType = None,
    orient: bool = True,
    crop: Crop | None = None,
    colorspace: ColorSpace = "auto",
    partial: bool = False,
    exact: bool = True,
    on_error: OnError = "raise",
    device: Device = None,
    engine: Engine = "auto",
    stream: Stream = None,
    out: Images | None = None,
) -> Pending[Any]:
    """The same as `decode`, but it returns at once. Four calls in flight keep the GPU busy.

    The pixels, also those in `out`, are valid once `get()` has returned. Until then, do not change
    the sources' bytes.
    """
    call = _calls.Decode(
        sources,
        mode,
        dtype,
        orient,
        crop,
        colorspace,
        partial,
        exact,
        on_error,
        device,
        engine,
        stream,
        out,
    )
    return call.submit(_decode_context(call, engine, stream))


def encode(
    images: Images,
    format: Format,
    *,
    quality: int | None = None,
    tables: Tables | None = None,
    subsampling: Subsampling | None = None,
    optimize: bool = False,
    progressive: bool = False,
    restart: int = 0,
    lossless: bool = False,
    predictor: int | None = None,
    bits: int | None = None,
    effort: Effort | None = None,
    exif: Metadata | None = None,
    icc: Metadata | None = None,
    mode: PixelMode | None = None,
    layout: Layout = "hwc",
    on_error: OnError = "raise",
    engine: Engine = "auto",
    stream: Stream = None,
) -> Any:
    """Encodes images to files in host memory. A JPEG has the very bytes of libjpeg-turbo's.

    Args:
        images: A `Batch`, or anything else that `upload` takes, on a GPU or the host. Lossy JPEG
            takes `uint8` and drops any alpha. PNG takes `uint8` and `uint16`, but no CMYK or YCbCr.
        format: `jpeg` or `png`. A setting of one is an error with the other.
        quality: JPEG's, from 1 to 100, and by default 75.
        tables: In place of that, one to four quantisation tables of 64 divisors from 1 to 255, row
            by row. Each component takes the next, or else the last.
        subsampling: JPEG's, by default `4:2:0` for colour, and `4:4:4` for grey and CMYK.
            Planar images keep their own, and only planes of full size take another.
        optimize: Whether to make JPEG's Huffman tables for each image, which shrinks the file.
        progressive: Whether the JPEG is to be so. Only the CPU engine writes it.
        restart: The MCUs from one of JPEG's restart markers to the next. 0 is no markers. In a
            lossless file an MCU is a pixel, and this must be a multiple of the image's width.
        lossless: Whether the JPEG is to keep every sample, of `uint8` or `uint16`. A quality,
            tables, subsampling and `progressive` are errors with it.
        predictor: Lossless JPEG's, from 1 to 7, and by default 1, which DICOM prefers.
        bits: The bits that the samples have. A sample that needs more is its image's error. For
            lossless JPEG from 2 to 16, and by default each image's own. For PNG from 1 to the 8 or
            16 of the type, to which the samples are then scaled up; by default they are not.
        effort: PNG's. `fast` is the default. `small` is libpng at its own defaults, on the CPU.
        exif: Bytes for all images, or a list with bytes or `None` for each. They start at the TIFF
            header, or with the label "Exif" before that.
        icc: A profile, likewise.
        mode: What an array's channels are, as for `upload`. In `cmyk`, 255 is no ink.
        layout: Whether an array's channels are its last axis, `hwc`, or its first, `chw`.
        on_error: With `raise`, the first failure is raised, and its `batch` has the other files.
            With `keep`, a failed entry is `None`, and the result's `errors` says why.
        engine: `cpu` and `cuda` do the work themselves or report that they cannot. With images on
            the host, `cpu` does not start CUDA.
        stream: Nothing on the GPU is read before the work already on it has run.

    Returns:
        An `EncodedFile` for one image, and otherwise an `EncodedBatch`, which is a list of them.

    Raises:
        Error: With the `kind` of failure, and the `index` of its image.
    """
    call = _calls.Encode(
        images,
        format,
        quality,
        tables,
        subsampling,
        optimize,
        progressive,
        restart,
        lossless,
        predictor,
        bits,
        effort,
        exif,
        icc,
        mode,
        layout,
        on_error,
        engine,
        stream,
    )
    return call.run(_encode_context(call, engine, stream))


def submit_encode(
    images: Images,
    format: Format,
    *,
    quality: int | None = None,
    tables: Tables | None = None,
    subsampling: Subsampling | None = None,
    optimize: bool = False,
    progressive: bool = False,
    restart: int = 0,
    lossless: bool = False,
    predictor: int | None = None,
    bits: int | None = None,
    effort: Effort | None = None,
    exif: Metadata | None = None,
    icc: Metadata | None = None,
    mode: PixelMode | None = None,
    layout: Layout = "hwc",
    on_error: OnError = "raise",
    engine: Engine = "auto",
    stream: Stream = None,
) -> Pending[Any]:
    """The same as `encode`, but it returns at once. Until `get()` has, do not change the pixels."""
    call = _calls.Encode(
        images,
        format,
        quality,
        tables,
        subsampling,
        optimize,
        progressive,
        restart,
        lossless,
        predictor,
        bits,
        effort,
        exif,
        icc,
        mode,
        layout,
        on_error,
        engine,
        stream,
    )
    return call.submit(_encode_context(call, engine, stream))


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
        batch = call.run(_download_context(call, stream), False)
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
    return call.download(_download_context(call, stream))


def move(natives: Sequence[_core.Image | None], device: str, stream: Stream) -> Batch:
    """For the `copy()` of images and batches."""
    batch: Batch = upload(list(natives), device=device, stream=stream)  # type: ignore[arg-type]
    return batch
