"""Files that break their standard as real encoders do. The C++ tests cover many more forms."""

import csv
import hashlib
import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import pixrush as px

# For each file: whether the kernels decode it, and a word from its warning.
EXAMPLES = {
    "last_mcu_short.jpg": (False, "last MCU"),
    "restart_misnumbered.jpg": (False, "restart marker"),
    "refinement_without_first_scan.jpg": (False, "out of order"),
    "dnl_height_0.jpg": (True, None),
    "two_soi.jpg": (True, "doubled"),
    "tables_then_tile.jpg": (True, None),
    "lossless_cornell.jpg": (False, "Cornell"),
    "lossless_422.jpg": (False, None),
    "lossless_rgb_jfif.jpg": (True, "JFIF"),
    "adler_wrong.png": (False, "Adler-32 is wrong"),
    "block_left_open.png": (False, "IDAT"),
    "cgbi.png": (False, "CgBI"),
}


@pytest.fixture
def examples(corpus):
    """The folder, and each file's row of expected.tsv."""
    folder = corpus.parent / "faults/files"
    with (folder / "expected.tsv").open() as table:
        return folder, {row["name"]: row for row in csv.DictReader(table, delimiter="\t")}


def assert_meets(samples, row):
    shape = "x".join(map(str, samples.shape))
    found = shape, str(samples.dtype), hashlib.sha256(samples).hexdigest()
    assert found == (row["shape"], row["dtype"], row["sha256"])


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_gives_its_samples(examples, device, name):
    folder, rows = examples
    is_for_kernels, warning = EXAMPLES[name]
    mode = "native" if rows[name]["dtype"] == "uint16" else "rgb"
    image = px.decode(folder / name, mode=mode, device=device)
    assert_meets(image.numpy(), rows[name])
    assert warning in image.warning if warning else image.warning is None
    info = px.info(folder / name)
    assert (info.height, info.width) == image.shape[:2]

    size = {"width": info.width, "height": info.height}
    loaded = px.load([folder / name], **size, dtype="uint8", layout="hwc", device=device)
    assert_array_equal(loaded.numpy()[0], px.decode(folder / name, dtype="uint8").numpy())
    if device != "cpu":
        on_kernels = px.decode(folder / name, mode=mode, engine="cuda", on_error="keep")
        assert (on_kernels is not None) == is_for_kernels
        if on_kernels is not None:
            assert_meets(on_kernels.numpy(), rows[name])


def test_the_example_stream_gives_all_its_frames(examples, device):
    folder, rows = examples
    splitter = px.MjpegSplitter()
    frames = splitter.feed((folder / "frames_half_eoi.mjpeg").read_bytes()) + splitter.finish()
    batch = px.decode(frames, device=device)
    assert_meets(batch.numpy(), rows["frames_half_eoi.mjpeg"])
    assert [image.warning for image in batch] == [None, *["the end marker is missing"] * 2, None]


def tiles_of(quality):
    """Returns Pillow's tables-only stream, three abbreviated tiles, and their pixels."""

    def saved(picture, streamtype):
        file = io.BytesIO()
        picture.save(file, "jpeg", quality=quality, streamtype=streamtype)
        return file.getvalue()

    noise = np.random.default_rng(quality).integers(0, 256, (3, 16, 32, 3), np.uint8)
    pictures = [Image.fromarray(pixels) for pixels in noise]
    pixels = [np.array(Image.open(io.BytesIO(saved(picture, 0)))) for picture in pictures]
    return saved(pictures[0], 1), [saved(picture, 2) for picture in pictures], pixels


def test_abbreviated_tiles_decode_with_their_tables(device):
    calls = []
    for quality, kind in ((30, bytes), (60, bytearray), (95, lambda b: np.frombuffer(b, np.uint8))):
        tables, tiles, pixels = tiles_of(quality)
        batch = px.decode(tiles, tables=kind(tables), device=device)
        assert_array_equal(batch.numpy(), pixels)
        assert {image.warning for image in batch} == {None}
        calls.append((px.submit_decode(tiles, tables=kind(tables), device=device), pixels))
    for call, pixels in calls:
        assert_array_equal(call.get().numpy(), pixels)


def test_missing_or_wrong_tables_are_named(photo):
    tiles = tiles_of(50)[1]
    with pytest.raises(px.Error, match=r"table 0 is used but not defined.*option tables"):
        px.decode(tiles)
    with pytest.raises(ValueError, match="not a tables-only JPEG stream"):
        px.decode(tiles, tables=photo[0])
    with pytest.raises(TypeError, match="tables must be bytes"):
        px.decode(tiles, tables="tables.jpg")


def noisy_jpeg(**options):
    file = io.BytesIO()
    noise = np.random.default_rng(1).integers(0, 256, (48, 64, 3), np.uint8)
    Image.fromarray(noise).save(file, "jpeg", quality=95, **options)
    return file.getvalue()


@pytest.mark.parametrize("progressive", [False, True])
def test_zeros_in_place_of_a_files_end_are_missing_data(device, progressive):
    whole = noisy_jpeg(progressive=progressive)
    for kept in (0.3, 0.6, 0.9):
        with pytest.raises(px.Error, match="truncated"):
            px.decode(whole[: int(kept * len(whole))].ljust(9 * len(whole), b"\0"), device=device)
    for padded in whole, whole[:-1], whole[:-2]:
        image = px.decode(padded + bytes(5000), device=device)
        assert_array_equal(image.numpy(), Image.open(io.BytesIO(whole)))


def test_refinements_after_a_missing_or_repeated_scan_are_read_as_pillow_reads_them(device):
    whole = noisy_jpeg(progressive=True)
    # Each AC scan comes with a Huffman table of its own.
    head, *scans = (b"\xff\xc4" + part for part in whole[:-2].split(b"\xff\xc4"))
    first_ac = 2
    for changed in (
        scans[:first_ac] + scans[first_ac + 1 :],
        scans[: first_ac + 3] + scans[first_ac + 4 :],
        scans + scans[-1:],
    ):
        file = head[2:] + b"".join(changed) + b"\xff\xd9"
        image = px.decode(file, device=device)
        assert "out of order" in image.warning
        assert_array_equal(image.numpy(), Image.open(io.BytesIO(file)))


def test_a_short_last_mcu_is_an_error_if_the_later_scans_are_missing_too(device):
    whole = noisy_jpeg(progressive=True)
    first_scan_end = whole.index(b"\xff\xc4", whole.index(b"\xff\xda"))
    with pytest.raises(px.Error, match="truncated"):
        px.decode(whole[: first_scan_end - 1] + b"\xff\xd9", device=device)


def test_a_dnl_marker_that_a_trailer_hides_is_warned_of(device):
    whole = noisy_jpeg()
    height_at = whole.index(b"\xff\xc0") + 5
    file = whole[:height_at] + b"\0\x28" + whole[height_at + 2 : -2] + b"\xff\xdc\0\4\0\x30\xff\xd9"
    assert px.decode(file + bytes(5000), device=device).shape == (48, 64, 3)
    assert px.decode(file + whole, device=device).warning
