"""Corners, optical flow, and following points through a video."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from numpy.typing import NDArray

from pixrush import _arguments, _core
from pixrush._calls import first_error
from pixrush._images import Batch
from pixrush._run import Call, Operators, RunOptions
from pixrush._tensor import Tensor
from pixrush._types import Device, Images, PixelMode, Stream

if TYPE_CHECKING:
    from pixrush._context import Context


class Corners(NamedTuple):
    """The corners of N images. N is 1 for one image."""

    points: Tensor
    """N x `max_corners` x 2 of float32: x and y, best first, and then NaN."""
    counts: Tensor
    """N of int32."""

    def numpy(self, *, stream: Stream = None) -> list[NDArray[Any]]:
        """Each image's corners on the host, without the NaNs."""
        points, counts = (tensor.numpy(stream=stream) for tensor in self)
        return [own[:count] for own, count in zip(points, counts, strict=True)]


class Flow(NamedTuple):
    """Where points went, with the leading axes of the points that were given."""

    points: Tensor
    """Of float32."""
    found: Tensor
    """Of uint8: 1 or 0."""
    residuals: Tensor
    """Of float32: the mean absolute difference over the window, or 0 if it was not found."""

    def numpy(self, *, stream: Stream = None) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The three on the host, with `found` as a mask."""
        points, found, residuals = (tensor.numpy(stream=stream) for tensor in self)
        return points, found.astype(bool), residuals


class Tracks(NamedTuple):
    """The points that live in one frame, by rising id. So the new ones come last."""

    ids: Tensor
    """`max_corners` of int64, counted from 0, and then -1."""
    points: Tensor
    """`max_corners` x 2 of float32: x and y, and then NaN."""
    living: Tensor
    """One int32: how many there are."""

    def numpy(self, *, stream: Stream = None) -> tuple[NDArray[Any], NDArray[Any]]:
        """The ids and points of just the living, on the host."""
        ids = self.ids.numpy(stream=stream)
        return ids[ids >= 0], self.points.numpy(stream=stream)[ids >= 0]


Corners.__module__ = Flow.__module__ = Tracks.__module__ = "pixrush"


def _corner_options(max_corners: int, quality: float, min_distance: float) -> _core.CornerOptions:
    return _core.CornerOptions(
        _arguments.count("max_corners", max_corners, 31),
        _arguments.number("quality", quality),
        _arguments.number("min_distance", min_distance),
    )


def _track_options(
    window: int, levels: int, iterations: int, epsilon: float, min_eigenvalue: float
) -> _core.TrackOptions:
    return _core.TrackOptions(
        _arguments.count("window", window, 31),
        _arguments.count("levels", levels, 31),
        _arguments.count("iterations", iterations, 31),
        _arguments.number("epsilon", epsilon),
        _arguments.number("min_eigenvalue", min_eigenvalue),
    )


class Features(Operators):
    """As methods of a context, and as the module's functions."""

    def corners(
        self,
        images: Images,
        *,
        max_corners: int = 1000,
        quality: float = 0.01,
        min_distance: float = 7,
        mode: PixelMode | None = None,
        **options: Unpack[RunOptions],
    ) -> Corners:
        """Shi and Tomasi's corners, as OpenCV's `goodFeaturesToTrack` picks them.

        Args:
            images: Of uint8. Colour is taken as its grey, and a missing entry has no corners.
            max_corners: Of each image.
            quality: The least score, as a share of the image's best.
            min_distance: Between two corners, in pixels.
            mode: What bare arrays hold: by default grey, grey with alpha, RGB or RGBA.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`.
        """
        settings = _corner_options(max_corners, quality, min_distance)
        call = Call(options)
        native = call.read(images, mode)
        call.write_tensors(call.out, 2)
        return Corners(*map(Tensor, _core.corners(call.start(self), native, settings)))

    def track(
        self,
        before: Images,
        after: Images,
        points: Any,
        *,
        window: int = 21,
        levels: int = 4,
        iterations: int = 30,
        epsilon: float = 0.01,
        min_eigenvalue: float = 1e-4,
        mode: PixelMode | None = None,
        **options: Unpack[RunOptions],
    ) -> Flow:
        """Follows points from one image to another, as OpenCV's `calcOpticalFlowPyrLK` does.

        Args:
            before: One image or N, of uint8. Colour is taken as its grey.
            after: Their partners, each of the same size.
            points: N x K x 2 of float32, or K x 2 for one pair. A NaN is not found.
            window: Its side, from 3 to 127 pixels.
            levels: Of the pyramid, with the one of full size: OpenCV's `maxLevel` + 1.
            iterations: The most on one level.
            epsilon: A level ends with a step of no more than so many pixels.
            min_eigenvalue: A window with less has too little texture.
            mode: What bare arrays hold: by default grey, grey with alpha, RGB or RGBA.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`.
        """
        settings = _track_options(window, levels, iterations, epsilon, min_eigenvalue)
        call = Call(options)
        first, second = call.read(before, mode), call.read(after, mode)
        numbers = call.read_tensor("points", points, "float32")
        call.write_tensors(call.out, 3)
        return Flow(*map(Tensor, _core.track(call.start(self), first, second, numbers, settings)))


