"""The option `to_srgb` gives the colours of Little CMS, and the same samples on every engine."""

import io
import itertools
from pathlib import Path

import numpy as np
import profiles
import pytest
from arrays import CudaArray, noise
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms
from profiles import by_little_cms
from shards import saved

import pixrush as px

MATRIX_PROFILES = {
    "p3": profiles.DISPLAY_P3,
    "adobe": profiles.ADOBE_RGB,
    "prophoto": profiles.PROPHOTO,
    "tabulated": profiles.rgb(profiles.P3, profiles.table(np.linspace(0, 1, 1024) ** 2.4)),
    "linear": profiles.rgb(profiles.SRGB, profiles.gamma(1)),
    "three curves": profiles.rgb(profiles.P3, *map(profiles.gamma, (1.8, 2.2, 2.6))),
}


@pytest.fixture
def engine(device):
    return {"engine": "cpu" if device == "cpu" else "cuda", "device": device}


def srgb_of(linear):
    linear = linear.clip(0, 1)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def primaries_of(profile):
    """Returns the colorants as Little CMS has them, as the columns of a matrix."""
    colorants = (profile.red_colorant, profile.green_colorant, profile.blue_colorant)
    return np.transpose([xyz for xyz, _ in colorants])


def png(pixels, profile):
    return bytes(px.encode(pixels, "png", icc=profile, engine="cpu"))


def levels_apart(image, expected):
    return np.abs(image.numpy().astype(int) - np.atleast_3d(expected)).max()


@pytest.mark.parametrize("name", MATRIX_PROFILES)
def test_matrix_profiles_are_within_a_level_of_little_cms(engine, name):
    pixels, profile = noise(61, 83, 3), MATRIX_PROFILES[name]
    file = png(pixels, profile)
    image = px.decode(file, to_srgb=True, **engine)
    assert levels_apart(image, by_little_cms(pixels, profile)) <= 1
    assert levels_apart(image, pixels) > 8
    assert_array_equal(image.numpy(), px.decode(file, to_srgb=True, engine="cpu").numpy())
    assert_array_equal(px.decode(file, **engine).numpy(), pixels)


@pytest.mark.large
@pytest.mark.parametrize("name", ["p3", "adobe"])
def test_every_colour_is_within_a_level_of_little_cms(name):
    pixels = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3]
    file = saved(pixels, "png", icc_profile=MATRIX_PROFILES[name], compress_level=0)
    converted = px.decode(file, to_srgb=True).numpy()
    expected = by_little_cms(pixels, MATRIX_PROFILES[name])
    assert (np.maximum(converted, expected) - np.minimum(converted, expected)).max() <= 1


