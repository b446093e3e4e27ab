import functools

import numpy as np
import pytest
from arrays import noise
from by_pillow import FILTERS, FITS, ORDER, resized
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import pixrush as px

resize = functools.partial(px.resize, order=ORDER)


@pytest.mark.parametrize("fit", ["stretch", *FITS])
@pytest.mark.parametrize("filter", FILTERS)
def test_bytes_are_pillows(device, filter, fit):
    random = np.random.default_rng([len(filter), len(fit)])
    for box in [(24, 24), (37, 18)] if device != "cpu" else random.integers(12, 150, (12, 2)):
        sizes = [*random.integers(9, 70, (8, 2)), box, (box[0], 31), (50, box[1]), (1, 1)]
        images = [noise(*size[::-1], 1 + (i + len(filter)) % 4) for i, size in enumerate(sizes)]
        batch = resize(images, width=box[0], height=box[1], fit=fit, filter=filter, device=device)
        for pixels, result in zip(images, px.download(batch), strict=True):
            assert_array_equal(result, resized(pixels, tuple(map(int, box)), filter, fit))


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize(
    ("size", "box"),
    [((2, 3001), (3, 7)), ((3001, 2), (1, 1)), ((7, 1), (1100, 2)), ((1000, 3), (777, 2))],
)
def test_extreme_shapes_are_pillows(device, filter, size, box):
    pixels = noise(*size[::-1], 3)
    result = resize(pixels, width=box[0], height=box[1], filter=filter, device=device)
    assert_array_equal(result.numpy(), resized(pixels, box, filter))


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize("box", [(333, 401), (701, 150), (1300, 999)])
def test_threads_share_a_large_image(filter, box):
    pixels = noise(700, 900, 3)
    options = {"width": box[0], "height": box[1], "filter": filter, "order": ORDER}
    result = px.Context("cpu", threads=4).resize(pixels, **options)
    assert_array_equal(result.numpy(), resized(pixels, box, filter))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(("size", "box"), [((150, 20), (75, 10)), ((6, 40), (3, 20))])
def test_halving_is_pillows(device, channels, size, box):
    options = {"width": box[0], "height": box[1], "filter": "box", "device": device}
    for fit, spare in (("stretch", 0), ("cover", 3)):
        pixels = noise(size[1], size[0] + spare, channels)
        result = resize(pixels, fit=fit, **options)
        assert_array_equal(result.numpy(), resized(pixels, box, "box", fit))
    floats = noise(*size[::-1], 3).astype("float32")
    means = floats.reshape(box[1], 2, box[0], 2, 3).mean((1, 3))
    assert_array_equal(resize(floats, **options).numpy(), means)


@pytest.mark.parametrize(
    ("order", "size", "box", "down_first"),
    [
        ("pillow13", (30, 61), (20, 40), True),
        ("pillow13", (30, 60), (20, 40), False),
        ("pillow13", (30, 41), (35, 40), True),
        ("pillow12", (30, 61), (20, 40), False),
        ("pillow12", (3, 300), (7, 40), False),
        ("pillow12", (3, 301), (7, 40), True),
        (None, (30, 61), (20, 40), True),
    ],
)
def test_the_order_of_either_pillow_can_be_asked_for(device, order, size, box, down_first):
    pixels = noise(*size[::-1], 3)
    between = [(box[0], size[1]), (size[0], box[1])]
    both = [resized(resized(pixels, step, "bicubic"), box, "bicubic") for step in between]
    options = {"order": order} if order else {}
    result = px.resize(pixels, width=box[0], height=box[1], device=device, **options).numpy()
    assert [np.array_equal(result, each) for each in both] == [not down_first, down_first]


def test_nearest_adds_up_its_steps_as_pillow_does():
    for size in range(1, 260, 13):
        ramp = np.arange(size, dtype="float32").reshape(1, size, 1)
        for width in (*range(1, 130), 4099):
            result = resize(ramp, width=width, height=1, filter="nearest")
            assert np.array_equal(result.numpy(), resized(ramp, (width, 1), "nearest"))


def test_every_colour_and_alpha_is_premultiplied_as_in_pillow(device):
    pixels = np.dstack(np.mgrid[:256, :256]).astype("uint8")
    result = resize(pixels, width=256, height=257, filter="bicubic", device=device)
    assert_array_equal(result.numpy(), resized(pixels, (256, 257), "bicubic"))


def test_cmyk_has_no_alpha(device):
    pixels = noise(15, 20, 4)
    expected = Image.frombytes("CMYK", (20, 15), pixels.tobytes()).resize((9, 8))
    result = resize(pixels, width=9, height=8, mode="cmyk", device=device)
    assert result.mode == "cmyk"
    assert_array_equal(result.numpy(), expected)


@pytest.mark.parametrize(
    ("channels", "fill", "color"),
    [
        (1, 7, 7),
        (3, 114, (114, 114, 114)),
        (3, np.array([1, 2, 3]), (1, 2, 3)),
        (4, (1, 2, 3), (1, 2, 3, 255)),
        (4, (1, 2, 3, 4), (1, 2, 3, 4)),
    ],
)
def test_pad_takes_a_colour(device, channels, fill, color):
    pixels = noise(11, 30, channels)
    result = resize(pixels, width=16, height=17, fit="pad", fill=fill, device=device)
    assert_array_equal(result.numpy(), resized(pixels, (16, 17), "bicubic", "pad", color=color))


