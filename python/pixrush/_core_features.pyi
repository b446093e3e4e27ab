"""The native module's part for features."""

from typing import final

from pixrush._core import Context, Images, Numbers, Run, Tensor

__all__ = ["CornerOptions", "TrackOptions", "Tracker", "corners", "track"]

@final
class CornerOptions:
    def __init__(self, max_corners: int, quality: float, min_distance: float, /) -> None: ...

@final
class TrackOptions:
    def __init__(
        self, window: int, levels: int, iterations: int, epsilon: float, min_eigenvalue: float, /
    ) -> None: ...

@final
class Tracker:
    def __init__(
        self, context: Context, corners: CornerOptions, flow: TrackOptions, max_residual: float, /
    ) -> None: ...
    def update(self, run: Run, frame: Images, /) -> list[Tensor]: ...
    def reset(self) -> None: ...

def corners(run: Run, images: Images, options: CornerOptions, /) -> list[Tensor]: ...
def track(
    run: Run, before: Images, after: Images, points: Numbers, options: TrackOptions, /
) -> list[Tensor]: ...
