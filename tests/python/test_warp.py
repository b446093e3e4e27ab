import math

import numpy as np
import pytest
from arrays import noise
from by_pillow import warped
from numpy.testing import assert_allclose, assert_array_equal

import pixrush as px

FILTERS = ["nearest", "bilinear", "bicubic"]


def random_matrix(random, kind):
    angle, scale = random.uniform(-math.pi, math.pi), random.uniform(0.4, 2)
    cosine, sine = scale * math.cos(angle), scale * math.sin(angle)
    x, y = random.uniform(0, 30, 2)
    return {
        "turn": [cosine, sine, x, -sine, cosine, y],
        "scale": [round(cosine, 1), 0, round(x, 1), 0, round(sine, 1), round(y, 1)],
        "shift": [1, 0, round(x) / 2 - 7, 0, 0.5, round(y) - 15],
        "perspective": [cosine, sine, x, -sine, cosine, y, *random.uniform(-0.03, 0.03, 2)],
    }[kind]


@pytest.mark.parametrize("kind", ["turn", "scale", "shift", "perspective"])
@pytest.mark.parametrize("filter", FILTERS)
def test_bytes_are_pillows(device, filter, kind):
    random = np.random.default_rng([len(filter), len(kind)])
    count = 48 if device == "cpu" else 8
    images = [noise(*random.integers(1, 60, 2), 1 + i % 4, seed=i) for i in range(count)]
    matrices = [random_matrix(random, kind) for _ in images]
    batch = px.warp(images, matrices, width=37, height=21, filter=filter, device=device)
    for pixels, matrix, result in zip(images, matrices, px.download(batch), strict=True):
        assert_array_equal(result, warped(pixels, matrix, (37, 21), filter))


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize("fill", [(7,), (90, 128), (1, 2, 3), (250, 30, 9, 100)])
def test_the_fill_is_pillows(device, filter, fill):
    pixels, matrix = noise(20, 30, len(fill)), [0.8, 0.5, -9, -0.5, 0.8, 4]
    result = px.warp(pixels, matrix, filter=filter, fill=fill, device=device)
    assert_array_equal(result.numpy(), warped(pixels, matrix, (30, 20), filter, fill))


@pytest.mark.parametrize(
    "matrix",
    [
        [0.1, 0.001, 32_900.3, 0.002, 0.1, 0.45],  # This is beyond Pillow's fixed point.
        [-0.1, 0, 33_000, 0, -0.1, 3],
        [0.3, 0, -30.15, 0, 0.1, -0.95],  # These sums cross 0, and fall on whole numbers.
        [1e300, 0, 0, 0, 1, 0],
        [0, 0, 5, 0, 0, 1],
    ],
)
def test_nearest_adds_its_steps_as_pillow_does(device, matrix):
    pixels = noise(3, 33_001, 1)
    result = px.warp(pixels, matrix, width=700, height=35, device=device)
    assert_array_equal(result.numpy(), warped(pixels, matrix, (700, 35)))


def test_points_at_infinity_are_filled(device):
    matrix = [1, 0, 0, 0, 1, 0, -2, 0]  # The first column's denominator is 0.
    result = px.warp(noise(4, 4, 3), matrix, filter="bilinear", fill=9, device=device)
    assert_array_equal(result.numpy(), 9)


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize("dtype", ["uint16", "int16", "float16", "float32"])
def test_other_types_are_pillows_floats(device, dtype, filter):
    pixels = (noise(17, 23, 3) * np.float32(3)).astype(dtype)
    matrix = [0.9, 0.3, -2, -0.3, 0.9, 5]
    result = px.warp(pixels, matrix, filter=filter, device=device).numpy()
    planes = [warped(pixels[..., [c]].astype("f"), matrix, (23, 17), filter) for c in range(3)]
    expected = np.dstack(planes).clip(0 if dtype == "uint16" else None)
    assert result.dtype == dtype
    assert_allclose(result, expected, rtol=0, atol=1e-3 if dtype == "float32" else 0.5)


def test_transparent_colours_do_not_bleed_in_any_type(device):
    pixels = np.zeros((2, 2, 4), np.float32)
    pixels[:, 0], pixels[:, 1] = (1, 0, 0, 1), (0, 1, 0, 0)
    result = px.warp(pixels, [1, 0, 0.5, 0, 1, 0], width=1, filter="bilinear", device=device)
    assert_array_equal(result.numpy()[0, 0], (1, 0, 0, 0.5))


def test_a_matrix_has_several_forms():
    pixels = noise(2, 9, 11, 3)
    affine = np.array([[0.9, 0.2, 1], [-0.2, 0.9, 2]])
    square = np.vstack([affine, [0.01, 0.02, 1]])
    for forms in (
        [affine.ravel(), affine, [affine, affine], [affine, affine.ravel().tolist()]],
        [square.ravel()[:8], square, 4 * square, np.stack([square, square])],
    ):
        expected = [warped(image, forms[0], (11, 9)) for image in pixels]
        for form in forms:
            assert_array_equal(px.warp(pixels, form).numpy(), expected)


def test_stacks_and_planes_need_no_other_call(gpu):
    pixels, matrix = noise(3, 18, 35, 3), [0.8, 0.5, -9, -0.5, 0.8, 4]
    expected = [warped(image, matrix, (35, 18), "bilinear") for image in pixels]
    assert_array_equal(px.warp(px.upload(pixels), matrix, filter="bilinear").numpy(), expected)
    planes = pixels.transpose(0, 3, 1, 2).copy()
    out = np.empty_like(planes).transpose(0, 2, 3, 1)
    px.warp(planes, matrix, filter="bilinear", layout="chw", out=out, engine="cuda")
    assert_array_equal(out, expected)


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        ([1, 0, 0, 0, 1], {}, "a matrix is 6"),
        ([[1, 0, 0, 0, 1, 0], [1]], {}, "a matrix is 6"),
        ([[1, 0, 0, 0, 1, 0]] * 3, {}, "3 matrices for 2 images"),
        ([1, 0, math.nan, 0, 1, 0], {}, "the matrix holds nan"),
        (np.zeros((3, 3)), {}, "cannot be 0"),
        ([1, 0, 0, 0, 1, 0], {"filter": "lanczos"}, "nearest, bilinear"),
        ([1, 0, 0, 0, 1, 0], {"width": 0}, "the width is 0"),
        ([1, 0, 0, 0, 1, 0], {"fill": 256}, "the fill is 256"),
    ],
)
def test_wrong_arguments_are_named(matrix, options, message):
    with pytest.raises(px.Error, match=message):
        px.warp(noise(2, 4, 4, 3), matrix, **options)
