"""Uploads, downloads, `out`, and the protocols by which arrays come and go."""

import ctypes
import gc
import weakref

import numpy as np
import pytest
from arrays import CudaArray, Producer
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

import pixrush as px

DTYPES = [np.uint8, np.uint16, np.int16, np.float16, np.float32]


def ramp(*shape, dtype=np.uint8):
    return (np.arange(np.prod(shape)) % 251).astype(dtype).reshape(shape)


@st.composite
def strided_arrays(draw):
    shape = draw(st.tuples(st.integers(1, 20), st.integers(1, 20), st.integers(1, 4)))
    steps = draw(st.tuples(*[st.sampled_from([1, 1, -1, 2, -3])] * 3))
    order = draw(st.permutations(range(3)))
    whole = ramp(*(shape[a] * abs(steps[a]) for a in order), dtype=draw(st.sampled_from(DTYPES)))
    values = whole.transpose(np.argsort(order))[tuple(slice(None, None, s) for s in steps)]
    values.flags.writeable = draw(st.booleans())
    return np.broadcast_to(values[:1], shape) if draw(st.integers(0, 5)) == 0 else values


@given(st.lists(strided_arrays(), min_size=1, max_size=5))
def test_arrays_of_any_strides_go_up_and_come_back(device, arrays):
    batch = px.upload(arrays, device=device)
    assert batch.device == device
    for _ in range(2):
        for back, sent in zip(px.download(batch), arrays, strict=True):
            assert_array_equal(back, sent, strict=True)


def test_one_image_or_a_stack_of_them_is_taken(device):
    grey, stack = ramp(5, 7), ramp(4, 3, 5, 7)
    for one in (grey, Image.fromarray(grey), memoryview(grey), px.upload(grey)):
        image = px.upload(one, device=device)
        assert (image.mode, image.device) == ("gray", device)
        assert_array_equal(px.download(image), grey[..., None], strict=True)
    batch = px.upload(stack, layout="chw", mode="bgr", device=device)
    assert_array_equal(batch.numpy(), stack.transpose(0, 2, 3, 1), strict=True)
    assert batch[3].mode == "bgr"


def test_samples_need_no_alignment_on_the_host(device):
    unaligned = np.frombuffer(bytes(range(13)), np.uint16, offset=1).reshape(2, 3, 1)
    assert_array_equal(px.upload(unaligned, device=device).numpy(), unaligned)


def test_failed_entries_keep_their_places(photo):
    batch = px.decode([b"", photo[0]], on_error="keep")
    for same in (batch, batch.copy("cpu"), px.upload(batch)):
        assert [error.kind for error in same.errors] == ["not_an_image"]
    for images in (batch, list(batch)):
        missing, pixels = px.download(images)
        assert missing is None
        assert_array_equal(pixels, photo[1])
    out = np.zeros_like(photo[1])
    px.download(batch, out=[None, out])
    assert_array_equal(out, photo[1])
    batch.errors.clear()
    with pytest.raises(BufferError, match="entry 0 failed"):
        batch.numpy()


@pytest.mark.parametrize(
    ("arrays", "options", "raised", "words"),
    [
        (["a.jpg"], {}, TypeError, "not str"),
        (None, {}, TypeError, "not NoneType"),
        (Image.new("P", (2, 2)), {}, TypeError, "Pillow's mode P"),
        ([np.zeros((2, 2))], {}, TypeError, "of float64"),
        ([np.zeros((2, 2), ">u2")], {}, TypeError, "of >u2"),
        ([np.zeros((2, 2), bool)], {}, TypeError, "of bool"),
        ([ramp(2, 2), ramp(4)], {}, ValueError, r"image 1 has the shape \(4\)"),
        ([ramp(3, 8, 8)], {}, ValueError, "layout='chw'"),
        ([ramp(0, 8, 3)], {}, ValueError, "no pixel"),
        ([ramp(2, 2, 3)], {"mode": "gray"}, ValueError, "cannot be mode gray"),
        ([ramp(2, 2, 3)], {"layout": "whc"}, ValueError, "none of hwc, chw"),
        ([ramp(2, 2, 3)], {"out": [ramp(2, 3, 3)]}, ValueError, "its output 3 x 2 x 3"),
    ],
)
def test_a_wrong_upload_is_named(arrays, options, raised, words):
    with pytest.raises(raised, match=words):
        px.upload(arrays, **options)


def test_an_image_is_not_read_in_another_mode_or_layout():
    image = px.upload(ramp(3, 3, 3))
    for options in ({"mode": "bgr"}, {"layout": "chw"}):
        with pytest.raises(ValueError, match="convert nothing"):
            px.upload(image, **options)


