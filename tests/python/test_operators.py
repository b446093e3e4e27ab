"""What all operators share, tested with the simplest operator."""

import gc
import pickle
import time
import weakref

import numpy as np
import pytest
from arrays import CudaArray, noise
from numpy.testing import assert_array_equal

import pixrush as px

PIXELS = np.random.default_rng(1).integers(0, 256, (2, 9, 23, 3), np.uint8)
SWAPPED = PIXELS[..., ::-1]


def test_one_image_gives_an_image_and_several_a_batch(device):
    one = px.convert_color(PIXELS[0], "bgr", device=device)
    assert isinstance(one, px.Image)
    for several in (PIXELS, list(PIXELS), px.convert_color(PIXELS, "rgb", device=device)):
        assert_array_equal(px.convert_color(several, "bgr", device=device).numpy(), SWAPPED)
    assert len(px.convert_color([], "bgr", device=device)) == 0


def test_results_stay_where_the_inputs_are_unless_told(gpu):
    def where(images, **options):
        result = px.convert_color(images, "bgr", **options)
        assert_array_equal(result.numpy(), SWAPPED)
        return result.device, result[0].engine

    assert where(PIXELS) == ("cpu", "cpu")
    assert where(PIXELS, engine="cuda") == ("cpu", "cuda")
    assert where(px.upload(PIXELS)) == (gpu, "cuda")
    assert where(px.upload(PIXELS), device="cpu") == ("cpu", "cuda")
    assert where(px.upload(PIXELS), engine="cpu") == (gpu, "cpu")


def test_layouts_and_outputs_of_any_strides(device):
    out = np.zeros((2, 3, 9, 23), np.uint8)
    planes = PIXELS.transpose(0, 3, 1, 2).copy()
    engine = device[:4]
    px.convert_color(planes, "bgr", layout="chw", out=out.transpose(0, 2, 3, 1), engine=engine)
    assert_array_equal(out, planes[:, ::-1])


@pytest.mark.parametrize("picked", [slice(None), slice(None, None, 2), slice(None, None, -1)])
def test_an_array_on_the_gpu_gives_what_its_images_give_alone(gpu, picked):
    pixels = noise(5, 9, 23, 3)
    whole = px.upload(pixels)
    address, stride = whole.__cuda_array_interface__["data"][0], pixels[0].nbytes
    indices = range(5)[picked]
    array = CudaArray(
        whole,
        data=(address + indices[0] * stride, False),
        shape=pixels[picked].shape,
        strides=pixels[picked].strides,
    )
    for call in (
        lambda images, **out: px.convert_color(images, "gray", **out),
        lambda images, **out: px.resize(images, width=7, height=12, **out),
        lambda images, **out: px.gaussian_blur(images, 1.4, **out),
        px.pyr_down,
        px.pyr_up,
        lambda images, **out: px.collapse(px.laplacian_pyramid(images, 3), **out),
    ):
        expected = call(pixels[picked]).numpy()
        result = call(array)
        assert_array_equal(result.numpy(), expected)
        assert_array_equal(result[-1].numpy(), expected[-1])
        out = px.upload(np.zeros_like(expected))
        assert len(call(array, out=CudaArray(out))) == len(indices)
        assert_array_equal(out.numpy(), expected)


def test_outputs_may_lie_side_by_side_but_not_over_each_other():
    canvas = np.zeros((9, 46, 3), np.uint8)
    px.convert_color(PIXELS, "bgr", out=[canvas[:, :23], canvas[:, 23:]])
    assert_array_equal(canvas, np.hstack(list(SWAPPED)))
    taller = np.zeros((12, 46, 3), np.uint8)
    for second in (taller[:9, 22:45], taller[3:, 1:24], taller[1:10, :23]):
        with pytest.raises(px.Error, match="output 1 is in the place of an earlier one"):
            px.convert_color(PIXELS, "bgr", out=[taller[:9, 5:28], second])


def test_a_failed_entry_is_passed_on(device, photo):
    batch = px.decode([b"junk", photo[0]], on_error="keep", device=device)
    result = px.convert_color(batch, "bgr")
    assert result[0] is None
    assert [(error.index, error.kind) for error in result.errors] == [(0, "not_an_image")]
    assert_array_equal(result[1].numpy(), photo[1][..., ::-1])


def test_an_input_may_be_dropped_at_once_and_is_freed_later(gpu):
    foreign = CudaArray(px.upload(PIXELS[0]))
    watch = weakref.ref(foreign)
    result = px.convert_color(foreign, "bgr")
    del foreign
    assert_array_equal(result.numpy(), SWAPPED[0])
    time.sleep(0.001)  # Calls in quick succession do not all look for finished work.
    px.convert_color(result, "rgb").numpy()
    gc.collect()
    assert watch() is None


def test_a_workspace_grows_once(gpu):
    workspace = px.Workspace()
    many = list(px.upload(PIXELS)) * 5
    assert workspace.nbytes == 0
    px.convert_color(many, "bgr", workspace=workspace)
    grown = workspace.nbytes
    assert_array_equal(px.convert_color(many, "bgr", workspace=workspace)[9].numpy(), SWAPPED[1])
    assert workspace.nbytes == grown > 0


def test_a_tensor_is_an_array_and_moves_between_devices(gpu):
    expected = np.abs(PIXELS.astype(int) - PIXELS[0]).sum(axis=(1, 2, 3))
    scores = px.compare(PIXELS, PIXELS[0])
    assert (scores.shape, scores.dtype, scores.device, len(scores)) == ((2,), "float64", "cpu", 2)
    assert_array_equal(np.from_dlpack(scores), expected)
    moved = scores.copy(gpu)
    assert moved.device == gpu
    assert_array_equal(moved.numpy(), expected)
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(scores)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"devise": "cpu"}, TypeError, "unexpected keyword argument 'devise'"),
        ({"engine": "fast"}, ValueError, "'fast' is none of"),
        ({"workspace": 5}, TypeError, "must be a pixrush.Workspace"),
        ({"out": PIXELS}, ValueError, "same stretch of memory"),
        ({"out": np.zeros((3, 9, 23, 3), np.uint8)}, ValueError, "3 outputs for 2 images"),
        ({"out": np.zeros((2, 9, 23, 4), np.uint8)}, ValueError, "23 x 9 x 4 of uint8"),
    ],
)
def test_wrong_calls_say_why(options, error, message):
    with pytest.raises(error, match=message):
        px.convert_color(PIXELS, "bgr", **options)


def test_a_layout_is_for_the_bare_arrays_of_a_call_and_wrong_without_any():
    image = px.upload(PIXELS[0], device="cpu")
    planes = PIXELS[0].transpose(2, 0, 1)
    assert px.compare(planes, image, layout="chw").numpy() == [0]
    assert px.compare([image, planes], [image], layout="chw").numpy().tolist() == [0, 0]
    for call in (
        lambda: px.compare(image, image, layout="chw"),
        lambda: px.convert_color(image, "gray", mode="bgr"),
        lambda: px.encode([image], "png", mode="bgr"),
    ):
        with pytest.raises(ValueError, match="has its own mode and layout"):
            call()


def test_a_wrong_tensor_is_named():
    with pytest.raises(TypeError, match="out must be an array"):
        px.compare(PIXELS[0], PIXELS[0], out=[1])
