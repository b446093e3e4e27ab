import functools

import numpy as np
import pytest
from arrays import noise
from by_pillow import ADJUSTMENTS, ROUNDING, adjusted
from numpy.testing import assert_array_equal
from shards import scene

import pixrush as px

adjust = functools.partial(px.adjust, rounding=ROUNDING)

FACTORS = [0, 0.3, 0.5, 1, 1.27, 1.5, 9]
VALUES = {
    **dict.fromkeys(["brightness", "contrast", "saturation", "sharpness"], FACTORS),
    "hue": [-0.5, -0.13, 0, 0.002, 0.3, 0.5],
    "posterize": [1, 4, 7, 8],
    "solarize": [0, 99, 178.5, 255, 256],
    **dict.fromkeys(["autocontrast", "equalize", "invert"], (True, True, True, False)),
}


def pictures(count):
    """Returns images of 1 to 4 channels, among them flat ones and ones without an interior."""
    sizes = [(48, 36), (45, 31), (3, 3), (1, 7), (9, 2), (131, 67), (4, 4)]
    images = [
        np.dstack([scene(i, sizes[i % 7]), noise(*sizes[i % 7][::-1], 1)]) for i in range(count)
    ]
    images[-1][:] = 77
    return [np.ascontiguousarray(image[..., (i + 1) % 4 :]) for i, image in enumerate(images)]


@pytest.mark.parametrize("name", ADJUSTMENTS)
def test_each_step_is_pillows(device, name):
    images = pictures(4 * len(VALUES[name]) + (56 if device == "cpu" else 0))
    values = [VALUES[name][i // 4 % len(VALUES[name])] for i in range(len(images))]
    results = px.download(adjust(images, device=device, **{name: values}))
    for pixels, value, result in zip(images, values, results, strict=True):
        assert_array_equal(result, adjusted(pixels, **{name: value}))


@pytest.mark.parametrize("seed", range(6))
def test_steps_run_in_their_order(device, seed):
    random = np.random.default_rng(seed)
    images = pictures(8)
    names = list(ADJUSTMENTS) if seed == 0 else random.choice(list(ADJUSTMENTS), 5, replace=False)
    lists = {str(name): random.choice(VALUES[name][1:], len(images)) for name in names}
    results = px.download(adjust(images, device=device, **lists))
    for i, result in enumerate(results):
        assert_array_equal(
            result, adjusted(images[i], **{k: v[i].item() for k, v in lists.items()})
        )


@pytest.mark.large
@pytest.mark.parametrize("turn", [0, 0.37])
def test_the_hue_of_every_colour_is_torchvisions(device, turn):
    colors = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3].copy()
    result = adjust(colors, hue=turn, device=device).numpy()
    assert np.array_equal(result, adjusted(colors, hue=turn))


@pytest.mark.large
def test_threads_and_blocks_share_a_histogram(device):
    pixels = scene(0, (1501, 803))
    steps = {"contrast": 0.7, "sharpness": 1.5, "autocontrast": True, "equalize": True}
    assert np.array_equal(adjust(pixels, device=device, **steps).numpy(), adjusted(pixels, **steps))


def test_each_rounding_has_its_own_results(device):
    levels = np.array([[[3], [5], [28]]], np.uint8)
    for rounding, halved, stretched in [
        ("pillow12", [1, 2, 14], [0, 20, 254]),
        ("pillow13.1", [2, 3, 14], [0, 20, 255]),
    ]:
        run = functools.partial(px.adjust, levels, rounding=rounding, device=device)
        assert run(brightness=0.5).numpy().ravel().tolist() == halved
        assert run(autocontrast=True).numpy().ravel().tolist() == stretched
    assert px.adjust(levels, brightness=0.5).numpy().ravel().tolist() == [2, 3, 14]


def test_bgr_is_adjusted_as_its_colours(device):
    pixels, steps = scene(1), {"contrast": 1.4, "saturation": 0.3, "hue": 0.2}
    result = adjust(pixels[..., ::-1], mode="bgr", device=device, **steps)
    assert result.mode == "bgr"
    assert_array_equal(result.numpy()[..., ::-1], adjusted(pixels, **steps))


def test_stacks_and_planes_need_no_other_call(gpu):
    pixels = np.stack([scene(i, (35, 18)) for i in range(3)])
    steps = {"contrast": 1.4, "sharpness": 2, "equalize": True}
    expected = [adjusted(image, **steps) for image in pixels]
    assert_array_equal(adjust(px.upload(pixels), **steps).numpy(), expected)
    planes = pixels.transpose(0, 3, 1, 2).copy()
    out = np.empty_like(planes).transpose(0, 2, 3, 1)
    adjust(planes, layout="chw", out=out, engine="cuda", **steps)
    assert_array_equal(out, expected)


def test_no_step_makes_a_copy(device):
    assert_array_equal(px.adjust(scene(0), hue=None, device=device).numpy(), scene(0))


@pytest.mark.parametrize(
    ("pixels", "options", "message"),
    [
        (noise(4, 4, 3), {"brightness": -1}, "brightness is -1"),
        (noise(4, 4, 3), {"contrast": float("nan")}, "contrast is nan"),
        (noise(4, 4, 3), {"hue": 0.6}, "hue is 0.6"),
        (noise(4, 4, 3), {"posterize": 9}, "posterize is 9"),
        (noise(3, 4, 4, 3), {"saturation": [1, 2]}, "2 values of saturation for 3 images"),
        (noise(4, 4, 3, dtype="float32"), {"invert": True}, "need 8 bits in uint8"),
        (noise(4, 4, 4), {"mode": "cmyk"}, "convert it to rgb"),
    ],
)
def test_wrong_arguments_are_named(pixels, options, message):
    with pytest.raises(px.Error, match=message):
        px.adjust(pixels, **options)


@pytest.mark.parametrize("name", ["posterize", "solarize"])
def test_false_is_not_taken_for_a_level(name):
    with pytest.raises(TypeError, match="None to leave it out"):
        px.adjust(scene(0), **{name: False})
