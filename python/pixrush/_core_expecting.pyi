"""The native module's part for expectations and energy."""

from collections.abc import Sequence
from typing import Any, final

from pixrush._core import Context

@final
class Job:
    def __init__(
        self,
        operation: str,
        files: list[object],
        size: Sequence[int],
        channels: int,
        dtype: str | None,
        count: int | None,
        kind: str,
        quality: int | None,
        optimize: bool,
        effort: str,
        result_size: Sequence[int],
        filter: str | None,
        kernel_size: int,
        points: int,
        memory: str | None,
        device: str | None,
        exact: bool,
        overlapped: bool,
        cuda_started: bool | None,
        /,
    ) -> None: ...

@final
class EnergyMeter:
    def __init__(self, device: str | None, /) -> None: ...
    def start(self) -> None: ...
    def stop(self) -> tuple[Any, ...]: ...

def expect(context: Context, job: Job, /) -> tuple[Any, ...]: ...
def judge(context: Context, job: Job, seconds: float, engine: str, /) -> tuple[Any, ...]: ...
def frame_budget(context: Context, steps: Sequence[Job], rate: float, /) -> tuple[Any, ...]: ...
def calibrate(context: Context, /) -> tuple[Any, ...]: ...
