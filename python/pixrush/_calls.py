"""The checked arguments of calls, which are then run on a context."""

import copy
from typing import Any

from pixrush import _arguments, _core
from pixrush._errors import Error
from pixrush._images import Batch
from pixrush._results import InfoList
from pixrush._streams import stream_of_call


def outputs_of(out: object, single: bool, stream: int | None) -> _core.ImageArgument | None:
    if out is None:
        return None
    return _core.ImageArgument(out, not single, _core.ImageDescription(None, False, True, stream))


def first_error(errors: list[Error], batch: object = None) -> Error:
    # The error is copied, since a cycle through the batch would hold GPU memory until the next
    # garbage collection.
    error = copy.copy(errors[0])
    error.batch = batch
    if len(errors) > 1:
        error.add_note(f"{len(errors) - 1} more failed; on_error='keep' gives all the errors")
    return error


def keeps_errors(on_error: object) -> bool:
    return _arguments.choice("on_error", on_error, ("raise", "keep")) == "keep"


# The usual types of a single source.
ONE_SOURCE = frozenset((bytes, bytearray, memoryview, str))


class HasPlainContext:
    """The base of the calls that read files."""

    def _plain_context(self) -> _core.Context:
        """Returns the context for a call that names no device, engine, stream or output."""
        raise NotImplementedError


class Sources:
    """The arguments that all calls that read files share."""

    def __init__(self, sources: object, on_error: object) -> None:
        self.keep = keeps_errors(on_error)
        listed = _arguments.as_sources(sources)
        self.single = listed is None
        self.items = [sources] if listed is None else listed


class Info(Sources):
    """The checked arguments of `info`."""

    def run(self, context: _core.Context) -> Any:
        infos = InfoList(*context.info(self.items))
        if infos.errors and not self.keep:
            raise first_error(infos.errors, None if self.single else infos)
        return infos[0] if self.single else infos


class Pixels:
    """The arguments that `encode`, `upload` and `download` share."""

    def __init__(self, images: object, mode: object, layout: object, stream: object) -> None:
        self.named_stream = _arguments.named_stream(stream)
        self.has_stream = stream is not None
        description = _core.ImageDescription(
            None if mode is None else _arguments.text("mode", mode),
            _arguments.is_channels_first(layout),
            False,
            self.named_stream,
        )
        self.images = _core.ImageArgument(images, False, description)
        self.images.check_description()
        self.single = self.images.single
        self.stream = stream_of_call(self.named_stream, self.images)
        self.errors = list(images.errors) if isinstance(images, Batch) else []


class Transfer(Pixels):
    """The checked arguments of `upload` and `download`."""

    def __init__(
        self, images: object, mode: object, layout: object, stream: object, out: object
    ) -> None:
        super().__init__(images, mode, layout, stream)
        self.out = outputs_of(out, self.single, self.named_stream)
        self.stream = stream_of_call(self.named_stream, self.images, self.out)

    def run(self, context: _core.Context, is_upload: bool) -> Batch:
        entries, errors = context.transfer(self.images, is_upload, self.stream, self.out)
        return Batch(entries, self.errors or errors, context.device if is_upload else "cpu")

    def upload(self, context: _core.Context) -> Any:
        batch = self.run(context, True)
        return batch[0] if self.single else batch

    def download(self, context: _core.Context) -> Any:
        arrays = _core.to_numpy(self.run(context, False)._natives)
        return arrays[0] if self.single else arrays
