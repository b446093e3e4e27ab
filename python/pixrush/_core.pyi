"""The native module, which is private. Streams are CUDA's handles, and devices their names."""

from collections.abc import Sequence
from typing import Any, TypeAlias, final, overload

import numpy as np
from numpy.typing import NDArray

from pixrush._core_expecting import *  # noqa: F403
from pixrush._core_features import *  # noqa: F403
from pixrush._core_filters import *  # noqa: F403
from pixrush._core_loading import *  # noqa: F403
from pixrush._core_pyramids import *  # noqa: F403
from pixrush._core_resizing import *  # noqa: F403
from pixrush._errors import Error

VERSION: str
DEFAULT_WORKSPACE_BYTES: int
DEFAULT_MAX_FRAME_BYTES: int

@final
class Image:
    @property
    def shape(self) -> tuple[int, int, int]: ...
    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    def planes(self) -> list[Image]: ...
    @property
    def dtype(self) -> str: ...
    @property
    def mode(self) -> str: ...
    @property
    def bits(self) -> int: ...
    @property
    def gpu(self) -> int: ...
    @property
    def engine(self) -> str: ...
    @property
    def warning(self) -> str: ...
    def copy(self, device: str, stream: int, /) -> Image: ...

_Results: TypeAlias = tuple[list[Image | None], list[Error]]

@final
class Array:
    @property
    def address(self) -> int: ...
    @property
    def shape(self) -> list[int]: ...
    @property
    def strides_bytes(self) -> list[int]: ...
    def precede(self, stream: int, /) -> None: ...
    def wait(self) -> None: ...
    def to_numpy(self) -> NDArray[Any]: ...
    def to_dlpack(self, versioned: bool, copied: bool, /) -> object: ...

@final
class Reading:
    def __init__(
        self, mode: str | None, channels_first: bool, is_output: bool, stream: int | None, /
    ) -> None: ...

@final
class Images:
    def __init__(self, items: list[object], reading: Reading, /) -> None: ...
    @staticmethod
    def of_array(array: object, stacked: bool, reading: Reading, /) -> Images: ...
    @property
    def count(self) -> int: ...
    @property
    def library_stream(self) -> int | None: ...
    @property
    def single(self) -> bool: ...
    @property
    def pinned(self) -> bool: ...
    @property
    def bare(self) -> bool: ...
    @property
    def misdescribed(self) -> bool: ...
    @property
    def device(self) -> str: ...

@final
class Tensor:
    @property
    def shape(self) -> list[int]: ...
    @property
    def dtype(self) -> str: ...
    @property
    def gpu(self) -> int: ...
    @property
    def engine(self) -> str: ...
    def share(self) -> Array: ...
    def upload(self, context: Context, stream: int, /) -> Tensor: ...
    def copy(self, device: str, stream: int, /) -> Tensor: ...

@final
class Numbers:
    def __init__(
        self, array: object, role: str, is_output: bool, stream: int | None, /
    ) -> None: ...
    @property
    def library_stream(self) -> int | None: ...
    @property
    def device(self) -> str: ...

@final
class Workspace:
    @property
    def bytes(self) -> int: ...

@final
class Run:
    def __init__(
        self,
        context: Context,
        device: str | None,
        engine: str,
        stream: int,
        workspace: Workspace | None,
        images: Sequence[Images],
        tensors: Sequence[Numbers],
        out: Sequence[Images],
        out_tensors: Sequence[Numbers],
        /,
    ) -> None: ...

@final
class DecodeOptions:
    def __init__(
        self,
        mode: str,
        dtype: str | None,
        orient: bool,
        crops: Sequence[Sequence[int]],
        colorspace: str,
        tables: bytes,
        partial: bool,
        exact: bool,
        background: Sequence[int] | None,
        device: str | None,
        engine: str,
        stream: int,
        /,
    ) -> None: ...

class File:
    def __init__(self, file: File, /) -> None: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...
    @property
    def _engine(self) -> str: ...

@final
class EncodeSettings:
    def __init__(
        self,
        format: str,
        quality: int | None,
        tables: Sequence[Sequence[int]],
        subsampling: str | None,
        optimize: bool,
        progressive: bool,
        restart: int,
        lossless: bool,
        predictor: int | None,
        bits: int | None,
        background: Sequence[int] | None,
        effort: str | None,
        exif: Sequence[bytes],
        icc: Sequence[bytes],
        xmp: Sequence[bytes],
        engine: str,
        stream: int,
        /,
    ) -> None: ...

@final
class Limits:
    pixels: int
    file_bytes: int
    scans: int
    metadata_bytes: int
    cpu_seconds: float
    call_bytes: int | None

@final
class Context:
    def __init__(
        self,
        device: str | None,
        threads: int,
        workspace_bytes: int,
        limits: Limits,
        borrow_gpu: bool,
        /,
    ) -> None: ...
    @property
    def device(self) -> str: ...
    @property
    def threads(self) -> int: ...
    @property
    def gpu_problem(self) -> str: ...
    def memory_use(self) -> tuple[int, int, int]: ...
    def release_memory(self) -> None: ...
    def allocate_pinned(self, nbytes: int, /) -> NDArray[np.uint8]: ...
    def decode(
        self, sources: list[object], options: DecodeOptions, out: Images | None, /
    ) -> _Results: ...
    def encode(
        self, images: Images, settings: EncodeSettings, /
    ) -> tuple[list[File | None], list[Error]]: ...
    def info(
        self, sources: list[object], /
    ) -> tuple[list[tuple[Any, ...] | None], list[Error]]: ...
    def transfer(
        self, images: Images, up: bool, stream: int, out: Images | None, /
    ) -> _Results: ...

@final
class Submitted:
    @overload
    def __init__(
        self, context: Context, sources: list[object], options: DecodeOptions, out: Images | None, /
    ) -> None: ...
    @overload
    def __init__(self, context: Context, images: Images, settings: EncodeSettings, /) -> None: ...
    def wait(self, seconds: float, /) -> bool: ...
    def take(self) -> tuple[list[Any], list[Error]]: ...

@final
class MjpegSplitter:
    def __init__(self, max_frame_bytes: int, /) -> None: ...
    def feed(self, piece: memoryview, /) -> list[bytes]: ...
    def finish(self) -> list[bytes]: ...
    @property
    def dropped(self) -> int: ...

def share_as_array(images: Sequence[Image], stacked: bool, /) -> Array | None: ...
def to_numpy(images: list[Image | None], /) -> list[NDArray[Any] | None]: ...
def count_gpus() -> tuple[int, str]: ...
def resolve_device(name: str, /) -> str: ...
def has_started(gpu: str, /) -> bool: ...
def is_buffer(candidate: object, /) -> bool: ...
def parse_color(text: str, /) -> list[int]: ...
def run_command(arguments: list[bytes], /) -> int: ...
def convert_color(run: Run, images: Images, to: str, /) -> _Results: ...
