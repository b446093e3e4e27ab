import runpy

import cv2
import numpy as np
import pytest
from arrays import noise
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from programs import ROOT

import pixrush as px

BORDERS = {
    "reflect101": cv2.BORDER_REFLECT_101,
    "replicate": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT,
    "wrap": cv2.BORDER_WRAP,
    "constant": cv2.BORDER_CONSTANT,
}


def weights(*shape, low=0):
    """Returns random weights whose absolute values sum to 1."""
    drawn = np.random.default_rng(shape).uniform(low, 1, shape)
    return (drawn / np.abs(drawn).sum()).astype("float32")


def in_opencv(call, pixels, border, margin=20, value=0):
    """Pads the image first, since OpenCV's filters take neither `wrap` nor a custom constant."""
    padded = cv2.copyMakeBorder(pixels, *[margin] * 4, BORDERS[border], value=[value] * 4)
    return np.atleast_3d(call(padded))[margin:-margin, margin:-margin]


def assert_near(result, expected):
    assert result.dtype == expected.dtype
    tolerance = 1e-5 if expected.dtype.kind == "f" else 1
    assert_allclose(result.numpy().astype(float), np.atleast_3d(expected), rtol=0, atol=tolerance)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
def test_filters_are_near_opencvs(device, dtype, border):
    options = {"border": border, "border_value": 1, "device": device}
    for shape, (height, width) in [((9, 23, 3), (4, 5)), ((3, 2, 2), (15, 9))]:
        pixels = noise(*shape, dtype=dtype)
        kernel = weights(height, width, low=-0.3)
        assert_near(
            px.filter2d(pixels, kernel, **options),
            in_opencv(lambda p, k=kernel: cv2.filter2D(p, -1, k), pixels, border, value=1),
        )
        rows = weights(width), weights(height, low=-0.3)
        assert_near(
            px.separable(pixels, *rows, **options),
            in_opencv(lambda p, k=rows: cv2.sepFilter2D(p, -1, *k), pixels, border, value=1),
        )


@pytest.mark.parametrize(("side", "share"), [(3, 0.002), (7, 0.005), (15, 0.01), (31, 0.02)])
def test_few_bytes_are_off_by_one(side, share):
    pixels = noise(100, 200, 1)
    kernel = weights(side, side)
    exact = cv2.filter2D(pixels.astype("float64"), -1, kernel)
    result = px.filter2d(pixels, kernel).numpy()[..., 0]
    assert np.abs(result - exact).max() < 1
    assert np.mean(result != np.rint(exact)) < share


def test_a_box_leaves_every_level_as_it_is():
    levels = [np.full((1, 1), level, "uint8") for level in range(256)]
    for side in (3, 15, 25):
        batch = px.filter2d(levels, np.full((side, side), 1 / side**2))
        assert [image.numpy().item() for image in batch] == list(range(256))


def test_whole_weights_are_exact_and_ties_go_to_even(device):
    pixels = noise(9, 50, 3)
    sobel = np.outer([1, 2, 1], [-1, 0, 1])
    slopes = px.filter2d(pixels, sobel, dtype="int16", device=device)
    assert_array_equal(slopes.numpy(), cv2.Sobel(pixels, cv2.CV_16S, 1, 0))
    halved = px.filter2d(pixels, sobel, scale=0.5, offset=100, device=device)
    assert_array_equal(halved.numpy(), np.rint(slopes.numpy() / 2 + 100).clip(0, 255))


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_gaussians_of_all_sizes_are_opencvs(dtype):
    pixels = noise(37, 41, 3, dtype=dtype)
    for sigma in [0, *np.geomspace(0.05, 30, 60)]:
        for size in range(1, 24, 2) if sigma == 0 else (0, 3, 7):
            expected = cv2.GaussianBlur(pixels, (size, size), sigma)
            result = px.gaussian_blur(pixels, sigma, size=size)
            assert_array_equal(result.numpy(), expected, f"sigma {sigma}, size {size}")


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
def test_gaussians_are_opencvs(device, dtype, border):
    for shape, sigmas in [((7, 30, 4), (1.2, 0.6)), ((1, 3, 1), (2, 4))]:
        pixels = noise(*shape, dtype=dtype)
        expected = in_opencv(
            lambda p, s=sigmas: cv2.GaussianBlur(p, (0, 0), s[0], sigmaY=s[1]), pixels, border
        )
        result = px.gaussian_blur(
            pixels, sigmas[0], sigma_down=sigmas[1], border=border, device=device
        )
        assert_near(result, expected)
        if dtype.startswith("uint"):
            assert_array_equal(result.numpy(), expected)


