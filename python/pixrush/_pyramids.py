"""Pyramids, and multi-band blending."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeAlias, Unpack, get_args

import numpy as np
from numpy.typing import NDArray

from pixrush import _arguments, _core
from pixrush._core import Call
from pixrush._errors import invalid_argument
from pixrush._images import Batch, Image
from pixrush._run import Operators, RunOptions
from pixrush._types import DType, Images, PixelMode

Pairs: TypeAlias = Sequence[int] | Sequence[Sequence[int]] | NDArray[Any]
Coverage: TypeAlias = Literal["auto", "mask", "full"]
_COVERAGES = get_args(Coverage)


class BlendOptions(RunOptions, total=False):
    """The keywords of `blend`."""

    offsets: Pairs | None
    canvas: Sequence[int] | None
    bands: int
    coverage: Coverage


def _levels(name: str, levels: object) -> list[Any]:
    if isinstance(levels, Batch) or (listed := _arguments.as_list(levels)) is None:
        raise TypeError(f"{name} must be a list with an entry for each level")
    return listed


def _masks(masks: Any, images: int) -> object:
    """Turns NumPy's booleans into bytes, and an N x height x width array into N masks."""
    if isinstance(masks, Batch):
        return masks
    listed = [] if masks is None else _arguments.as_list(masks)
    if listed is None:
        shape: tuple[int, ...] = getattr(masks, "shape", ())
        is_stack = len(shape) > 2 and shape[0] == images and (images > 1 or shape[-1] > 1)
        listed = list(masks) if is_stack and not isinstance(masks, Image) else [masks]
    return [
        mask * np.uint8(255) if isinstance(mask, np.ndarray) and mask.dtype == bool else mask
        for mask in listed
    ]


