"""A call in flight."""

import copy
import threading
from collections.abc import Callable, Generator
from typing import Any, Generic, TypeVar

from pixrush import _core
from pixrush._errors import Error

T_co = TypeVar("T_co", covariant=True)

# Python handles Ctrl-C between two waits of this length.
_POLL_SECONDS = 0.05


class Pending(Generic[T_co]):
    """A call in flight, which keeps its sources alive. Dropping it cancels the call."""

    __module__ = "pixrush"

    def __init__(self, call: _core.PendingCall, finish: Callable[[Any], T_co]) -> None:
        """Only the library calls this. Use the `submit_` functions."""
        self._call: _core.PendingCall | None = call
        self._finish = finish
        self._outcome: Any = None
        self._lock = threading.Lock()

    def ready(self) -> bool:
        """Returns whether `get()` would return at once."""
        call = self._call
        return call is None or call.wait(0)

    def get(self) -> T_co:
        """Waits until the call is complete, and returns or raises as the blocking call does.

        It may be called again, even after Ctrl-C, which leaves the call running.
        """
        with self._lock:
            while self._call is not None:
                if self._call.wait(_POLL_SECONDS):
                    try:
                        self._outcome = self._call.take()
                    except Error as error:
                        self._outcome = copy.copy(error)
                    self._call = None
        if isinstance(self._outcome, Error):
            raise copy.copy(self._outcome)
        return self._finish(self._outcome)

    def __await__(self) -> Generator[Any, None, T_co]:
        """Waits on a thread of asyncio's executor, and then returns or raises as `get()` does."""
        import asyncio  # Importing it above would slow the start of every program.

        if not self.ready():
            yield from asyncio.get_running_loop().run_in_executor(None, self._wait)
        return self.get()

    def _wait(self) -> None:
        while (call := self._call) is not None:
            with self._lock:
                if self._call is None or call.wait(_POLL_SECONDS):
                    return

    def __repr__(self) -> str:
        return f"<pixrush.Pending, {'ready' if self.ready() else 'running'}>"
