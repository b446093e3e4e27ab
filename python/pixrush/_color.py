"""Conversion between modes."""

from typing import Any, Unpack

from pixrush import _arguments, _core
from pixrush._core import Call
from pixrush._run import Operators, RunOptions
from pixrush._types import Images, PixelMode


class Color(Operators):
    """Colour conversion, as a method of `Context` and as a function of the module."""

    def convert_color(
        self,
        images: Images,
        to: PixelMode,
        *,
        mode: PixelMode | None = None,
        **options: Unpack[RunOptions],
    ) -> Any:
        """Converts images as Pillow's `convert` does, and to and from YCbCr as libjpeg-turbo does.

        Args:
            images: One image, which gives an `Image`, or several, which give a `Batch`.
            to: The mode of the results. `ycbcr` gives three channels of full size.
            mode: The mode of inputs that are plain arrays. By default 1 to 4 channels are grey,
                grey with alpha, RGB and RGBA.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`, as for every
                operator.
        """
        call = Call(options, RunOptions)
        return _core.convert_color(call, self, images, mode, _arguments.text("mode", to))
