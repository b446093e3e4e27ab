"""Checks and converts arguments as users write them."""

import functools
import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pixrush import _core
from pixrush._errors import invalid_argument

_ARRAY_PROTOCOLS = ("__dlpack__", "__cuda_array_interface__", "__array_interface__")


def _type_error(name: str, expected: str, value: object) -> TypeError:
    return TypeError(f"{name} must be {expected}, and not {type(value).__name__}")


def check_keywords(options: Mapping[str, object], known: frozenset[str]) -> None:
    """Rejects unknown `**options`, as Python does for a signature."""
    if not known.issuperset(options):
        raise TypeError(f"got an unexpected keyword argument {min(options.keys() - known)!r}")


def check_class(name: str, value: object, expected: type) -> None:
    """Checks that the value is None or an instance of one of the package's classes."""
    if value is not None and not isinstance(value, expected):
        raise _type_error(name, f"a pixrush.{expected.__name__}", value)


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise _type_error(name, "a str", value)
    if not value.isprintable():
        raise invalid_argument(f"there is no {name} {value!r}")
    return value


def choice(name: str, value: object, choices: tuple[str, ...]) -> str:
    if type(value) is str and value in choices:
        return value
    if text(name, value) not in choices:
        raise invalid_argument(f"{name} {value!r} is none of {', '.join(choices)}")
    return str(value)


def is_channels_first(layout: object) -> bool:
    return choice("layout", layout, ("hwc", "chw")) == "chw"


def count(name: str, value: Any, bits: int) -> int:
    """Reads an integer that is not negative and fits in `bits` bits."""
    if not hasattr(value, "__index__"):
        raise _type_error(name, "an int", value)
    if not 0 <= (integer := operator.index(value)) < 1 << bits:
        raise invalid_argument(f"{name} cannot be {integer}")
    return integer


def number(name: str, value: Any) -> float:
    if not hasattr(value, "__float__"):
        raise _type_error(name, "a number", value)
    return float(value)


def device_name(device: object) -> str | None:
    if device is None or isinstance(device, str):
        return None if device is None else text("device", device)
    if type(device).__module__ != "torch":
        raise _type_error("device", "'cpu', 'cuda', 'cuda:N' or a torch.device", device)
    return str(device)


def dtype_name(dtype: Any) -> str | None:
    if dtype is None or isinstance(dtype, str):
        return None if dtype is None else text("dtype", dtype)
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    return str(np.dtype(dtype))


def stream_handle(stream: Any) -> int:
    """Returns CUDA's handle of a stream. The legacy default stream is 0."""
    if stream is None:
        return 0
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not hasattr(handle, "__index__"):
        raise _type_error("stream", "a CUDA stream or its handle", stream)
    # CUDA would follow any other small number as a pointer.
    if 2 < (integer := count("stream", handle, 64)) < 4096:
        raise invalid_argument(f"{integer} is no stream's handle")
    return integer


def named_stream(stream: object) -> int | None:
    """Returns the handle of the stream that the caller gave, or None."""
    return None if stream is None else stream_handle(stream)


def _color(name: str, value: Any) -> list[int]:
    """Reads red, green and blue, or a grey level, or text as the command takes it."""
    if isinstance(value, str):
        return _core.parse_color(text(name, value))
    value = value.tolist() if hasattr(value, "tolist") else value
    levels = as_list(value) or [value] * 3
    if len(levels) != 3:
        raise invalid_argument(f"{name} is a grey level, or red, green and blue, and not {value!r}")
    return [count(name, level, 8) for level in levels]


def _crop_boxes(name: str, crop: object, sources: int) -> list[list[int]]:
    """Reads one box for all sources, or one box for each."""
    has_ints = isinstance(crop, np.ndarray) and crop.dtype.kind == "i"
    boxes = np.asarray(crop, dtype=np.int64 if has_ints else object)
    if boxes.shape not in ((4,), (sources, 4)) and boxes.size + sources > 0:
        raise invalid_argument(
            f"{name} is (left, top, right, bottom), or such a box for each of the {sources} sources"
            + ("; for several regions of one file, repeat it in a list" if sources == 1 else "")
        )
    # No image is this large, so a clamped crop is still out of bounds.
    limit = 2**31 - 1
    if has_ints:
        return list(boxes.clip(-limit, limit).reshape(-1, 4).tolist())
    if not all(hasattr(edge, "__index__") for edge in boxes.flat):
        raise TypeError("the edges of a crop must be ints")
    return [[max(-limit, min(int(e), limit)) for e in box] for box in boxes.reshape(-1, 4)]


