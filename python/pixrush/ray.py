"""Stages for Ray Data, which `pip install pixrush[ray]` brings.

>>> files = ray.data.read_binary_files("photos/", include_paths=True)
>>> tensors = pixrush.ray.load(files, width=224, height=224, num_gpus=1, on_error="drop")

Each takes a dataset and gives a lazy one. It runs in a pool of actors, with a context in each.
"""

import math
from collections.abc import Mapping
from typing import Any, Literal, TypedDict, Unpack

from ray.data import ActorPoolStrategy, Dataset

from pixrush import _arguments, _core, _ray_actors
from pixrush._context import Limits
from pixrush._decoding import PixelOptions
from pixrush._encoding import CodecOptions
from pixrush._errors import invalid_argument
from pixrush._loading import TransformOptions
from pixrush._resizing import Fit, ResampleOptions
from pixrush._types import GPU_ENGINES, Engine, Format

__all__ = ["StageOptions", "convert", "decode", "load"]


class StageOptions(TypedDict, total=False):
    """The keywords that every stage takes."""

    input_column: str
    """The column of files' bytes, or of paths that the actors can open. By default `bytes`."""
    output_column: str
    """The column of the results. By default `image`, and for `convert` `bytes`."""
    error_column: str
    """The column of error messages, with `on_error="keep"`. By default `error`."""
    keep_bytes: bool
    """Whether an input column of bytes stays in the result, as all other columns do. By default
    false."""
    on_error: Literal["raise", "keep", "drop"]
    """Whether a bad file fails the dataset (the default), is marked, or is left out."""
    batch_size: int
    """The maximum number of rows in one call. By default 64."""
    compute: ActorPoolStrategy | None
    """How many actors there are. By default Ray adds actors while it has work and resources."""
    num_cpus: float | None
    """The CPUs that Ray reserves for each actor."""
    num_gpus: float | None
    """The GPUs that Ray reserves for each actor. With any share of a GPU the actor works there, and
    otherwise on the CPU."""
    map_options: Mapping[str, Any]
    """Further keywords for `Dataset.map_batches`, such as `memory`."""
    engine: Engine
    """The engine of every step of the stage, as for `pixrush.decode`. `hardware` only decodes."""
    threads: int
    """The threads of each actor's context. By default `num_cpus`, and at least one."""
    workspace_bytes: int
    """The `workspace_bytes` of each actor's context."""
    limits: Limits | None
    """The limits of each actor's context."""


class _DecodeOptions(StageOptions, PixelOptions):
    pass


class _LoadOptions(StageOptions, TransformOptions):
    pass


class _ConvertOptions(StageOptions, PixelOptions, ResampleOptions, CodecOptions):
    pass


def _take(options: Any, keywords: Any) -> dict[str, Any]:
    """Removes the keywords of a TypedDict from the options, and returns them."""
    taken = {name: options.pop(name) for name in keywords.__optional_keys__ & options.keys()}
    if "dtype" in taken:  # The actors need not have the library that a dtype object is from.
        taken["dtype"] = _arguments.dtype_name(taken["dtype"])
    return taken


def decode(
    dataset: Dataset, *, tables: bytes | None = None, **options: Unpack[_DecodeOptions]
) -> Dataset:
    """Decodes each row's file to a height x width x channels array, in the column `image`.

    Sizes may differ, so in a batch the column is an array of objects. A row that failed and is kept
    has an array of no pixels.

    The keywords are those of `StageOptions`, and those of `pixrush.decode` except `device`,
    `stream` and `out`, with the same defaults. A column has one type, so in mode `native` files of
    more than 8 bits need `dtype="uint16"`.
    """
    decoding = {**_take(options, PixelOptions), "tables": tables}
    if decoding.get("mode") == "native":
        decoding["dtype"] = decoding.get("dtype") or "uint8"
    return _add_stage(dataset, _ray_actors.Decode, {"decode": decoding}, "image", options)


