"""Decoding files to pixels."""

# A path is iterable too, and the first overload that fits is the one meant.
# mypy: disable-error-code="overload-overlap"

from collections.abc import Iterable
from typing import Any, TypedDict, Unpack, overload

from pixrush import _arguments, _core
from pixrush._calls import ONE_SOURCE, HasPlainContext, Sources, first_error, outputs_of
from pixrush._errors import Error
from pixrush._images import Batch, Image
from pixrush._pending import Pending
from pixrush._streams import stream_of_call
from pixrush._types import (
    Buffer,
    Color,
    ColorSpace,
    Crop,
    DecodeMode,
    Device,
    DType,
    Engine,
    Images,
    Indices,
    OnError,
    Source,
    Stream,
)


class SharedDecodeOptions(TypedDict, total=False):
    """The keywords of `decode` that `load` takes too."""

    orient: bool
    crop: Crop | None
    partial: bool
    exact: bool
    background: Color | None
    frame: Indices | None
    level: Indices | None
    to_srgb: bool


class PixelOptions(SharedDecodeOptions, total=False):
    """The keywords of `decode` that the stages of `pixrush.ray` pass on."""

    mode: DecodeMode
    dtype: DType
    colorspace: ColorSpace


class DecodeOptions(PixelOptions, total=False):
    """The keywords of `decode` and `submit_decode`."""

    tables: Buffer | None
    on_error: OnError
    device: Device
    engine: Engine
    stream: Stream
    out: Images | None


# These keywords need no work in Python, and leave the choice of the context open. Threads that each
# decode one file are limited by the time for which they hold the GIL, so a call with no other
# keywords takes a short way.
_PLAIN_KEYWORDS = PixelOptions.__optional_keys__ | {"tables"}


class Decode(Sources):
    """The checked arguments of `decode`."""

    def __init__(self, sources: object, options: DecodeOptions) -> None:
        _arguments.check_keywords(options, DecodeOptions.__optional_keys__)
        super().__init__(sources, options.get("on_error", "raise"))
        self.engine = _arguments.text("engine", options.get("engine", "auto"))
        named = _arguments.named_stream(options.get("stream"))
        self.has_stream = named is not None
        self.out = outputs_of(options.get("out"), self.single, named)
        self.device = _arguments.device_name(options.get("device"))
        if self.device is None and self.out is not None and self.items:
            self.device = self.out.device
        options["device"] = self.device
        self.options = _core.DecodeOptions(
            options, len(self.items), stream_of_call(named, self.out)
        )

    def run(self, context: _core.Context) -> Any:
        results = context.decode(self.items, self.options, self.out)
        return _finish(results, self._result_device(context), self.single, self.keep)

    def submit(self, context: _core.Context) -> Pending[Any]:
        how = self._result_device(context), self.single, self.keep
        call = _core.PendingCall(context, self.items, self.options, self.out)
        return Pending(call, lambda results: _finish(results, *how))

    def _result_device(self, context: _core.Context) -> str:
        return "cpu" if self.device == "cpu" else context.device


def _finish(
    results: tuple[_core.ImageEntries, list[Error]], device: str, single: bool, keep: bool
) -> Image | Batch | None:
    entries, errors = results
    if errors and not keep:
        raise first_error(errors, None if single else Batch(entries, errors, device))
    if single:
        native = entries.list()[0]
        return None if native is None else Image(native)
    return Batch(entries, errors, device)