@pytest.mark.parametrize(("precision", "share"), [("accurate", 1e-6), ("fast", 2**-11 + 1e-5)])
@pytest.mark.parametrize("side", [3, 15])
def test_halves_keep_their_stated_error(device, side, precision, share):
    pixels = (noise(12, 40, 1, dtype="float32") * 2000 - 500).astype("float16")
    kernel, row = weights(side, side, low=-0.5), weights(side, low=-0.5)
    for result, whole in [
        (px.filter2d(pixels, kernel, precision=precision, device=device), kernel),
        (px.separable(pixels, row, precision=precision, device=device), np.outer(row, row)),
    ]:
        exact = cv2.filter2D(pixels.astype("float64"), -1, whole)
        sizes = cv2.filter2D(np.abs(pixels).astype("float64"), -1, np.abs(whole))
        rounding = np.spacing(np.abs(result.numpy()[..., 0])).astype(float) / 2
        assert np.all(np.abs(result.numpy()[..., 0] - exact) <= rounding + share * sizes)


def test_each_image_may_have_its_own_kernel(device):
    images = [noise(5, 9, 3), None, noise(8, 4, 1, dtype="float32")]
    for call, kernels in [
        (px.filter2d, [weights(3, 3), [[1]], weights(2, 5).tolist()]),
        (px.filter2d, weights(3, 2, 4)),
        (px.separable, [weights(3), [1], weights(6).tolist()]),
        (px.separable, weights(3, 4)),
        (px.gaussian_blur, [0.5, 1, 2]),
    ]:
        batch = call(images, kernels, device=device)
        assert batch[1] is None
        for i in (0, 2):
            assert_array_equal(batch[i].numpy(), call(images[i], kernels[i]).numpy())


def test_opencvs_columns_of_weights_are_one_kernel():
    pixels = noise(9, 9, 3)
    column = cv2.getGaussianKernel(5, 1)
    result = px.separable(pixels, column, mode="bgr")
    assert result.mode == "bgr"
    assert_near(result, cv2.sepFilter2D(pixels, -1, column, column))


@pytest.mark.parametrize(
    ("metric", "norm"),
    [("absolute", cv2.NORM_L1), ("squared", cv2.NORM_L2SQR), ("largest", cv2.NORM_INF)],
)
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
def test_distances_are_opencvs_norms(device, dtype, metric, norm):
    *images, target = noise(3, 11, 13, 3, dtype=dtype)
    expected = [cv2.norm(image.astype(float), target.astype(float), norm) for image in images]
    scores = px.compare(images, target, metric, device=device)
    assert (scores.dtype, scores.device) == ("float64", device)
    assert_allclose(scores.numpy(), expected, rtol=1e-13)
    out = np.empty(2)
    px.compare(images, [images[0], target], metric, out=out, engine=device[:4])
    assert_allclose(out, [0, expected[1]], rtol=1e-13)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: px.filter2d(p, [1, 2]), r"the shape \(2,\), and needs 2 axes"),
        (lambda p: px.filter2d(p, [[1, 2], [3]]), "no array of numbers"),
        (lambda p: px.filter2d(p, [[]]), "is 0 x 1"),
        (lambda p: px.filter2d(p, [[1]], border="mirror"), "'mirror' is none of reflect101"),
        (lambda p: px.filter2d(p, [[1]], dtype="float64"), "'float64' is none of"),
        (lambda p: px.separable([p] * 2, [[1], [2]], [[1]] * 3), "2 of across and 3 of down"),
        (lambda p: px.separable([p] * 2, [[1]] * 3), "3 kernels for 2 images"),
        (lambda p: px.gaussian_blur(p), "needs a sigma or a size"),
        (lambda p: px.gaussian_blur(p, size=-3), "size cannot be -3"),
        (lambda p: px.gaussian_blur(p, 1, out=p), "same stretch of memory"),
        (lambda p: px.compare(p, p, "mean"), "'mean' is none of absolute"),
    ],
)
def test_wrong_calls_say_what_is_wrong(call, message):
    with pytest.raises(px.Error, match=message):
        call(noise(3, 3, 1))


def test_the_example_draws_edges(save, monkeypatch):
    pixels = save("in.png", "L")
    monkeypatch.setattr("sys.argv", ["edges.py", "in.png", "out.png"])
    runpy.run_path(str(ROOT / "examples/edges.py"))
    slopes = cv2.Sobel(cv2.GaussianBlur(pixels, (0, 0), 1.5), cv2.CV_16S, 1, 0)
    with Image.open("out.png") as written:
        assert_array_equal(written, np.rint(slopes / 2 + 128).clip(0, 255))
