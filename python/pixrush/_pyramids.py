"""Pyramids, and multi-band blending."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

from pixrush import _arguments, _core
from pixrush._errors import wrong_call
from pixrush._images import Batch, Image
from pixrush._run import Call, Operators, RunOptions
from pixrush._types import DType, Images, PixelMode

Pairs: TypeAlias = Sequence[int] | Sequence[Sequence[int]] | NDArray[Any]
_COVERAGES = ("auto", "mask", "full")


def _pairs(name: str, form: str, pairs: object) -> list[list[int]]:
    """None, one pair, or several."""
    numbers = np.asarray([] if pairs is None else pairs, dtype=object)
    if numbers.shape != (0,) and (numbers.ndim > 2 or numbers.shape[-1:] != (2,)):
        raise wrong_call(f"{name} must be {form}")
    for number in numbers.flat:
        if not hasattr(number, "__index__"):
            raise TypeError(f"{name} must hold ints, and not {type(number).__name__}")
        if abs(int(number)) >= 1 << 31:
            raise wrong_call(f"{name} cannot hold {number}")
    return [[int(first), int(second)] for first, second in numbers.reshape(-1, 2)]


def _levels(name: str, levels: object) -> list[Any]:
    if isinstance(levels, Batch) or (listed := _arguments.as_list(levels)) is None:
        raise TypeError(f"{name} must be a list with an entry for each level")
    return listed


def _masks(masks: Any, images: int) -> object:
    """As a call reads them: NumPy's booleans are bytes, and N x height x width is N masks."""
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
    """As methods of a context, and as the module's functions.

    Each takes the keywords `device`, `engine`, `stream`, `out`, `workspace` and `layout`. `mode`
    says what bare arrays hold: by default grey, grey with alpha, RGB or RGBA.
    """

    def pyr_down(
        self, images: Images, *, mode: PixelMode | None = None, **options: Unpack[RunOptions]
    ) -> Any:
        """Blurs and halves, rounding sizes up. It gives the very integers of OpenCV's `pyrDown`.

        One image gives an `Image`, and several a `Batch`.
        """
        call = Call(options)
        native = call.read(images, mode)
        return call.images(_core.pyr_down(call.start_mapping(self), native))

    def pyr_up(
        self,
        images: Images,
        *,
        size: Pairs | None = None,
        mode: PixelMode | None = None,
        **options: Unpack[RunOptions],
    ) -> Any:
        """Doubles and blurs. It gives the very integers of OpenCV's `pyrUp`.

        Args:
            images: One image gives an `Image`, and several a `Batch`.
            size: (width, height), for all images or for each. A side is twice the image's, which
                is the default, or one less.
            mode: What bare arrays hold.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`.
        """
        call = Call(options)
        native = call.read(images, mode)
        sizes = _pairs("size", "(width, height), or such a pair for each image", size)
        return call.images(_core.pyr_up(call.start_mapping(self), native, sizes))

    def gaussian_pyramid(
        self,
        images: Images,
        levels: int | None = None,
        *,
        mode: PixelMode | None = None,
        **options: Unpack[RunOptions],
    ) -> list[Any]:
        """A copy of the images, and then `pyr_down` of each level in turn.

        Args:
            images: For one image each level is an `Image`, and for several a `Batch`.
            levels: With the one of full size. By default as many as `out` has, or else as take the
                largest image down to one pixel.
            mode: What bare arrays hold.
            options: `device`, `engine`, `stream`, `workspace` and `layout`, and `out` as a list of
                levels.
        """
        return self._pyramid(Call(options), images, mode, levels, False)

    def laplacian_pyramid(
        self,
        images: Images,
        levels: int | None = None,
        *,
        mode: PixelMode | None = None,
        **options: Unpack[RunOptions],
    ) -> list[Any]:
        """Each Gaussian level less `pyr_up` of the next, and then the last Gaussian level.

        They are `int16` for `uint8`, and otherwise `float32`. The arguments are those of
        `gaussian_pyramid`.
        """
        return self._pyramid(Call(options), images, mode, levels, True)

    def _pyramid(
        self,
        call: Call,
        images: Images,
        mode: PixelMode | None,
        levels: int | None,
        is_laplacian: bool,
    ) -> list[Any]:
        native = call.read(images, mode)
        count = None if levels is None else _arguments.count("levels", levels, 31)
        if call.out is not None:
            outputs = _levels("out", call.out)
            if count not in (None, len(outputs)):
                raise wrong_call(f"out has {len(outputs)} levels, and not {count}")
            count = len(outputs)
            for level in outputs:
                call.write(level, native.count, call.single)
        made = _core.pyramid(call.start(self), native, count, is_laplacian)
        return [call.images(level) for level in made]

    def collapse(
        self,
        levels: Iterable[Images],
        *,
        dtype: DType = None,
        mode: PixelMode | None = None,
        **options: Unpack[RunOptions],
    ) -> Any:
        """Undoes `laplacian_pyramid`. Integers come back exactly.

        Args:
            levels: From the full size down, of `int16` or `float32`. If each is one image the
                result is an `Image`, and otherwise a `Batch`.
            dtype: By default `uint8` for levels of `int16`, and `float32` for those of `float32`.
                Integers are rounded and saturate.
            mode: What bare arrays hold.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`.
        """
        call = Call(options)
        natives = [call.read(level, mode) for level in _levels("levels", levels)]
        if not natives:
            raise wrong_call("there are no levels to collapse")
        name = _arguments.dtype_name(dtype)
        return call.images(_core.collapse(call.start_mapping(self), natives, name))

    def blend(
        self,
        images: Images,
        masks: Images | None = None,
        *,
        offsets: Pairs | None = None,
        canvas: Sequence[int] | None = None,
        bands: int = 5,
        coverage: Literal["auto", "mask", "full"] = "auto",
        mode: PixelMode | None = None,
        **options: Unpack[RunOptions],
    ) -> Image:
        """Blends images on one canvas, band by band: coarse features widely, and fine ones sharply.

        Args:
            images: Any number, of one type and mode. Entries that are `None` are left out.
            masks: For each image one channel of its size: its weight, relative to the others'.
                `None` is full, which is 255 for `uint8` and 1 for floats.
            offsets: For each image, the (x, y) of its top left pixel. What falls outside the canvas
                is left out.
            canvas: (width, height), from (0, 0). By default it reaches to the images' furthest
                edges, and if any offset is negative it is the box around all images. Where no
                image has weight, it is 0.
            bands: How often the canvas is halved, at most 16. 0 is a plain weighted mean.
            coverage: Which pixels under a mask of 0 are picture, and show how an image goes on
                past a seam. Over the others its colours are extended. `auto` is all but the black
                around a warped tile and the fringe beside it, which yields to other images where
                it has weight. `mask` is none, and `full` is all.
            mode: What bare arrays hold.
            options: `device`, `engine`, `stream`, `out`, `workspace` and `layout`.
        """
        call = Call(options)
        native = call.read(images, mode)
        for error in masks.errors if isinstance(masks, Batch) else ():
            if error.kind != "invalid_argument":  # It must not pass for a full mask.
                raise wrong_call(f"mask {error.index} had failed: {error}")
        native_masks = call.read(_masks(masks, native.count))
        places = _pairs("offsets", "an (x, y) for each image", offsets)
        sizes = _pairs("canvas", "(width, height)", None if canvas is None else [canvas])
        halvings = _arguments.count("bands", bands, 31)
        rule = _COVERAGES.index(_arguments.choice("coverage", coverage, _COVERAGES))
        call.write(call.out, 1, True)
        size = sizes[0] if sizes else None
        return Image(
            _core.blend(call.start(self), native, native_masks, places, size, halvings, rule)
        )
