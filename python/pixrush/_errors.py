"""`pixrush.Error`, and its subclasses that are also one of Python's own exceptions."""

import errno
import os
from typing import Any


class Error(Exception):
    """A call failed, or one of its images did.

    Where Python has a standard exception for the cause, the error is an instance of that too:
    `OSError` (such as `FileNotFoundError`), `ValueError`, `MemoryError`, or `RuntimeError` for a
    device's failure.
    """

    __module__ = "pixrush"

    kind: str = ""
    """`not_an_image`, `malformed`, `truncated`, `unsupported`, `too_large`, `io`,
    `invalid_argument`, `out_of_memory` or `device`."""
    index: int | None = None
    """The source's position in the call, if one source caused the error."""
    filename: Any = None
    """The path of that source as a `str`, if it is a file."""
    batch: Any = None
    """If a call on a list raised the error, the result that `on_error="keep"` would have given."""

    def __str__(self) -> str:
        return Exception.__str__(self)  # OSError would replace the message with its own.

    def __reduce__(self) -> tuple[Any, ...]:
        # The batch is not pickled. A copy has no traceback either, and so keeps no frame alive.
        number = getattr(self, "errno", None) or 0
        return make_error, (self.kind, str(self), self.index, self.filename, number)


class ArgumentError(Error, ValueError):
    """An argument is invalid."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the GPU has too little memory."""


class DeviceError(Error, RuntimeError):
    """There is no usable GPU, or its driver reported a failure."""


class FileError(Error, OSError):
    """A file cannot be read."""


class MissingFileError(FileError, FileNotFoundError):
    """There is no such file."""


class ForbiddenFileError(FileError, PermissionError):
    """The file may not be read."""


class FolderError(FileError, IsADirectoryError):
    """The path is a directory."""


_BY_KIND: dict[str, type[Error]] = {
    "invalid_argument": ArgumentError,
    "out_of_memory": OutOfMemoryError,
    "device": DeviceError,
    "io": FileError,
}
_BY_ERRNO: dict[int, type[Error]] = {
    errno.ENOENT: MissingFileError,
    errno.EACCES: ForbiddenFileError,
    errno.EPERM: ForbiddenFileError,
    errno.EISDIR: FolderError,
}


def make_error(
    kind: str, message: str, index: int | None, filename: str | None, error_number: int
) -> Error:
    """Makes the subclass of `Error` that fits. The native module calls this too."""
    if not message.isprintable():  # A file's name must not inject terminal escapes.
        message = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message)
    error = _BY_ERRNO.get(error_number, _BY_KIND.get(kind, Error))(message)
    error.kind = kind
    error.index = index
    error.filename = filename
    if isinstance(error, OSError):
        error.errno, error.strerror = error_number, os.strerror(error_number)
    return error


def invalid_argument(cause: str) -> Error:
    """Makes an error of the kind `invalid_argument`."""
    return make_error("invalid_argument", f"invalid_argument: {cause}", None, None, 0)