@pytest.mark.parametrize(
    ("primaries", "exponents"),
    [(profiles.ADOBE, [2.25] * 3), (profiles.ROMM, [1.75] * 3), (profiles.P3, [1, 2.25, 2.625])],
    ids=["adobe", "romm", "p3"],
)
@pytest.mark.parametrize("bits", [16, 12, 6])
def test_other_depths_are_within_a_level_of_the_exact_result(engine, primaries, exponents, bits):
    pixels = noise(45, 67, 3, dtype="uint16") >> (16 - bits)
    pixels[:9] >>= bits // 2  # The curves bend most near black.
    profile = profiles.rgb(primaries, *map(profiles.gamma, exponents))
    file = bytes(px.encode(pixels, "jpeg", lossless=True, bits=bits, icc=profile, engine="cpu"))
    largest = 2**bits - 1
    own = primaries_of(ImageCms.getOpenProfile(io.BytesIO(profile)).profile)
    matrix = np.linalg.solve(primaries_of(ImageCms.createProfile("sRGB")), own)
    expected = np.rint(srgb_of((pixels / largest) ** exponents @ matrix.T) * largest)
    for dtype in ["uint16", "uint8"] if bits < 8 else ["uint16"]:
        options = {"to_srgb": True, "dtype": dtype, "colorspace": "rgb"}
        image = px.decode(file, **options, **engine)
        assert levels_apart(image, expected) <= 1
        assert_array_equal(image.numpy(), px.decode(file, **options, engine="cpu").numpy())


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_a_batch_of_any_sizes_profiles_and_modes(engine, dtype):
    sizes = [(1, 1), (3, 5), (2, 16), (7, 17), (150, 131), (33, 1), (9, 40)]
    kinds = [profiles.DISPLAY_P3, b"", profiles.ADOBE_RGB]
    pictures = [noise(*size, 4, dtype=dtype) for size in sizes]
    files = [png(pixels, kinds[i % 3]) for i, pixels in enumerate(pictures)]
    options = {"to_srgb": True, "dtype": dtype}
    expected = [image.numpy() for image in px.decode(files, **options, engine="cpu")]
    assert_array_equal(expected[1], pictures[1][..., :3])
    for device in {"cpu", engine["device"]}:
        decoded = (
            px.decode(files, mode=mode, **options, engine=engine["engine"], device=device)
            for mode in ("rgb", "bgr", "rgba")
        )
        for pixels, wanted, rgb, bgr, rgba in zip(pictures, expected, *decoded, strict=True):
            assert_array_equal(rgb.numpy(), wanted)
            assert_array_equal(bgr.numpy(), wanted[..., ::-1])
            assert_array_equal(rgba.numpy(), np.dstack([wanted, pixels[..., 3]]))


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("mode", ["rgb", "rgba"])
def test_outputs_of_any_strides_and_alignment(gpu, dtype, mode):
    height, width, channels = 5, 53, len(mode)
    file = png(noise(height, width, 4, dtype=dtype), profiles.DISPLAY_P3)
    options = {"to_srgb": True, "dtype": dtype, "mode": mode}
    converted = px.decode(file, **options, engine="cpu").numpy()
    interleaved = [(width * channels + gap, channels, 1) for gap in (0, 1, 4)]
    planar = [(width, 1, height * width), (width, 1, 272), (59, 1, 304)]
    for first, steps in itertools.product((0, 1, 4, 7), interleaved + planar):
        expected = noise(1, 1400, 1, dtype=dtype)
        memory = px.upload(expected, device=gpu)
        strides = tuple(step * expected.itemsize for step in steps)
        address = memory.__cuda_array_interface__["data"][0] + first * expected.itemsize
        out = CudaArray(memory, shape=converted.shape, strides=strides, data=(address, False))
        px.decode(file, **options, engine="cuda", out=out)
        as_strided(expected[0, first:], converted.shape, strides)[...] = converted
        assert_array_equal(memory.numpy(), expected)


def test_a_turned_and_cropped_jpeg(engine):
    exif = Image.Exif()
    exif[0x0112] = 6
    file = saved(noise(40, 56, 3), "jpeg", icc_profile=profiles.DISPLAY_P3, exif=exif)
    plain = px.decode(file, crop=(3, 5, 38, 50), engine="cpu").numpy()
    for dtype in ("uint8", "uint16"):
        image = px.decode(file, crop=(3, 5, 38, 50), to_srgb=True, dtype=dtype, **engine)
        assert levels_apart(image, by_little_cms(plain, profiles.DISPLAY_P3)) <= 1


@pytest.mark.parametrize("exponent", [1, 1.75, 2.25])
def test_grey_profiles(engine, exponent):
    pixels, profile = noise(23, 57), profiles.gray(profiles.gamma(exponent))
    expected = by_little_cms(pixels, profile)
    for mode, wanted in (("rgb", expected), ("gray", expected[..., 1])):
        image = px.decode(png(pixels, profile), mode=mode, to_srgb=True, **engine)
        assert levels_apart(image, wanted) <= 1
    deep = noise(23, 57, dtype="uint16")
    linear = (deep / 65535) ** exponent
    image = px.decode(png(deep, profile), mode="gray", dtype="uint16", to_srgb=True, **engine)
    assert levels_apart(image, np.rint(srgb_of(linear) * 65535)) <= 1


def test_luma_and_the_background_follow_the_conversion(device):
    pixels = noise(19, 31, 4)
    file = png(pixels, profiles.ADOBE_RGB)
    converted = png(px.decode(file, mode="rgba", to_srgb=True, device="cpu").numpy(), b"")
    for options in ({"mode": "gray"}, {"background": (200, 30, 90), "mode": "bgr"}):
        image = px.decode(file, to_srgb=True, device=device, **options)
        assert image.engine == "cpu"
        assert_array_equal(image.numpy(), px.decode(converted, **options).numpy())


