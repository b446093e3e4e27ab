"""What all operators share: their common keywords, and their scratch memory."""

from typing import Any, TypedDict

from pixrush import _core
from pixrush._images import Batch, Image
from pixrush._tensor import Tensor
from pixrush._types import Device, Engine, Layout, Stream


class Workspace:
    """GPU scratch memory that you own, which operators need to be captured in a CUDA graph.

    A call that is not captured makes the workspace grow, so run each call once before capturing it.
    The workspace must outlive the graph, and serves one stream at a time.
    """

    __module__ = "pixrush"

    def __init__(self) -> None:
        self._native = _core.Workspace()

    @property
    def nbytes(self) -> int:
        """The size of the workspace in bytes."""
        return self._native.bytes

    def __repr__(self) -> str:
        return f"<pixrush.Workspace of {self.nbytes} bytes>"


class RunOptions(TypedDict, total=False):
    """The keywords that every operator takes."""

    device: Device
    """Where the results are placed. By default where `out` is, or else on the GPU if any input is
    there."""
    engine: Engine
    """`auto` uses the GPU if an input is there, and otherwise the engine that finishes sooner."""
    stream: Stream
    """The stream on which the call launches its kernels before it returns. By default the current
    stream of PyTorch or CuPy if the call is given their arrays, and otherwise CUDA's legacy default
    stream."""
    out: Any
    """Memory for the results, in the same form as the results. It must not overlap any input."""
    workspace: Workspace | None
    """The scratch memory to use. By default the call borrows from its context."""
    layout: Layout
    """Where the channels are in inputs that are plain arrays. Results have their channels last."""


class Operators:
    """The base of each family of operators."""

    def _context_for(self, call: _core.Call) -> _core.Context:
        raise NotImplementedError


_core.set_operand_classes(Image, Batch, Tensor, Workspace)
