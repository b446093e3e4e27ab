"""Exact image decoding and encoding on the GPU.

>>> batch = pixrush.decode(paths, device="cuda")
>>> pixels = torch.from_dlpack(batch[0])  # height x width x channels, no copy
>>> files = pixrush.encode(batch, "jpeg", quality=90)

Importing the package does not start CUDA.
"""

from pixrush._context import Context, Limits, MemoryUse
from pixrush._core import VERSION
from pixrush._errors import Error
from pixrush._files import EncodedBatch, EncodedFile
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
from pixrush._mjpeg import MjpegSplitter
from pixrush._pending import Pending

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
    "MemoryUse",
    "MjpegSplitter",
    "Pending",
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
