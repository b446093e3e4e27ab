"""JPEG 2000, HTJ2K and JPEG-LS, against their conformance files, imagecodecs and Pillow."""

import csv
import hashlib
import io
import struct

import imagecodecs
import numpy as np
import pytest
from arrays import noise
from numpy.testing import assert_array_equal
from photos import SRGB, tiff
from PIL import Image
from references import encoded_with, jpegls_of
from segments import with_segments

import pixrush as px

ENCODERS = {
    "jpeg2000": imagecodecs.jpeg2k_encode,
    "htj2k": imagecodecs.htj2k_encode,
    "jpegls": jpegls_of,
}
# OpenJPEG has no decoder for this feature.
REFUSED = {"htj2k/iso/ds0_hm_15_b8.j2k": "mixes HT code-blocks"}
# imagecodecs refuses this file. The other has the same picture, coded within two levels of it.
SAME_PICTURE = {"htj2k/iso/ds0_ht_04_b11.j2k": "jpeg2000/iso/p0_04.j2k"}
TURNED = tiff({0x112: 6}).removeprefix(b"Exif\0\0")
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"/>'


def native(data, **options):
    return px.decode(data, mode="native", device="cpu", **options).numpy()


def kind_of_failure(data, **options):
    with pytest.raises(px.Error) as caught:
        native(data, **options)
    return caught.value.kind


def by_pillow(samples, **options):
    file = io.BytesIO()
    Image.fromarray(samples).save(file, "jpeg2000", **options)
    return file.getvalue()


def bare_jpegls(samples):
    """Returns a file without a SPIFF header."""
    data = jpegls_of(samples)
    return data[data.rindex(b"\xff\xd8", 0, data.index(b"\xff\xf7")) :]


def box(name, content):
    return struct.pack(">I4s", 8 + len(content), name) + content


def jp2(samples, *boxes):
    """Returns a file with these boxes in its header, around the unchanged samples."""
    codestream = imagecodecs.jpeg2k_encode(samples, codecformat="j2k", mct=False)
    return box(b"jP  ", b"\r\n\x87\n") + box(b"jp2h", b"".join(boxes)) + box(b"jp2c", codestream)


def enumerated(space):
    return box(b"colr", struct.pack(">BxxI", 1, space))


def check_crops(data, whole, count):
    random = np.random.default_rng(whole.shape)
    height, width = whole.shape[:2]
    for _ in range(count):
        left, right = sorted(random.choice(width + 1, 2, replace=False).tolist())
        top, bottom = sorted(random.choice(height + 1, 2, replace=False).tolist())
        part = native(data, crop=(left, top, right, bottom))
        assert_array_equal(part, whole[top:bottom, left:right])