def test_look_up_tables_go_through_little_cms(device):
    pixels = noise(19, 31, 3)
    expected = by_little_cms(pixels, profiles.RGB_TABLE)
    image = px.decode(png(pixels, profiles.RGB_TABLE), mode="bgr", to_srgb=True, device=device)
    assert image.engine == "cpu"
    assert levels_apart(image, expected[..., ::-1]) <= 1
    deep = png(pixels * np.uint16(257), profiles.RGB_TABLE)
    image = px.decode(deep, dtype="uint16", to_srgb=True, device=device)
    assert np.median(np.abs(image.numpy() / 257 - expected)) < 1


def test_cmyk_goes_through_little_cms(device):
    inks = Image.frombytes("CMYK", (31, 19), noise(19, 31, 4).tobytes())
    file = saved(inks, "jpeg", icc_profile=profiles.CMYK)
    expected = by_little_cms(Image.open(io.BytesIO(file)), profiles.CMYK)
    assert levels_apart(px.decode(file, to_srgb=True, device=device), expected) <= 1
    assert levels_apart(px.decode(file, device=device), expected) > 8
    rgba = px.decode(file, mode="rgba", to_srgb=True, crop=(1, 2, 30, 9), device=device)
    assert levels_apart(rgba, np.dstack([expected, np.full((19, 31), 255)])[2:9, 1:30]) <= 1


def test_the_cuda_engine_says_what_it_does_not_convert(gpu):
    for profile, mode in ((profiles.RGB_TABLE, "rgb"), (profiles.DISPLAY_P3, "gray")):
        with pytest.raises(px.Error, match="only the cpu engine applies") as error:
            px.decode(png(noise(4, 4, 3), profile), mode=mode, to_srgb=True, engine="cuda")
        assert error.value.kind == "unsupported"


@pytest.mark.parametrize(
    ("profile", "warning"),
    [
        (profiles.LITTLE_CMS_SRGB, ""),
        (profiles.rgb(profiles.SRGB, profiles.SRGB_CURVE), ""),
        (profiles.DISPLAY_P3[:200], "cannot be used"),
        (b"not a profile", "cannot be used"),
        (profiles.CMYK, "another colour space"),
        (profiles.gray(profiles.gamma(1)), "another colour space"),
    ],
    ids=["srgb", "other srgb", "cut", "text", "cmyk", "grey"],
)
def test_profiles_that_change_nothing(engine, profile, warning):
    file = saved(noise(16, 24, 3), "jpeg", icc_profile=profile)
    image = px.decode(file, to_srgb=True, **engine)
    assert_array_equal(image.numpy(), px.decode(file, **engine).numpy())
    assert warning in (image.warning or "")
    assert bool(image.warning) == bool(warning)


def test_altered_profiles_cost_no_image(device):
    random, pixels = np.random.default_rng(5), noise(3, 19, 3)
    files = []
    for profile in [profiles.DISPLAY_P3, profiles.gray(profiles.gamma(1.8))] * 20:
        altered = np.frombuffer(profile, np.uint8).copy()
        altered[random.integers(128, len(profile), 3)] = random.integers(0, 256, 3)
        picture = pixels if b"RGB " in profile else pixels[..., 0]
        files.append(saved(picture, "jpeg", icc_profile=altered.tobytes()))
    expected = px.decode(files, to_srgb=True, engine="cpu")
    for image, wanted in zip(px.decode(files, to_srgb=True, device=device), expected, strict=True):
        assert_array_equal(image.numpy(), wanted.numpy())


def test_loads_convert_before_they_resize(engine):
    Path("a.png").write_bytes(png(noise(40, 50, 3), profiles.DISPLAY_P3))
    converted = png(px.decode("a.png", to_srgb=True, device="cpu").numpy(), b"")
    options = {"width": 16, "height": 12, "dtype": "uint8", **engine}
    expected = px.load(converted, **options).numpy()
    [batch] = px.Loader(["a.png"], 1, to_srgb=True, **options)
    assert_array_equal(batch.images.numpy(), expected)
    assert_array_equal(px.load("a.png", to_srgb=True, **options).numpy(), expected)


@pytest.mark.parametrize("mode", ["native", "luma", "ycbcr", "nv12", "index"])
def test_other_modes_are_refused(mode):
    with pytest.raises(px.Error, match="to_srgb needs mode"):
        px.decode(png(noise(4, 4, 3), b""), mode=mode, to_srgb=True)
