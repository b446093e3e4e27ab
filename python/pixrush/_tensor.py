"""Arrays that are not images: scores, points, and a model's input."""

from __future__ import annotations

from typing import Any

import numpy as np

from pixrush import _arguments, _core
from pixrush._export import Exported
from pixrush._native_contexts import default_handle
from pixrush._types import Device, Stream


class Tensor(Exported):
    """A contiguous array of numbers, on the host or a GPU.

    PyTorch, CuPy, JAX and NumPy take it without a copy through their `from_dlpack`.
    """

    __module__ = "pixrush"
    __slots__ = ("_gpu", "_native")

    def __init__(self, native: _core.Tensor) -> None:
        """Only the library calls this. Operators and `load` make tensors."""
        if not isinstance(native, _core.Tensor):
            raise TypeError("pixrush's operators make tensors")
        self._native = native
        self._gpu = native.gpu

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis, in C order."""
        return tuple(self._native.shape)

    @property
    def dtype(self) -> Any:
        """The type of an element: NumPy's, or the name `bfloat16`, which NumPy lacks."""
        name = self._native.dtype
        return name if name == "bfloat16" else np.dtype(name)

    @property
    def engine(self) -> str:
        """The engine that made the tensor: `cpu` or `cuda`."""
        return self._native.engine

    def __len__(self) -> int:
        return self.shape[0]

    def copy(self, device: Device = None, *, stream: Stream = None) -> Tensor:
        """Copies the tensor to new memory, on `device` or where it is.

        The copy runs after earlier work on `stream`, and is complete on return.
        """
        name = _arguments.device_name(device) or self.device
        handle = _arguments.stream_handle(stream)
        if name != "cpu" and self._gpu < 0:  # The tensor's own context may have no GPU.
            return Tensor(self._native.upload(default_handle(name).native(), handle))
        return Tensor(self._native.copy(name, handle))

    def _share(self) -> _core.Array:
        return self._native.share()

    def __repr__(self) -> str:
        return (
            f"<pixrush.Tensor shape={self.shape}, dtype={self.dtype}, device={self.device}, "
            f"engine={self.engine}>"
        )