def load(dataset: Dataset, *, width: int, height: int, **options: Unpack[_LoadOptions]) -> Dataset:
    """Decodes, resizes and normalises each row's file for a model, in the column `image`.

    In a batch the column is one N x channels x height x width array. A row that failed and is kept
    is zeros. If every row of a batch of 8 or more fails, the dataset fails, even under `keep`.

    The keywords are those of `StageOptions`, and those of `pixrush.load` except `device`, `stream`
    and `out`, with the same defaults.
    """
    loading = {**_take(options, TransformOptions), "width": width, "height": height}
    return _add_stage(dataset, _ray_actors.Load, {"load": loading}, "image", options)


def convert(
    dataset: Dataset,
    format: Format,
    *,
    width: int | None = None,
    height: int | None = None,
    fit: Fit = "contain",
    enlarge: bool = False,
    **options: Unpack[_ConvertOptions],
) -> Dataset:
    """Decodes, resizes and encodes each row's file, in the column `bytes`.

    The pixels never leave the actor, and no metadata is copied. A row that failed and is kept has
    `None`.

    The keywords are those of `StageOptions`, and those of `pixrush.decode`, `resize` and `encode`
    with the same defaults, except `device`, `stream`, `out`, `workspace`, `layout`, `exif`, `icc`
    and `xmp`. `mode` and `dtype` are the decode's, and `tables` is the encode's. Without `width`
    and `height`, images keep their size. With them, images by default shrink to fit inside. Alpha
    that the mode or the format does not keep is composited on `background`, which is by default
    `white`, or is dropped if that is `None`.
    """
    if (width is None) != (height is None):
        raise invalid_argument("a resize needs both width and height")
    decoding, encoding = _take(options, PixelOptions), _take(options, CodecOptions)
    resizing = _take(options, ResampleOptions)
    # In other modes alpha survives the decode, and only a lossy JPEG drops it.
    decode_drops_alpha = decoding.get("mode", "rgb") in ("rgb", "bgr", "gray")
    background = decoding.get("background", "white")
    decoding["background"] = background if decode_drops_alpha else None
    encoding["background"] = None if decode_drops_alpha else background
    calls = {"decode": decoding, "encode": {"format": format, **encoding}}
    if width is not None:
        calls["resize"] = resizing | {
            "width": width,
            "height": height,
            "fit": fit,
            "enlarge": enlarge,
        }
    return _add_stage(dataset, _ray_actors.Convert, calls, "bytes", options)


def _add_stage(
    dataset: Dataset,
    actor: type[_ray_actors.Actor],
    calls: dict[str, Any],
    output_column: str,
    options: StageOptions,
) -> Dataset:
    _arguments.check_keywords(options, StageOptions.__optional_keys__)
    rows = _ray_actors.Rows(
        _arguments.text("input_column", options.get("input_column", "bytes")),
        _arguments.text("output_column", options.get("output_column", output_column)),
        _arguments.text("error_column", options.get("error_column", "error")),
        bool(options.get("keep_bytes", False)),
        _arguments.choice("on_error", options.get("on_error", "raise"), ("raise", "keep", "drop")),
    )
    if rows.on_error == "keep" and rows.error_column in (rows.input_column, rows.output_column):
        raise invalid_argument(
            f"error_column {rows.error_column!r} is also the input's or the output's"
        )
    if rows.keep_bytes and rows.input_column == rows.output_column:
        raise invalid_argument(
            f"keep_bytes needs an output_column other than {rows.input_column!r}"
        )
    num_cpus, num_gpus = options.get("num_cpus"), options.get("num_gpus")
    engine = options.get("engine", "auto")
    if engine in GPU_ENGINES and not num_gpus:
        raise invalid_argument(f"engine {engine!r} needs num_gpus")
    context = {
        # An actor without a share may still see the node's GPUs, which are reserved for others.
        "device": "cuda" if num_gpus else "cpu",
        "threads": _arguments.count(
            "threads", options.get("threads", math.ceil(num_cpus or 1)), 31
        ),
        "workspace_bytes": options.get("workspace_bytes", _core.DEFAULT_WORKSPACE_BYTES),
        "limits": options.get("limits"),
    }
    # An invalid argument fails here, and not on the cluster after the data has been read.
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
