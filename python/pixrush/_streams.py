"""Which stream a call runs on."""

import sys
from typing import Protocol


class _Argument(Protocol):
    @property
    def library_stream(self) -> int | None: ...


def current_stream(array: object, gpu: int) -> int | None:
    """Returns PyTorch's or CuPy's current stream on a GPU, if the array is from that library.

    The native module calls this. For an array on the host, `gpu` is -1, which means the current
    GPU.
    """
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        return int(torch.cuda.current_stream(gpu if gpu >= 0 else None).cuda_stream)
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return int(cupy.cuda.get_current_stream(gpu).ptr)
    return None


def stream_of_call(named: int | None, *arguments: _Argument | None) -> int:
    """Returns the named stream, else the first argument's library stream, else the default 0."""
    if named is not None:
        return named
    for argument in arguments:
        if argument is not None and (stream := argument.library_stream) is not None:
            return stream
    return 0