def format_name(name: object) -> str:
    """Accepts a format's name in the form of a file extension or of Pillow too."""
    lower = text("format", name).lower()
    return {"jpg": "jpeg", "tif": "tiff", "jp2": "jpeg2000"}.get(lower, lower)


def _quantization_tables(name: str, tables: object) -> list[list[int]]:
    """Reads one table or several, flat or square, or a mapping of tables as Pillow has."""
    if isinstance(tables, Mapping):
        tables = [tables[slot] for slot in sorted(tables)]
    divisors = np.asarray(tables, object)
    if not {divisors.shape, divisors.shape[1:]} & {(64,), (8, 8)} or divisors.size == 0:
        raise invalid_argument(f"{name} has the shape {divisors.shape}, and a table is 64 or 8 x 8")
    if not all(hasattr(divisor, "__index__") for divisor in divisors.flat):
        raise TypeError("the entries of a table must be ints")
    if wrong := [divisor for divisor in divisors.flat if not 1 <= divisor <= 255]:
        raise invalid_argument(f"a quantisation table holds {wrong[0]}, and not 1 to 255")
    return [[int(divisor) for divisor in table] for table in divisors.reshape(-1, 64)]


def _metadata(name: str, blobs: Any, images: int) -> list[bytes]:
    """Reads one buffer for all images, or a list with an entry for each."""
    listed = as_list(blobs)
    if listed is not None and len(listed) != images:
        raise invalid_argument(f"there are {len(listed)} entries of {name} for {images} images")
    entries = [blobs] if listed is None else listed
    for entry in entries:
        if entry is not None and not _core.is_buffer(entry):
            raise _type_error(name, "bytes, or a list with bytes or None for each image", entry)
    return [b"" if entry is None else bytes(entry) for entry in entries]


def byte_view(name: str, data: Any) -> memoryview:
    """Returns any buffer as contiguous bytes."""
    if not _core.is_buffer(data):
        raise _type_error(name, "bytes or another buffer", data)
    view = memoryview(data)
    return view.cast("B") if view.c_contiguous and view.nbytes > 0 else memoryview(bytes(view))


def _is_list(candidate: object) -> bool:
    """Returns whether the object holds several items, and is not one path, file or array."""
    if isinstance(candidate, np.ndarray):
        return candidate.dtype.kind in "OSUT"
    return (
        isinstance(candidate, Iterable)
        and not isinstance(candidate, str | os.PathLike | Mapping)
        and not any(hasattr(candidate, name) for name in ("read", *_ARRAY_PROTOCOLS))
        and not _core.is_buffer(candidate)
    )


def as_list(value: Any) -> list[Any] | None:
    """Returns the items as a list, or None if the value is a single item."""
    if type(value) is bytes:
        return None
    return list(value) if type(value) is list or _is_list(value) else None


def as_items(value: Any) -> list[Any]:
    """Returns the items as a list, which has just the value if that is a single item."""
    listed = as_list(value)
    return [value] if listed is None else listed


def arrow_values(column: object) -> list[Any] | None:
    """Returns the sources in a column that has Arrow's interface, and otherwise None."""
    # pandas has the interface too, but would first copy its objects into a column.
    if type(column).__module__.startswith("pandas") or not (
        hasattr(column, "__arrow_c_array__") or hasattr(column, "__arrow_c_stream__")
    ):
        return None
    return _core.arrow_values(column)


def as_sources(value: Any) -> list[Any] | None:
    """Returns the sources as a list, or None if the value is a single source."""
    if type(value) is list:
        return value  # The native module copies the list before it reads it.
    column = arrow_values(value)
    return as_list(value) if column is None else column


def _pixels(source: Any, is_mask: bool) -> Any:
    """Returns a source as an image if it is decoded pixels, and None if it may be a file.

    For an image of Pillow's that cannot be decoded, it returns the reason.
    """
    if hasattr(source, "getbands"):  # Pillow's images have this.
        try:
            source.load()
        except (OSError, SyntaxError) as error:
            return f"Pillow cannot decode the image: {error}"
        if is_mask and source.mode in ("P", "1", "I"):
            return _narrowed(np.asarray(source))
        if source.mode in ("L", "LA", "RGB", "RGBA", "I;16", "I", "F"):
            return source
        return source.convert("RGBA" if source.has_transparency_data else "RGB")
    shape: tuple[int, ...] = getattr(source, "shape", ())
    if len(shape) < 3 and sum(side > 1 for side in shape) < 2:
        return None
    if is_mask and len(shape) == 3 and shape[0] == 1 != shape[-1]:
        source = source[0]  # torchvision's masks have this axis.
    return _narrowed(source) if is_mask and isinstance(source, np.ndarray) else source


