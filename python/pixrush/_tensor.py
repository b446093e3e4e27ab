"""Arrays that are no images: scores, points, and a model's input."""

from __future__ import annotations

from typing import Any

import numpy as np

from pixrush import _arguments, _core
from pixrush._export import Exported
from pixrush._types import Device, Stream


class Tensor(Exported):
    """Numbers without gaps, on the host or a GPU.

    PyTorch, CuPy, JAX and NumPy take it without a copy through their `from_dlpack`.
    """

    __module__ = "pixrush"
    __slots__ = ("_gpu", "_native")

    def __init__(self, native: _core.Tensor) -> None:
        """For the library's own use. Operators and `load` make tensors."""
        if not isinstance(native, _core.Tensor):
            raise TypeError("pixrush's operators make tensors")
        self._native = native
        self._gpu = native.gpu

    @property
    def shape(self) -> tuple[int, ...]:
        """The last axis runs fastest."""
        return tuple(self._native.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of a number."""
        return np.dtype(self._native.dtype)

    @property
    def engine(self) -> str:
        """Who made it: `cpu` or `cuda`."""
        return self._native.engine

    def __len__(self) -> int:
        return self.shape[0]

    def copy(self, device: Device = None, *, stream: Stream = None) -> Tensor:
        """The same numbers in memory of their own, on `device` or where they are.

        The copy runs after earlier work on `stream`, and is complete on return.
        """
        name = _arguments.device_name(device) or self.device
        handle = _arguments.stream_handle(stream)
        if name != "cpu" and self._gpu < 0:  # Its own context may have no GPU.
            from pixrush._default_contexts import default_context  # It imports this module.

            return Tensor(self._native.upload(default_context(name)._native, handle))
        return Tensor(self._native.copy(name, handle))

    def _share(self) -> _core.Array:
        return self._native.share()

    def __repr__(self) -> str:
        return (
            f"<pixrush.Tensor shape={self.shape}, dtype={self.dtype}, device={self.device}, "
            f"engine={self.engine}>"
        )