def test_a_small_picture_may_keep_its_size_and_a_thin_one_keeps_a_pixel(device):
    pixels = noise(4, 5, 3)
    options = {"width": 9, "height": 8, "enlarge": False, "device": device}
    assert_array_equal(resize(pixels, fit="contain", **options).numpy(), pixels)
    padded = np.pad(pixels, ((2, 2), (2, 2), (0, 0)))
    assert_array_equal(resize(pixels, fit="pad", **options).numpy(), padded)
    assert resize(noise(1, 500, 3), fit="contain", **options).shape == (1, 9, 3)


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize(
    ("dtype", "low", "high", "tolerance"),
    [
        ("float32", 0, 1, 1e-6),
        ("float16", 0, 1, 5e-4),
        ("uint16", 0, 65535, 0.55),
        ("int16", -32768, 32767, 0.55),
    ],
)
def test_other_types_are_near_pillows_floats(device, filter, dtype, low, high, tolerance):
    pixels = np.random.default_rng(1).uniform(low, high, (29, 41, 3)).astype(dtype)
    for box in ((17, 40), (50, 12)):
        planes = [resized(pixels[..., [c]].astype("float32"), box, filter) for c in range(3)]
        expected = np.dstack(planes).clip(low, high) if high > 1 else np.dstack(planes)
        result = resize(pixels, width=box[0], height=box[1], filter=filter, device=device)
        assert result.dtype == dtype
        assert_allclose(result.numpy().astype(float), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_a_transparent_colour_does_not_bleed(device, dtype):
    pixels = np.array([[[900, 0, 0, 0], [0, 0, 500, 1000]]], dtype)
    result = resize(pixels, width=1, height=1, filter="box", device=device)
    assert result.numpy().tolist() == [[[0, 0, 500, 500]]]


def test_a_nan_reaches_only_the_results_that_it_is_a_tap_of(device):
    pixels = np.ones((8, 8, 1), "float32")
    pixels[3, 4] = np.nan
    result = resize(pixels, width=4, height=4, filter="box", device=device).numpy()
    assert np.argwhere(result != 1).tolist() == [[1, 2, 0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": 0}, "the width is 0"),
        ({"height": -1}, "height cannot be -1"),
        ({"fit": "fill"}, "the fit 'fill' is none of stretch, contain"),
        ({"filter": "area"}, "the filter 'area' is none of nearest"),
        ({"fit": "pad", "fill": (1, 2)}, "image 0: .* 2 values, which do not suit mode rgb"),
        ({"fit": "pad", "fill": 256}, "the fill is 256, and not from 0 to 255"),
        ({"fit": "pad", "fill": np.nan}, "the fill is nan"),
        ({"width": 2**31 - 1, "height": 2**31 - 1}, "too_large"),
    ],
)
def test_a_wrong_call_names_its_value(options, message):
    with pytest.raises(px.Error, match=message):
        resize(noise(4, 5, 3), **{"width": 3, "height": 3, **options})


def test_shrinking_has_a_limit():
    with pytest.raises(px.Error, match=r"too_large: cannot shrink 200000 pixels to 1\b"):
        resize(np.zeros((200_000, 1, 1), "uint8"), width=1, height=1)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_each_image_has_its_own_crop_size_and_flip(device, dtype):
    images = [noise(40, 50, 3, dtype=dtype, seed=i) for i in range(3)]
    crops = [(0, 0, 50, 40), (7, 3, 31, 38), (49, 0, 50, 9)]
    widths, flips = np.array([28, 14, 5]), [True, False, True]
    options = {"fit": "pad", "device": device}
    batch = resize(images, width=widths, height=21, crop=crops, flip=flips, **options)
    for i, (left, top, right, bottom) in enumerate(crops):
        alone = resize(images[i][top:bottom, left:right], width=widths[i], height=21, **options)
        assert_array_equal(batch[i].numpy(), alone.numpy()[:, :: -1 if flips[i] else 1])


def test_a_stack_takes_one_crop_and_flip(device):
    stack = noise(3, 40, 50, 3)
    batch = resize(
        px.upload(stack, device=device), width=9, height=8, crop=(7, 3, 31, 38), flip=True
    )
    expected = [resized(pixels[3:38, 7:31], (9, 8), "bicubic")[:, ::-1] for pixels in stack]
    assert_array_equal(batch.numpy(), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": [4, 4, 4]}, "3 sizes for 2 images"),
        ({"width": [4, 4], "height": [4]}, "2 widths and 1 heights"),
        ({"width": [4, 0]}, "image 1: .* the width is 0"),
        ({"crop": (0, 0, 9, 9)}, "image 0: .* not inside the image's 8 x 8"),
    ],
)
def test_wrong_lists_are_named(options, message):
    with pytest.raises(px.Error, match=message):
        px.resize(noise(2, 8, 8, 3), **{"width": 4, "height": 4, **options})
