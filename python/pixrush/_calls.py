"""Calls whose arguments have been read. A context runs them, or the module picks one that does."""

import copy
from typing import Any

from pixrush import _arguments, _core
from pixrush._errors import Error
from pixrush._files import EncodedBatch, EncodedFile
from pixrush._images import Batch, Image
from pixrush._info import ImageInfo, InfoList
from pixrush._pending import Pending

_Results = tuple[list[_core.Image | None], list[Error]]


def images_of(images: object, reading: _core.Reading, stacked: bool) -> tuple[_core.Images, bool]:
    """The images of an argument, and whether it is one image and no list of them."""
    if isinstance(images, Image):
        return _core.Images([images._native], reading), True
    items = images._natives if isinstance(images, Batch) else _arguments.as_list(images)
    if items is None:
        array = _core.Images.of_array(images, stacked, reading)
        return array, array.single
    return _core.Images([i._native if isinstance(i, Image) else i for i in items], reading), False


def _outputs_of(out: object, single: bool, stream: int) -> _core.Images | None:
    if out is None:
        return None
    return images_of(out, _core.Reading(None, False, True, stream), not single)[0]


def first_error(errors: list[Error], batch: object = None) -> Error:
    # A copy, since a cycle through the batch would hold the GPU's memory until a collection.
    error = copy.copy(errors[0])
    error.batch = batch
    if len(errors) > 1:
        error.add_note(f"{len(errors) - 1} more failed; on_error='keep' gives all the errors")
    return error


def keeps_errors(on_error: object) -> bool:
    return _arguments.choice("on_error", on_error, ("raise", "keep")) == "keep"


class _Sources:
    def __init__(self, sources: object, on_error: object) -> None:
        self.keep = keeps_errors(on_error)
        listed = _arguments.as_list(sources)
        self.single = listed is None
        self.items = [sources] if listed is None else listed


class Decode(_Sources):
    """The arguments are those of `pixrush.decode`."""

    def __init__(
        self,
        sources: object,
        mode: object,
        dtype: object,
        orient: object,
        crop: object,
        colorspace: object,
        partial: object,
        exact: object,
        on_error: object,
        device: object,
        engine: object,
        stream: object,
        out: object,
    ) -> None:
        super().__init__(sources, on_error)
        handle = _arguments.stream_handle(stream)
        self.out = _outputs_of(out, self.single, handle)
        self.device = _arguments.device_name(device)
        if self.device is None and self.out is not None and self.items:
            self.device = self.out.device
        self.options = _core.DecodeOptions(
            _arguments.text("mode", mode),
            _arguments.dtype_name(dtype),
            bool(orient),
            _arguments.crop_boxes(crop, len(self.items)),
            _arguments.text("colorspace", colorspace),
            bool(partial),
            bool(exact),
            self.device,
            _arguments.text("engine", engine),
            handle,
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


def _deliver(results: _Results, device: str, single: bool, keep: bool) -> Image | Batch | None:
    natives, errors = results
    if errors and not keep:
        raise first_error(errors, None if single else Batch(natives, errors, device))
    if single:
        return None if natives[0] is None else Image(natives[0])
    return Batch(natives, errors, device)


class Info(_Sources):
    """The arguments are those of `pixrush.info`."""

    def run(self, context: _core.Context) -> Any:
        rows, errors = context.info(self.items)
        if errors and not self.keep:
            raise first_error(errors)
        infos = InfoList((None if row is None else ImageInfo(*row) for row in rows), errors)
        return infos[0] if self.single else infos


class _Pixels:
    def __init__(self, images: object, mode: object, layout: object, stream: object) -> None:
        self.stream = _arguments.stream_handle(stream)
        reading = _core.Reading(
            None if mode is None else _arguments.text("mode", mode),
            _arguments.choice("layout", layout, ("hwc", "chw")) == "chw",
            False,
            self.stream,
        )
        self.images, self.single = images_of(images, reading, False)
        self.errors = list(images.errors) if isinstance(images, Batch) else []


class Encode(_Pixels):
    """The arguments are those of `pixrush.encode`."""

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
        effort: object,
        exif: object,
        icc: object,
        mode: object,
        layout: object,
        on_error: object,
        engine: object,
        stream: object,
    ) -> None:
        super().__init__(images, mode, layout, stream)
        self.keep = keeps_errors(on_error)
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
            None if effort is None else _arguments.text("effort", effort),
            _arguments.metadata("exif", exif, self.images.count),
            _arguments.metadata("icc", icc, self.images.count),
            _arguments.text("engine", engine),
            self.stream,
        )

    def run(self, context: _core.Context) -> Any:
        results = context.encode(self.images, self.settings)
        return _deliver_files(results, self.errors, self.single, self.keep)

    def submit(self, context: _core.Context) -> Pending[Any]:
        how = self.errors, self.single, self.keep
        call = _core.Submitted(context, self.images, self.settings)
        return Pending(call, lambda results: _deliver_files(results, *how))


def _deliver_files(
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


class Transfer(_Pixels):
    """The arguments are those of `pixrush.upload` and `pixrush.download`."""

    def __init__(
        self, images: object, mode: object, layout: object, stream: object, out: object
    ) -> None:
        super().__init__(images, mode, layout, stream)
        self.out = _outputs_of(out, self.single, self.stream)

    def run(self, context: _core.Context, up: bool) -> Batch:
        natives, errors = context.transfer(self.images, up, self.stream, self.out)
        return Batch(natives, self.errors or errors, context.device if up else "cpu")

    def upload(self, context: _core.Context) -> Any:
        batch = self.run(context, True)
        return batch[0] if self.single else batch

    def download(self, context: _core.Context) -> Any:
        arrays = _core.to_numpy(self.run(context, False)._natives)
        return arrays[0] if self.single else arrays
