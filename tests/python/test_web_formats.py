"""WebP, AVIF, GIF, BMP and PNM: what they have in common, and their conformance files."""

import csv
import hashlib
import io
import struct

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps
from pillow_files import picture, saved

import pixrush as px

# Each entry is a mode of Pillow, a format and its options.
VARIANTS = {
    "lossy webp": ("RGB", "webp", {}),
    "lossy webp with alpha": ("RGBA", "webp", {}),
    "lossless webp": ("RGB", "webp", {"lossless": True}),
    "lossless webp with alpha": ("RGBA", "webp", {"lossless": True}),
    "avif": ("RGB", "avif", {"speed": 10}),
    "avif with alpha": ("RGBA", "avif", {"speed": 10}),
    "grey avif": ("L", "avif", {"speed": 10}),
    "gif": ("P", "gif", {}),
    "transparent gif": ("P", "gif", {"transparency": 3}),
    "bmp": ("RGB", "bmp", {}),
    "bmp with a palette": ("P", "bmp", {}),
    "bmp of 1 bit": ("1", "bmp", {}),
    "ppm": ("RGB", "ppm", {}),
    "pgm": ("L", "ppm", {}),
    "pbm": ("1", "ppm", {}),
}
# libavif converts YUV to RGB with other arithmetic if it is built without libyuv.
AVIF_BOUND = 3
# Pillow drops the low bits of deeper samples before that conversion, and pixrush after it.
DEEP_AVIF_BOUND = 7


@pytest.fixture(scope="module", params=VARIANTS)
def file(request):
    mode, name, options = VARIANTS[request.param]
    return saved(picture(mode), name, **options)


def decode(data, **options):
    return np.asarray(px.decode(data, device="cpu", **options))


def distance(ours, theirs):
    assert ours.shape == np.atleast_3d(theirs).shape
    return np.abs(ours.astype(int) - np.atleast_3d(theirs)).max()


def bound_of(data):
    return AVIF_BOUND if px.info(data).kind == "avif" else 0


