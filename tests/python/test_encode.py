"""Encoding, against what Pillow saves."""

import gc
import io
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
from arrays import noise
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

import pixrush as px


def pillows(pixels, mode=None, restart=0, tables=None, icc=None, **options):
    file = io.BytesIO()
    image = Image.fromarray(pixels)
    if mode is not None:
        image = Image.frombytes(mode, image.size, pixels.tobytes())
    image.save(
        file, "jpeg", restart_marker_blocks=restart, qtables=tables, icc_profile=icc, **options
    )
    return file.getvalue()


@pytest.fixture(scope="session")
def engine(device):
    return "cpu" if device == "cpu" else "cuda"


@settings(max_examples=60)
@given(
    shape=st.tuples(st.integers(1, 50), st.integers(1, 50)),
    color=st.booleans(),
    options=st.fixed_dictionaries(
        {},
        optional={
            "quality": st.integers(1, 100),
            "subsampling": st.sampled_from(["4:4:4", "4:2:2", "4:2:0"]),
            "optimize": st.booleans(),
            "restart": st.integers(0, 9),
            "exif": st.just(b"Exif\0\0II*\0"),
            "icc": st.binary(max_size=20),
        },
    ),
)
def test_a_jpeg_is_what_pillow_saves(engine, shape, color, options):
    pixels = noise(*shape, 3) if color else noise(*shape)
    file = px.encode(pixels, "jpeg", engine=engine, **options)
    assert (file, file.engine) == (pillows(pixels, **options), engine)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_own_tables_are_used_as_pillow_uses_them(engine, count):
    pixels, tables = noise(20, 30, 3), noise(count, 64).clip(1)
    expected = pillows(pixels, tables=tables.tolist())
    quantization = Image.open(io.BytesIO(expected)).quantization
    for form in (tables, tables.reshape(-1, 8, 8).tolist(), dict(reversed(quantization.items()))):
        assert px.encode(pixels, "jpeg", tables=form, engine=engine) == expected
    assert px.encode(pixels, "jpeg", tables=tables[0]) == pillows(
        pixels, tables=tables[:1].tolist()
    )


def test_a_progressive_file_comes_from_the_cpu(device):
    pixels = noise(40, 30, 3)
    file = px.encode(px.upload(pixels, device=device), "jpeg", progressive=True, quality=80)
    assert (file, file.engine) == (pillows(pixels, progressive=True, quality=80), "cpu")


def test_every_mode_and_layout_is_understood(engine):
    four = noise(19, 27, 4)
    rgb, gray = four[..., :3], four[..., 0]
    planes = np.ascontiguousarray(rgb.transpose(2, 0, 1))

    def encode(pixels, **options):
        return px.encode(pixels, "jpeg", engine=engine, **options)

    assert encode(four, background=None) == pillows(rgb)
    assert encode(rgb) == encode(planes, layout="chw") == pillows(rgb)
    assert encode(rgb[..., ::-1].copy(), mode="bgr") == pillows(rgb)
    assert encode(four[..., :2], background=None) == encode(gray) == pillows(gray)
    assert encode(rgb[::-1, ::2]) == pillows(rgb[::-1, ::2])
    assert encode(255 - four, mode="cmyk") == pillows(four, "CMYK")  # Pillow's CMYK is inverted.


def test_a_batch_gives_a_list_with_metadata_for_each(save, device):
    pixels = [save("a.jpg"), save("b.png", size=(9, 40))]
    batch = px.decode(["a.jpg", "b.png"], device=device)
    files = px.encode(batch, "JPG", icc=[None, bytearray(b"profile")])
    assert files == [pillows(pixels[0]), pillows(pixels[1], icc=b"profile")]
    assert files.errors == []
    assert [image.shape for image in px.decode(files)] == [(21, 37, 3), (40, 9, 3)]
    assert px.encode(np.stack([pixels[0]] * 3), "jpeg") == [files[0]] * 3
    assert px.encode([], "jpeg") == []


def test_a_png_holds_the_pixels_and_the_metadata(device):
    pixels = noise(5, 7, 4)
    exif = Image.Exif()
    exif[0x010F] = "maker"
    file = px.encode(px.upload(pixels, device=device), "png", exif=exif.tobytes(), icc=b"profile")
    with Image.open(io.BytesIO(file)) as image:
        assert_array_equal(image, pixels)
        assert (image.getexif()[0x010F], image.info["icc_profile"]) == ("maker", b"profile")


