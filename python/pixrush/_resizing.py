"""The operator for resizing."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

from numpy.typing import NDArray

from pixrush import _arguments, _core
from pixrush._core import Call
from pixrush._errors import invalid_argument
from pixrush._run import Operators, RunOptions
from pixrush._types import Crop, Images, PixelMode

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
    crop: Crop | None
    flip: bool | Sequence[bool] | NDArray[Any]


def _box_keywords(width: Any, height: Any) -> dict[str, Any]:
    """Returns the native fields for one box, or for a box for each image."""
    given = [side.tolist() if hasattr(side, "tolist") else side for side in (width, height)]
    listed = [sides for side in given if (sides := _arguments.as_list(side)) is not None]
    if not listed:
        return {"width": width, "height": height}
    if len(listed[0]) != len(listed[-1]):
        raise invalid_argument(f"there are {len(listed[0])} widths and {len(listed[-1])} heights")
    widths = listed[0] if isinstance(given[0], Iterable) else [width] * len(listed[0])
    heights = listed[-1] if isinstance(given[1], Iterable) else [height] * len(listed[0])
    return {"sizes": list(zip(widths, heights, strict=True))} if widths else {"sizes": []}


class Resizing(Operators):
    """Resizing, as a method of `Context` and as a function of the module."""

    def resize(
        self,
        images: Images,
        *,
        width: int | Sequence[int] | NDArray[Any],
        height: int | Sequence[int] | NDArray[Any],
        mode: PixelMode | None = None,
        **options: Unpack[ResizeOptions],
    ) -> Any:
        """Resizes with antialiasing. 8-bit results are identical to those of Pillow's `resize`.

        Args:
            images: One image, which gives an `Image`, or several, which give a `Batch`.
            width: The width of the box into which the images are resized, or one for each.
            height: The height of that box, or one for each image.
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
            crop: (left, top, right, bottom) before the resize: one box for all images, or one for
                each. By default there is no crop.
            flip: Whether to mirror the result's left and right: one bool for all images, or one for
                each. By default false.
            order: Which Pillow version's rule picks the axis that is resized first, which affects
                rounding: `pillow12` or `pillow13` (the default).
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`, as for every
                operator.
        """
        call = Call(options, ResizeOptions)
        if type(width) is int and type(height) is int:
            keywords = {**options, "width": width, "height": height}
        else:
            keywords = {**options, **_box_keywords(width, height)}
        return _core.resize(call, self, images, mode, keywords)
