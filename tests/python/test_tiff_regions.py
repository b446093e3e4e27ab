"""Pages, pyramids and the patches of files that are too large to read."""

import resource
import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from tiff_files import textured, written

import pixrush as px


@pytest.fixture(params=["subifds", "overviews"])
def pyramid(request):
    """Writes slide.tif, which is large enough to be read in parts, and returns its levels."""
    full = np.random.default_rng(1).integers(256, size=(300, 420, 3)).astype("u1")
    levels = [full, full[::2, ::2], full[::4, ::4]]
    with tifffile.TiffWriter("slide.tif", bigtiff=True) as file:
        options = {"tile": (32, 48), "compression": "lzw", "metadata": None}
        file.write(full, subifds=2 if request.param == "subifds" else None, **options)
        for level in levels[1:]:
            file.write(level, subfiletype=1, **options)
        file.write(full[..., 0], **options)
    return levels


def part_of(level, box):
    return level[box[1] : box[3], box[0] : box[2]]


def test_info_lists_levels_and_frames(pyramid):
    for source in ("slide.tif", Path("slide.tif").read_bytes()):
        info = px.info(source)
        assert info.levels == ((420, 300, 48, 32), (210, 150, 48, 32), (105, 75, 48, 32))
        with tifffile.TiffFile("slide.tif") as file:
            assert info.frames == len(file.pages)
        last = px.decode(source, frame=info.frames - 1, mode="native", crop=(5, 6, 30, 40))
        assert np.array_equal(last.numpy().squeeze(), pyramid[0][6:40, 5:30, 0])
        with pytest.raises(px.Error, match="there is no level 3, since the file has 3 levels"):
            px.decode(source, level=3)
        with pytest.raises(px.Error, match="there is no frame 9"):
            px.decode(source, frame=9)


@pytest.mark.parametrize(
    ("name", "widths", "frames"),
    [
        ("geo/cog.tif", [2658, 1329, 665, 333, 167], 5),
        ("geo/cog_rgb_mask.tif", [383], 2),
        ("slides/CMU-1-Small-Region.svs", [2220], 4),
        ("made/j2k-33005-lossless-bigtiff.svs", [300, 75], 3),
        ("image-tiff/seq-1c-8b-multipage-adeefdcc.tiff", [16], 3),
    ],
)
def test_the_levels_of_real_files(corpus, name, widths, frames):
    path = corpus.parent / "formats/tiff" / name
    info = px.info(path)
    assert ([level.width for level in info.levels], info.frames) == (widths, frames)
    side = min(*info.levels[-1][:2], 60)
    patch = px.decode(path, level=len(widths) - 1, crop=(3, 4, side, side), mode="native")
    with tifffile.TiffFile(path) as file:
        page = next(page for page in file.pages if page.imagewidth == widths[-1])
        assert np.array_equal(patch.numpy().squeeze(), page.asarray()[4:side, 3:side])


def test_patches_of_any_levels_are_one_call_or_a_loader(pyramid, device):
    rng = np.random.default_rng(2)
    levels = rng.integers(3, size=10)
    corners = rng.integers(50, size=(10, 2))
    boxes = np.hstack([corners, corners + 24])
    expected = np.stack(
        [part_of(pyramid[level], box) for level, box in zip(levels, boxes, strict=True)]
    )
    paths = ["slide.tif"] * 10
    for crop in (boxes, boxes.tolist()):
        batch = px.decode(paths, level=levels, crop=crop, device=device)
        assert np.array_equal([image.numpy() for image in batch], expected)
    options = {"level": levels, "crop": boxes, "dtype": "uint8", "layout": "hwc", "device": device}
    assert np.array_equal(px.load(paths, width=24, height=24, **options).numpy(), expected)
    seen = []
    for rows in px.Loader(paths, 4, width=24, height=24, shuffle=True, **options):
        assert np.array_equal(rows.images.numpy(), expected[rows.indices])
        seen += list(rows.indices)
    assert sorted(seen) == list(range(10))