def test_outputs_that_overlap_an_input_or_each_other_are_refused():
    stack = ramp(3, 4, 4, 1)
    with pytest.raises(ValueError, match="same stretch of memory as an input"):
        px.download(stack[:2], out=stack[:0:-1])
    with pytest.raises(ValueError, match="output 1 is in the place of an earlier one"):
        px.download(stack[:2], out=[stack[2], stack[2]])
    assert_array_equal(stack, ramp(3, 4, 4, 1))
    px.download(stack[:2:2], out=stack[1:2])
    assert_array_equal(stack[1], stack[0])


def test_exported_memory_is_not_reused_at_once_even_if_it_was_an_output(photo, gpu):
    def address(image):
        return image.__cuda_array_interface__["data"][0]

    context = px.Context()
    exported = address(context.decode(photo[0], out=context.decode(photo[0])))
    assert exported not in [address(context.decode(photo[0])) for _ in range(3)]


def test_a_decode_fills_arrays_of_any_strides(photo):
    data, pixels = photo
    planes = np.zeros((2, 3, 21, 37), np.uint8)
    batch = px.decode([data, data], out=planes.transpose(0, 2, 3, 1))
    assert_array_equal(planes, [pixels.transpose(2, 0, 1)] * 2)
    assert np.shares_memory(np.from_dlpack(batch, copy=False), planes)

    canvas = np.zeros((30, 80, 3), np.uint8)
    px.submit_decode([data, data], out=[canvas[:21, :37], canvas[9:, 76:39:-1]]).get()
    assert_array_equal(canvas[:21, :37], pixels)
    assert_array_equal(canvas[9:, 40:77], pixels[:, ::-1])
    assert canvas.sum() == 2 * pixels.sum()

    grey = np.zeros((2, 21, 37), np.uint8)
    px.decode([data, data], mode="gray", out=grey)
    assert_array_equal(grey[1], Image.fromarray(pixels).convert("L"))


def test_a_batch_can_be_filled_again(photo, device):
    batch = px.upload(np.zeros((2, 21, 37, 3), np.uint8), device=device)
    again = px.decode([photo[0]] * 2, out=batch)
    assert again.device == device
    assert again.__dlpack__(copy=False) is not None
    on_host = np.zeros(batch.shape, np.uint8)
    px.download(batch, out=on_host)
    assert_array_equal(on_host, [photo[1]] * 2)


def test_a_result_keeps_its_output_alive_and_no_longer(photo):
    out = np.zeros((21, 37, 3), np.uint8)
    alive = weakref.ref(out)
    view = np.from_dlpack(px.decode(photo[0], out=out))
    del out
    assert alive() is not None
    assert_array_equal(view, photo[1])
    del view
    assert alive() is None


def test_an_unsuitable_output_is_refused_and_untouched(photo):
    valid = np.zeros((21, 37, 3), np.uint8)
    frozen = valid.view()
    frozen.flags.writeable = False
    for out, words in [
        ([frozen], "output 0 is read-only"),
        ([Producer(frozen)], "output 0 is read-only"),
        ([np.lib.stride_tricks.as_strided(valid, strides=(0, 3, 1))], "overlapping"),
        ([valid[1:]], "its output 37 x 20 x 3"),
        ([valid.view(np.uint8).transpose(2, 0, 1)], "transposed view"),
        ([valid.astype(np.uint16)], "of uint16"),
        ([], "0 outputs for 1"),
    ]:
        with pytest.raises(ValueError, match=words):
            px.decode([photo[0]], out=out)
    assert not valid.any()


def test_memory_on_the_wrong_device_is_refused(photo, gpu):
    on_gpu, on_host = px.decode(photo[0]), np.zeros((21, 37, 3), np.uint8)
    for call in (
        lambda: px.decode(photo[0], device="cpu", out=on_gpu),
        lambda: px.decode(photo[0], device="cuda", out=on_host),
        lambda: px.decode([photo[0]] * 2, out=[on_host, on_gpu]),
        lambda: px.Context("cpu").download(Producer(on_gpu)),
        lambda: px.download(on_host, out=on_gpu),
    ):
        with pytest.raises(ValueError, match=r"cuda:|device asked for|CPU alone"):
            call()


def test_numpy_shares_pixels_on_the_host_and_keeps_them_alive(photo):
    context = px.Context("cpu")
    batch = context.decode([photo[0]] * 3)
    views = [np.from_dlpack(batch)[1], np.asarray(batch)[1], batch[1].numpy()]
    assert all(np.shares_memory(view, np.from_dlpack(batch[1])) for view in views)
    assert not np.shares_memory(np.array(batch), views[0])
    assert not np.shares_memory(np.from_dlpack(batch, copy=True), views[0])
    del batch
    for _ in range(3):
        context.upload(np.zeros((3, 21, 37, 3), np.uint8))
        assert_array_equal(views.pop(), photo[1])
    context.release_memory()
    assert context.memory_use().output_bytes == 0


