"""TIFF on both engines, against tifffile, Pillow and the hashes of the shared files."""

import csv
import hashlib
import io
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from tiff_files import lzw_of, one_strip, textured, written

import pixrush as px

SCHEMES = [None, "lzw", "zlib", "packbits"]
TURNS = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.transpose(1, 0, 2),
    6: lambda a: np.rot90(a, -1),
    7: lambda a: a[::-1, ::-1].transpose(1, 0, 2),
    8: np.rot90,
}


@pytest.fixture
def engine(device):
    return "cpu" if device == "cpu" else "cuda"


def pixels(image):
    return np.atleast_3d(image.numpy())


def oriented(orientation):
    return {"extratags": [(274, "H", 1, orientation, True)]}


def random_box(rng, samples):
    (top, bottom), (left, right) = (
        sorted(rng.choice(n + 1, 2, replace=False)) for n in samples.shape[:2]
    )
    return (left, top, right, bottom), samples[top:bottom, left:right]


def random_layout(rng):
    compression = SCHEMES[rng.integers(4)]
    options = {"compression": compression, "byteorder": rng.choice(["<", ">"]).item()}
    options |= {"bigtiff": rng.random() < 0.3, "planar": rng.random() < 0.3}
    options["predictor"] = compression in ("lzw", "zlib") and bool(rng.random() < 0.7)
    if rng.random() < 0.5:
        return options | {"tile": tuple(16 * rng.integers(1, 4, 2).item(i) for i in range(2))}
    return options | {"rowsperstrip": int(rng.integers(1, 30))}


def shared_rows(corpus):
    folder = corpus.parent / "formats"
    with (folder / "expected.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["kind"] == "tiff"]
    return [(folder / row["path"], row) for row in rows]


def check_shared_files(corpus, engine, wanted):
    """Returns the number of files that the engine takes."""
    taken = 0
    for path, row in shared_rows(corpus):
        if not wanted(int(row["width"]) * int(row["height"])):
            continue
        dtype = "float64" if row["dtype"] == "float64" else None
        options = {"mode": "native", "orient": False, "dtype": dtype, "engine": engine}
        (image,) = batch = px.decode([path], on_error="keep", **options)
        if image is None:
            assert batch.errors[0].kind == "unsupported", batch.errors
            assert engine == "cuda" or row["verdict"] == "optional", batch.errors
            continue
        taken += 1
        samples = ~pixels(image) if image.mode == "cmyk" else pixels(image)
        if row["verdict"] == "close":
            assert np.abs(samples.astype(int) - tifffile.imread(path)).max() <= 2, path
        elif "LogLuv" not in row["note"]:  # libtiff maps its tones to 8 bits.
            assert samples.shape == tuple(int(row[key]) for key in ("height", "width", "channels"))
            digest = hashlib.sha256(samples.astype(row["dtype"]).tobytes()).hexdigest()
            assert digest == row["sha256"], path
    return taken


def test_the_small_shared_files_give_their_samples(corpus, engine):
    taken = check_shared_files(corpus, engine, lambda pixels: pixels <= 70_000)
    assert taken >= (60 if engine == "cpu" else 40)


@pytest.mark.large
def test_the_large_shared_files_give_their_samples(corpus, engine):
    taken = check_shared_files(corpus, engine, lambda pixels: pixels > 70_000)
    assert taken >= (20 if engine == "cpu" else 12)


@pytest.mark.large
def test_the_shared_files_look_as_in_pillow(corpus, device):
    compared = 0
    for path, row in shared_rows(corpus):
        is_plain = row["dtype"] == "uint8" and "Pillow" in row["reference"]
        # Pillow 12 does not open that file.
        if (is_plain or "white is 0" in row["note"]) and path.name != "subsubifds.tif":
            with Image.open(path) as picture:
                expected = ImageOps.exif_transpose(picture).convert("RGB")
            assert np.array_equal(px.decode(path, device=device).numpy(), expected), path
            compared += 1
    assert compared >= 40


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "i4", "f2", "f4"])
def test_any_layout_and_region_gives_the_stored_samples(engine, dtype):
    rng = np.random.default_rng(list(dtype.encode()))
    files, boxes, expected = [], [], []
    for case in range(12):
        width = int(rng.integers(1, 90 if case else 2500))
        samples = textured(
            rng, int(rng.integers(1, 50 if case else 4)), width, int(rng.integers(1, 7)), dtype
        )
        files.append(written(samples, **random_layout(rng)))
        box, part = (
            random_box(rng, samples) if case % 2 else ((0, 0, *samples.shape[1::-1]), samples)
        )
        boxes.append(box)
        expected.append(part)
    wider = {"i1": "i2", "f2": "f4"}.get(dtype, dtype)
    for image, part in zip(
        px.decode(files, mode="native", crop=boxes, engine=engine), expected, strict=True
    ):
        assert image.numpy().dtype == wider
        assert np.array_equal(pixels(image), part)


