"""How other libraries read images, batches and tensors."""

import sys
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pixrush import _core
from pixrush._types import Device, Stream

_DLPACK_CPU = 1
_DLPACK_CUDA = 2


def _if_aligned_for_caller(array: _core.Array | None) -> _core.Array | None:
    """Returns the array, or None if the library that called our caller could not use it.

    JAX accepts GPU memory at any address, and then fails in its first kernel unless the address is
    a multiple of 16. An image in the middle of a batch of one shape may be at any address.
    """
    if array is None or array.address % 16 == 0:
        return array
    return None if sys._getframe(2).f_globals.get("__name__", "").startswith("jax.") else array


class Exported:
    """Makes an image, a tensor, or a batch of images of one shape an array to other libraries.

    An operator may still be writing the memory, so a reader's stream is made to wait for it.
    """

    __slots__ = ("__weakref__",)

    _gpu: int
    """The index of the GPU, or -1 for the host."""

    @property
    def dtype(self) -> Any:
        """The type of a sample."""
        raise NotImplementedError

    def _share(self) -> _core.Array | None:
        """Returns the array, or None if making one takes a copy.

        Raises BufferError if even a copy cannot be an array.
        """
        raise NotImplementedError

    def copy(self, device: Device = None, *, stream: Stream = None) -> Self:
        """Copies the pixels to new memory with packed rows, on `device` or where they are.

        The copy runs after earlier work on `stream`, and is complete on return.
        """
        raise NotImplementedError

    @property
    def device(self) -> str:
        """Where the pixels are: `cpu` or `cuda:N`."""
        return "cpu" if self._gpu < 0 else f"cuda:{self._gpu}"

    def numpy(self, *, stream: Stream = None) -> NDArray[Any]:
        """Returns the pixels as a NumPy array.

        Pixels on a GPU are copied, after earlier work on `stream`. Pixels on the host are shared.
        """
        if self._gpu >= 0:
            return self.copy("cpu", stream=stream).numpy()
        array = self._share()
        return self.copy().numpy() if array is None else array.to_numpy()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False and (self._gpu >= 0 or self._share() is None):
            raise ValueError("these pixels cannot be a NumPy array without a copy")
        return np.array(self.numpy(), dtype=dtype, copy=copy if self._gpu < 0 else None)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_DLPACK_CPU, 0) if self._gpu < 0 else (_DLPACK_CUDA, self._gpu)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        kind, index = self.__dlpack_device__() if dl_device is None else dl_device
        if kind not in (_DLPACK_CPU, _DLPACK_CUDA):
            raise BufferError(f"pixrush cannot export to DLPack's device type {kind}")
        device = "cpu" if kind == _DLPACK_CPU else f"cuda:{index}"
        array = None if copy or device != self.device else _if_aligned_for_caller(self._share())
        copied = array is None
        if copied and copy is False:
            raise BufferError(f"these pixels cannot be one array on {device} without a copy")
        array = array or self.copy(device, stream=None if stream == -1 else stream)._share()
        assert array is not None  # A copy is packed.
        if stream != -1:
            array.stream_wait(stream or 0)
        return array.to_dlpack(max_version is not None and max_version[0] >= 1, copied)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        try:
            array = _if_aligned_for_caller(self._share()) if self._gpu >= 0 else None
        except BufferError as error:
            raise AttributeError(error) from None
        if array is None:
            raise AttributeError("these pixels are not one array on a GPU")
        if isinstance(self.dtype, str):
            raise AttributeError(f"this interface has no {self.dtype}; use from_dlpack")
        array.wait()  # PyTorch ignores the interface's stream, and may read on any.
        return {
            "version": 3,
            "data": (array.address, False),
            "shape": tuple(array.shape),
            "strides": tuple(array.strides_bytes),
            "typestr": self.dtype.str,
            "stream": None,
        }

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a pixrush.{type(self).__name__} cannot be pickled; send its .numpy()")
