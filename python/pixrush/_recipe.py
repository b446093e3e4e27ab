"""The keywords that say how a loader makes its rows, and the structs that they stand for."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

from pixrush import _arguments
from pixrush._adjusting import Rounding
from pixrush._errors import invalid_argument
from pixrush._loading import RowOptions
from pixrush._resizing import Filter, PerChannel
from pixrush._types import DType
from pixrush._warping import WarpFilter

Chance: TypeAlias = bool | float | Mapping[str, Any] | None


class RandomOptions(TypedDict, total=False):
    """The keywords for what is drawn, which each view may have of its own."""

    random_crop: bool
    scale: tuple[float, float] | None
    ratio: tuple[float, float] | None
    random_flip: bool | float
    rand_augment: bool | Sequence[int] | Mapping[str, int] | None
    trivial_augment: bool
    color_jitter: float | Sequence[float] | Mapping[str, float] | None
    random_gray: bool | float
    random_blur: Chance
    random_solarize: Chance
    random_erase: Chance
    augment_filter: WarpFilter


class View(RandomOptions, total=False):
    """The keywords of one view."""

    width: int
    height: int
    fit: Literal["cover", "stretch", "pad"]
    filter: Filter
    shorter_side: int | None
    mean: PerChannel
    std: PerChannel


class LoaderOptions(RowOptions, RandomOptions, total=False):
    """The keywords that all kinds of `Loader` take."""

    width: int
    height: int
    views: Sequence[View] | None
    rounding: Rounding
    mask_dtype: DType
    mask_fill: int
    shuffle: bool
    seed: int
    rank: int
    world_size: int
    drop_last: bool
    prefetch: int | None
    on_error: Literal["raise", "keep", "replace"]


_JITTER_STRENGTHS = ("brightness", "contrast", "saturation", "hue")
_POLICY_SETTINGS = ("operations", "magnitude")


def _is_flag(value: object) -> bool:
    return value is None or isinstance(value, bool | np.bool_)


def _probability(name: str, value: object, usual: float) -> float:
    """`True` stands for the usual probability, which is torchvision's default."""
    return (usual if value else 0.0) if _is_flag(value) else _arguments.number(name, value)


def _fields(name: str, given: Mapping[str, Any], known: Sequence[str]) -> dict[str, Any]:
    """Checks the keys of an option's dict, and splits each range into its two fields."""
    fields: dict[str, Any] = {}
    for key, value in given.items():
        if key not in known:
            raise TypeError(f"{name} has no setting {key!r}; it has {', '.join(known)}")
        if key not in ("scale", "ratio", "sigma"):
            fields[key] = value
        elif value is not None:
            bounds = _arguments.as_list(value)
            if bounds is None or len(bounds) != 2:
                raise invalid_argument(f"{key} is (least, most), and not {value!r}")
            fields[f"min_{key}"], fields[f"max_{key}"] = (_arguments.number(key, x) for x in bounds)
    return fields


def _chance(name: str, value: object, *settings: str) -> dict[str, Any] | None:
    """Reads a probability, or a dict with that and further settings."""
    if isinstance(value, Mapping):
        return _fields(name, value, ("probability", *settings))
    probability = _probability(name, value, 0.5)
    return {"probability": probability} if probability else None


def _in_order(name: str, value: object, settings: Sequence[str]) -> dict[str, Any]:
    listed = _arguments.as_list(value)
    if listed is None or not 1 <= len(listed) <= len(settings):
        raise invalid_argument(f"{name} is ({', '.join(settings)}) or a dict, and not {value!r}")
    return dict(zip(settings, listed, strict=False))


def _rand_augment(value: object) -> dict[str, Any] | None:
    if _is_flag(value):
        return {} if value else None
    if isinstance(value, Mapping):
        return _fields("rand_augment", value, _POLICY_SETTINGS)
    return _in_order("rand_augment", value, _POLICY_SETTINGS)


def _color_jitter(value: object) -> dict[str, Any] | None:
    if isinstance(value, Mapping):
        return _fields("color_jitter", value, (*_JITTER_STRENGTHS, "probability"))
    if _is_flag(value) and not value:
        return None
    if not _is_flag(value) and _arguments.as_list(value) is None:
        value = [_arguments.number("color_jitter", value)] * 3
    return _in_order("color_jitter", value, _JITTER_STRENGTHS)


def _random_crop(options: Mapping[str, Any]) -> dict[str, Any] | None:
    wanted = options.get("random_crop")
    if not isinstance(wanted, Hashable) or wanted not in (None, False, True):
        raise invalid_argument(f"random_crop is True or False, and not {wanted!r}; see scale")
    ranges = {name: options[name] for name in ("scale", "ratio") if options.get(name) is not None}
    if ranges and not wanted:
        raise invalid_argument(f"{next(iter(ranges))} needs random_crop=True")
    return _fields("random_crop", ranges, ("scale", "ratio")) if wanted else None


def _draws(options: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the native fields `random_crop`, `random_flip` and `augmentation`."""
    if not _is_flag(trivial := options.get("trivial_augment")):
        raise invalid_argument(f"trivial_augment is True or False, and not {trivial!r}")
    augmentation = {
        "rand_augment": _rand_augment(options.get("rand_augment")),
        "trivial_augment": trivial,
        "color_jitter": _color_jitter(options.get("color_jitter")),
        "random_gray": _probability("random_gray", options.get("random_gray"), 0.1),
        "random_blur": _chance("random_blur", options.get("random_blur"), "sigma"),
        "random_solarize": _chance("random_solarize", options.get("random_solarize"), "threshold"),
        "random_erase": _chance("random_erase", options.get("random_erase"), "scale", "ratio"),
        **{name: options[name] for name in ("augment_filter", "rounding") if name in options},
    }
    return {
        "random_crop": _random_crop(options),
        "random_flip": _probability("random_flip", options.get("random_flip"), 0.5),
        "augmentation": augmentation,
    }


def _view(options: Mapping[str, Any], own: object) -> dict[str, Any]:
    """Returns a view's native fields. What it does not set is as for the whole loader."""
    if not isinstance(own, Mapping):
        raise TypeError(f"a view must be a dict, and not {type(own).__name__}")
    if unknown := own.keys() - View.__optional_keys__:
        raise TypeError(f"a view cannot set {min(map(repr, unknown))}")
    shared = dict(options)
    if (
        "random_crop" in own
    ):  # A view that does or does not crop has no use for the other's options.
        for name in ("shorter_side",) if own["random_crop"] else ("scale", "ratio"):
            shared.pop(name, None)
    merged = {**shared, **own}
    _check_size(merged)
    return {**merged, **_draws(merged)}


def _check_size(options: Mapping[str, Any]) -> None:
    if missing := [name for name in ("width", "height") if name not in options]:
        raise TypeError(f"a loader's rows need a {' and a '.join(missing)}")


def native_fields(options: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the options with the fields of the native `LoaderOptions`."""
    if options.get("views") is None:
        _check_size(options)
        return {**options, **_draws(options), "views": []}
    views = _arguments.as_list(options["views"])
    if not views:
        raise invalid_argument("views is a list with a dict for each view")
    unset = {"random_crop": None, "random_flip": 0.0}
    return {**options, **unset, "views": [_view(options, own) for own in views]}
