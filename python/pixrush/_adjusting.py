"""The operator for colour adjustments."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, Unpack

from numpy.typing import NDArray

from pixrush import _core
from pixrush._core import Call
from pixrush._run import Operators, RunOptions
from pixrush._types import Images, PixelMode

Rounding: TypeAlias = Literal["pillow12", "pillow13.1"]
Numbers: TypeAlias = float | Sequence[float] | NDArray[Any] | None
Flags: TypeAlias = bool | Sequence[bool] | NDArray[Any]


class AdjustOptions(RunOptions, total=False):
    """The keywords of `adjust`."""

    brightness: Numbers
    contrast: Numbers
    saturation: Numbers
    hue: Numbers
    sharpness: Numbers
    posterize: int | Sequence[int] | NDArray[Any] | None
    solarize: Numbers
    autocontrast: Flags
    equalize: Flags
    invert: Flags
    rounding: Rounding


class Adjusting(Operators):
    """Colour adjustments, as a method of `Context` and as a function of the module."""

    def adjust(
        self, images: Images, *, mode: PixelMode | None = None, **options: Unpack[AdjustOptions]
    ) -> Any:
        """Adjusts the colours of 8-bit images, with the results of Pillow.

        The steps that are given run in the order below. Each takes one value for all images, or one
        for each. Alpha is not changed.

        Args:
            images: One image, which gives an `Image`, or several, which give a `Batch`.
            mode: The mode of inputs that are plain arrays. By default 1 to 4 channels are grey,
                grey with alpha, RGB and RGBA.
            brightness: The factor of `ImageEnhance.Brightness`, of which 1 changes nothing.
            contrast: The factor of `ImageEnhance.Contrast`.
            saturation: The factor of `ImageEnhance.Color`.
            hue: The fraction of a turn from -0.5 to 0.5, as for torchvision's `adjust_hue`. Even 0
                rounds the colours to 8-bit HSV.
            sharpness: The factor of `ImageEnhance.Sharpness`.
            posterize: The number of top bits to keep, from 0 to 8.
            solarize: The level from which samples are inverted, from 0 to 256.
            autocontrast: Whether to stretch each channel to the full range.
            equalize: Whether to equalise each channel's histogram.
            invert: Whether to invert the colours.
            rounding: `pillow13.1` (the default) follows Pillow from 13.1 on, and `pillow12` the
                releases up to 13.0, which round down.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`, as for every
                operator.
        """
        for name in ("posterize", "solarize"):
            if isinstance(options.get(name), bool):
                raise TypeError(f"{name} is a number, or None to leave it out, and not a bool")
        return _core.adjust(Call(options, AdjustOptions), self, images, mode, options)
