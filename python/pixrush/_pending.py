"""A call in flight."""

import copy
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from pixrush import _core
from pixrush._errors import Error

T_co = TypeVar("T_co", covariant=True)

# Python handles Ctrl-C between two of these.
_NAP_SECONDS = 0.05


class Pending(Generic[T_co]):
    """A call in flight, which keeps its sources alive. Dropping it stops the call."""

    __module__ = "pixrush"

    def __init__(self, call: _core.Submitted, deliver: Callable[[Any], T_co]) -> None:
        """For the library's own use. The `submit_` calls make these."""
        self._call: _core.Submitted | None = call
        self._deliver = deliver
        self._outcome: Any = None
        self._lock = threading.Lock()

    def ready(self) -> bool:
        """Whether `get()` would return at once."""
        call = self._call
        return call is None or call.wait(0)

    def get(self) -> T_co:
        """Sleeps until the call is complete, and returns or raises as the blocking call does.

        It may be called again, also after Ctrl-C, which leaves the call running.
        """
        with self._lock:
            while self._call is not None:
                if self._call.wait(_NAP_SECONDS):
                    try:
                        self._outcome = self._call.take()
                    except Error as error:
                        self._outcome = copy.copy(error)
                    self._call = None
        if isinstance(self._outcome, Error):
            raise copy.copy(self._outcome)
        return self._deliver(self._outcome)

    def __repr__(self) -> str:
        return f"<pixrush.Pending, {'ready' if self.ready() else 'running'}>"