@pytest.mark.parametrize("dtype", ["u4", "f8"])
def test_wide_samples_lose_nothing_when_turned(device, dtype):
    samples = textured(np.random.default_rng(1), 9, 14, 3, dtype)
    file = written(samples, compression="zlib", **oriented(6))
    exact = px.decode(
        file, mode="native", dtype="int64" if dtype == "u4" else "float64", device=device
    )
    assert np.array_equal(exact.numpy(), TURNS[6](samples))
    default = px.decode(file, mode="native", device=device).numpy()
    assert default.dtype == px.info(file).dtype == ("int64" if dtype == "u4" else "float32")
    assert np.array_equal(default, TURNS[6](samples).astype(default.dtype))
    with pytest.raises(px.Error, match="which no operator"):
        px.resize(exact, width=4, height=4)


@pytest.mark.parametrize("mode", ["rgb", "bgr", "gray", "rgba"])
def test_pictures_convert_and_turn_as_in_pillow(engine, mode):
    rng = np.random.default_rng(list(mode.encode()))
    palette = rng.integers(65536, size=(3, 256)).astype("u2")
    kinds = [
        (1, {}),
        (1, {"photometric": "miniswhite"}),
        (1, {"photometric": "palette", "colormap": palette}),
        (2, {"extrasamples": ["unassalpha"]}),
        (3, {}),
        (4, {"extrasamples": ["unassalpha"]}),
        (4, {"extrasamples": ["assocalpha"]}),
        (4, {"extrasamples": ["unspecified"]}),
        (4, {"photometric": "separated"}),
    ]
    for index, (channels, kind) in enumerate(kinds):
        samples = textured(rng, 21, 37, channels, "u1")
        if kind.get("extrasamples") == ["assocalpha"]:
            samples = np.minimum(samples, samples[..., 3:])
        picture = Image.open(io.BytesIO(written(samples, **kind)))
        whole = np.atleast_3d(picture.convert({"gray": "L", "rgba": "RGBA"}.get(mode, "RGB")))
        orientation = 1 + (index + len(mode)) % 8
        box, part = random_box(rng, TURNS[orientation](whole))
        file = written(samples, **kind, **random_layout(rng), **oriented(orientation))
        image = px.decode(file, mode=mode, crop=box, engine=engine)
        assert np.array_equal(pixels(image), part[..., ::-1] if mode == "bgr" else part), kind


@pytest.mark.parametrize("orientation", range(1, 9))
def test_jpeg_tiles_and_strips_equal_tifffiles(engine, orientation):
    rng = np.random.default_rng(orientation)
    kinds = [
        (3, {"tile": (32, 16)}),
        (3, {"rowsperstrip": 16, "compressionargs": {"outcolorspace": "rgb"}}),
        (3, {"tile": (16, 32), "planar": True, "photometric": "rgb"}),
        (1, {"tile": (16, 16)}),
    ]
    files = [
        written(
            textured(rng, 41, 37, channels, "u1"),
            compression="jpeg",
            **kind,
            **oriented(orientation),
        )
        for channels, kind in kinds
    ]
    stored = [tifffile.imread(io.BytesIO(file)) for file in files]
    stored[2] = stored[2].transpose(1, 2, 0)
    boxes, parts = zip(
        *(random_box(rng, TURNS[orientation](np.atleast_3d(each))) for each in stored), strict=True
    )
    files.append(written(parts[0], compression="lzw"))
    boxes, parts = [*boxes, (0, 0, *parts[0].shape[1::-1])], [*parts, parts[0]]
    for device in {"cpu", px.default_context().device}:
        for count in (1, len(files)):
            batch = px.decode(
                files[:count], mode="native", crop=boxes[:count], engine=engine, device=device
            )
            assert all(np.array_equal(pixels(a), b) for a, b in zip(batch, parts, strict=False))


