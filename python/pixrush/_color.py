"""Conversion between modes."""

from typing import Any, Unpack

from pixrush import _arguments, _core
from pixrush._run import Call, Operators, RunOptions
from pixrush._types import Images, PixelMode


class Color(Operators):
    """As a method of a context, and as the module's function."""

    def convert_color(
        self,
        images: Images,
        to: PixelMode,
        *,
        mode: PixelMode | None = None,
        **options: Unpack[RunOptions],
    ) -> Any:
        """Converts as Pillow's `convert` does, and to and from YCbCr as libjpeg-turbo does.

        Args:
            images: One image gives an `Image`, and several a `Batch`.
            to: The mode of the results. `ycbcr` gives three channels of full size.
            mode: What bare arrays hold: by default grey, grey with alpha, RGB or RGBA.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`.
        """
        call = Call(options)
        native = call.read(images, mode)
        name = _arguments.text("mode", to)
        return call.images(_core.convert_color(call.start_mapping(self), native, name))