def test_numpy_copies_pixels_from_the_gpu(photo, gpu):
    image = px.decode(photo[0])
    assert_array_equal(np.asarray(image), photo[1])
    assert_array_equal(np.from_dlpack(image, device="cpu"), photo[1])
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(image, copy=False)
    with pytest.raises(BufferError, match="without a copy"):
        np.from_dlpack(image, device="cpu", copy=False)


def test_copies_go_between_any_devices(photo, gpu):
    for start in (px.decode(photo[0], device="cpu"), px.decode([photo[0]], device="cpu")):
        there = start.copy("cuda")
        assert (there.device, there.copy().device, there.copy("cpu").device) == (gpu, gpu, "cpu")
        assert_array_equal(there.copy().numpy(), start.numpy(), strict=True)


def test_only_images_of_one_shape_make_an_array(photo, device):
    stack = ramp(5, 4, 6, 3)
    batch = px.upload(stack, device=device)
    assert (batch.shape, batch.dtype) == (stack.shape, np.uint8)
    for part in (slice(1, 4), slice(None, None, 2), slice(None, None, -1)):
        assert_array_equal(np.from_dlpack(batch[part], device="cpu"), stack[part])
    with pytest.raises(BufferError, match="without a copy"):
        batch[::-1].__dlpack__(copy=False)

    for no_array, words in [
        (px.upload([stack[0], stack[0, 1:]], device=device), r"image 1 is \(3, 6, 3\)"),
        (px.decode([photo[0], b""], on_error="keep", device=device), "entry 1 failed"),
        (batch[:0], "empty"),
    ]:
        with pytest.raises(BufferError, match=words):
            no_array.__dlpack__()
        assert not hasattr(no_array, "shape")
        assert not hasattr(no_array, "__cuda_array_interface__")


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.values.__dlpack__(stream=stream)


@pytest.mark.parametrize("dtype", DTYPES)
def test_dlpack_of_both_versions_is_read(device, dtype):
    values = ramp(6, 5, 3, dtype=dtype)
    image = px.upload(values, device=device)
    for producer in (Producer(image), OldProducer(image)):
        assert_array_equal(px.download(producer), values, strict=True)
    assert_array_equal(px.download(Producer(values[1::2, ::-1])), values[1::2, ::-1], strict=True)


def test_a_producer_is_told_the_stream_on_a_gpu_only(gpu):
    on_gpu, on_host = Producer(px.upload(ramp(2, 2))), Producer(ramp(2, 2))
    for default in (None, 0, 1):
        px.download([on_gpu, on_host], stream=default)
        assert on_gpu.asked == {"stream": 1, "max_version": (1, 0)}
        assert on_host.asked == {"max_version": (1, 0)}


def test_the_capsule_is_of_the_version_asked_for_and_is_freed_if_nobody_takes_it():
    context = px.Context("cpu")
    image = context.upload(ramp(2, 2))
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
        ("PyCapsule_GetName", ctypes.pythonapi)
    )
    assert name_of(image.__dlpack__()) == name_of(image.__dlpack__(max_version=(0, 8)))
    assert name_of(image.__dlpack__()) == b"dltensor"
    assert name_of(image.__dlpack__(max_version=(1, 2))) == b"dltensor_versioned"
    del image
    gc.collect()
    context.release_memory()
    assert context.memory_use().output_bytes == 0


def test_the_cuda_array_interface_goes_both_ways(photo, gpu):
    stack = ramp(2, 21, 37, 3)
    batch = px.upload(stack)
    assert batch[1].__cuda_array_interface__ == {
        "version": 3,
        "data": (batch.__cuda_array_interface__["data"][0] + stack[0].size, False),
        "shape": (21, 37, 3),
        "strides": (111, 3, 1),
        "typestr": "|u1",
        "stream": None,
    }
    assert not hasattr(batch.copy("cpu"), "__cuda_array_interface__")
    assert_array_equal(px.download(CudaArray(batch, strides=None, stream=1)), stack)
    transposed = CudaArray(batch[0], shape=(37, 21, 3), strides=(3, 111, 1))
    assert_array_equal(px.upload(transposed).numpy(), stack[0].swapaxes(0, 1))
    px.decode(photo[0], out=CudaArray(batch[1]))
    assert_array_equal(batch.numpy(), [stack[0], photo[1]])
