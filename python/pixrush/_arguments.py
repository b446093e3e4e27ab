"""Reads arguments as users write them, and says what is wrong with the others."""

import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pixrush import _core
from pixrush._errors import wrong_call

_ARRAY_PROTOCOLS = ("__dlpack__", "__cuda_array_interface__", "__array_interface__")


def _refuse_type(name: str, expected: str, value: object) -> TypeError:
    return TypeError(f"{name} must be {expected}, and not {type(value).__name__}")


def refuse_unknown(options: Mapping[str, object], known: frozenset[str]) -> None:
    """For `**options`, what Python does for a signature."""
    if unknown := [name for name in options if name not in known]:
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")


def check_class(name: str, value: object, expected: type) -> None:
    """It must be of that class of the package's, or None."""
    if value is not None and not isinstance(value, expected):
        raise _refuse_type(name, f"a pixrush.{expected.__name__}", value)


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise _refuse_type(name, "a str", value)
    if not value.isprintable():
        raise wrong_call(f"there is no {name} {value!r}")
    return value


def choice(name: str, value: object, choices: tuple[str, ...]) -> str:
    if text(name, value) not in choices:
        raise wrong_call(f"{name} {value!r} is none of {', '.join(choices)}")
    return str(value)


def is_channels_first(layout: object) -> bool:
    return choice("layout", layout, ("hwc", "chw")) == "chw"


def count(name: str, value: Any, bits: int) -> int:
    """A whole number that is not negative, and fits in `bits`."""
    if not hasattr(value, "__index__"):
        raise _refuse_type(name, "an int", value)
    if not 0 <= (whole := operator.index(value)) < 1 << bits:
        raise wrong_call(f"{name} cannot be {whole}")
    return whole


def number(name: str, value: Any) -> float:
    if not hasattr(value, "__float__"):
        raise _refuse_type(name, "a number", value)
    return float(value)


def device_name(device: object) -> str | None:
    if device is None or isinstance(device, str):
        return None if device is None else text("device", device)
    if type(device).__module__ != "torch":
        raise _refuse_type("device", "'cpu', 'cuda', 'cuda:N' or a torch.device", device)
    return str(device)


def dtype_name(dtype: Any) -> str | None:
    if dtype is None or isinstance(dtype, str):
        return None if dtype is None else text("dtype", dtype)
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    return str(np.dtype(dtype))


def stream_handle(stream: Any) -> int:
    """CUDA's handle, in which 0 is the legacy default stream."""
    if stream is None:
        return 0
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not hasattr(handle, "__index__"):
        raise _refuse_type("stream", "a CUDA stream or its handle", stream)
    # CUDA would follow any other small number as a pointer.
    if 2 < (whole := count("stream", handle, 64)) < 4096:
        raise wrong_call(f"{whole} is no stream's handle")
    return whole


def named_stream(stream: object) -> int | None:
    """The handle of a stream that the caller has given."""
    return None if stream is None else stream_handle(stream)


def color(name: str, value: Any) -> list[int] | None:
    """Red, green and blue, from those, from a grey level, or from text as the command takes it."""
    if value is None:
        return None
    if isinstance(value, str):
        return _core.parse_color(text(name, value))
    value = value.tolist() if hasattr(value, "tolist") else value
    levels = as_list(value) or [value] * 3
    if len(levels) != 3:
        raise wrong_call(f"{name} is a grey level, or red, green and blue, and not {value!r}")
    return [count(name, level, 8) for level in levels]


def crop_boxes(crop: object, sources: int) -> list[list[int]]:
    """None, one for all, or one for each."""
    if crop is None:
        return []
    boxes = np.asarray(crop, dtype=object)
    if boxes.shape not in ((4,), (sources, 4)) and boxes.size + sources > 0:
        raise wrong_call(
            f"crop is (left, top, right, bottom), or such a box for each of the {sources} sources"
        )
    if not all(hasattr(edge, "__index__") for edge in boxes.flat):
        raise TypeError("the edges of a crop must be ints")
    # No image reaches further, so the crop stays out of bounds.
    reach = 2**31 - 1
    return [[max(-reach, min(int(e), reach)) for e in box] for box in boxes.reshape(-1, 4)]


def format_name(name: object) -> str:
    """It may be written as an extension is, or as for Pillow."""
    lower = text("format", name).lower()
    return "jpeg" if lower == "jpg" else lower


def quantization_tables(tables: object) -> list[list[int]]:
    """One table or several, flat or square, or a mapping of them as Pillow has."""
    if tables is None:
        return []
    if isinstance(tables, Mapping):
        tables = [tables[slot] for slot in sorted(tables)]
    divisors = np.asarray(tables, object)
    if not {divisors.shape, divisors.shape[1:]} & {(64,), (8, 8)} or divisors.size == 0:
        raise wrong_call(f"tables has the shape {divisors.shape}, and a table is 64 or 8 x 8")
    if not all(hasattr(divisor, "__index__") for divisor in divisors.flat):
        raise TypeError("the entries of a table must be ints")
    if wrong := [divisor for divisor in divisors.flat if not 1 <= divisor <= 255]:
        raise wrong_call(f"a quantisation table holds {wrong[0]}, and not 1 to 255")
    return [[int(divisor) for divisor in table] for table in divisors.reshape(-1, 64)]


def metadata(name: str, blobs: Any, images: int) -> list[bytes]:
    """None, one for all, or one for each."""
    listed = [] if blobs is None else as_list(blobs)
    if blobs is not None and listed is not None and len(listed) != images:
        raise wrong_call(f"there are {len(listed)} entries of {name} for {images} images")
    entries = [blobs] if listed is None else listed
    for entry in entries:
        if entry is not None and not _core.is_buffer(entry):
            raise _refuse_type(name, "bytes, or a list with bytes or None for each image", entry)
    return [b"" if entry is None else bytes(entry) for entry in entries]


def byte_view(name: str, data: Any) -> memoryview:
    """Any buffer, as contiguous bytes."""
    if not _core.is_buffer(data):
        raise _refuse_type(name, "bytes or another buffer", data)
    view = memoryview(data)
    return view.cast("B") if view.c_contiguous and view.nbytes > 0 else memoryview(bytes(view))


def _is_list(candidate: object) -> bool:
    """Whether it holds several things, rather than being one path, file or array."""
    if isinstance(candidate, np.ndarray):
        return candidate.dtype.kind in "OSUT"
    return (
        isinstance(candidate, Iterable)
        and not isinstance(candidate, str | os.PathLike | Mapping)
        and not any(hasattr(candidate, name) for name in ("read", *_ARRAY_PROTOCOLS))
        and not _core.is_buffer(candidate)
    )


def as_list(things: Any) -> list[Any] | None:
    """The things in a list, or None if it is one thing."""
    if type(things) is bytes:
        return None
    return list(things) if type(things) is list or _is_list(things) else None