@pytest.mark.parametrize("compression", ["jpeg", "lzw"])
def test_outputs_may_have_their_channels_first(gpu, compression):
    file = written(
        textured(np.random.default_rng(2), 40, 50, 3, "u1"), compression=compression, tile=(16, 32)
    )
    expected = tifffile.imread(io.BytesIO(file))
    loaded = px.load(file, width=50, height=40, dtype="uint8", engine="cuda").numpy()
    assert np.array_equal(loaded[0].transpose(1, 2, 0), expected)
    out = np.zeros((3, 40, 50), "u1")
    px.decode(file, out=out.transpose(1, 2, 0), engine="cuda")
    assert np.array_equal(out.transpose(1, 2, 0), expected)


def test_a_long_lzw_strip_is_decoded_in_spans(engine):
    samples = textured(np.random.default_rng(3), 230, 1500, 1, "u1")
    data = imagecodecs.lzw_encode(samples)
    assert len(data) > 3 * 65536
    file = one_strip(1500, 230, data, 5)
    assert np.array_equal(pixels(px.decode(file, mode="native", engine=engine)), samples)
    for damaged in (one_strip(1500, 231, data, 5), one_strip(1500, 230, data[:140_000], 5)):
        with pytest.raises(px.Error, match="malformed"):
            px.decode(damaged, engine=engine)


@pytest.mark.parametrize(
    ("compression", "data", "expected"),
    [
        (5, lzw_of([256, 7, 258, 259, 257]), [7] * 6),  # Each code is the entry that it defines.
        (5, lzw_of([256, 1, 2, 256, 256, 3, 4, 258]), [1, 2, 3, 4, 3, 4]),  # There is no end code.
        (5, lzw_of([256, 1, 2, 258, 260, 258, 511]), [1, 2, 1, 2, 1, 2]),  # Spare codes follow.
        (5, lzw_of([256, 1, 2, 261, 1, 1, 1, 1, 257]), None),
        (5, lzw_of([256, 1, 2, 257, 1, 1, 1, 1]), None),
        (32773, b"\x80\x01\x05\x06\xfd\x09", [5, 6, 9, 9, 9, 9]),
        (32773, b"\xf0\x09\x05", [9] * 6),
        (32773, b"\x05\x01\x02\x03", None),
        (32773, b"\x01\x01\x02\xfd", None),
        (8, zlib.compress(bytes(range(6))) + b"junk", range(6)),
        (8, zlib.compress(bytes(range(5))), None),
        (8, zlib.compress(bytes(range(6)))[:-1] + b"\0", None),
        (8, zlib.compress(bytes(7)), None),
        (1, bytes(5), None),
    ],
)
def test_odd_and_damaged_strips(engine, compression, data, expected):
    batch = px.decode(
        [one_strip(3, 2, data, compression), one_strip(1, 1, b"\x2a")],
        mode="native",
        engine=engine,
        on_error="keep",
    )
    assert batch[1].numpy().item() == 42
    if expected is None:
        assert batch.errors[0].kind in ("malformed", "truncated") or "spare rows" in str(
            batch.errors
        )
    else:
        assert batch[0].numpy().ravel().tolist() == list(expected)


def test_lzw_of_only_clear_codes_is_left_to_the_cpu(gpu):
    file = one_strip(1, 1, lzw_of([256] * 500 + [9, 257]), 5)
    with pytest.raises(px.Error, match="too long"):
        px.decode(file, engine="cuda")
    assert px.decode(file, mode="gray").numpy().item() == 9


