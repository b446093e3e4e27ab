"""The native module's part for loading."""

from collections.abc import Sequence
from typing import final

from pixrush._core import Context, Numbers, Submitted
from pixrush._errors import Error
from pixrush._loading import LoadResults

@final
class LoadOptions:
    def __init__(
        self,
        width: int,
        height: int,
        fit: str,
        filter: str,
        order: str,
        shorter_side: int | None,
        fill: Sequence[float],
        crops: Sequence[Sequence[int]],
        flips: Sequence[bool],
        mode: str,
        channels_last: bool,
        dtype: str,
        mean: Sequence[float],
        std: Sequence[float],
        orient: bool,
        partial: bool,
        exact: bool,
        background: Sequence[int] | None,
        device: str | None,
        engine: str,
        stream: int,
        /,
    ) -> None: ...

@final
class Loader:
    def __init__(
        self,
        context: Context,
        sources: list[object],
        options: LoadOptions,
        batch_size: int,
        shuffle: bool,
        seed: int,
        crop_ranges: Sequence[float] | None,
        flip: float,
        rank: int,
        world_size: int,
        drop_last: bool,
        prefetch: int,
        on_error: str,
        /,
    ) -> None: ...
    def size(self) -> int: ...
    def next(
        self,
    ) -> tuple[LoadResults, bytearray, bytearray, bytearray, bytearray, Error | None] | None: ...
    def set_epoch(self, epoch: int, /) -> None: ...
    def state(self) -> list[int]: ...
    def resume(self, state: Sequence[int], /) -> None: ...

def load(
    context: Context, sources: list[object], options: LoadOptions, out: Numbers | None, /
) -> LoadResults: ...
def submit_load(
    context: Context, sources: list[object], options: LoadOptions, out: Numbers | None, /
) -> Submitted: ...
