"""Faults that users of other GPU image libraries have reported.

Stream order is tested in test_frameworks.py.
"""

import contextlib
import csv
import gc
import hashlib
import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

import pixrush as px


def noise_jpeg(seed, largest_side):
    """Returns a file with its own tables, and its pixels."""
    random = np.random.default_rng(seed)
    shape = (*random.integers(1, largest_side, 2, endpoint=True), 3)
    file = io.BytesIO()
    Image.fromarray(random.integers(0, 256, shape, np.uint8)).save(
        file, "jpeg", quality=30 + seed % 70, subsampling=seed % 3, optimize=largest_side < 100
    )
    return file.getvalue(), np.array(Image.open(file))


def test_threads_that_share_a_context_get_their_own_pixels(device):
    context = px.Context(device)
    cases = [noise_jpeg(seed, 40) for seed in range(96)]
    with ThreadPoolExecutor(16) as pool:
        decoded = pool.map(lambda case: context.decode(case[0]).numpy(), cases)
        for pixels, (_, expected) in zip(decoded, cases, strict=True):
            assert_array_equal(pixels, expected)


def test_memory_does_not_grow_with_changing_shapes_errors_or_exports(device):
    context = px.Context(device, workspace_bytes=8 << 20)
    files = [noise_jpeg(seed, 16)[0] for seed in range(7)]
    random = np.random.default_rng(0)
    peak = px.MemoryUse(0, 0, 0)
    gc.disable()  # A cycle would keep a batch until the next collection.
    try:
        for call in range(1000):
            with contextlib.suppress(px.Error):
                context.decode([files[call % 7][: -call % 3 * 30 or None], b"junk"])
            side = random.integers(1, 2000)
            context.upload(np.zeros((side, 1000), np.uint8)).__dlpack__()
            peak = px.MemoryUse(*map(max, peak, context.memory_use()))
        context.release_memory()
    finally:
        gc.enable()
    assert max(peak.workspace_bytes, peak.pinned_bytes) <= 8 << 20
    assert peak.output_bytes < 600 << 20  # The calls made 1 GB.
    assert context.memory_use() == (0, 0, 0)


def test_one_bad_file_costs_one_image_and_is_named(photo, device):
    data, pixels = photo
    Path("bad.jpg").write_bytes(data[: len(data) // 2 + 200])
    batch = px.decode(["a.jpg", "bad.jpg", data], on_error="keep", device=device)
    assert [(error.index, error.filename) for error in batch.errors] == [(1, "bad.jpg")]
    assert_array_equal(batch[::2].numpy(), [pixels, pixels])


def test_a_lossless_file_of_9_to_15_bits_decodes_or_fails(corpus, device):
    with (corpus / "expected.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    rows = [r for r in rows if r["kind"] == "lossless" and r["bits"] in map(str, range(9, 16))]
    batch = px.decode(
        [corpus / row["path"] for row in rows], mode="native", on_error="keep", device=device
    )
    assert len(batch.images()) >= 7
    assert {error.kind for error in batch.errors} <= {"unsupported"}
    for image, row in zip(batch, rows, strict=True):
        assert image is None or hashlib.sha256(image.numpy()).hexdigest() == row["sha256"]


def test_the_unusual_files_of_imagenet_decode(save, corpus, device):
    save("png.JPEG", format="png")
    save("cmyk.JPEG", "CMYK", format="jpeg")
    paths = ["png.JPEG", "cmyk.JPEG", corpus / "go/video-001.221212.jpg"]
    for image, path in zip(px.decode(paths, device=device), paths, strict=True):
        with Image.open(path) as original:
            assert_array_equal(image.numpy(), original.convert("RGB"))


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_orientation_is_the_same_from_a_file_and_from_memory(save, device, name):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        stored = save(name, exif=exif)
        with Image.open(name) as original:
            oriented = np.array(ImageOps.exif_transpose(original))
        sources = [name, Path(name).read_bytes()]
        assert_array_equal(px.decode(sources, device=device).numpy(), [oriented] * 2)
        assert_array_equal(px.decode(sources, device=device, orient=False).numpy(), [stored] * 2)


def test_a_very_tall_image_passes_no_grid_limit(save, gpu):
    tall = save("tall.jpg", "L", size=(1, 65500))
    assert_array_equal(px.decode("tall.jpg", mode="gray", engine="cuda").numpy()[..., 0], tall)
    taller = save("taller.png", size=(2, 70000))
    image = px.decode("taller.png", device=gpu)
    assert_array_equal(px.download([image, image]), [taller, taller])