@pytest.mark.parametrize("kind", ENCODERS)
@pytest.mark.parametrize("size", ["small", pytest.param("large", marks=pytest.mark.large)])
def test_conformance_files(corpus, kind, size):
    folder = corpus.parent / "formats"
    with (folder / "expected.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["kind"] == kind]
    rows = [r for r in rows if (int(r["width"]) * int(r["height"]) < 60_000) == (size == "small")]
    assert rows
    for row in rows:
        name, data = row["path"], (folder / row["path"]).read_bytes()
        batch = px.decode([data], mode="native", device="cpu", on_error="keep")
        if batch.errors:
            assert batch.errors[0].kind == "unsupported", name
            assert row["verdict"] == "optional" or REFUSED[name] in str(batch.errors[0])
            continue
        samples, info = batch[0].numpy(), px.info(data)
        shape = tuple(int(row[key]) for key in ("height", "width", "channels"))
        assert samples.shape == shape == (info.height, info.width, info.channels), name
        assert (info.kind, info.bits, batch[0].warning) == (kind, int(row["bits"]), None), name
        digest = hashlib.sha256(samples.astype(row["dtype"]).tobytes()).hexdigest()
        if row["verdict"] == "exact":
            assert digest == row["sha256"], name
        elif row["verdict"] == "close" and digest != row["sha256"]:
            reference = (folder / SAME_PICTURE.get(name, name)).read_bytes()
            theirs = np.atleast_3d(imagecodecs.jpeg2k_decode(reference))
            assert np.abs(samples.astype(int) - theirs).max() <= 1 + (name in SAME_PICTURE), name
        check_crops(data, samples, 3 if size == "small" else 0)


@pytest.mark.parametrize("kind", ENCODERS)
@pytest.mark.parametrize(("channels", "mode"), [(1, "gray"), (3, "rgb"), (4, "rgba")])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_lossless_files_give_their_samples(kind, channels, mode, dtype):
    samples = noise(37, 70, channels, dtype=dtype)
    data = ENCODERS[kind](samples.squeeze())
    info = px.info(data)
    assert (info.kind, info.mode, info.dtype) == (kind, mode, dtype)
    assert_array_equal(native(data), samples)
    assert_array_equal(native(data + b"\xff\x90 and other junk"), samples)
    out = np.zeros((37, 90, channels), dtype)
    native(data, out=out[:, 5:75])
    assert_array_equal(out, np.pad(samples, ((0, 0), (5, 15), (0, 0))))
    check_crops(data, samples, 2)


@pytest.mark.parametrize(
    "options",
    [
        {"irreversible": True, "quality_layers": [20, 5], "codeblock_size": (8, 8)},
        {"tile_size": (32, 48), "tile_offset": (2, 1), "offset": (7, 3), "num_resolutions": 3},
        {"precinct_size": (32, 32), "progression": "CPRL", "num_resolutions": 4, "no_jp2": True},
    ],
)
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_pictures_and_crops_are_pillows(options, channels):
    data = by_pillow(noise(75, 101, channels).squeeze(), **options)
    with Image.open(io.BytesIO(data)) as image:
        for mode, pillows in [("rgb", "RGB"), ("rgba", "RGBA"), ("gray", "L")]:
            ours = px.decode(data, mode=mode, device="cpu").numpy().astype(int)
            distance = np.abs(ours - np.atleast_3d(image.convert(pillows))).max()
            assert distance <= ("irreversible" in options)
    check_crops(data, native(data), 4)


def test_crops_of_tiled_htj2k():
    samples = noise(90, 100, 3)
    check_crops(imagecodecs.htj2k_encode(samples, tile=(32, 32)), samples, 8)


@pytest.mark.parametrize("subsampling", ["420", "422", "411"])
def test_subsampled_chroma_becomes_rgb(subsampling):
    options = {"colorspace": "sycc", "subsampling": subsampling, "mct": False}
    samples = noise(36, 48, 3)
    file = encoded_with(imagecodecs.jpeg2k_encode, samples, **options)
    codestream = file[file.index(b"jp2c") + 4 :]
    rgb, stored = native(file), native(file, colorspace="rgb")
    assert_array_equal(native(codestream), rgb)
    assert_array_equal(stored[..., 0], samples[..., 0])
    pillows = Image.frombytes("YCbCr", (48, 36), stored.tobytes()).convert("RGB")
    assert np.abs(rgb.astype(int) - pillows).max() <= 2
    check_crops(file, rgb, 12)


def test_colorspace_overrides_the_file():
    samples = noise(20, 30, 3)
    sycc = jp2(samples, enumerated(18))
    assert_array_equal(native(sycc, colorspace="rgb"), samples)
    assert_array_equal(native(jp2(samples), colorspace="ycbcr"), native(sycc))
    assert not np.array_equal(native(sycc), samples)
    assert_array_equal(native(by_pillow(samples, mct=1), colorspace="ycbcr"), samples)
    lab = jp2(samples, enumerated(14))
    assert_array_equal(native(lab), samples)
    with pytest.raises(px.Error, match=r"unsupported.*colour space 14"):
        px.decode(lab)


def test_palette_and_channel_definitions():
    indices, palette = noise(20, 30) % 7, noise(7, 3)
    mapping = b"".join(struct.pack(">HBB", 0, 1, column) for column in range(3))
    data = jp2(indices, box(b"pclr", b"\0\7\3\7\7\7" + palette.tobytes()), box(b"cmap", mapping))
    assert_array_equal(native(data), palette[indices])
    assert_array_equal(px.decode(data, mode="index", device="cpu").numpy()[..., 0], indices)

    samples = noise(20, 30, 4)
    abgr = struct.pack(">13H", 4, 0, 1, 0, 1, 0, 3, 2, 0, 2, 3, 0, 1)
    assert_array_equal(native(jp2(samples, box(b"cdef", abgr))), samples[..., ::-1])
    assert (
        kind_of_failure(jp2(samples, box(b"cdef", struct.pack(">4H", 1, 4, 0, 1)))) == "malformed"
    )


def jpegls_of_planes(planes):
    """Joins the scans of grey files, since imagecodecs writes at most four components."""
    files = [bare_jpegls(plane) for plane in planes]
    count, height, width = planes.shape
    frame = struct.pack(">HBHHB", 8 + 3 * count, 8, height, width, count)
    frame += b"".join(bytes([i, 0x11, 0]) for i in range(count))
    scan = b"\xff\xda\0\x08\1"
    scans = [scan + bytes([i]) + f[f.index(scan) + 6 : -2] for i, f in enumerate(files)]
    return b"\xff\xd8\xff\xf7" + frame + b"".join(scans) + b"\xff\xd9"


def test_more_than_four_components_are_bands():
    planes = noise(6, 20, 30)
    codestream = imagecodecs.jpeg2k_encode(planes, planar=True, codecformat="j2k")
    for data in (codestream, jpegls_of_planes(planes)):
        assert px.info(data).mode == "bands"
        assert_array_equal(native(data), planes.transpose(1, 2, 0))
        assert_array_equal(px.decode(data).numpy(), planes[:3].transpose(1, 2, 0))


def test_deep_and_signed_samples():
    for dtype, bits in [("int8", 8), ("int16", 12), ("int32", 20)]:
        samples = noise(20, 30, 1, dtype=dtype) >> (8 * np.dtype(dtype).itemsize - bits)
        ours = native(imagecodecs.jpeg2k_encode(samples, bitspersample=bits))
        assert ours.dtype == np.promote_types(dtype, "int16")
        assert_array_equal(ours, samples)


def test_a_dark_crop_of_a_bright_deep_file_is_no_error():
    samples = np.full((64, 64, 1), 100, np.uint16)
    samples[40:] = 60_000
    data = imagecodecs.jpeg2k_encode(samples)
    assert not px.decode(data, crop=(0, 0, 8, 8), device="cpu").numpy().any()


@pytest.mark.parametrize("options", [{"transformation": "hp1"}, {"level": 2}])
def test_jpegls_variants(options):
    data = encoded_with(imagecodecs.jpegls_encode, noise(20, 30, 3), **options)
    assert_array_equal(native(data), imagecodecs.jpegls_decode(data))


def test_a_spiff_header_that_calls_grey_samples_rgb():
    samples = noise(2, 2, 1)
    header = b"SPIFF\0\2\0\0\1" + struct.pack(">IIBBBBII", 2, 2, 10, 8, 6, 0, 1, 1)
    data = with_segments(bare_jpegls(samples), (0xE8, header), (0xE8, b"\0\0\0\1\xff\xd8"))
    assert_array_equal(px.decode(data, mode="gray", device="cpu").numpy(), samples)


def test_jpegls_metadata():
    samples = noise(20, 30, 3)
    segments = [
        (0xE1, b"Exif\0\0" + TURNED),
        (0xE1, b"http://ns.adobe.com/xap/1.0/\0" + XMP),
        (0xE2, b"ICC_PROFILE\0\2\2" + SRGB[99:]),
        (0xE2, b"ICC_PROFILE\0\1\2" + SRGB[:99]),
    ]
    data = with_segments(bare_jpegls(samples), *segments)
    info = px.info(data)
    assert (info.kind, info.exif, info.icc, info.xmp) == ("jpegls", TURNED, SRGB, XMP)
    assert_array_equal(native(data), np.rot90(samples, -1))


@pytest.fixture(params=[*ENCODERS, "tiled"])
def file(request):
    samples = noise(24, 32, 3) // 16
    if request.param == "tiled":
        return by_pillow(samples, tile_size=(16, 16), num_resolutions=2)
    return ENCODERS[request.param](samples)


def test_cut_files_are_truncated(file):
    whole = native(file)
    lengths = [*range(1, 200), *range(200, len(file) - 2, 7)]
    batch = px.decode([file[:length] for length in lengths], device="cpu", on_error="keep")
    assert [error.kind for error in batch.errors] == ["truncated"] * len(lengths)
    assert kind_of_failure(file[:-100] + bytes(100)) == "truncated"
    image = px.decode(file[:-100], partial=True, device="cpu")
    assert image.shape == whole.shape
    assert "ends" in image.warning
    assert (image.numpy() == whole).mean() > 0.1


def test_a_missing_end_marker_is_a_warning_and_a_missing_tile_an_error():
    samples = noise(32, 32, 3)
    data = by_pillow(samples, tile_size=(16, 16), num_resolutions=2, no_jp2=True)
    image = px.decode(data[:-2], device="cpu")
    assert_array_equal(image.numpy(), samples)
    assert "no end marker" in image.warning
    with pytest.raises(px.Error, match=r"malformed.*tile 3 of 4"):
        native(data[: data.rindex(b"\xff\x90\0\x0a")] + b"\xff\xd9")


def check_altered(file, capfd):
    random = np.random.default_rng(len(file))
    altered = [bytearray(file) for _ in range(150)]
    for copy in altered:
        copy[random.integers(min(len(file), random.choice([200, len(file)])))] = random.integers(
            256
        )
    context = px.Context(device="cpu", limits=px.Limits(pixels=100_000))
    for partial in (False, True):
        batch = context.decode([*altered, file], mode="native", partial=partial, on_error="keep")
        assert_array_equal(batch[-1].numpy(), native(file))
        assert batch.errors
    assert capfd.readouterr() == ("", "")


def test_altered_files_cost_one_image(file, capfd):
    check_altered(file, capfd)


def test_altered_htj2k_with_layers_costs_one_image(corpus, capfd):
    check_altered((corpus.parent / "formats/htj2k/iso/ds1_ht_01_b12.j2k").read_bytes(), capfd)


def test_a_marker_inside_htj2k_data_is_malformed():
    data = imagecodecs.htj2k_encode(noise(8, 8), resolutions=1)
    for at in range(len(data) - 24, len(data) - 4):
        assert kind_of_failure(data[:at] + b"\xff\xa0" + data[at + 2 :]) == "malformed"


def test_huge_sizes_in_tiny_files_are_refused():
    data = by_pillow(noise(8, 8), no_jp2=True)

    def sized(side, tile):
        return data[:8] + struct.pack(">6I", side, side, 0, 0, tile, tile) + data[32:]

    assert kind_of_failure(sized(100_000, 100_000)) == "too_large"
    assert kind_of_failure(sized(20_000, 20_000)) == "truncated"
    assert kind_of_failure(sized(20_000, 100)) == "truncated"
    jpegls = bare_jpegls(noise(8, 8))
    at = jpegls.index(b"\xff\xf7") + 5
    assert kind_of_failure(jpegls[:at] + b"\x50\0\x50\0" + jpegls[at + 4 :]) == "truncated"


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16"])
def test_written_files_are_lossless(channels, dtype):
    images = [noise(*size, channels, dtype=dtype) for size in [(1, 1), (3, 90), (70, 41)]]
    images.append(images[-1][::-1, ::2])
    for samples, file in zip(images, px.encode(images, "jpeg2000"), strict=True):
        assert_array_equal(native(file), samples, strict=True)
        assert_array_equal(imagecodecs.jpeg2k_decode(bytes(file)).reshape(samples.shape), samples)


@pytest.mark.parametrize("bits", [1, 2, 12])
def test_written_depth(bits):
    for dtype in ("uint16", "int16"):
        samples = noise(100, 130, 3, dtype=dtype) >> (16 - bits)
        file = px.encode(samples, "jpeg2000", bits=bits, lossless=True)
        assert_array_equal(native(file), samples)
        assert px.info(px.encode(px.decode(file, mode="native"), "jpeg2000")).bits == bits
        with pytest.raises(px.Error, match=f"need {bits + 1} bits"):
            px.encode(samples * 2, "jpeg2000", bits=bits)


def test_written_modes_and_metadata():
    samples = noise(20, 30, 4)
    rgb = samples[..., :3]
    for given, mode, pillows, expected in [
        (rgb, "bgr", "RGB", rgb[..., ::-1]),
        (samples, "rgba", "RGBA", samples),
        (samples, "cmyk", "CMYK", 255 - samples),
    ]:
        file = px.encode(given, "jpeg2000", mode=mode)
        with Image.open(io.BytesIO(file)) as image:
            assert image.mode == pillows
            assert_array_equal(image, expected)
            assert_array_equal(px.decode(file, device="cpu").numpy(), image.convert("RGB"))
    file = px.encode(rgb, "jpeg2000", exif=TURNED, icc=SRGB, xmp=XMP)
    info = px.info(file)
    assert (info.exif, info.icc, info.xmp, info.width) == (TURNED, SRGB, XMP, 20)
    assert_array_equal(native(file, crop=(2, 3, 11, 17)), np.rot90(rgb, -1)[3:17, 2:11])


@pytest.mark.parametrize(
    "option", [{"quality": 90}, {"compression": "lzw"}, {"effort": "small"}, {"bits": 9}]
)
def test_other_options_are_refused(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        px.encode(noise(8, 8, 3), "jpeg2000", **option)
