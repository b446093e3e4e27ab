"""Stages for Ray Data, which `pip install pixrush[ray]` brings.

>>> files = ray.data.read_binary_files("photos/", include_paths=True)
>>> tensors = pixrush.ray.load(files, width=224, height=224, num_gpus=1, on_error="drop")

Each takes a dataset and gives a lazy one. It runs in a pool of actors, with a context in each.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from ray.data import ActorPoolStrategy, Dataset

from pixrush import _arguments, _core, _ray_actors
from pixrush._context import Limits
from pixrush._errors import wrong_call
from pixrush._resizing import Filter, Fit, Order, PerChannel
from pixrush._types import (
    GPU_ENGINES,
    Color,
    ColorSpace,
    DecodeMode,
    DType,
    Effort,
    Engine,
    Format,
    Layout,
    Subsampling,
    Tables,
)

__all__ = ["StageOptions", "convert", "decode", "load"]


class StageOptions(TypedDict, total=False):
    """The keywords that every stage takes."""

    input_column: str
    """It holds files' bytes, or paths that the actors can open. By default `bytes`."""
    output_column: str
    """By default `image`, and for `convert` `bytes`."""
    error_column: str
    """For `on_error="keep"`. By default `error`."""
    keep_bytes: bool
    """Whether an input column of bytes stays in the result, as all other columns do."""
    on_error: Literal["raise", "keep", "drop"]
    """A bad file fails the dataset, which is the default, or is marked, or is left out."""
    batch_size: int
    """The most rows in one call. By default 64."""
    compute: ActorPoolStrategy | None
    """How many actors there are. By default Ray adds them while it has work and room."""
    num_cpus: float | None
    """What Ray reserves for each actor."""
    num_gpus: float | None
    """Likewise. With any share of a GPU the actor works there, and otherwise on the CPU."""
    map_options: Mapping[str, Any]
    """Further keywords for `Dataset.map_batches`, such as `memory`."""
    engine: Engine
    """As for `pixrush.decode`, and for every step of the stage. `hardware` only decodes."""
    threads: int
    """Of each actor's context. By default `num_cpus`, and at least one."""
    workspace_bytes: int
    """Of each actor's context."""
    limits: Limits | None
    """Of each actor's context."""


def decode(
    dataset: Dataset,
    *,
    mode: DecodeMode = "rgb",
    dtype: DType = None,
    orient: bool = True,
    crop: Sequence[int] | None = None,
    colorspace: ColorSpace = "auto",
    tables: bytes | None = None,
    partial: bool = False,
    exact: bool = True,
    background: Color | None = None,
    **options: Unpack[StageOptions],
) -> Dataset:
    """Decodes each row's file to a height x width x channels array, in the column `image`.

    Sizes may differ, so in a batch the column is an array of objects. A row that failed and is kept
    has an array of no pixels.

    The keywords are those of `pixrush.decode`, and `StageOptions`. A column has one type, so in
    mode `native` files of more than 8 bits need `dtype="uint16"`.
    """
    decoding = {
        "mode": mode,
        "dtype": _arguments.dtype_name(dtype) or ("uint8" if mode == "native" else None),
        "orient": orient,
        "crop": crop,
        "colorspace": colorspace,
        "tables": tables,
        "partial": partial,
        "exact": exact,
        "background": background,
    }
    return _add_stage(dataset, _ray_actors.Decode, {"decode": decoding}, "image", options)


def load(
    dataset: Dataset,
    *,
    width: int,
    height: int,
    fit: Literal["cover", "stretch", "pad"] = "cover",
    filter: Filter = "bilinear",
    order: Order = "pillow13",
    shorter_side: int | None = None,
    fill: PerChannel = None,
    crop: Sequence[int] | None = None,
    flip: bool = False,
    mode: Literal["rgb", "bgr", "gray", "rgba"] = "rgb",
    layout: Layout = "chw",
    dtype: DType = "float32",
    mean: PerChannel = None,
    std: PerChannel = None,
    orient: bool = True,
    partial: bool = False,
    exact: bool = True,
    background: Color | None = None,
    **options: Unpack[StageOptions],
) -> Dataset:
    """Decodes, resizes and normalises each row's file for a model, in the column `image`.

    In a batch the column is one N x channels x height x width array. A row that failed and is kept
    is zeros. If every row of a batch of 8 or more fails, the dataset does, even under `keep`.

    The keywords are those of `pixrush.load`, and `StageOptions`.
    """
    loading = {
        "width": width,
        "height": height,
        "fit": fit,
        "filter": filter,
        "order": order,
        "shorter_side": shorter_side,
        "fill": fill,
        "crop": crop,
        "flip": flip,
        "mode": mode,
        "layout": layout,
        "dtype": _arguments.dtype_name(dtype),
        "mean": mean,
        "std": std,
        "orient": orient,
        "partial": partial,
        "exact": exact,
        "background": background,
    }
    return _add_stage(dataset, _ray_actors.Load, {"load": loading}, "image", options)