def test_the_limits_apply_to_the_region(pyramid):
    context = px.Context(device="cpu", limits=px.Limits(pixels=5000, file_bytes=30_000))
    for source in ("slide.tif", Path("slide.tif").read_bytes()):
        assert context.info(source).width == 420
        box = (90, 60, 110, 70)
        assert np.array_equal(context.decode(source, crop=box).numpy(), part_of(pyramid[0], box))
        rows = context.load(source, width=20, height=10, crop=box, dtype="uint8", layout="hwc")
        assert np.array_equal(rows.numpy()[0], part_of(pyramid[0], box))
        for large, cause in (((0, 0, 100, 51), "5000"), ((0, 0, 420, 1), "30000 bytes")):
            with pytest.raises(px.Error, match=f"too_large.*{cause}"):
                context.decode(source, crop=large)


def test_a_thin_region_cannot_decode_any_number_of_pixels():
    file = written(np.zeros((64, 2000, 1), "u1"), tile=(64, 16), compression="zlib")
    context = px.Context(device="cpu", limits=px.Limits(pixels=5000))
    assert context.decode(file, crop=(0, 0, 200, 1)).shape == (1, 200, 3)
    with pytest.raises(px.Error, match=r"too_large.*touches 125 strips or tiles"):
        context.decode(file, crop=(0, 0, 2000, 1))


def test_a_patch_lies_beyond_four_gigabytes(device):
    """The file is sparse, and has one uncompressed strip of 10 gigapixels."""
    side = 100_000
    entries = {256: side, 257: side, 258: 8, 262: 1, 273: 4096, 279: side * side}
    with Path("huge.tif").open("wb") as file:
        file.write(b"II+\0" + struct.pack("<HHQQ", 8, 0, 16, len(entries)))
        file.writelines(struct.pack("<HHQQ", tag, 16, 1, value) for tag, value in entries.items())
        file.seek(4096 + side * side - 3)
        file.write(b"\1\2\3")
    patch = px.decode("huge.tif", crop=(side - 4, side - 2, side, side), mode="gray", device=device)
    assert patch.numpy().ravel().tolist() == [0, 0, 0, 0, 0, 1, 2, 3]
    with pytest.raises(px.Error, match="too_large"):
        px.decode("huge.tif", device=device)


def test_damage_outside_a_patch_costs_nothing(device):
    samples = textured(np.random.default_rng(3), 64, 64, 3, "u1")
    cut = written(samples, tile=(16, 16), compression="zlib")[:-5]
    batch = px.decode(
        [cut, cut], crop=[(0, 0, 40, 40), (40, 40, 64, 64)], device=device, on_error="keep"
    )
    assert np.array_equal(batch[0].numpy(), samples[:40, :40])
    assert "truncated: tile 15: the data ends" in str(batch.errors[0])


@pytest.mark.parametrize("nodata", [0, 7])
def test_tiles_that_are_left_out_have_the_nodata_value(device, nodata):
    tiles = iter([np.full((16, 16), 9, "u1"), None])
    tags = [(42113, "s", 0, str(nodata), True)]
    tifffile.imwrite(
        "a.tif",
        tiles,
        shape=(16, 32),
        dtype="u1",
        tile=(16, 16),
        compression="zlib",
        extratags=tags,
    )
    assert (
        px.decode("a.tif", mode="gray", device=device).numpy()[3].ravel().tolist()
        == [9] * 16 + [nodata] * 16
    )


def test_many_slides_need_few_descriptors():
    samples = np.random.default_rng(4).integers(256, size=(300, 300, 3)).astype("u1")
    paths = [Path(f"{index}.tif") for index in range(60)]
    paths[0].write_bytes(written(samples, tile=(16, 16)))
    for path in paths[1:]:
        path.hardlink_to(paths[0])
    context = px.Context(device="cpu", threads=4)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    in_use = len(list(Path("/proc/self/fd").iterdir()))
    resource.setrlimit(resource.RLIMIT_NOFILE, (in_use + 12, limits[1]))
    try:
        batch = context.decode(
            paths * 3, crop=[(0, 0, 5, 5)] * 179 + [(0, 0, 301, 1)], on_error="keep"
        )
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert [error.index for error in batch.errors] == [179]
    assert all(np.array_equal(image.numpy(), samples[:5, :5]) for image in batch[:179])
