"""The C interface through ctypes. Each call's structs are made beforehand."""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_char_p, c_int32, c_size_t, c_void_p
from pathlib import Path
from typing import Any

FORMATS = ("jpeg", "png", "webp", "tiff", "jpeg2000")


class Source(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("path", c_char_p),
        ("data", c_char_p),
        ("bytes", c_size_t),
        ("unused", c_void_p * 2),
    )


class Image(ctypes.Structure):
    """The library fills this in, and accepts a struct that is larger than its own."""

    _fields_ = (("size", c_size_t), ("others", c_size_t * 31))


class LoadOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("unused", c_void_p * 13),
        ("width", c_int32),
        ("height", c_int32),
        ("defaults", c_void_p * 7),
    )


class Library:
    def __init__(self, path: Path) -> None:
        self._library = ctypes.CDLL(str(path))
        self._context = self._call("context_create", None)

    def _call(self, name: str, *arguments: Any) -> c_void_p:
        """Returns the handle that the function makes."""
        handle = c_void_p()
        if getattr(self._library, f"pixrush_{name}")(*arguments, byref(handle), None) != 0:
            raise SystemExit(f"pixrush_{name} failed")
        return handle

    def _repeatable(self, name: str, result: str, inputs: Any, *more: Any) -> Callable[[], None]:
        free = getattr(self._library, f"pixrush_{result}_free")
        return lambda: free(self._call(name, self._context, inputs, c_size_t(len(inputs)), *more))

    @staticmethod
    def _sources(files: list[bytes]) -> Any:
        return (Source * len(files))(
            *(Source(ctypes.sizeof(Source), None, file, len(file)) for file in files)
        )

    def info(self, files: list[bytes]) -> Callable[[], None]:
        return self._repeatable("info", "infos", self._sources(files))

    def decode(self, files: list[bytes]) -> Callable[[], None]:
        return self._repeatable("decode", "batch", self._sources(files), None)

    def load(self, files: list[bytes], side: int) -> Callable[[], None]:
        options = LoadOptions(ctypes.sizeof(LoadOptions), width=side, height=side)
        return self._repeatable("load", "loaded", self._sources(files), ctypes.pointer(options))

    def encode(self, files: list[bytes], file_format: str) -> Callable[[], None]:
        """The files are decoded once, and their pixels last as long as the process."""
        count = c_size_t(len(files))
        batch = self._call("decode", self._context, self._sources(files), count, None)
        images = (Image * len(files))(Image(ctypes.sizeof(Image)))
        if self._library.pixrush_batch_images(batch, images, count, None) != 0:
            raise SystemExit("pixrush_batch_images failed")
        return self._repeatable("encode", "files", images, FORMATS.index(file_format) + 1, None)