@settings(max_examples=30)
@given(
    height=st.integers(1, 70),
    width=st.integers(1, 400),
    channels=st.integers(1, 4),
    dtype=st.sampled_from([np.uint8, np.uint16]),
    levels=st.sampled_from([1, 3, 65536]),
    period=st.sampled_from([1, 7, 400]),
)
def test_pillow_and_pngcheck_accept_a_png(device, height, width, channels, dtype, levels, period):
    pattern = np.random.default_rng(width).integers(0, levels, (height, period, channels))
    pixels = (pattern * 259).astype(dtype)[:, np.arange(width) % period]
    file = px.encode(px.upload(pixels, device=device), "png", engine=device.partition(":")[0])
    report = subprocess.run(["pngcheck"], input=bytes(file), capture_output=True, check=False)
    assert report.returncode == 0, report.stdout
    # Pillow keeps the top bytes, and expands two channels to four.
    if dtype == np.uint16 and channels > 1:
        pixels = (pixels[..., [0, 0, 0, 1]] if channels == 2 else pixels) >> 8
    assert_array_equal(np.atleast_3d(Image.open(io.BytesIO(file))), pixels)


def test_a_small_png_comes_from_the_cpu(gpu):
    image = px.upload(np.tile(noise(1, 50, 3), (9, 9, 1)), device=gpu)
    assert px.encode(image, "png", effort="fast").engine == "cuda"
    small = px.submit_encode(image, "png", effort="small").get()
    assert small.engine == "cpu"
    assert len(small) < len(px.encode(image, "png", engine="cpu")) / 2
    with pytest.raises(px.Error, match="does not write PNG with effort small"):
        px.encode(image, "png", effort="small", engine="cuda")


def test_bits_scales_a_png_up(device):
    image = px.upload(np.array([[0, 2048, 4095]], np.uint16), device=device)
    Path("a.png").write_bytes(px.encode(image, "png", bits=12, exif=b"II*\0\0\0\0\0", icc=b"p"))
    assert np.array(Image.open("a.png")).tolist() == [[0, 0x8008, 0xFFFF]]
    assert b"gray = 12" in subprocess.check_output(["pngcheck", "-v", "a.png"])


def test_a_file_acts_as_read_only_bytes(device):
    context = px.Context(device)
    file = context.encode(noise(9, 9), "jpeg")
    view, expected = memoryview(file), pillows(noise(9, 9))
    assert Path("a.jpg").write_bytes(file) == len(file) == len(expected)
    assert (file[0], file[-2:], list(file), b"JFIF" in file) == (
        255,
        b"\xff\xd9",
        [*expected],
        True,
    )
    assert pickle.loads(pickle.dumps(file)) in {expected}
    assert file in {expected}
    assert file != "text"
    assert f"{len(expected)} bytes" in repr(file)
    with pytest.raises(TypeError, match="read-only"):
        view[0] = 0
    del context, file
    gc.collect()
    assert view == expected


def test_a_bad_image_costs_one_file(photo, device):
    images = [photo[1], photo[1].astype(np.float32)]
    with pytest.raises(px.Error, match=r"image 1: unsupported: .*float32") as raised:
        px.encode(images, "jpeg")
    assert raised.value.batch == [pillows(photo[1]), None]
    assert px.encode(images[1], "jpeg", on_error="keep") is None

    batch = px.decode(["absent.jpg", "a.jpg"], on_error="keep", device=device)
    files = px.encode(batch, "jpeg", on_error="keep")
    assert files == [None, pillows(photo[1])]
    assert [(error.index, error.filename) for error in files.errors] == [(0, "absent.jpg")]
    with pytest.raises(FileNotFoundError):
        px.encode(batch, "jpeg")


