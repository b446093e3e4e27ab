"""The types of arguments, for checkers and readers."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import IO, Any, Literal, Protocol, TypeAlias

from numpy.typing import NDArray


class SupportsDLPack(Protocol):
    """An array of PyTorch, CuPy, JAX, NumPy or the like."""

    def __dlpack_device__(self) -> tuple[Any, int]: ...


class SupportsCudaArrayInterface(Protocol):
    """An array on a GPU, as Numba has them."""

    @property
    def __cuda_array_interface__(self) -> Any: ...


class SupportsArrayInterface(Protocol):
    """An array on the host, as Pillow's images are."""

    @property
    def __array_interface__(self) -> Any: ...


Buffer: TypeAlias = bytes | bytearray | memoryview
Source: TypeAlias = str | os.PathLike[Any] | Buffer | SupportsDLPack | IO[bytes]
Array: TypeAlias = SupportsDLPack | SupportsCudaArrayInterface | memoryview
Images: TypeAlias = Array | Iterable[Array | None]
LoadSource: TypeAlias = Source | Array | SupportsArrayInterface

DecodeMode: TypeAlias = Literal[
    "rgb", "bgr", "gray", "rgba", "native", "index", "luma", "ycbcr", "nv12"
]
PixelMode: TypeAlias = Literal[
    "rgb", "bgr", "gray", "rgba", "gray_alpha", "cmyk", "luma", "ycbcr", "nv12"
]
ColorSpace: TypeAlias = Literal["auto", "gray", "ycbcr", "rgb", "cmyk", "ycck"]
Layout: TypeAlias = Literal["hwc", "chw"]
Engine: TypeAlias = Literal["auto", "cpu", "cuda", "hardware"]
GPU_ENGINES = ("cuda", "hardware")
OnError: TypeAlias = Literal["raise", "keep"]
Format: TypeAlias = Literal["jpeg", "png", "webp", "tiff", "jpeg2000"]
Compression: TypeAlias = Literal["none", "deflate", "lzw"]
Effort: TypeAlias = Literal["fast", "small"]
Subsampling: TypeAlias = Literal["4:4:4", "4:2:2", "4:2:0", "4:4:0"]
Tables: TypeAlias = Sequence[Any] | Mapping[int, Sequence[int]] | NDArray[Any]
Metadata: TypeAlias = (
    bytes | bytearray | memoryview | Iterable[bytes | bytearray | memoryview | None]
)
Color: TypeAlias = str | int | Sequence[int]
Indices: TypeAlias = int | Sequence[int] | NDArray[Any]
Crop: TypeAlias = Sequence[int] | Sequence[Sequence[int]] | NDArray[Any]

# These take other libraries' objects, which have no type in common.
Device: TypeAlias = Any  # "cpu", "cuda", "cuda:N" or a torch.device.
DType: TypeAlias = Any  # A name, or NumPy's or PyTorch's type.
Stream: TypeAlias = Any  # A handle, or a stream of PyTorch, CuPy or cuda.core.
