"""Measuring what your own code uses."""

import dataclasses
import threading
from typing import Self

from pixrush import _arguments, _core
from pixrush._errors import wrong_call
from pixrush._types import Device


@dataclasses.dataclass(frozen=True)
class EnergyReading:
    """What is unavailable is `None`, and never 0."""

    __module__ = "pixrush"

    seconds: float
    host_cores: float
    """The process's CPU time over that time."""
    board_joules: float | None
    """The GPU's whole board, whoever else uses it. It needs NVML, and a board that counts."""
    board_watts: float | None
    board_idle_watts: float | None
    board_joules_above_idle: float | None
    cpu_joules: float | None
    """All of the machine's CPU packages, where RAPL is readable."""

    def __str__(self) -> str:
        board = "unavailable"
        if self.board_joules is not None:
            board = (
                f"{self.board_joules:.1f} J at {self.board_watts:.0f} W, "
                f"{self.board_joules_above_idle:.1f} J above idle"
            )
        cpu = "unavailable" if self.cpu_joules is None else f"{self.cpu_joules:.1f} J"
        return f"{self.seconds:.3f} s, {self.host_cores:.1f} cores; board: {board}; CPU: {cpu}"


class EnergyMeter:
    """Measures the code in a `with` block, or between `start()` and `stop()`.

    Make it while the GPU rests, since it measures the idle power. A board counts about ten times a
    second, so measure a second or more. Starting and stopping wait for all work on the GPU, and for
    those ticks, which are in no reading.

    Args:
        device: By default the thread's current GPU, if there is one. `cpu` leaves the board out.
    """

    __module__ = "pixrush"

    def __init__(self, device: Device = None) -> None:
        self._native = _core.EnergyMeter(_arguments.device_name(device))
        self._lock = threading.Lock()
        self._reading: EnergyReading | None = None

    def start(self) -> None:
        """Begins a new reading."""
        with self._lock:
            self._native.start()

    def stop(self) -> EnergyReading:
        """Ends it."""
        with self._lock:
            self._reading = EnergyReading(*self._native.stop())
            return self._reading

    @property
    def reading(self) -> EnergyReading:
        """The last one that was ended."""
        if self._reading is None:
            raise wrong_call("the meter has no reading until it has stopped")
        return self._reading

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *raised: object) -> None:
        self.stop()
