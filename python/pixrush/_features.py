"""Corner detection and optical flow."""

from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from pixrush import _core
from pixrush._core import Call
from pixrush._run import Operators, RunOptions
from pixrush._tensor import Tensor
from pixrush._types import Images, PixelMode, Stream


class Corners(NamedTuple):
    """The corners of N images. N is 1 for one image."""

    points: Tensor
    """N x `max_corners` x 2 of float32: each corner's x and y, best first, padded with NaN."""
    counts: Tensor
    """N of int32: the number of corners in each image."""

    def numpy(self, *, stream: Stream = None) -> list[NDArray[Any]]:
        """Returns each image's corners on the host, without the padding."""
        points, counts = (tensor.numpy(stream=stream) for tensor in self)
        return [row[:count] for row, count in zip(points, counts, strict=True)]


class Flow(NamedTuple):
    """Where points moved to. The tensors have the leading axes of the points that were given."""

    points: Tensor
    """The new positions, as float32."""
    found: Tensor
    """Whether each point was found, as a uint8 that is 1 or 0."""
    residuals: Tensor
    """The mean absolute difference over each point's window, as float32, or 0 if the point was not
    found."""

    def numpy(self, *, stream: Stream = None) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Returns the three tensors on the host, with `found` as a boolean mask."""
        points, found, residuals = (tensor.numpy(stream=stream) for tensor in self)
        return points, found.astype(bool), residuals


class Tracks(NamedTuple):
    """The points that are tracked in one frame, by rising id, so that new points come last."""

    ids: Tensor
    """`max_corners` of int64: the points' ids, counted from 0, padded with -1."""
    points: Tensor
    """`max_corners` x 2 of float32: each point's x and y, padded with NaN."""
    living: Tensor
    """One int32: the number of points."""

    def numpy(self, *, stream: Stream = None) -> tuple[NDArray[Any], NDArray[Any]]:
        """Returns the ids and the points on the host, without the padding."""
        ids = self.ids.numpy(stream=stream)
        return ids[ids >= 0], self.points.numpy(stream=stream)[ids >= 0]


Corners.__module__ = Flow.__module__ = Tracks.__module__ = "pixrush"


class CornerSettings(TypedDict, total=False):
    """The keywords of `corners` that `Tracker` takes too."""

    max_corners: int
    quality: float
    min_distance: float


class FlowSettings(TypedDict, total=False):
    """The keywords of `track` that `Tracker` takes too."""

    window: int
    levels: int
    iterations: int
    epsilon: float
    min_eigenvalue: float


class CornerOptions(CornerSettings, RunOptions):
    """The keywords of `corners`."""


class TrackOptions(FlowSettings, RunOptions):
    """The keywords of `track`."""


class Features(Operators):
    """Corners and optical flow, as methods of `Context` and as functions of the module."""

    def corners(
        self,
        images: Images,
        *,
        mode: PixelMode | None = None,
        **options: Unpack[CornerOptions],
    ) -> Corners:
        """Finds Shi-Tomasi corners, as OpenCV's `goodFeaturesToTrack` does.

        Args:
            images: Images of uint8. Colour is converted to grey, and a missing entry has no
                corners.
            mode: The mode of inputs that are plain arrays. By default 1 to 4 channels are grey,
                grey with alpha, RGB and RGBA.
            max_corners: The maximum number of corners in each image. By default 1000.
            quality: The minimum score, as a fraction of the image's best score. By default 0.01.
            min_distance: The minimum distance between two corners, in pixels. By default 7.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`, as for every
                operator.
        """
        call = Call(options, CornerOptions)
        native = call.add_input(images, mode)
        call.add_output_tensors(2)
        return Corners(*map(Tensor, _core.corners(call.start(self), native, options)))

    def track(
        self,
        before: Images,
        after: Images,
        points: Any,
        *,
        mode: PixelMode | None = None,
        **options: Unpack[TrackOptions],
    ) -> Flow:
        """Tracks points from one image to another, as OpenCV's `calcOpticalFlowPyrLK` does.

        Args:
            before: One image or N images, of uint8. Colour is converted to grey.
            after: The image that follows each of `before`, of the same size.
            points: N x K x 2 of float32, or K x 2 for one pair of images. A point that is NaN is
                not found.
            mode: The mode of inputs that are plain arrays. By default 1 to 4 channels are grey,
                grey with alpha, RGB and RGBA.
            window: The side of the search window, from 3 to 127 pixels. By default 21.
            levels: The number of pyramid levels, including the level of full size: OpenCV's
                `maxLevel` + 1. By default 4.
            iterations: The maximum number of iterations on one level. By default 30.
            epsilon: A level ends after a step of at most this many pixels. By default 0.01.
            min_eigenvalue: A window with a smaller eigenvalue has too little texture to track. By
                default 1e-4.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`, as for every
                operator.
        """
        call = Call(options, TrackOptions)
        first, second = call.add_input(before, mode), call.add_input(after, mode)
        # Other libraries' arrays must already be contiguous and of this type.
        if isinstance(points, list | tuple | np.ndarray):
            points = np.ascontiguousarray(points, np.float32)
        starts = call.add_input_tensor("points", points)
        call.add_output_tensors(3)
        return Flow(*map(Tensor, _core.track(call.start(self), first, second, starts, options)))