class Decoding(HasPlainContext):
    """Decoding, as methods of `Context` and as functions of the module."""

    def _context_for_decode(self, call: Decode) -> _core.Context:
        raise NotImplementedError

    @overload
    def decode(self, sources: Source, **options: Unpack[DecodeOptions]) -> Image | Any: ...
    @overload
    def decode(self, sources: Iterable[Source], **options: Unpack[DecodeOptions]) -> Batch: ...
    def decode(self, sources: Source | Iterable[Source], **options: Unpack[DecodeOptions]) -> Any:
        """Decodes image files to the same pixels as libjpeg-turbo, libpng and the like.

        The formats are JPEG, PNG, WebP, TIFF, JPEG 2000, HTJ2K, JPEG-LS, AVIF, GIF, BMP and PNM.
        On return every pixel is written, and any stream may read it.

        Args:
            sources: One source, or any iterable of sources. A source is a path, a file's bytes in
                any buffer or host tensor, or an open binary file. An Arrow column of files or paths
                is read without a copy. The format is detected from the content.
            mode: `rgb` (the default), `bgr`, `gray` and `rgba` convert as Pillow does, and `native`
                does not convert. `index` gives a palette's indices or a grey file's samples,
                unscaled. `luma`, `ycbcr` and `nv12` give the planes of a grey or YCbCr JPEG: see
                `Image.planes`.
            dtype: `uint8` keeps the top 8 bits of deeper samples, and `uint16` keeps the file's
                depth. By default, mode `native` uses whichever holds the samples and other modes
                use `uint8`; a deeper file that would then be nearly black, such as a CT slice or a
                mask, is an error. In mode `native`, signed samples are `int16` and floating-point
                ones `float32`, or `float64` if the file has those and they are asked for.
            orient: Whether to apply the orientation in the file's EXIF or XMP. By default true.
            crop: (left, top, right, bottom) after orientation: one box for all images, or one for
                each. By default there is no crop. Of a TIFF file or a slide, only the tiles that a
                box touches are read, so repeat a path to get many patches in one call.
            frame: The page, or the frame of an animation, counted from 0: one for all images, or
                one for each. By default the first.
            level: The index in `ImageInfo.levels` of a pyramid's level: one for all images, or one
                for each. A crop is in that level's pixels. By default the full resolution.
            to_srgb: Whether to convert the colours from the file's ICC profile to sRGB, in mode
                `rgb`, `bgr`, `gray` or `rgba`. By default false.
            colorspace: The colour space of a JPEG or JPEG 2000 file of three or four components,
                for containers such as DICOM that record it themselves. The default, `auto`, infers
                it from the file.
            tables: The tables that abbreviated JPEG files share, as the bytes of a tables-only
                stream such as TIFF's JPEGTables. A file's own tables override them. By default
                there are none.
            partial: Whether a file with damaged pixel data gives what the CPU library recovers,
                with a warning, instead of failing. By default false.
            exact: If false, the engine `auto` may use the `hardware` engine, whose pixels differ
                from libjpeg-turbo's, and which may not notice damage. By default true.
            background: The colour on which an image with alpha is composited in mode `rgb`, `bgr`
                or `gray`: red, green and blue from 0 to 255, a grey level, `white`, `black`, `gray`
                or `#RRGGBB`. By default alpha is dropped, as Pillow's `convert` drops it.
            on_error: With `raise` (the default), the first failure is raised, and its `batch` has
                the other images. With `keep`, a failed entry is `None`, and `batch.errors` says
                why.
            device: Where the result is placed: `cpu`, `cuda` or `cuda:N`. By default where `out`
                is, or else on the current GPU if there is one. A context accepts its own device,
                which is its default, or `cpu`.
            engine: `auto` (the default) picks the engine that `expect` predicts to finish first.
                `cpu`, `cuda` and `hardware` do the work themselves or report that they cannot.
            stream: No pixel of `out` is written before the work already on this stream has run. By
                default the current stream of PyTorch or CuPy for their arrays, and otherwise CUDA's
                legacy default stream.
            out: Memory to decode into, with any strides: an array for each image, or one N x height
                x width x channels array for all. By default new memory is allocated.

        Returns:
            An `Image` for one source, and otherwise a `Batch`.

        Raises:
            Error: With the `kind` of failure, and the `index` and `filename` of its source.
        """
        if type(sources) in ONE_SOURCE and _PLAIN_KEYWORDS.issuperset(options):
            return Image(self._plain_context().decode_one(sources, options))
        call = Decode(sources, options)
        return call.run(self._context_for_decode(call))

    @overload
    def submit_decode(
        self, sources: Source, **options: Unpack[DecodeOptions]
    ) -> Pending[Image | Any]: ...
    @overload
    def submit_decode(
        self, sources: Iterable[Source], **options: Unpack[DecodeOptions]
    ) -> Pending[Batch]: ...
    def submit_decode(
        self, sources: Source | Iterable[Source], **options: Unpack[DecodeOptions]
    ) -> Pending[Any]:
        """Starts a `decode` and returns at once. Four calls in flight keep the GPU busy.

        It takes the arguments of `decode`, with the same defaults. The pixels, including those in
        `out`, are valid once `get()` has returned. Until then, do not change the sources' bytes.
        """
        call = Decode(sources, options)
        return call.submit(self._context_for_decode(call))
