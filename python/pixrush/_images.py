"""Images and batches."""

from __future__ import annotations

import collections
import copy as copying
from collections.abc import Iterator, Sequence
from typing import Any, overload

import numpy as np

from pixrush import _arguments, _core, _notebook
from pixrush._errors import Error
from pixrush._export import Exported
from pixrush._native_contexts import default_handle, download_context
from pixrush._types import Device, Stream


class Image(Exported):
    """One image, height x width x channels, on the host or a GPU.

    PyTorch, CuPy, JAX and NumPy take it without a copy through their `from_dlpack`. It keeps the
    memory of its whole batch alive, even after its context is gone; `copy()` detaches it.
    """

    __module__ = "pixrush"
    __slots__ = ("_gpu", "_native")

    def __init__(self, native: _core.Image) -> None:
        """Only the library calls this. Use `decode` or `upload` to make images."""
        if not isinstance(native, _core.Image):
            raise TypeError("pixrush.decode() and pixrush.upload() make images")
        self._native = native
        self._gpu = native.gpu

    @property
    def shape(self) -> tuple[int, int, int]:
        """The height, width and channels. A grey image has one channel.

        In the planar modes, `ycbcr` and `nv12`, this is the shape of the buffer that holds all
        `planes`.
        """
        return self._native.shape

    @property
    def height(self) -> int:
        """The height of the picture, in pixels."""
        return self._native.height

    @property
    def width(self) -> int:
        """The width of the picture, in pixels."""
        return self._native.width

    @property
    def channels(self) -> int:
        """The number of channels, from 1 to 4."""
        return self.shape[2]

    @property
    def planes(self) -> tuple[Image, ...]:
        """The planes, as images that share this image's memory. They are full-range BT.601.

        In mode `ycbcr` the planes are Y, and Cb and Cr if the file has them, as the file samples
        them. In mode `nv12` they are Y, and one plane of half the size with Cb and Cr as two
        channels. In other modes the only plane is the image itself.
        """
        if self.mode not in ("ycbcr", "nv12"):
            return (self,)
        return tuple(Image(plane) for plane in self._native.planes())

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of a sample."""
        return np.dtype(self._native.dtype)

    @property
    def mode(self) -> str:
        """`rgb`, `bgr`, `gray`, `rgba`, `gray_alpha`, `cmyk`, `luma`, `ycbcr` or `nv12`.

        In `cmyk`, 255 is no ink.
        """
        return self._native.mode

    @property
    def bits(self) -> int:
        """How many of a sample's low bits are in use."""
        return self._native.bits

    @property
    def engine(self) -> str:
        """The engine that made the image: `cpu`, `cuda` or `hardware`.

        A copy keeps its original's engine, and uploaded pixels have `cpu`.
        """
        return self._native.engine

    @property
    def warning(self) -> str | None:
        """The warning about the file's first irregularity, or `None`."""
        return self._native.warning or None

    def copy(self, device: Device = None, *, stream: Stream = None) -> Image:
        """Copies the pixels to new memory with packed rows, on `device` or where they are.

        The copy runs after earlier work on `stream`, and is complete on return.
        """
        name = _arguments.device_name(device) or self.device
        if name != "cpu" and self._gpu < 0:  # The image's own context may have no GPU.
            return _copy_to([self._native], name, stream).images()[0]
        return Image(self._native.copy(name, _arguments.stream_handle(stream)))

    def _share(self) -> _core.Array | None:
        return _core.share_as_array([self._native], False)

    def __eq__(self, other: object) -> bool:
        """Returns whether both are the same entry of a batch. To compare pixels, use `numpy()`."""
        return self._native is other._native if isinstance(other, Image) else NotImplemented

    def __hash__(self) -> int:
        return id(self._native)

    def __repr__(self) -> str:
        depth = "" if self.bits == 8 * self.dtype.itemsize else f" ({self.bits} bits)"
        warning = "" if self.warning is None else f", warning={self.warning!r}"
        return (
            f"<pixrush.Image shape={self.shape}, mode={self.mode}, dtype={self.dtype}{depth}, "
            f"device={self.device}, engine={self.engine}{warning}>"
        )

    def _repr_png_(self) -> bytes:
        host = self if self._gpu < 0 else self.copy("cpu")
        planes = [plane.numpy() for plane in host.planes]
        return _notebook.preview(planes, self.height, self.width, self.mode, self.bits)


