"""From pixels to files."""

from typing import Any

from pixrush import _arguments, _core
from pixrush._calls import Pixels, first_error, keeps_errors
from pixrush._errors import Error
from pixrush._files import EncodedBatch, EncodedFile
from pixrush._pending import Pending
from pixrush._types import (
    Color,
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


class Encode(Pixels):
    """The arguments of `encode`, once they are read."""

    def __init__(
        self,
        images: object,
        format: object,
        quality: object,
        tables: object,
        subsampling: object,
        optimize: object,
        progressive: object,
        restart: object,
        lossless: object,
        predictor: object,
        bits: object,
        background: object,
        effort: object,
        exif: object,
        icc: object,
        xmp: object,
        mode: object,
        layout: object,
        on_error: object,
        engine: object,
        stream: object,
    ) -> None:
        super().__init__(images, mode, layout, stream)
        self.keep = keeps_errors(on_error)
        self.engine = _arguments.text("engine", engine)
        self.settings = _core.EncodeSettings(
            _arguments.format_name(format),
            None if quality is None else _arguments.count("quality", quality, 31),
            _arguments.quantization_tables(tables),
            None if subsampling is None else _arguments.text("subsampling", subsampling),
            bool(optimize),
            bool(progressive),
            _arguments.count("restart", restart, 31),
            bool(lossless),
            None if predictor is None else _arguments.count("predictor", predictor, 31),
            None if bits is None else _arguments.count("bits", bits, 31),
            _arguments.color("background", background),
            None if effort is None else _arguments.text("effort", effort),
            _arguments.metadata("exif", exif, self.images.count),
            _arguments.metadata("icc", icc, self.images.count),
            _arguments.metadata("xmp", xmp, self.images.count),
            self.engine,
            self.stream,
        )

    def run(self, context: _core.Context) -> Any:
        results = context.encode(self.images, self.settings)
        return _deliver(results, self.errors, self.single, self.keep)

    def submit(self, context: _core.Context) -> Pending[Any]:
        how = self.errors, self.single, self.keep
        call = _core.Submitted(context, self.images, self.settings)
        return Pending(call, lambda results: _deliver(results, *how))


def _deliver(
    results: tuple[list[_core.File | None], list[Error]],
    earlier: list[Error],
    single: bool,
    keep: bool,
) -> EncodedFile | EncodedBatch | None:
    """An entry that had failed `earlier` keeps that error."""
    by_index = {error.index: error for error in earlier}
    files = EncodedBatch(
        (None if native is None else EncodedFile(native) for native in results[0]),
        [by_index.get(error.index, error) for error in results[1]],
    )
    if files.errors and not keep:
        raise first_error(files.errors, None if single else files)
    return files[0] if single else files


class Encoding:
    """As methods of a context, and as the module's functions."""

    def _context_for_encode(self, call: Encode) -> _core.Context:
        raise NotImplementedError

    def encode(
        self,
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
        background: Color | None = "white",
        effort: Effort | None = None,
        exif: Metadata | None = None,
        icc: Metadata | None = None,
        xmp: Metadata | None = None,
        mode: PixelMode | None = None,
        layout: Layout = "hwc",
        on_error: OnError = "raise",
        engine: Engine = "auto",
        stream: Stream = None,
    ) -> Any:
        """Encodes images to files in host memory. A JPEG has the very bytes of libjpeg-turbo's.

        Args:
            images: A `Batch`, or anything else that `upload` takes, on a GPU or the host. Lossy
                JPEG takes `uint8`. PNG takes `uint8` and `uint16`, but no CMYK or YCbCr.
            format: `jpeg` or `png`. A setting of one is an error with the other.
            quality: JPEG's, from 1 to 100, and by default 75.
            tables: In place of that, one to four quantisation tables of 64 divisors from 1 to 255,
                row by row. Each component takes the next, or else the last.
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
                lossless JPEG from 2 to 16, and by default each image's own. For PNG from 1 to the 8
                or 16 of the type, to which the samples are then scaled up; by default they are not.
            background: What lossy JPEG lays an image with alpha on, written as for `decode`. With
                `None` alpha is dropped, and the pixels that it hid show. Other files keep alpha.
            effort: PNG's. `fast` is the default. `small` is libpng at its own defaults, on the CPU.
            exif: Bytes for all images, or a list with bytes or `None` for each. They start at the
                TIFF header, or with the label "Exif" before that.
            icc: A profile, likewise.
            xmp: A packet in UTF-8, likewise. In a JPEG, what one segment cannot hold becomes
                extended XMP.
            mode: What an array's channels are, as for `upload`. In `cmyk`, 255 is no ink.
            layout: Whether an array's channels are its last axis, `hwc`, or its first, `chw`.
            on_error: With `raise`, the first failure is raised, and its `batch` has the other
                files. With `keep`, a failed entry is `None`, and the result's `errors` says why.
            engine: `cpu` and `cuda` do the work themselves or report that they cannot. With images
                on the host, `cpu` does not start CUDA.
            stream: Nothing on the GPU is read before the work already on it has run.

        Returns:
            An `EncodedFile` for one image, and otherwise an `EncodedBatch`, a list of them.

        Raises:
            Error: With the `kind` of failure, and the `index` of its image.
        """
        call = Encode(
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
            background,
            effort,
            exif,
            icc,
            xmp,
            mode,
            layout,
            on_error,
            engine,
            stream,
        )
        return call.run(self._context_for_encode(call))

    def submit_encode(
        self,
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
        background: Color | None = "white",
        effort: Effort | None = None,
        exif: Metadata | None = None,
        icc: Metadata | None = None,
        xmp: Metadata | None = None,
        mode: PixelMode | None = None,
        layout: Layout = "hwc",
        on_error: OnError = "raise",
        engine: Engine = "auto",
        stream: Stream = None,
    ) -> Pending[Any]:
        """The same as `encode`, but it returns at once.

        Until `get()` has returned, do not change the pixels.
        """
        call = Encode(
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
            background,
            effort,
            exif,
            icc,
            xmp,
            mode,
            layout,
            on_error,
            engine,
            stream,
        )
        return call.submit(self._context_for_encode(call))
