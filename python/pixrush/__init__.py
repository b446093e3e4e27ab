"""Exact image decoding and encoding on the GPU.

>>> batch = pixrush.decode(paths, device="cuda")
>>> pixels = torch.from_dlpack(batch[0])  # height x width x channels, no copy
>>> files = pixrush.encode(batch, "jpeg", quality=90)

Importing the package does not start CUDA.
"""

from pixrush._context import Context, Limits, MemoryUse
from pixrush._core import VERSION
from pixrush._errors import Error
from pixrush._features import *  # noqa: F403
from pixrush._files import EncodedBatch, EncodedFile
from pixrush._filters import *  # noqa: F403
from pixrush._functions import (
    decode,
    default_context,
    download,
    encode,
    info,
    submit_decode,
    submit_encode,
    upload,
)
from pixrush._images import Batch, Image
from pixrush._info import ImageInfo, InfoList
from pixrush._loader import Loader, LoaderBatch
from pixrush._loading import Loaded
from pixrush._mjpeg import MjpegSplitter
from pixrush._operators import functions as _functions_
from pixrush._pending import Pending
from pixrush._pyramids import *  # noqa: F403
from pixrush._resizing import *  # noqa: F403
from pixrush._run import Workspace
from pixrush._tensor import Tensor

globals().update({n: getattr(_functions_, n) for n in dir(_functions_) if n[0] != "_"})

__version__: str = VERSION

__all__ = [
    "Batch",
    "Context",
    "EncodedBatch",
    "EncodedFile",
    "Error",
    "Image",
    "ImageInfo",
    "InfoList",
    "Limits",
    "Loaded",
    "Loader",
    "LoaderBatch",
    "MemoryUse",
    "MjpegSplitter",
    "Pending",
    "Tensor",
    "Workspace",
    "__version__",
    "decode",
    "default_context",
    "download",
    "encode",
    "info",
    "submit_decode",
    "submit_encode",
    "upload",
]
