"""Motion JPEG: from a stream of bytes to the files that `decode` takes."""

from typing import Any

from numpy.typing import NDArray

from pixrush import _arguments, _core


class MjpegSplitter:
    """Finds the frames of one Motion JPEG stream.

    The splitter skips whatever lies between frames, such as HTTP's multipart headers. A truncated
    frame is dropped without affecting any other, but a frame that lacks only the last byte of its
    end marker is kept. A tables-only stream is not a frame: it is put before each later frame that
    needs it.

    Args:
        max_frame_bytes: A longer frame is dropped, which bounds the memory held.
    """

    __module__ = "pixrush"

    def __init__(self, *, max_frame_bytes: int = _core.DEFAULT_MAX_FRAME_BYTES) -> None:
        self._native = _core.MjpegSplitter(_arguments.count("max_frame_bytes", max_frame_bytes, 63))

    def feed(self, data: bytes | bytearray | memoryview | NDArray[Any]) -> list[bytes]:
        """Takes the stream's next bytes, however few, and returns the frames that they complete."""
        return self._native.feed(_arguments.byte_view("data", data))

    def finish(self) -> list[bytes]:
        """Ends the stream, and drops a frame that is incomplete.

        Returns any whole frames that had seemed to be part of the incomplete frame's headers.
        Another stream may follow.
        """
        return self._native.finish()

    @property
    def dropped(self) -> int:
        """The number of frames that were truncated or too long."""
        return self._native.dropped

    def __repr__(self) -> str:
        return f"<pixrush.MjpegSplitter dropped={self.dropped}>"
