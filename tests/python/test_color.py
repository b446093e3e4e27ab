import io

import numpy as np
import pytest
from arrays import noise
from PIL import Image

import pixrush as px

PILLOW_MODES = {"gray": "L", "gray_alpha": "LA", "rgb": "RGB", "rgba": "RGBA", "cmyk": "CMYK"}


@pytest.mark.parametrize("to", PILLOW_MODES)
@pytest.mark.parametrize("mode", PILLOW_MODES)
def test_modes_convert_as_in_pillow(device, mode, to):
    pixels = noise(5, 43, Image.getmodebands(PILLOW_MODES[mode]))
    inks = 255 - pixels if mode == "cmyk" else pixels
    theirs = Image.frombytes(PILLOW_MODES[mode], (43, 5), inks.tobytes())
    expected = np.atleast_3d(theirs.convert(PILLOW_MODES[to]))
    result = px.convert_color(pixels, to, mode=mode, device=device)
    assert (result.mode, result.device, result.engine) == (to, device, device[:4])
    np.testing.assert_array_equal(result.numpy(), 255 - expected if to == "cmyk" else expected)


def test_bgr_is_rgb_reversed(device):
    pixels = noise(3, 41, 3)
    swapped = px.convert_color(pixels, "bgr", device=device)
    np.testing.assert_array_equal(swapped.numpy(), pixels[..., ::-1])
    for to in ("rgb", "gray", "rgba", "nv12"):
        np.testing.assert_array_equal(
            px.convert_color(swapped, to).numpy(), px.convert_color(pixels, to).numpy()
        )


def test_ycbcr_is_libjpegs(device):
    pixels = noise(16, 40, 3)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "jpeg", quality=100, subsampling="4:4:4")
    ycbcr = px.convert_color(pixels, "ycbcr", device=device)
    assert bytes(px.encode(ycbcr, "jpeg", quality=100, subsampling="4:4:4")) == file.getvalue()
    planes = px.decode(file.getvalue(), mode="ycbcr", device=device)
    np.testing.assert_array_equal(px.convert_color(planes, "rgb").numpy(), Image.open(file))


@pytest.mark.parametrize("size", [(1, 1), (2, 2), (7, 9), (6, 12), (3, 1031)])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_nv12_has_the_mean_chroma_of_four_pixels(device, size, dtype):
    height, width = size
    pixels = noise(height, width, 3, dtype=dtype)
    full = px.convert_color(pixels, "ycbcr").numpy().astype(int)
    even = np.pad(full, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
    chroma = (sum(even[y::2, x::2, 1:] for y in (0, 1) for x in (0, 1)) + 2) // 4
    nv12 = px.convert_color(pixels, "nv12", device=device)
    assert (nv12.height, nv12.width) == size
    expected = np.vstack([even[:height, :, 0], chroma.reshape(len(chroma), -1)])
    np.testing.assert_array_equal(nv12.numpy()[..., 0], expected)
    spread = chroma.repeat(2, 0).repeat(2, 1)[:height, :width]
    np.testing.assert_array_equal(
        px.convert_color(nv12, "ycbcr").numpy(), np.dstack([full[..., 0], spread])
    )
    for to in ("rgb", "bgr", "rgba"):
        by_way_of_full = px.convert_color(px.convert_color(nv12, "ycbcr"), to)
        np.testing.assert_array_equal(px.convert_color(nv12, to).numpy(), by_way_of_full.numpy())


@pytest.mark.parametrize("to", ["rgb", "bgr"])
def test_nv12_gives_every_chroma_its_color_on_the_cpu(to):
    luma = np.random.default_rng(1).integers(0, 256, (512, 512), np.uint8)
    chroma = np.dstack(np.meshgrid(range(256), range(256))).astype(np.uint8)
    full = np.dstack([luma, chroma.repeat(2, 0).repeat(2, 1)])
    nv12 = np.vstack([luma, chroma.reshape(256, 512)])
    np.testing.assert_array_equal(
        px.convert_color(nv12, to, mode="nv12", engine="cpu").numpy(),
        px.convert_color(full, to, mode="ycbcr", engine="cpu").numpy(),
    )


@pytest.mark.parametrize(("mode", "subsampling"), [("RGB", "4:2:0"), ("RGB", "4:2:2"), ("L", -1)])
def test_planes_become_the_nv12_that_a_decode_gives(device, save, mode, subsampling):
    save("a.jpg", mode, subsampling=subsampling)
    planes = px.decode("a.jpg", mode="ycbcr", device=device)
    np.testing.assert_array_equal(
        px.convert_color(planes, "nv12").numpy(), px.decode("a.jpg", mode="nv12").numpy()
    )
    by_way_of_full = px.convert_color(px.convert_color(planes, "ycbcr"), "rgb")
    np.testing.assert_array_equal(px.convert_color(planes, "rgb").numpy(), by_way_of_full.numpy())


def test_deep_and_floating_samples_keep_their_range(device):
    deep = np.array([[[65535, 0, 0], [0, 65535, 65535]]], "uint16")
    assert px.convert_color(deep, "gray_alpha", device=device).numpy().tolist() == [
        [[19595, 65535], [45940, 65535]]
    ]
    there = px.convert_color(deep, "ycbcr", device=device)
    np.testing.assert_allclose(px.convert_color(there, "rgb").numpy().astype(int), deep, atol=1)
    for dtype in ("float16", "float32"):
        result = px.convert_color((deep / 65535).astype(dtype), "gray_alpha", device=device)
        np.testing.assert_allclose(result.numpy(), [[[0.299, 1], [0.701, 1]]], atol=3e-4)
    with pytest.raises(px.Error, match="float32, and mode nv12 needs uint8 or uint16"):
        px.convert_color(deep.astype("float32"), "nv12", device=device)
