"""Encoding pixels to files."""

from typing import Any, TypedDict, Unpack

from pixrush import _arguments, _core
from pixrush._calls import Pixels, first_error, keeps_errors
from pixrush._errors import Error
from pixrush._pending import Pending
from pixrush._results import EncodedBatch, EncodedFile
from pixrush._types import (
    Color,
    Compression,
    Effort,
    Engine,
    Format,
    Images,
    Layout,
    Metadata,
    OnError,
    PixelMode,
    Stream,
    Subsampling,
    Tables,
)


class CodecOptions(TypedDict, total=False):
    """The keywords of `encode` that `pixrush.ray.convert` passes on."""

    quality: int | None
    tables: Tables | None
    subsampling: Subsampling | None
    optimize: bool
    progressive: bool
    restart: int
    lossless: bool
    predictor: int | None
    bits: int | None
    effort: Effort | None
    compression: Compression | None


class EncodeOptions(CodecOptions, total=False):
    """The keywords of `encode` and `submit_encode`."""

    background: Color | None
    exif: Metadata | None
    icc: Metadata | None
    xmp: Metadata | None
    mode: PixelMode | None
    layout: Layout
    on_error: OnError
    engine: Engine
    stream: Stream


class Encode(Pixels):
    """The checked arguments of `encode`."""

    def __init__(self, images: object, format: object, options: EncodeOptions) -> None:
        _arguments.check_keywords(options, EncodeOptions.__optional_keys__)
        super().__init__(
            images, options.get("mode"), options.get("layout", "hwc"), options.get("stream")
        )
        self.keep = keeps_errors(options.get("on_error", "raise"))
        self.engine = _arguments.text("engine", options.get("engine", "auto"))
        self.request = _core.EncodeRequest(
            _arguments.format_name(format), options, self.images.count, self.stream
        )

    def run(self, context: _core.Context) -> Any:
        results = context.encode(self.images, self.request)
        return _finish(results, self.errors, self.single, self.keep)

    def submit(self, context: _core.Context) -> Pending[Any]:
        how = self.errors, self.single, self.keep
        call = _core.PendingCall(context, self.images, self.request)
        return Pending(call, lambda results: _finish(results, *how))


def _finish(
    results: tuple[list[EncodedFile | None], list[Error]],
    earlier: list[Error],
    single: bool,
    keep: bool,
) -> EncodedFile | EncodedBatch | None:
    """Returns or raises, as `on_error` says. An entry that failed `earlier` keeps that error."""
    by_index = {error.index: error for error in earlier}
    files = EncodedBatch(
        results[0],
        [by_index.get(error.index, error) for error in results[1]],
    )
    if files.errors and not keep:
        raise first_error(files.errors, None if single else files)
    return files[0] if single else files


class Encoding:
    """Encoding, as methods of `Context` and as functions of the module."""

    def _context_for_encode(self, call: Encode) -> _core.Context:
        raise NotImplementedError

    def encode(self, images: Images, format: Format, **options: Unpack[EncodeOptions]) -> Any:
        """Encodes images to files in host memory. A JPEG has the same bytes as libjpeg-turbo's.

        Args:
            images: A `Batch`, or anything else that `upload` takes, on a GPU or the host. Lossy
                JPEG and WebP take `uint8`. PNG takes `uint16` too, JPEG 2000 also `int16`, and
                TIFF also floats.
            format: `jpeg`, `png`, `webp`, `tiff` or `jpeg2000`, which is lossless. An option of one
                format is an error with another.
            quality: The quality of JPEG or lossy WebP, from 1 to 100. By default 75.
            tables: Instead of a quality, one to four quantisation tables of 64 divisors from 1 to
                255, row by row. Each component takes the next table, or else the last. By default
                the quality decides.
            subsampling: The JPEG chroma subsampling. By default `4:2:0` for colour, and `4:4:4` for
                grey and CMYK. Planar images keep their subsampling, which can be changed only if
                their planes are of full size.
            optimize: Whether to compute JPEG Huffman tables for each image, which shrinks the file.
                By default false.
            progressive: Whether to write a progressive JPEG, which only the CPU engine does. By
                default false.
            restart: The JPEG restart interval in MCUs. The default, 0, writes no restart markers.
                In a lossless file an MCU is a pixel, and the interval must be a multiple of the
                image's width.
            lossless: Whether to write a lossless WebP, or a lossless JPEG of `uint8` or `uint16`
                samples. It cannot be combined with `quality`, `tables`, `subsampling` or
                `progressive`. By default false.
            predictor: The predictor of a lossless JPEG, from 1 to 7. By default 1, which DICOM
                prefers.
            bits: The bit depth of the samples. An image with a sample that needs more bits fails.
                For lossless JPEG it is from 2 to 16, and by default each image's own depth. For PNG
                it is from 1 to the 8 or 16 bits of the type, to which the samples are then scaled
                up; by default they are not scaled.
            background: The colour on which lossy JPEG composites an image with alpha, written as
                for `decode`. By default `white`. With `None`, alpha is dropped, and the pixels that
                it hid become visible. Other files keep alpha.
            effort: The PNG compression effort. `fast` is the default. `small` is libpng at its own
                defaults, on the CPU.
            compression: For TIFF: `deflate` (the default), `lzw` or `none`.
            exif: EXIF data: bytes for all images, or a list with bytes or `None` for each. The data
                starts at the TIFF header, or at the label "Exif" before it. By default there is
                none.
            icc: An ICC profile, given as `exif` is. By default there is none.
            xmp: An XMP packet in UTF-8, given as `exif` is. In a JPEG, whatever does not fit in one
                segment becomes extended XMP. By default there is none.
            mode: The mode of inputs that are plain arrays. By default 1 to 4 channels are grey,
                grey with alpha, RGB and RGBA. See `upload`. In `cmyk`, 255 is no ink.
            layout: Whether an array's channels are its last axis, `hwc` (the default), or its
                first, `chw`.
            on_error: With `raise` (the default), the first failure is raised, and its `batch` has
                the other files. With `keep`, a failed entry is `None`, and the result's `errors`
                says why.
            engine: `auto` (the default) picks an engine. `cpu` and `cuda` do the work themselves or
                report that they cannot. With images on the host, `cpu` does not start CUDA.
            stream: Nothing on the GPU is read before the work already on this stream has run. The
                default is as for `decode`.

        Returns:
            An `EncodedFile` for one image, and otherwise an `EncodedBatch`, which is a list of
            them.

        Raises:
            Error: With the `kind` of failure, and the `index` of its image.
        """
        call = Encode(images, format, options)
        return call.run(self._context_for_encode(call))

    def submit_encode(
        self, images: Images, format: Format, **options: Unpack[EncodeOptions]
    ) -> Pending[Any]:
        """Starts an `encode` and returns at once.

        It takes the arguments of `encode`, with the same defaults. Do not change the pixels until
        `get()` has returned.
        """
        call = Encode(images, format, options)
        return call.submit(self._context_for_encode(call))
