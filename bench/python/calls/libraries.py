"""libwebp and OpenSlide, called through ctypes into memory that is reused, without the GIL."""

import ctypes
import os
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

CORES = len(os.sched_getaffinity(0))


def webp_decoder() -> Callable[[bytes], NDArray[np.uint8]]:
    """Returns a call for one thread. Its result lasts until its next call."""
    library = ctypes.CDLL("libwebp.so.7")
    library.WebPDecodeRGBInto.restype = ctypes.c_void_p
    memory = np.zeros(1 << 27, np.uint8)
    address = ctypes.c_void_p(memory.ctypes.data)
    # Each release of the GIL may cost a wait, so this call keeps it.
    get_info = ctypes.PyDLL("libwebp.so.7").WebPGetInfo

    def decode(file: bytes) -> NDArray[np.uint8]:
        width, height, size = ctypes.c_int(), ctypes.c_int(), ctypes.c_size_t(len(file))
        get_info(file, size, ctypes.byref(width), ctypes.byref(height))
        pitch = 3 * width.value
        if not library.WebPDecodeRGBInto(file, size, address, ctypes.c_size_t(memory.size), pitch):
            raise SystemExit("libwebp failed")
        return memory[: pitch * height.value].reshape(height.value, -1, 3)

    return decode


def slide_reader(path: str, side: int) -> Callable[[Sequence[int]], NDArray[np.uint8]]:
    """Returns a call for one thread, which reads the square at a box's top left corner."""
    from openslide_bin import libopenslide1 as library

    library.openslide_open.restype = ctypes.c_void_p
    slide = ctypes.c_void_p(library.openslide_open(os.fsencode(path)))
    if not slide:
        raise SystemExit("OpenSlide does not open the slide")
    read_region = library.openslide_read_region
    corner = [ctypes.c_int64] * 2
    read_region.argtypes = [ctypes.c_void_p, ctypes.c_void_p, *corner, ctypes.c_int32, *corner]
    bgra = np.zeros((side, side, 4), np.uint8)
    address, rgb = bgra.ctypes.data, bgra[..., 2::-1]

    def read(box: Sequence[int]) -> NDArray[np.uint8]:
        read_region(slide, address, box[0], box[1], 0, side, side)
        return rgb

    return read