class Tracker:
    """Follows corners from frame to frame, for one thread at a time.

    It keeps the last frame's pyramid and the points where its engine works, so an update on the
    GPU does not wait for the host.

    >>> tracker = pixrush.Tracker(max_corners=500)
    >>> for frame in frames:
    ...     ids, points = tracker.update(frame).numpy()
    """

    __module__ = "pixrush"

    def __init__(
        self,
        *,
        max_corners: int = 1000,
        quality: float = 0.01,
        min_distance: float = 7,
        window: int = 21,
        levels: int = 4,
        iterations: int = 30,
        epsilon: float = 0.01,
        min_eigenvalue: float = 1e-4,
        max_residual: float = 30,
        device: Device = None,
        context: Context | None = None,
    ) -> None:
        """Takes the options of `corners` and `track`, and these.

        Args:
            max_corners: The most points that live at one time.
            quality: As for `corners`.
            min_distance: What a new point keeps from all others, in pixels.
            window: This and the next four are as for `track`.
            levels: Of the pyramid.
            iterations: The most on one level.
            epsilon: The step that ends a level.
            min_eigenvalue: The least texture.
            max_residual: A point is lost if its window differs from that in the frame before by
                more than so many levels on average, as when something hides it.
            device: Where the results live, unless an update says. By default where the frame is.
            context: By default that of the module's functions for `device`, or for the first frame.
        """
        # Contexts are made of this module's operators.
        from pixrush._context import Context
        from pixrush._default_contexts import default_context

        _arguments.check_class("context", context, Context)
        self._device = _arguments.device_name(device)
        self._settings = (
            _corner_options(max_corners, quality, min_distance),
            _track_options(window, levels, iterations, epsilon, min_eigenvalue),
            _arguments.number("max_residual", max_residual),
        )
        self._default_context = default_context
        self._follows_frames = context is None and device is None
        self._settle_in(context or default_context(device))

    def _settle_in(self, context: Context) -> None:
        self._native = _core.Tracker(context._native, *self._settings)
        self._context = context

    def update(
        self, frame: Images, *, mode: PixelMode | None = None, **options: Unpack[RunOptions]
    ) -> Tracks:
        """Follows the points into `frame`, and fills up with new corners.

        It drops those that are lost or leave the frame, and never uses an id again. A frame of
        another size than the last ends all tracks. After a wrong call the tracker is as it was.

        Args:
            frame: One image of uint8. Colour is taken as its grey.
            mode: What a bare array holds: by default grey, grey with alpha, RGB or RGBA.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`.
        """
        if isinstance(frame, Batch) and len(frame) == 1 and frame.errors:
            raise first_error(frame.errors)
        call = Call(options)
        call.device = call.device or self._device
        native = call.read(frame, mode)
        call.write_tensors(call.out, 3)
        if self._follows_frames and (gpu := call.gpu()):
            self._settle_in(self._default_context(gpu))
        tracks = Tracks(*map(Tensor, self._native.update(call.start(self._context), native)))
        self._follows_frames = False
        return tracks

    def reset(self) -> None:
        """Ends all tracks, as at a cut. The next update finds new points, with new ids."""
        self._native.reset()
