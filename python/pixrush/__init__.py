"""Exact image decoding and encoding on the GPU.

>>> batch = pixrush.decode(paths, device="cuda")
>>> pixels = torch.from_dlpack(batch[0])  # height x width x channels, no copy
>>> files = pixrush.encode(batch, "jpeg", quality=90)

Importing the package does not start CUDA.
"""

from pixrush._context import Context, Limits, MemoryUse
from pixrush._core import VERSION
from pixrush._energy import EnergyMeter, EnergyReading
from pixrush._errors import Error
from pixrush._expecting import BudgetStep, Calibration, Estimate, Expectation, FrameBudget, Verdict
from pixrush._features import Corners, Flow, Tracks
from pixrush._functions import (
    adjust,
    blend,
    calibrate,
    collapse,
    compare,
    convert_color,
    corners,
    decode,
    default_context,
    download,
    encode,
    expect,
    filter2d,
    frame_budget,
    gaussian_blur,
    gaussian_pyramid,
    info,
    judge,
    laplacian_pyramid,
    load,
    pyr_down,
    pyr_up,
    resize,
    separable,
    submit_decode,
    submit_encode,
    submit_load,
    track,
    upload,
    warp,
)
from pixrush._images import Batch, Image
from pixrush._job import Job
from pixrush._loader import Loader
from pixrush._loader_batch import LoaderBatch, ViewBatch
from pixrush._loading import Loaded
from pixrush._mjpeg import MjpegSplitter
from pixrush._pending import Pending
from pixrush._results import EncodedBatch, EncodedFile, ImageInfo, InfoList, Level
from pixrush._run import Workspace
from pixrush._tensor import Tensor
from pixrush._torch_compile import skip_in_dynamo as _skip_in_dynamo
from pixrush._tracker import Tracker

_skip_in_dynamo()

__version__: str = VERSION

__all__ = [
    "Batch",
    "BudgetStep",
    "Calibration",
    "Context",
    "Corners",
    "EncodedBatch",
    "EncodedFile",
    "EnergyMeter",
    "EnergyReading",
    "Error",
    "Estimate",
    "Expectation",
    "Flow",
    "FrameBudget",
    "Image",
    "ImageInfo",
    "InfoList",
    "Job",
    "Level",
    "Limits",
    "Loaded",
    "Loader",
    "LoaderBatch",
    "MemoryUse",
    "MjpegSplitter",
    "Pending",
    "Tensor",
    "Tracker",
    "Tracks",
    "Verdict",
    "ViewBatch",
    "Workspace",
    "__version__",
    "adjust",
    "blend",
    "calibrate",
    "collapse",
    "compare",
    "convert_color",
    "corners",
    "decode",
    "default_context",
    "download",
    "encode",
    "expect",
    "filter2d",
    "frame_budget",
    "gaussian_blur",
    "gaussian_pyramid",
    "info",
    "judge",
    "laplacian_pyramid",
    "load",
    "pyr_down",
    "pyr_up",
    "resize",
    "separable",
    "submit_decode",
    "submit_encode",
    "submit_load",
    "track",
    "upload",
    "warp",
]