class Pyramids(Operators):
    """Pyramids and blending, as methods of `Context` and as functions of the module."""

    def pyr_down(
        self, images: Images, *, mode: PixelMode | None = None, **options: Unpack[RunOptions]
    ) -> Any:
        """Blurs and halves images, rounding sizes up. Integers equal those of OpenCV's `pyrDown`.

        Args:
            images: One image, which gives an `Image`, or several, which give a `Batch`.
            mode: The mode of inputs that are plain arrays. By default 1 to 4 channels are grey,
                grey with alpha, RGB and RGBA.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`, as for every
                operator.
        """
        return _core.pyr_down(Call(options, RunOptions), self, images, mode)

    def pyr_up(
        self,
        images: Images,
        *,
        size: Pairs | None = None,
        mode: PixelMode | None = None,
        **options: Unpack[RunOptions],
    ) -> Any:
        """Doubles and blurs images. Integer results equal those of OpenCV's `pyrUp`.

        Args:
            images: One image, which gives an `Image`, or several, which give a `Batch`.
            size: The result's (width, height), for all images or for each. A side is twice the
                image's, which is the default, or one less than that.
            mode: The mode of inputs that are plain arrays. By default 1 to 4 channels are grey,
                grey with alpha, RGB and RGBA.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`, as for every
                operator.
        """
        return _core.pyr_up(Call(options, RunOptions), self, images, mode, {"size": size})

    def gaussian_pyramid(
        self,
        images: Images,
        levels: int | None = None,
        *,
        mode: PixelMode | None = None,
        **options: Unpack[RunOptions],
    ) -> list[Any]:
        """Returns a list of levels: a copy of the images, and then `pyr_down` of each level.

        Args:
            images: One image, for which each level is an `Image`, or several, for which it is a
                `Batch`.
            levels: The number of levels, including the level of full size. By default as many as
                `out` has, or else as many as reduce the largest image to one pixel.
            mode: The mode of inputs that are plain arrays. By default 1 to 4 channels are grey,
                grey with alpha, RGB and RGBA.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`, as for every
                operator. `out` is a list of levels.
        """
        return self._pyramid(
            Call(options, RunOptions), images, mode, levels, _core.gaussian_pyramid
        )

    def laplacian_pyramid(
        self,
        images: Images,
        levels: int | None = None,
        *,
        mode: PixelMode | None = None,
        **options: Unpack[RunOptions],
    ) -> list[Any]:
        """Returns each Gaussian level minus `pyr_up` of the next, and then the last Gaussian level.

        The levels are `int16` for images of `uint8`, and otherwise `float32`. The arguments are
        those of `gaussian_pyramid`.
        """
        return self._pyramid(
            Call(options, RunOptions), images, mode, levels, _core.laplacian_pyramid
        )

    def _pyramid(
        self,
        call: Call,
        images: Images,
        mode: PixelMode | None,
        levels: int | None,
        native_call: Callable[..., list[Any]],
    ) -> list[Any]:
        native = call.add_input(images, mode)
        count = None if levels is None else _arguments.count("levels", levels, 31)
        if call.out is not None:
            outputs = _levels("out", call.out)
            if count not in (None, len(outputs)):
                raise invalid_argument(f"out has {len(outputs)} levels, and not {count}")
            count = len(outputs)
            for level in outputs:
                call.add_output(level, native.count, native.single)
        return native_call(call.start(self, takes_stacks=True), {"levels": count})

    def collapse(
        self,
        levels: Iterable[Images],
        *,
        dtype: DType = None,
        mode: PixelMode | None = None,
        **options: Unpack[RunOptions],
    ) -> Any:
        """Inverts `laplacian_pyramid`. Integer images are restored exactly.

        Args:
            levels: The levels from the full size down, of `int16` or `float32`. If each level is
                one image the result is an `Image`, and otherwise a `Batch`.
            dtype: The type of the result. By default `uint8` for levels of `int16`, and `float32`
                for levels of `float32`. Integers are rounded and saturate.
            mode: The mode of inputs that are plain arrays. By default 1 to 4 channels are grey,
                grey with alpha, RGB and RGBA.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`, as for every
                operator.
        """
        call = Call(options, RunOptions)
        natives = [call.add_input(level, mode) for level in _levels("levels", levels)]
        if not natives:
            raise invalid_argument("there are no levels to collapse")
        call.add_output(call.out, natives[0].count, natives[0].single)
        return _core.collapse(call.start(self, takes_stacks=True), len(natives), {"dtype": dtype})

    def blend(
        self,
        images: Images,
        masks: Images | None = None,
        *,
        mode: PixelMode | None = None,
        **options: Unpack[BlendOptions],
    ) -> Image:
        """Blends images on one canvas, band by band: coarse features widely, and fine ones sharply.

        Args:
            images: Any number of images, of one type and mode. Entries that are `None` are left
                out.
            masks: For each image, one channel of its size that holds its weight relative to the
                other images. `None` is full weight, which is 255 for `uint8` and 1 for floats.
            mode: The mode of inputs that are plain arrays. By default 1 to 4 channels are grey,
                grey with alpha, RGB and RGBA.
            offsets: For each image, the (x, y) of its top left pixel. By default (0, 0). Pixels
                outside the canvas are left out.
            canvas: The (width, height) of the result, which starts at (0, 0). By default it reaches
                to the images' furthest edges, and if any offset is negative it is the bounding box
                of all images. Where no image has weight, the result is 0.
            bands: How many times the canvas is halved, at most 16. By default 5. 0 is a plain
                weighted mean.
            coverage: Which pixels under a mask of 0 are valid, and so show how an image continues
                past a seam. The image's colours are extended over the other pixels. With `auto`
                (the default) all are valid except the black around a warped tile and the fringe
                beside it; where that fringe has weight, other images take precedence. With `mask`
                none are valid, and with `full` all are.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`, as for every
                operator.
        """
        call = Call(options, BlendOptions)
        native = call.add_input(images, mode)
        for error in masks.errors if isinstance(masks, Batch) else ():
            if error.kind != "invalid_argument":  # It must not pass for a full mask.
                raise invalid_argument(f"mask {error.index} had failed: {error}")
        native_masks = call.add_input(_masks(masks, native.count), None)
        _arguments.choice("coverage", options.get("coverage", "auto"), _COVERAGES)
        call.add_output(call.out, 1, True)
        return Image(_core.blend(call.start(self), native, native_masks, options))
