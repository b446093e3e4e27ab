"""Random arrays, and objects that export an array through one protocol only."""

import numpy as np


def noise(*shape, dtype="uint8", seed=0):
    """Integer samples cover their whole range, and floating-point samples 0 to 1."""
    random = np.random.default_rng([*shape, seed])
    if np.dtype(dtype).kind == "f":
        return random.random(shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


class Producer:
    """Exports an array through DLPack only, and records the consumer's arguments."""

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
