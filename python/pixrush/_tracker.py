"""Following points through a video."""

from typing import Unpack

from pixrush import _arguments, _core
from pixrush._calls import first_error
from pixrush._context import Context
from pixrush._core import Call
from pixrush._features import CornerSettings, FlowSettings, Tracks
from pixrush._functions import default_context
from pixrush._images import Batch
from pixrush._run import RunOptions
from pixrush._tensor import Tensor
from pixrush._types import Device, Images, PixelMode


class TrackerOptions(CornerSettings, FlowSettings, total=False):
    """The keywords of `Tracker`."""

    max_residual: float


class Tracker:
    """Tracks corners from frame to frame. Only one thread may use a tracker at a time.

    The tracker keeps the last frame's pyramid and the points in its engine's memory, so an update
    on the GPU does not wait for the host.

    >>> tracker = pixrush.Tracker(max_corners=500)
    >>> for frame in frames:
    ...     ids, points = tracker.update(frame).numpy()

    Args:
        device: Where the results are placed, unless an update names a device. By default where the
            frame is.
        context: The context to run on. By default the module's context for `device`, or for the
            first frame.
        max_corners: The maximum number of points that are tracked at one time. By default 1000.
        quality: The minimum score of a new point, as for `corners`. By default 0.01.
        min_distance: The minimum distance of a new point from all others, in pixels. By default 7.
        window: The side of the search window, as for `track`. By default 21.
        levels: The number of pyramid levels, as for `track`. By default 4.
        iterations: The maximum number of iterations on one level. By default 30.
        epsilon: The step, in pixels, that ends a level. By default 0.01.
        min_eigenvalue: The minimum texture of a window, as for `track`. By default 1e-4.
        max_residual: A point is lost if its window differs from the previous frame's by more than
            this many grey levels on average, as when something hides it. By default 30.
    """

    __module__ = "pixrush"

    def __init__(
        self,
        *,
        device: Device = None,
        context: Context | None = None,
        **options: Unpack[TrackerOptions],
    ) -> None:
        _arguments.check_keywords(options, TrackerOptions.__optional_keys__)
        _arguments.check_class("context", context, Context)
        self._device = _arguments.device_name(device)
        self._options = options
        self._uses_frame_device = context is None and device is None
        self._bind_to(context or default_context(device))

    def _bind_to(self, context: Context) -> None:
        self._native = _core.Tracker(context._native, self._options)
        self._context = context

    def update(
        self, frame: Images, *, mode: PixelMode | None = None, **options: Unpack[RunOptions]
    ) -> Tracks:
        """Tracks the points into `frame`, and adds new corners up to `max_corners`.

        Points that are lost or leave the frame are dropped, and an id is never reused. A frame
        whose size differs from the last ends all tracks. A call with an invalid argument leaves the
        tracker unchanged.

        Args:
            frame: One image of uint8. Colour is converted to grey.
            mode: The mode of inputs that are plain arrays. By default 1 to 4 channels are grey,
                grey with alpha, RGB and RGBA.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`, as for every
                operator.
        """
        if isinstance(frame, Batch) and len(frame) == 1 and frame.errors:
            raise first_error(frame.errors)
        call = Call(options, RunOptions)
        call.device = call.device or self._device
        native = call.add_input(frame, mode)
        call.add_output_tensors(3)
        if self._uses_frame_device and (gpu := call.gpu()):
            self._bind_to(default_context(gpu))
        tracks = Tracks(*map(Tensor, self._native.update(call.start(self._context), native)))
        self._uses_frame_device = False
        return tracks

    def reset(self) -> None:
        """Ends all tracks, as at a scene cut. The next update finds new points, with new ids."""
        self._native.reset()