def convert(
    dataset: Dataset,
    format: Format,
    *,
    mode: DecodeMode = "rgb",
    dtype: DType = None,
    orient: bool = True,
    crop: Sequence[int] | None = None,
    colorspace: ColorSpace = "auto",
    partial: bool = False,
    exact: bool = True,
    background: Color | None = "white",
    width: int | None = None,
    height: int | None = None,
    fit: Fit = "contain",
    filter: Filter = "bicubic",
    enlarge: bool = False,
    fill: PerChannel = None,
    order: Order = "pillow13",
    quality: int | None = None,
    tables: Tables | None = None,
    subsampling: Subsampling | None = None,
    optimize: bool = False,
    progressive: bool = False,
    restart: int = 0,
    lossless: bool = False,
    predictor: int | None = None,
    bits: int | None = None,
    effort: Effort | None = None,
    **options: Unpack[StageOptions],
) -> Dataset:
    """Decodes, resizes and encodes each row's file, in the column `bytes`.

    The pixels never leave the actor, and no metadata is copied. A row that failed and is kept has
    `None`.

    The keywords are those of `pixrush.decode`, `resize` and `encode`, and `StageOptions`. Without
    `width` and `height` pictures keep their size. With them, by default, they shrink to fit inside.
    Alpha that the mode or the format does not keep is laid on `background`, or with `None` dropped.
    """
    if (width is None) != (height is None):
        raise wrong_call("a resize needs both width and height")
    drops_alpha_early = mode in ("rgb", "bgr", "gray")  # Otherwise only a lossy JPEG does.
    calls: dict[str, Any] = {
        "decode": {
            "mode": mode,
            "dtype": _arguments.dtype_name(dtype),
            "orient": orient,
            "crop": crop,
            "colorspace": colorspace,
            "partial": partial,
            "exact": exact,
            "background": background if drops_alpha_early else None,
        },
        "encode": {
            "format": format,
            "quality": quality,
            "tables": tables,
            "subsampling": subsampling,
            "optimize": optimize,
            "progressive": progressive,
            "restart": restart,
            "lossless": lossless,
            "predictor": predictor,
            "bits": bits,
            "effort": effort,
            "background": None if drops_alpha_early else background,
        },
    }
    if width is not None:
        calls["resize"] = {
            "width": width,
            "height": height,
            "fit": fit,
            "filter": filter,
            "enlarge": enlarge,
            "fill": fill,
            "order": order,
        }
    return _add_stage(dataset, _ray_actors.Convert, calls, "bytes", options)


def _add_stage(
    dataset: Dataset,
    actor: type[_ray_actors.Actor],
    calls: dict[str, Any],
    output_column: str,
    options: StageOptions,
) -> Dataset:
    _arguments.refuse_unknown(options, StageOptions.__optional_keys__)
    rows = _ray_actors.Rows(
        _arguments.text("input_column", options.get("input_column", "bytes")),
        _arguments.text("output_column", options.get("output_column", output_column)),
        _arguments.text("error_column", options.get("error_column", "error")),
        bool(options.get("keep_bytes", False)),
        _arguments.choice("on_error", options.get("on_error", "raise"), ("raise", "keep", "drop")),
    )
    if rows.on_error == "keep" and rows.error_column in (rows.input_column, rows.output_column):
        raise wrong_call(f"error_column {rows.error_column!r} is also the input's or the output's")
    if rows.keep_bytes and rows.input_column == rows.output_column:
        raise wrong_call(f"keep_bytes needs an output_column other than {rows.input_column!r}")
    num_cpus, num_gpus = options.get("num_cpus"), options.get("num_gpus")
    engine = options.get("engine", "auto")
    if engine in GPU_ENGINES and not num_gpus:
        raise wrong_call(f"engine {engine!r} needs num_gpus")
    context = {
        # An actor without a share may still see the node's GPUs, which are others' to use.
        "device": "cuda" if num_gpus else "cpu",
        "threads": _arguments.count(
            "threads", options.get("threads", math.ceil(num_cpus or 1)), 31
        ),
        "workspace_bytes": options.get("workspace_bytes", _core.DEFAULT_WORKSPACE_BYTES),
        "limits": options.get("limits"),
    }
    # A wrong call fails here, and not on the cluster after its data has been read.
    on_host = context | {"device": "cpu", "threads": 1}
    actor(rows, on_host, "auto" if engine in GPU_ENGINES else engine, calls).work([])
    return dataset.map_batches(
        actor,
        fn_constructor_args=(rows, context, engine, calls),
        batch_format="pyarrow",  # NumPy would change the types of other columns that have nulls.
        batch_size=_arguments.count("batch_size", options.get("batch_size", 64), 31),
        compute=options.get("compute"),
        num_cpus=num_cpus,
        num_gpus=num_gpus,
        udf_modifying_row_count=rows.on_error == "drop",
        **options.get("map_options", {}),
    )