@pytest.mark.parametrize("compression", [*SCHEMES, "jpeg"])
def test_cut_and_altered_files_cost_one_image(gpu, compression):
    rng = np.random.default_rng(4)
    file = written(textured(rng, 16, 24, 3, "u1"), compression=compression, tile=(16, 16))
    cut = [file[:size] for size in range(4, len(file) - 16, len(file) // 15)]
    altered = [bytearray(file) for _ in range(30)]
    for each in altered:
        each[rng.integers(len(file))] ^= 1 << rng.integers(8)
    context = px.Context(limits=px.Limits(pixels=100_000))
    files = [*cut, *altered, file + b"junk"]
    on_cpu, on_gpu = (
        context.decode(files, engine=name, on_error="keep") for name in ("cpu", "cuda")
    )
    assert {error.kind for error in on_cpu.errors[: len(cut)]} == {"truncated"}
    assert all(image is None for image in on_cpu[: len(cut)])
    assert np.array_equal(on_gpu[-1].numpy(), tifffile.imread(io.BytesIO(file)))
    for ours, reference in zip(on_gpu, on_cpu, strict=True):
        assert ours is None or np.array_equal(ours.numpy(), reference.numpy())


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_partial_keeps_the_whole_strips(device, compression):
    samples = np.random.default_rng(5).integers(1, 256, (40, 50, 3)).astype("u1")
    file = written(samples, compression=compression, rowsperstrip=10)[:-2000]
    image = px.decode(file, partial=True, device=device)
    assert "strip 2: the data ends" in image.warning
    assert np.array_equal(image.numpy()[:20], samples[:20])
    assert not image.numpy()[27:].any()


@pytest.mark.parametrize(
    ("file", "kind", "cause"),
    [
        (one_strip(1, 1, b"\0", link=8), "malformed", "loop"),
        (one_strip(20000, 20000, bytes(9), 5), "truncated", "cannot hold"),
        (one_strip(20000, 20000, bytes(9)), "truncated", "the data ends"),
        (one_strip(2**31 - 1, 2**31 - 1, bytes(9), 8), "too_large", "past the limit"),
        (one_strip(2**32 - 1, 1, bytes(9)), "malformed", "ImageWidth"),
        (one_strip(9, 2**30, bytes(9), tags={278: 1}), "malformed", "the file lists 1"),
        (
            one_strip(1, 1, bytes(9), 8, tags={322: 2**30, 323: 2**30}),
            "too_large",
            "past the limit",
        ),
        (one_strip(1, 1, bytes(9), tags={277: 65535, 284: 2}), "malformed", "the file lists 1"),
        (one_strip(1, 1, bytes(9), 50002), "unsupported", "Compression is 50002"),
        (one_strip(1, 1, bytes(9), tags={262: 32803}), "unsupported", "32803"),
        (one_strip(1, 1, bytes(9), 7), "malformed", "is not JPEG"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_directories_are_refused(file, kind, cause):
    with pytest.raises(px.Error, match=cause) as caught:
        px.decode(file)
    assert caught.value.kind == kind


def test_samples_that_are_no_picture_are_not_shown_as_one(device):
    signed = written(np.array([[[-32768], [0], [32767]]], "i2"))
    with pytest.raises(px.Error, match="the samples are signed"):
        px.decode(signed, device=device)
    assert px.decode(
        signed, mode="gray", dtype="uint8", device=device
    ).numpy().ravel().tolist() == [0, 128, 255]
    floats = np.array([[[0], [0.5], [1]]], "f4")
    assert px.decode(written(floats), mode="gray", device=device).numpy().ravel().tolist() == [
        0,
        128,
        255,
    ]
    with pytest.raises(px.Error, match="floating-point sample 1500"):
        px.decode(written(3000 * floats), device=device)
    with pytest.raises(px.Error, match="only the low 4 of the file's 16 bits"):
        px.decode(
            written(np.full((20, 20, 1), 9, "u2"), compression="lzw"),
            crop=(1, 2, 3, 4),
            device=device,
        )
    bands = px.decode(written(np.zeros((4, 4, 5), "u1")), mode="native", device=device)
    assert (bands.mode, bands.shape) == ("bands", (4, 4, 5))
    with pytest.raises(px.Error, match="5 bands"):
        px.encode(bands, "tiff")


def test_a_mask_of_32_bits_is_not_shown_as_black():
    for dtype in ("u4", "i4"):
        file = written(np.full((3, 3, 1), 199_000, dtype))
        with pytest.raises(px.Error, match="low 18 of the file's 32 bits"):
            px.decode(file, dtype="uint16")
    assert (
        px.decode(written(np.full((1, 1, 1), 0xABCDEF12, "u4")), mode="gray").numpy().item() == 0xAB
    )


def test_lab_has_pillows_colours():
    picture = Image.fromarray(textured(np.random.default_rng(8), 9, 9, 3, "u1")).convert("LAB")
    picture.save("a.tif")
    assert np.abs(px.decode("a.tif").numpy().astype(int) - picture.convert("RGB")).max() <= 1
    assert px.info("a.tif").icc == b""


def test_missing_pages_give_a_warning(engine):
    assert "later page" in px.decode(one_strip(1, 1, b"a", link=5000), engine=engine).warning
    assert not px.decode(one_strip(1, 1, b"a"), engine=engine).warning


def test_a_description_of_the_pages_is_no_exif():
    for description, is_kept in (
        ('{"shape": [4, 4]}', False),
        ("ImageJ=1.5", False),
        ("a cat", True),
    ):
        info = px.info(written(np.zeros((4, 4, 1), "u1"), description=description))
        assert (description.encode() in info.exif) == is_kept


def test_mode_index_gives_a_palettes_indices(engine):
    indices = textured(np.random.default_rng(6), 9, 11, 1, "u1")
    file = written(indices, photometric="palette", colormap=np.full((3, 256), 999, "u2"))
    assert np.array_equal(pixels(px.decode(file, mode="index", engine=engine)), indices)


@pytest.mark.parametrize("compression", ["none", "deflate", "lzw"])
@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "f2", "f4"])
def test_written_files_hold_the_samples(compression, dtype):
    for channels in range(1, 5):
        samples = textured(np.random.default_rng(channels), 70, 333, channels, dtype)
        file = bytes(px.encode(samples, "tiff", compression=compression))
        assert np.array_equal(np.atleast_3d(tifffile.imread(io.BytesIO(file))), samples)
        assert np.array_equal(pixels(px.decode(file, mode="native", device="cpu")), samples)


def test_written_files_keep_modes_and_metadata():
    samples = textured(np.random.default_rng(7), 9, 8, 4, "u1")
    assert np.array_equal(Image.open(io.BytesIO(px.encode(samples, "tif", mode="cmyk"))), ~samples)
    exif = Image.Exif()
    exif.update({0x010F: "maker", 0x0112: 6, 0x0100: 999})
    exif.get_ifd(0x8825)[2] = (1.0, 2.0, 3.5)
    exif.get_ifd(0x8769)[0x9003] = "2020:01:02 03:04:05"
    file = px.encode(
        samples[..., :3], "tiff", mode="bgr", exif=exif.tobytes(), icc=b"profile", xmp=b"<x/>"
    )
    assert np.array_equal(tifffile.imread(io.BytesIO(file)), samples[..., 2::-1])
    info = px.info(file)
    assert (info.width, info.orientation, info.icc, info.xmp) == (9, 6, b"profile", b"<x/>")
    again = Image.Exif()
    again.load(info.exif)
    for tags in (again, Image.open(io.BytesIO(file)).getexif()):
        assert tags[0x010F] == "maker"
        assert tags.get_ifd(0x8825) == {2: (1.0, 2.0, 3.5)}
        assert tags.get_ifd(0x8769) == {0x9003: "2020:01:02 03:04:05"}
    with pytest.raises(px.Error, match="quality is for JPEG and WebP, and the format is TIFF"):
        px.encode(samples, "tiff", quality=50)
