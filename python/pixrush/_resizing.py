"""The operator for resizing."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, Unpack

from pixrush import _arguments, _core
from pixrush._run import Call, Operators, RunOptions
from pixrush._types import Images, PixelMode

Fit: TypeAlias = Literal["stretch", "contain", "cover", "pad"]
Filter: TypeAlias = Literal["nearest", "box", "bilinear", "bicubic", "lanczos"]
Order: TypeAlias = Literal["pillow12", "pillow13"]
PerChannel: TypeAlias = float | Sequence[float] | None


def per_channel(name: str, values: Any) -> list[float]:
    """None, one number, or several."""
    values = values.tolist() if hasattr(values, "tolist") else values
    listed = [] if values is None else _arguments.as_list(values)
    return [_arguments.number(name, value) for value in ([values] if listed is None else listed)]


class Resizing(Operators):
    """As a method of a context, and as the module's function."""

    def resize(
        self,
        images: Images,
        *,
        width: int,
        height: int,
        fit: Fit = "stretch",
        filter: Filter = "bicubic",
        enlarge: bool = True,
        fill: PerChannel = None,
        order: Order = "pillow13",
        mode: PixelMode | None = None,
        **options: Unpack[RunOptions],
    ) -> Any:
        """Resizes with antialiasing. On 8 bits it gives the very pixels of Pillow's `resize`.

        Args:
            images: One image gives an `Image`, and several a `Batch`.
            width: Of the box.
            height: Of the box.
            fit: `stretch` fills the box. `contain`, `cover` and `pad` keep the proportions, as
                `contain`, `fit` and `pad` of Pillow's ImageOps do.
            filter: One of Pillow's.
            enlarge: If false, a picture that `contain` or `pad` would enlarge keeps its size.
            fill: What `pad` puts around the picture, in the samples' own range: one value for all
                colours, or one for each, and then any for alpha. By default transparent black.
            order: Whose rule picks the axis that goes first, which decides how bytes are rounded.
            mode: What bare arrays hold: by default grey, grey with alpha, RGB or RGBA.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`.
        """
        call = Call(options)
        native = call.read(images, mode)
        return call.images(
            _core.resize(
                call.start_mapping(self),
                native,
                _arguments.count("width", width, 31),
                _arguments.count("height", height, 31),
                _arguments.text("fit", fit),
                _arguments.text("filter", filter),
                bool(enlarge),
                per_channel("fill", fill),
                _arguments.text("order", order),
            )
        )