class Batch(Exported, Sequence[Any]):
    """The images of one call, in order, with `None` for each that failed.

    If all images have one shape, the batch is also an N x height x width x channels array, which
    `from_dlpack` takes without a copy.
    """

    __module__ = "pixrush"
    __slots__ = ("_entries", "_gpu", "errors")

    errors: list[Error]
    """Why entries failed, by rising `index`."""

    def __init__(
        self,
        entries: _core.ImageEntries | list[_core.Image | None],
        errors: list[Error],
        device: str,
    ) -> None:
        """Only the library calls this. Use `decode` or `upload` to make batches."""
        self._entries = entries
        self._gpu = -1 if device == "cpu" else int(device.removeprefix("cuda:"))
        self.errors = errors

    @property
    def _natives(self) -> list[_core.Image | None]:
        entries = self._entries
        return entries if isinstance(entries, list) else entries.list()

    def __len__(self) -> int:
        return len(self._entries)

    # `Image | Any` lets a checker accept both batch[0].shape and a test for None.
    @overload
    def __getitem__(self, index: int) -> Image | Any: ...
    @overload
    def __getitem__(self, index: slice) -> Batch: ...
    def __getitem__(self, index: int | slice) -> Image | Batch | None:
        if not isinstance(index, slice):
            native = self._natives[index]
            return None if native is None else Image(native)
        indices = range(len(self))[index]
        errors = [copying.copy(error) for error in self.errors if error.index in indices]
        for error in errors:
            error.index = indices.index(error.index or 0)
        return Batch(self._natives[index], errors[:: 1 if indices.step > 0 else -1], self.device)

    def __iter__(self) -> Iterator[Image | Any]:
        return (None if native is None else Image(native) for native in self._natives)

    def images(self) -> list[Image]:
        """Returns the images that did not fail."""
        return [Image(native) for native in self._natives if native is not None]

    def _uniform_images(self) -> list[_core.Image]:
        """Returns the images, or raises BufferError if they cannot form one array."""
        images = [native for native in self._natives if native is not None]
        if len(images) < len(self):
            raise BufferError(f"the batch is no array: entry {self._natives.index(None)} failed")
        if not images:
            raise BufferError("the batch is no array: it is empty")
        first = images[0].shape, images[0].dtype
        for index, native in enumerate(images):
            if (native.shape, native.dtype) != first:
                raise BufferError(
                    f"the batch is no array: image 0 is {first[0]} of {first[1]}, and image "
                    f"{index} is {native.shape} of {native.dtype}"
                )
        return images

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """N, the height, the width and the channels. Only a batch of one shape has this."""
        return (len(self), *self._first().shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of a sample. Only a batch of one shape has this."""
        return np.dtype(self._first().dtype)

    def _first(self) -> _core.Image:
        try:
            return self._uniform_images()[0]
        except BufferError as error:
            raise AttributeError(error) from None

    def _share(self) -> _core.Array | None:
        entries = self._entries
        if not isinstance(entries, list):
            array = entries.share()
        else:
            array = None if None in entries else _core.share_as_array(entries, True)  # type: ignore[arg-type]
        if array is not None:
            return array
        self._uniform_images()
        return None

    def copy(self, device: Device = None, *, stream: Stream = None) -> Batch:
        """Copies the images into one new allocation, on `device` or where they are.

        The copy runs after earlier work on `stream`, and is complete on return.
        """
        batch = _copy_to(self._natives, _arguments.device_name(device) or self.device, stream)
        batch.errors = list(self.errors)
        return batch

    def __repr__(self) -> str:
        kinds = collections.Counter(
            f"{native.shape} {native.mode} {native.dtype}" for native in self._natives if native
        )
        parts = [f"{count} of {kind}" for kind, count in kinds.most_common(3)]
        if others := kinds.total() - sum(count for _, count in kinds.most_common(3)):
            parts.append(f"{others} of other shapes")
        if self.errors:
            parts.append(f"{len(self.errors)} failed")
        return f"<pixrush.Batch on {self.device}: {', '.join(parts) or 'empty'}>"


def _copy_to(natives: list[_core.Image | None], device: str, stream: Stream) -> Batch:
    """Copies images into one new batch, with a default context."""
    named = _arguments.named_stream(stream)
    images = _core.ImageArgument(natives, False, _core.ImageDescription(None, False, False, named))
    if device == "cpu":
        context = download_context(images, named is not None, None)
        return Batch(*context.transfer(images, False, named or 0, None), "cpu")
    context = default_handle(device).native()
    return Batch(*context.transfer(images, True, named or 0, None), context.device)
