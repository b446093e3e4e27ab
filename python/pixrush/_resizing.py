"""The operator for resizing."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

from pixrush import _core
from pixrush._core import Call
from pixrush._run import Operators, RunOptions
from pixrush._types import Images, PixelMode

Fit: TypeAlias = Literal["stretch", "contain", "cover", "pad"]
Filter: TypeAlias = Literal["nearest", "box", "bilinear", "bicubic", "lanczos"]
Order: TypeAlias = Literal["pillow12", "pillow13"]
PerChannel: TypeAlias = float | Sequence[float] | None


class ResampleOptions(TypedDict, total=False):
    """The keywords of `resize` that `load` takes too."""

    filter: Filter
    order: Order
    fill: PerChannel


class ResizeOptions(ResampleOptions, RunOptions, total=False):
    """The keywords of `resize`."""

    fit: Fit
    enlarge: bool


class Resizing(Operators):
    """Resizing, as a method of `Context` and as a function of the module."""

    def resize(
        self,
        images: Images,
        *,
        width: int,
        height: int,
        mode: PixelMode | None = None,
        **options: Unpack[ResizeOptions],
    ) -> Any:
        """Resizes with antialiasing. 8-bit results are identical to those of Pillow's `resize`.

        Args:
            images: One image, which gives an `Image`, or several, which give a `Batch`.
            width: The width of the box into which the images are resized.
            height: The height of that box.
            mode: The mode of inputs that are plain arrays. By default 1 to 4 channels are grey,
                grey with alpha, RGB and RGBA.
            fit: `stretch` (the default) fills the box. `contain`, `cover` and `pad` keep the aspect
                ratio, as `contain`, `fit` and `pad` of Pillow's ImageOps do.
            filter: One of Pillow's filters: `nearest`, `box`, `bilinear`, `bicubic` (the default)
                or `lanczos`.
            enlarge: If false, an image that `contain` or `pad` would enlarge keeps its size. By
                default true.
            fill: The colour that `pad` puts around the image, in the samples' own range: one value
                for all colours or one for each, and then optionally alpha. By default transparent
                black.
            order: Which Pillow version's rule picks the axis that is resized first, which affects
                rounding: `pillow12` or `pillow13` (the default).
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`, as for every
                operator.
        """
        call = Call(options, ResizeOptions)
        keywords = {**options, "width": width, "height": height}
        return _core.resize(call, self, images, mode, keywords)