def rows_of(corpus, folder, verdicts):
    with (corpus.parent / "formats/expected.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["kind"] == folder]
    chosen = [row for row in rows if row["verdict"] in verdicts]
    assert chosen
    return [(corpus.parent / "formats" / row["path"], row) for row in chosen]


@pytest.mark.parametrize("folder", ["webp", "gif", "bmp", "pnm"])
def test_conformance_files_give_their_samples(corpus, folder):
    for path, row in rows_of(corpus, folder, {"exact", "close", "optional"}):
        if path.name == "rgb24png.bmp":
            with pytest.raises(px.Error, match="unsupported: the BMP holds a PNG"):
                px.decode(path)
            continue
        samples, info = decode(path, mode="native"), px.info(path)
        assert hashlib.sha256(samples.tobytes()).hexdigest() == row["sha256"], path
        for field in ("width", "height", "channels", "bits"):
            assert getattr(info, field) == int(row[field]), (path, field)


@pytest.mark.parametrize("folder", ["webp", "gif", "bmp", "pnm"])
def test_every_frame_of_the_conformance_files_is_pillows(corpus, folder):
    for path, row in rows_of(corpus, folder, {"exact", "close"}):
        # Pillow 12 misreads that BMP, whose hash another test checks.
        if path.suffix == ".pam" or int(row["bits"]) > 8 or path.name == "pal4rle.bmp":
            continue
        with Image.open(path) as image:
            assert px.info(path).frames == getattr(image, "n_frames", 1), path
            for frame in range(px.info(path).frames):
                image.seek(frame)
                ours = decode(path, mode="rgba", frame=frame)
                assert_array_equal(ours, image.convert("RGBA"), f"{path} {frame}")


@pytest.mark.large
def test_avif_conformance_files_are_close_to_libavifs_current_release(corpus):
    for path, row in rows_of(corpus, "avif", {"close"}):
        theirs = imagecodecs.avif_decode(path.read_bytes())
        theirs = theirs[0] if theirs.ndim == 4 else theirs
        ours = decode(path, mode="native", orient=False)
        assert (ours.dtype, px.info(path).bits) == (row["dtype"], int(row["bits"]))
        assert distance(ours, theirs) <= AVIF_BOUND, path
        with Image.open(path) as image:
            upright = ImageOps.exif_transpose(image).convert("RGB")
        assert distance(decode(path), upright) <= (
            AVIF_BOUND if row["bits"] == "8" else DEEP_AVIF_BOUND
        ), path


def test_modes_and_crops_are_pillows(file):
    image = Image.open(io.BytesIO(file))
    for mode, name in {"rgb": "RGB", "rgba": "RGBA", "gray": "L"}.items():
        assert distance(decode(file, mode=mode), image.convert(name)) <= bound_of(file)
    whole = decode(file)
    assert_array_equal(decode(file, mode="bgr"), whole[..., ::-1])
    assert_array_equal(decode(file, crop=(3, 5, 20, 18)), whole[5:18, 3:20])
    assert_array_equal(decode(file + b"\x7f junk after the end"), whole)
    if "A" in image.mode:
        alpha = decode(file, mode="rgba")[..., 3:] / 255
        assert distance(decode(file, background=(0, 0, 0)), np.rint(whole * alpha)) <= 1


def test_an_output_may_have_gaps_between_its_rows(file):
    whole = decode(file)
    wide = np.full((whole.shape[0], whole.shape[1] + 3, 3), 7, np.uint8)
    px.decode(file, out=wide[:, :-3])
    assert_array_equal(wide[:, :-3], whole)
    assert (wide[:, -3:] == 7).all()


def test_a_mixed_batch_reaches_the_device(device, photo):
    files = [photo[0], *(saved(picture(m), name, **rest) for m, name, rest in VARIANTS.values())]
    for data, pixels in zip(files, px.download(px.decode(files, device=device)), strict=True):
        assert_array_equal(pixels, decode(data))


def test_a_cut_file_is_truncated_unless_all_its_pixels_are_there(file):
    whole = decode(file)
    ends = sorted({*range(8, 70), *range(70, len(file), 37), *range(len(file) - 6, len(file))})
    batch = px.decode([file[:end] for end in ends], device="cpu", on_error="keep")
    for index, end in enumerate(ends):
        if batch[index] is None:
            assert batch.errors[index].kind == "truncated", (end, batch.errors[index])
        else:
            assert_array_equal(batch[index], whole)


def test_an_altered_file_costs_one_image_and_leaves_no_memory_unwritten(file, capfd):
    random = np.random.default_rng(len(file))
    context = px.Context("cpu", limits=px.Limits(pixels=20_000))
    files = []
    for _ in range(40):
        altered = np.frombuffer(file, np.uint8).copy()
        altered[random.integers(0, random.choice([60, len(file)]), 2)] = random.integers(0, 256, 2)
        files.append(altered.tobytes())
    batch = context.decode([*files, file], on_error="keep", partial=True)
    assert_array_equal(batch[len(files)], decode(file))
    for data, image in zip(files, batch, strict=False):
        if image is not None:
            out = np.full_like(np.asarray(image), 0xA5)
            context.decode(data, out=out, partial=True)
            assert_array_equal(out, image)
    # libavif has no setting that silences dav1d.
    assert capfd.readouterr().err == "" or px.info(file).kind == "avif"


@pytest.mark.parametrize("name", [name for name in VARIANTS if "avif" not in name])
def test_partial_gives_the_rows_that_are_there(name):
    mode, format_name, options = VARIANTS[name]
    data = saved(picture(mode, (64, 200)), format_name, interlace=False, **options)
    image = px.decode(data[: len(data) * 9 // 10], device="cpu", partial=True)
    is_right = (np.asarray(image) == decode(data)).all(axis=(1, 2))
    assert image.warning
    assert 16 <= is_right.sum() < 200


def test_limits_and_selections_are_checked(file):
    with pytest.raises(px.Error, match="too_large"):
        px.Context("cpu", limits=px.Limits(pixels=100)).decode(file)
    for name in ("frame", "level"):
        with pytest.raises(ValueError, match=f"there is no {name} 1"):
            px.decode(file, **{name: 1})


def test_a_huge_size_in_a_tiny_file_is_refused():
    def resized(name, at, layout):
        data = bytearray(saved(picture("RGB"), name))
        struct.pack_into(layout, data, at, 16000, 16000)
        return bytes(data)

    files = [resized("webp", 26, "<HH"), resized("gif", 6, "<HH"), resized("bmp", 18, "<ii")]
    for data in [*files, b"P6 16000 16000 255 abc", b"P2 16000 16000 255 1 2 3"]:
        # The limit would fail the call if memory were set aside.
        with pytest.raises(px.Error, match="truncated"):
            px.Context("cpu", limits=px.Limits(call_bytes=1000)).decode(data)


@pytest.mark.parametrize("name", ["webp", "avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_metadata_is_given_and_orientation_applied(name, orientation):
    exif = Image.Exif()
    exif.update({0x112: orientation, 0x10F: "a maker"})
    data = saved(picture("RGB"), name, exif=exif, icc_profile=b"a profile", xmp=b"<x/>", speed=10)
    info = px.info(data)
    assert (info.orientation, info.icc, info.xmp) == (orientation, b"a profile", b"<x/>")
    assert info.exif.startswith((b"II*", b"MM\0"))
    assert b"a maker" in info.exif
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    assert distance(decode(data), upright) <= bound_of(data)
    with pytest.raises(px.Error, match="too_large: the metadata"):
        px.Context("cpu", limits=px.Limits(metadata_bytes=10)).decode(data)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("webp", "RGB", {"quality": 60}),
        ("webp", "RGBA", {"lossless": True}),
        ("avif", "RGBA", {"speed": 10}),
        *[("gif", mode, {"disposal": way}) for mode in ("RGB", "RGBA") for way in (1, 2)],
        ("gif", "RGBA", {"disposal": [1, 3, 2, 1]}),
    ],
)
def test_an_animations_frames_are_pillows(name, mode, options):
    frames = [picture(mode) for _ in range(4)]
    for number, frame in enumerate(frames):
        frame.paste((60 * number, 255, 0, 255 * (number % 2))[: len(mode)], (7 * number, 2, 30, 11))
    data = saved(frames[0], name, save_all=True, append_images=frames[1:], **options)
    assert px.info(data).frames == 4
    image = Image.open(io.BytesIO(data))
    batch = px.decode([data] * 4, mode="rgba", frame=[0, 1, 2, 3], device="cpu")
    for number, ours in enumerate(batch):
        image.seek(number)
        assert distance(np.asarray(ours), image.convert("RGBA")) <= bound_of(data)
    with pytest.raises(px.Error, match="truncated"):
        px.decode(data[:-20], frame=3)
    if name != "avif":
        assert_array_equal(decode(data[:-20], mode="rgba", frame=1, partial=True), batch[1])
    with pytest.raises(px.Error, match=r"too_large.*cpu_seconds"):
        px.Context("cpu", limits=px.Limits(cpu_seconds=1e-9)).decode(data, frame=3)


@pytest.mark.parametrize("name", ["gif", "bmp"])
def test_mode_index_gives_a_palettes_indices(name):
    data = saved(picture("P"), name)
    assert_array_equal(decode(data, mode="index")[..., 0], Image.open(io.BytesIO(data)))


@pytest.mark.parametrize(
    "text",
    [
        b"BMW makes cars, and has for long",
        b"P1 is the first",
        b"P5 3 apples\n",
        b"P7 332\n",
        b"PFM",
    ],
)
def test_text_is_no_image(text):
    with pytest.raises(px.Error, match="not_an_image"):
        px.decode(text)
