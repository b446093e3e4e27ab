"""Calls whose arguments have been read. A context runs them, or the module picks one that does."""

import copy
from typing import Any

from pixrush import _arguments, _core
from pixrush._errors import Error, wrong_call
from pixrush._images import Batch, Image
from pixrush._info import ImageInfo, InfoList
from pixrush._streams import stream_of_call


def images_of(images: object, reading: _core.Reading, stacked: bool) -> tuple[_core.Images, bool]:
    """The images of an argument, and whether it is one image and no list of them."""
    if isinstance(images, Image):
        return _core.Images([images._native], reading), True
    items = images._natives if isinstance(images, Batch) else _arguments.as_list(images)
    if items is None:
        array = _core.Images.of_array(images, stacked, reading)
        return array, array.single
    return _core.Images([i._native if isinstance(i, Image) else i for i in items], reading), False


def check_description(inputs: list[_core.Images]) -> None:
    """Without a bare array, a mode or layout that differs was most likely meant to convert."""
    if any(each.misdescribed for each in inputs) and not any(each.bare for each in inputs):
        raise wrong_call(
            "a pixrush.Image has its own mode and layout; "
            "those arguments describe bare arrays, and convert nothing"
        )


def outputs_of(out: object, single: bool, stream: int | None) -> _core.Images | None:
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


class Sources:
    """What the calls that read files share."""

    def __init__(self, sources: object, on_error: object) -> None:
        self.keep = keeps_errors(on_error)
        listed = _arguments.as_list(sources)
        self.single = listed is None
        self.items = [sources] if listed is None else listed


class Info(Sources):
    """The arguments are those of `pixrush.info`."""

    def run(self, context: _core.Context) -> Any:
        rows, errors = context.info(self.items)
        infos = InfoList((None if row is None else ImageInfo(*row) for row in rows), errors)
        if errors and not self.keep:
            raise first_error(errors, None if self.single else infos)
        return infos[0] if self.single else infos


class Pixels:
    """What `encode` and the transfers share."""

    def __init__(self, images: object, mode: object, layout: object, stream: object) -> None:
        self.named_stream = _arguments.named_stream(stream)
        self.names_stream = stream is not None
        reading = _core.Reading(
            None if mode is None else _arguments.text("mode", mode),
            _arguments.is_channels_first(layout),
            False,
            self.named_stream,
        )
        self.images, self.single = images_of(images, reading, False)
        check_description([self.images])
        self.stream = stream_of_call(self.named_stream, self.images)
        self.errors = list(images.errors) if isinstance(images, Batch) else []


class Transfer(Pixels):
    """The arguments are those of `pixrush.upload` and `pixrush.download`."""

    def __init__(
        self, images: object, mode: object, layout: object, stream: object, out: object
    ) -> None:
        super().__init__(images, mode, layout, stream)
        self.out = outputs_of(out, self.single, self.named_stream)
        self.stream = stream_of_call(self.named_stream, self.images, self.out)

    def run(self, context: _core.Context, up: bool) -> Batch:
        natives, errors = context.transfer(self.images, up, self.stream, self.out)
        return Batch(natives, self.errors or errors, context.device if up else "cpu")

    def upload(self, context: _core.Context) -> Any:
        batch = self.run(context, True)
        return batch[0] if self.single else batch

    def download(self, context: _core.Context) -> Any:
        arrays = _core.to_numpy(self.run(context, False)._natives)
        return arrays[0] if self.single else arrays
