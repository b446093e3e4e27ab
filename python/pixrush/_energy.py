"""Measuring the time and energy that the caller's code uses."""

import dataclasses
import threading
from typing import Self

from pixrush import _arguments, _core
from pixrush._errors import invalid_argument
from pixrush._types import Device


@dataclasses.dataclass(frozen=True)
class EnergyReading:
    """One measurement of an `EnergyMeter`. A value that is unavailable is `None`, never 0."""

    __module__ = "pixrush"

    seconds: float
    host_cores: float
    """The process's CPU time divided by `seconds`."""
    board_joules: float | None
    """The energy of the GPU's whole board, including other users' work. Measuring it needs NVML,
    and a board with an energy counter."""
    board_watts: float | None
    board_idle_watts: float | None
    board_joules_above_idle: float | None
    cpu_joules: float | None
    """The energy of all of the machine's CPU packages, if RAPL is readable."""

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

    Create the meter while the GPU is idle, since it measures the idle power then. A board updates
    its counter about ten times a second, so measure for a second or more. Starting and stopping
    wait for all work on the GPU and for the counter's next update, and no reading includes that
    wait.

    Args:
        device: The GPU to measure. By default the thread's current GPU, if there is one. `cpu`
            leaves the board out.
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
        """Ends the reading, and returns it."""
        with self._lock:
            self._reading = EnergyReading(*self._native.stop())
            return self._reading

    @property
    def reading(self) -> EnergyReading:
        """The last reading that was completed."""
        if self._reading is None:
            raise invalid_argument("the meter has no reading until it has stopped")
        return self._reading

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *raised: object) -> None:
        self.stop()
