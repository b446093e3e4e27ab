"""Alpha that a result cannot hold is composited on a background."""

import io

import numpy as np
import pytest
from arrays import noise
from numpy.testing import assert_array_equal
from PIL import Image

import pixrush as px

COLOR = (200, 30, 90)


def on_color(picture, color=COLOR):
    ground = Image.new("RGB", picture.size, color)
    rgba = picture.convert("RGBA")
    ground.paste(rgba, mask=rgba)
    return ground


@pytest.mark.parametrize("stored", ["RGBA", "LA", "P", "RGB"])
def test_a_decode_equals_pillows_paste(device, save, stored):
    save("a.png", stored, **({"transparency": bytes(range(256))} if stored == "P" else {}))
    picture = Image.open("a.png")
    for mode, pillows in (("rgb", "RGB"), ("bgr", "RGB"), ("gray", "L")):
        expected = np.atleast_3d(on_color(picture).convert(pillows))
        image = px.decode("a.png", mode=mode, background=COLOR, device=device)
        assert_array_equal(image.numpy(), expected[..., ::-1] if mode == "bgr" else expected)
    assert_array_equal(px.decode("a.png", device=device), picture.convert("RGBA").convert("RGB"))


def test_deep_samples_are_laid_on_the_background_at_their_depth(device):
    rgba = noise(9, 11, 4, dtype="uint16")
    alpha = rgba[..., 3:] / 65535
    image = px.decode(px.encode(rgba, "png"), dtype="uint16", background=COLOR, device=device)
    assert_array_equal(
        image, np.rint(rgba[..., :3] * alpha + np.multiply(COLOR, 257) * (1 - alpha))
    )


def test_a_load_lays_alpha_on_the_background_before_it_resizes(device, save):
    save("a.png", "RGBA")
    options = {"width": 12, "height": 21, "fit": "stretch", "dtype": "uint8", "layout": "hwc"}
    expected = on_color(Image.open("a.png")).resize((12, 21), Image.Resampling.BILINEAR)
    [batch] = px.Loader(["a.png"], 1, background=COLOR, device=device, **options)
    for rows in (px.load("a.png", background=COLOR, device=device, **options), batch.images):
        assert_array_equal(rows.numpy()[0], expected)


def test_black_text_on_a_transparent_ground_is_on_white_in_a_jpeg(device):
    text = np.zeros((32, 32, 4), "uint8")
    text[:16, :16, 3] = 255
    image = px.upload(text, device=device)
    for options, ground in (({}, 255), ({"background": 100}, 100), ({"background": None}, 0)):
        pixels = np.array(Image.open(io.BytesIO(px.encode(image, "jpeg", quality=100, **options))))
        assert (pixels[8, 8].tolist(), pixels[24, 24].tolist()) == ([0] * 3, [ground] * 3)


@pytest.mark.parametrize("color", ["#C81E5A", "200,30,90", [200, 30, 90], np.array(COLOR)])
def test_a_colour_is_written_in_any_usual_way(color):
    file = px.encode(np.zeros((1, 1, 4), "uint8"), "png", engine="cpu")
    assert px.decode(file, background=color, device="cpu").numpy().tolist() == [[list(COLOR)]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: px.decode([], background=(1, 2)), "red, green and blue"),
        (lambda: px.decode([], background=256), "cannot be 256"),
        (lambda: px.decode([], background="pink"), "none of white"),
        (lambda: px.decode([], background=0, mode="native"), "needs mode rgb"),
        (lambda: px.encode([], "png", background=0), "background is for JPEG"),
        (lambda: px.encode([], "jpeg", background=0, lossless=True), "is for lossy JPEG"),
    ],
)
def test_a_background_that_is_wrong_or_would_be_ignored_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
