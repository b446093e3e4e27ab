"""From files to pixels."""

# A path is iterable too, and the first overload that fits is the one meant.
# mypy: disable-error-code="overload-overlap"

from collections.abc import Iterable
from typing import Any, Unpack, overload

from pixrush import _arguments, _core
from pixrush._calls import Sources, first_error, outputs_of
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
    DecodeOptions,
    Device,
    DType,
    Engine,
    Images,
    OnError,
    Source,
    Stream,
)


class Decode(Sources):
    """The arguments of `decode`, once they are read."""

    def __init__(
        self,
        sources: object,
        mode: object,
        dtype: object,
        orient: object,
        crop: object,
        colorspace: object,
        tables: object,
        partial: object,
        exact: object,
        background: object,
        on_error: object,
        device: object,
        engine: object,
        stream: object,
        out: object,
    ) -> None:
        super().__init__(sources, on_error)
        self.engine = _arguments.text("engine", engine)
        self.names_stream = stream is not None
        named = _arguments.named_stream(stream)
        self.out = outputs_of(out, self.single, named)
        self.device = _arguments.device_name(device)
        if self.device is None and self.out is not None and self.items:
            self.device = self.out.device
        self.options = _core.DecodeOptions(
            _arguments.text("mode", mode),
            _arguments.dtype_name(dtype),
            bool(orient),
            _arguments.crop_boxes(crop, len(self.items)),
            _arguments.text("colorspace", colorspace),
            b"" if tables is None else bytes(_arguments.byte_view("tables", tables)),
            bool(partial),
            bool(exact),
            _arguments.color("background", background),
            self.device,
            self.engine,
            stream_of_call(named, self.out),
        )

    def run(self, context: _core.Context) -> Any:
        results = context.decode(self.items, self.options, self.out)
        return _deliver(results, self._result_device(context), self.single, self.keep)

    def submit(self, context: _core.Context) -> Pending[Any]:
        how = self._result_device(context), self.single, self.keep
        call = _core.Submitted(context, self.items, self.options, self.out)
        return Pending(call, lambda results: _deliver(results, *how))

    def _result_device(self, context: _core.Context) -> str:
        return "cpu" if self.device == "cpu" else context.device


def _deliver(
    results: tuple[list[_core.Image | None], list[Error]], device: str, single: bool, keep: bool
) -> Image | Batch | None:
    natives, errors = results
    if errors and not keep:
        raise first_error(errors, None if single else Batch(natives, errors, device))
    if single:
        return None if natives[0] is None else Image(natives[0])
    return Batch(natives, errors, device)


class Decoding:
    """As methods of a context, and as the module's functions."""

    def _context_for_decode(self, call: Decode) -> _core.Context:
        raise NotImplementedError

    @overload
    def decode(self, sources: Source, **options: Unpack[DecodeOptions]) -> Image | Any: ...
    @overload
    def decode(self, sources: Iterable[Source], **options: Unpack[DecodeOptions]) -> Batch: ...
    def decode(
        self,
        sources: Source | Iterable[Source],
        *,
        mode: DecodeMode = "rgb",
        dtype: DType = None,
        orient: bool = True,
        crop: Crop | None = None,
        colorspace: ColorSpace = "auto",
        tables: Buffer | None = None,
        partial: bool = False,
        exact: bool = True,
        background: Color | None = None,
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
                `luma`, `ycbcr` and `nv12` give the planes of a grey or YCbCr JPEG: see
                `Image.planes`.
            dtype: `uint8` keeps the top 8 bits of deeper samples, and `uint16` the file's depth. By
                default `native` gives whichever holds the samples, and other modes `uint8`. A
                deeper file that would then be nearly black, as a CT slice or a mask, is an error.
            orient: Whether to turn the picture as its EXIF or XMP says.
            crop: (left, top, right, bottom) after orientation: one for all images, or one for each.
            colorspace: Overrides the guess at what a JPEG of three or four components holds, for
                containers such as DICOM that say it themselves.
            tables: The tables that abbreviated JPEG files share, as the bytes of a tables-only
                stream such as TIFF's JPEGTables. A file's own tables take the place of these.
            partial: For damaged pixel data, give what the CPU library makes of it, with a warning.
            exact: If false, `auto` may use the `hardware` engine, whose pixels are its own, and
                which may not notice damage.
            background: What a picture with alpha is laid on, in mode `rgb`, `bgr` or `gray`: red,
                green and blue from 0 to 255, a grey level, `white`, `black`, `gray` or `#RRGGBB`.
                By default alpha is dropped, as Pillow's `convert` drops it.
            on_error: With `raise`, the first failure is raised, and its `batch` has the other
                images. With `keep`, a failed entry is `None`, and `batch.errors` says why.
            device: Where the result lives: `cpu`, `cuda` or `cuda:N`. By default where `out` is, or
                the current GPU if there is one. A context takes its own, the default, or `cpu`.
            engine: `auto` is whichever `expect` says is done first. `cpu`, `cuda` and `hardware` do
                the work themselves or report that they cannot.
            stream: No pixel of `out` is written before the work already on it has run. By default
                the current one of PyTorch or CuPy for their arrays, else CUDA's legacy default one.
            out: Memory to decode into, with any strides: an array for each image, or one N x height
                x width x channels array for all.

        Returns:
            An `Image` for one source, and otherwise a `Batch`.

        Raises:
            Error: With the `kind` of failure, and the `index` and `filename` of its source.
        """
        call = Decode(
            sources,
            mode,
            dtype,
            orient,
            crop,
            colorspace,
            tables,
            partial,
            exact,
            background,
            on_error,
            device,
            engine,
            stream,
            out,
        )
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
        self,
        sources: Source | Iterable[Source],
        *,
        mode: DecodeMode = "rgb",
        dtype: DType = None,
        orient: bool = True,
        crop: Crop | None = None,
        colorspace: ColorSpace = "auto",
        tables: Buffer | None = None,
        partial: bool = False,
        exact: bool = True,
        background: Color | None = None,
        on_error: OnError = "raise",
        device: Device = None,
        engine: Engine = "auto",
        stream: Stream = None,
        out: Images | None = None,
    ) -> Pending[Any]:
        """The same as `decode`, but it returns at once. Four calls in flight keep the GPU busy.

        The pixels, also those in `out`, are valid once `get()` has returned. Until then, do not
        change the sources' bytes.
        """
        call = Decode(
            sources,
            mode,
            dtype,
            orient,
            crop,
            colorspace,
            tables,
            partial,
            exact,
            background,
            on_error,
            device,
            engine,
            stream,
            out,
        )
        return call.submit(self._context_for_decode(call))
