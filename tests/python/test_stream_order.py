"""The order of work across streams, with a stand-in for PyTorch, so that the emulator runs it too.

Stream 2, the thread's own, serves as the side stream. An emulated stream runs only when something
waits for it, so a missing wait gives old pixels.
"""

import os
import sys
import types

import numpy as np
import pytest
from arrays import CudaArray
from numpy.testing import assert_array_equal
from programs import python

import pixrush as px

SIDE = 2


def flat(level):
    return px.upload(np.full((8, 8, 3), level, np.uint8))


def copy(image, **options):
    return px.convert_color(image, "rgb", **options)


class Tensor:
    """Exports an image's memory, but knows nothing of the pending work on it."""

    def __init__(self, image):
        self.image = image
        self.asked = []

    def __dlpack_device__(self):
        return self.image.__dlpack_device__()

    def __dlpack__(self, stream, **options):
        self.asked.append(stream)
        return self.image.__dlpack__(stream=-1, **options)


@pytest.fixture
def side_is_current(monkeypatch):
    cuda = types.SimpleNamespace(current_stream=lambda _: types.SimpleNamespace(cuda_stream=SIDE))
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(Tensor=Tensor, cuda=cuda))


def test_an_image_given_as_out_carries_the_work_on_it(gpu):
    for read in (
        lambda target: target.numpy(),
        lambda target: copy(target).numpy(),
        lambda target: px.download(CudaArray(target)),
        lambda target: px.decode(px.encode(target, "png"), device="cpu"),
    ):
        target = flat(0)
        copy(flat(255), out=target, stream=SIDE)
        assert_array_equal(read(target), 255)


def test_an_image_is_written_only_after_its_readers_on_other_streams(gpu):
    image = flat(7)
    before = copy(image, stream=SIDE)
    copy(flat(9), out=image)
    assert_array_equal(image.numpy(), 9)
    assert_array_equal(before.numpy(), 7)


def test_the_cuda_array_interface_needs_no_stream(gpu):
    result = copy(flat(255), stream=SIDE)
    assert result.__cuda_array_interface__["stream"] is None
    assert_array_equal(px.download(Tensor(result)), 255)


@pytest.mark.usefixtures("side_is_current")
@pytest.mark.parametrize("named", [None, 0])
def test_a_librarys_array_is_read_after_its_current_streams_work(gpu, named):
    tensor = Tensor(copy(flat(255), stream=SIDE))
    assert_array_equal(px.download([flat(1), tensor], stream=named)[1], 255)
    assert tensor.asked == [-1]


@pytest.mark.usefixtures("side_is_current")
def test_a_call_runs_on_the_current_stream_of_its_arrays_library(gpu):
    tensor = Tensor(flat(255))
    result = copy(tensor)
    px.upload(np.zeros((8, 8, 3), np.uint8), out=tensor, stream=SIDE)
    assert_array_equal(result.numpy(), 255)

    copy(flat(5), out=tensor)
    assert_array_equal(px.download(tensor, stream=SIDE), 5)


@pytest.mark.skipif("emulated" not in px.__file__, reason="it needs the emulator's second GPU")
def test_a_tensor_is_exported_with_its_own_gpu_current():
    script = """
    import sys, types
    import numpy as np
    import pixrush as px

    class Tensor:
        image = px.upload(np.full((2, 2, 3), 7, np.uint8), device="cuda:1")
        __dlpack_device__ = image.__dlpack_device__
        def __dlpack__(self, **options):
            print(px.default_context().device)  # PyTorch refuses unless this is the tensor's.
            return self.image.__dlpack__(**options)

    cuda = types.SimpleNamespace(current_stream=lambda _: types.SimpleNamespace(cuda_stream=0))
    sys.modules["torch"] = types.SimpleNamespace(Tensor=Tensor, cuda=cuda)
    print(px.convert_color(Tensor(), "gray").numpy().max(), px.default_context().device)
    """
    two_gpus = os.environ | {"PIXRUSH_EMULATED_GPUS": "2"}
    assert python(script, env=two_gpus) == ["cuda:1", "7 cuda:0"]