def test_a_submitted_call_keeps_its_inputs_alive(device):
    context = px.Context(device)
    calls = [
        context.submit_encode([noise(30, 20 + i, 3)], "jpeg", icc=bytes(1000 + i))
        for i in range(12)
    ]
    del calls[10]
    gc.collect()
    for i, call in zip([*range(10), 11], calls, strict=True):
        assert call.get() == [pillows(noise(30, 20 + i, 3), icc=bytes(1000 + i))]
    assert px.submit_encode(noise(3, 3), "jpeg").get() == pillows(noise(3, 3))


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"format": "avif"}, ValueError, "none of jpeg, png"),
        ({"format": None}, TypeError, "format must be a str"),
        ({"format": "png", "optimize": True}, ValueError, "optimize is for JPEG"),
        ({"effort": "small"}, ValueError, "effort is for PNG"),
        ({"format": "png", "effort": "best"}, ValueError, "none of fast, small"),
        ({"format": "png", "effort": 9}, TypeError, "effort must be a str"),
        ({"quality": 0}, ValueError, "from 1 to 100"),
        ({"quality": 0.9}, TypeError, "quality must be an int"),
        ({"subsampling": "4:1:1"}, ValueError, "none of 4:4:4"),
        ({"subsampling": 2}, TypeError, "subsampling must be a str"),
        ({"restart": 2**40}, ValueError, "restart cannot be"),
        ({"tables": [1] * 63}, ValueError, r"shape \(63,\)"),
        ({"tables": [256] * 64}, ValueError, "holds 256"),
        ({"tables": [1.5] * 64}, TypeError, "must be ints"),
        ({"exif": "text"}, TypeError, "exif must be bytes"),
        ({"icc": [b""]}, ValueError, "1 entries of icc for 2 images"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(options, kind, words):
    with pytest.raises(kind, match=words):
        px.encode([noise(2, 2)] * 2, **{"format": "jpeg", **options})


@pytest.mark.parametrize("shape", [(1, 1), (21, 37), (21, 37, 3)])
def test_pillow_reads_a_lossless_file(device, shape):
    pixels = noise(*shape)
    file = px.encode(px.upload(pixels, device=device), "jpeg", lossless=True, predictor=5)
    assert px.info(file).kind == "lossless"
    assert_array_equal(Image.open(io.BytesIO(bytes(file))), pixels)


def test_a_lossless_file_keeps_the_depth_or_says_why_not(device):
    samples = noise(9, 11, 1).astype(np.uint16) * 16
    image = px.decode(px.encode(samples, "jpeg", lossless=True, bits=12), mode="native")
    again = px.decode(px.encode(image.copy(device), "jpeg", lossless=True), mode="native")
    assert again.bits == 12
    assert_array_equal(again.numpy(), samples)
    with pytest.raises(ValueError, match="need 12 bits, and the file is to have 10"):
        px.encode(image, "jpeg", lossless=True, bits=10)
    with pytest.raises(px.Error, match="uint8 or uint16, and the image is of int16"):
        px.encode(samples.view(np.int16), "jpeg", lossless=True)


def test_interleaved_ycbcr_is_pillows():
    pixels = noise(21, 37, 3)
    file = px.encode(pixels, "jpeg", mode="ycbcr", subsampling="4:2:0")
    assert file == pillows(pixels, "YCbCr")


def test_i420_and_nv12_of_one_picture_are_alike(device):
    luma, chroma = noise(6, 8), noise(3, 4, 2)
    nv12 = np.vstack([luma, chroma.reshape(3, 8)])
    i420 = np.vstack([luma, chroma.transpose(2, 0, 1).reshape(3, 8)])
    padded = np.pad(nv12, ((0, 0), (0, 5)))[:, :8]
    first = px.upload(padded, mode="nv12", device=device)
    second = px.upload(i420, mode="ycbcr", device=device).copy()
    assert (first.shape, first.height, first.width) == ((9, 8, 1), 6, 8)
    assert_array_equal(first.planes[1].numpy(), chroma)
    assert_array_equal(second.planes[2].numpy(), chroma[..., 1:])
    assert_array_equal(px.download(second)[..., 0], i420)
    assert first._repr_png_() == second._repr_png_()
    file = px.encode(first, "jpeg")
    assert file == px.encode(second, "jpeg") == px.encode(padded, "jpeg", mode="nv12")
    assert px.info(file).sampling == ((2, 2), (1, 1), (1, 1))
    assert px.encode(first.planes[0], "jpeg") == pillows(luma)
    with pytest.raises(px.Error, match="PNG cannot hold mode nv12"):
        px.encode(first, "png")


@pytest.mark.parametrize("mode", ["ycbcr", "nv12"])
def test_a_notebook_shows_planes_in_color(mode):
    color = np.full((16, 16, 3), (200, 40, 90), np.uint8)
    image = px.decode(pillows(color, quality=100), mode=mode)
    shown = np.array(Image.open(io.BytesIO(image._repr_png_())), int)
    assert np.abs(shown - color).max() <= 2


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
def test_decoded_planes_are_encoded_as_they_are_sampled(device, subsampling):
    file = pillows(noise(21, 37, 3), subsampling=subsampling)
    image = px.decode(file, mode="ycbcr", device=device)
    again = px.encode(image.copy(), "jpeg", quality=100)
    assert px.info(again).sampling == px.info(file).sampling
    for before, after in zip(image.planes, px.decode(again, mode="ycbcr").planes, strict=True):
        assert np.abs(before.numpy().astype(int) - after.numpy()).max() <= 2
