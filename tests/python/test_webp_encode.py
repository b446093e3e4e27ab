"""Writing WebP. Pillow reads the files back."""

import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from pillow_files import picture, saved

import pixrush as px


def opened(file):
    return Image.open(io.BytesIO(bytes(file)))


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_a_lossless_file_keeps_every_sample(mode, device):
    pixels = np.array(picture(mode))
    pixels[:5, ..., -1] = 0
    source = px.decode(saved(Image.fromarray(pixels), "png"), mode="native", device=device)
    file = px.encode(source, "webp", lossless=True)
    assert_array_equal(opened(file).convert("RGBA"), Image.fromarray(pixels).convert("RGBA"))


def test_bgr_and_strided_images_are_written_as_they_look():
    pixels = np.asarray(picture("RGB"))
    bgr = px.decode(saved(picture("RGB"), "png"), mode="bgr")
    assert_array_equal(opened(px.encode(bgr, "webp", lossless=True)), pixels)
    turned = pixels.transpose(1, 0, 2)[::-1]
    assert_array_equal(opened(px.encode(turned, "webp", lossless=True)), turned)


@pytest.mark.parametrize("quality", [None, 20, 95])
def test_a_lossy_file_is_like_pillows_and_keeps_alpha(quality):
    image = picture("RGBA", (96, 64))
    pixels = np.asarray(image).astype(int)
    ours = bytes(px.encode(np.asarray(image), "webp", quality=quality))
    theirs = saved(image, "webp", quality=quality or 75)
    errors = [np.abs(np.asarray(opened(file)) - pixels) for file in (ours, theirs)]
    assert errors[0][..., 3].max() == 0
    assert errors[0].mean() == pytest.approx(errors[1].mean(), rel=0.03)
    assert len(ours) == pytest.approx(len(theirs), rel=0.03)


@pytest.mark.parametrize("lossless", [False, True])
def test_metadata_is_written(lossless):
    exif = Image.Exif()
    exif[0x10F] = "a maker"
    metadata = {"exif": exif.tobytes(), "icc": b"a profile", "xmp": b"<x/>"}
    image = opened(px.encode(np.asarray(picture("RGBA")), "webp", lossless=lossless, **metadata))
    assert (image.mode, image.getexif()[0x10F]) == ("RGBA", "a maker")
    assert (image.info["icc_profile"], image.info["xmp"]) == (b"a profile", b"<x/>")


@pytest.mark.parametrize(
    "options",
    [
        {"subsampling": "4:4:4"},
        {"optimize": True},
        {"progressive": True},
        {"restart": 1},
        {"predictor": 1},
        {"bits": 8},
        {"background": (0, 0, 0)},
        {"effort": "small"},
        {"compression": "lzw"},
        {"quality": 0},
        {"quality": 50, "lossless": True},
    ],
)
def test_options_that_do_not_apply_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        px.encode(np.zeros((2, 2, 3), np.uint8), "webp", **options)


def test_what_webp_cannot_hold_is_refused():
    with pytest.raises(px.Error, match="unsupported: WebP holds uint8"):
        px.encode(np.zeros((2, 2, 3), np.uint16), "webp")
    with pytest.raises(px.Error, match=r"too_large.*at most 16383"):
        px.encode(np.zeros((1, 16384, 3), np.uint8), "webp")
    with pytest.raises(px.Error, match="unsupported: WebP cannot hold mode cmyk"):
        px.encode(px.decode(saved(picture("CMYK"), "jpeg"), mode="native"), "webp")
