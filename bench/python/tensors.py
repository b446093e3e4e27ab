"""The PyTorch tensors that the operators are measured on."""

import functools

import torch
from common import SETS, repeated

import pixrush as px

WORKING_SET_BYTES = 256 << 20

# The number of images, and their height and width.
Shape = tuple[int, int, int]
UHD: Shape = (1, 2160, 3840)
HD: Shape = (1, 1080, 1920)
MANY_HD: Shape = (32, 1080, 1920)
MANY_WEB: Shape = (256, 375, 500)
MANY_SMALL: Shape = (256, 224, 224)
ONE_SMALL: Shape = (1, 224, 224)


@functools.cache
def pictures(shape: Shape) -> torch.Tensor:
    """Returns the set `hd` in that shape, as N x height x width x 3 bytes on the GPU."""
    count, height, width = shape
    images = px.decode(repeated(sorted((SETS / "hd").iterdir()), count))
    return torch.from_dlpack(px.resize(images, width=width, height=height))


def copies_for(call_bytes: int) -> int:
    """Returns how many copies of a call's tensors must take turns to outgrow the GPU's cache."""
    return max(2, -(-WORKING_SET_BYTES // call_bytes))