def _snapshot(value: Any) -> Any:
    """Returns a copy of an array or a buffer, which a stream may fill anew for its next sample."""
    if isinstance(value, np.ndarray | bytearray):
        return value.copy()
    if isinstance(value, memoryview):
        return bytes(value)
    is_tensor = hasattr(value, "clone") and hasattr(value, "__dlpack__")
    return value.clone() if is_tensor else value


def _narrowed(mask: Any) -> Any:
    """Returns a mask of any integer type in the smallest type of the two that holds it."""
    if mask.dtype.kind not in "biu" or mask.dtype == np.uint8 or mask.size == 0:
        return mask
    if mask.min() < 0 or mask.max() > 65535:
        raise invalid_argument(f"a mask holds {mask.min()} to {mask.max()}, and not 0 to 65535")
    return mask.astype(np.uint8 if mask.max() < 256 else np.uint16)


def _plain_items(values: Any) -> list[Any]:
    """Returns one value or several as a list, with an array's values as Python's own."""
    return as_items(values.tolist() if hasattr(values, "tolist") else values)


def _counts(name: str, values: Any) -> list[int]:
    """Reads one integer or several."""
    return [count(name, value, 31) for value in _plain_items(values)]


def _per_channel(name: str, values: Any) -> list[float]:
    """Reads one number or several numbers."""
    return [number(name, value) for value in _plain_items(values)]


def _flags(name: str, value: object, sources: int) -> list[bool]:
    """Reads one bool for all sources, or one for each. The list is empty if all are false."""
    flags = np.asarray(value)
    if flags.shape not in ((), (sources,)) or (flags.dtype.kind not in "biu" and flags.size > 0):
        raise invalid_argument(f"{name} is a bool, or one for each of the {sources} sources")
    return list(flags.astype(bool).reshape(-1).tolist()) if flags.any() else []


def _size(name: str, size: Any) -> list[int]:
    sides = [0, 0] if size is None else as_list(size)
    if sides is None or len(sides) != 2:
        raise invalid_argument(f"{name} is (width, height)")
    return [count(name, side, 31) for side in sides]


def _pairs(name: str, pairs: object, form: str) -> list[list[int]]:
    """Reads one pair of ints or several. `form` describes them in an error."""
    values = np.asarray(pairs, dtype=object)
    if values.shape != (0,) and (values.ndim > 2 or values.shape[-1:] != (2,)):
        raise invalid_argument(f"{name} must be {form}")
    for value in values.flat:
        if not hasattr(value, "__index__"):
            raise TypeError(f"{name} must hold ints, and not {type(value).__name__}")
        if abs(int(value)) >= 1 << 31:
            raise invalid_argument(f"{name} cannot hold {value}")
    return [[int(first), int(second)] for first, second in values.reshape(-1, 2)]


# The native module picks one of these by the C++ type of an option (see native/options.hpp). Each
# takes the option's name and the user's value. The module itself reads None for an empty list.
# The first six serve the arguments that all operators share.
_core.set_converters(
    as_list=as_list,
    check_class=check_class,
    check_keywords=check_keywords,
    device=device_name,
    is_channels_first=is_channels_first,
    snapshot=_snapshot,
    stream=named_stream,
    bytes=lambda name, data: bytes(byte_view(name, data)),
    color=_color,
    count=count,
    counts=_counts,
    crop_boxes=_crop_boxes,
    dtype=lambda name, dtype: dtype_name(dtype),
    flags=_flags,
    metadata=_metadata,
    number=number,
    single_size=lambda name, size: _pairs(name, [size], "(width, height)"),
    per_channel=_per_channel,
    pixels=_pixels,
    positions=functools.partial(_pairs, form="an (x, y) for each image"),
    quantization_tables=_quantization_tables,
    size=_size,
    sizes=functools.partial(_pairs, form="(width, height), or such a pair for each image"),
    text=text,
)
