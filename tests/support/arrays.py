"""Arrays to work on, and other libraries' ways to hand them over."""

import numpy as np


def noise(*shape, dtype="uint8", seed=0):
    """Integers have their whole range, and the others 0 to 1."""
    random = np.random.default_rng([*shape, seed])
    if np.dtype(dtype).kind == "f":
        return random.random(shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


class Producer:
    """Has DLPack alone, and notes what it is asked."""

    def __init__(self, values):
        self.values = values

    def __dlpack_device__(self):
        return self.values.__dlpack_device__()

    def __dlpack__(self, **asked):
        self.asked = asked
        return self.values.__dlpack__(**asked)


class CudaArray:
    def __init__(self, values, **changes):
        self.values = values
        self.__cuda_array_interface__ = values.__cuda_array_interface__ | changes
