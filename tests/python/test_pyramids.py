import runpy

import cv2
import numpy as np
import pytest
from arrays import noise
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from programs import ROOT

import pixrush as px

INTEGERS = ["uint8", "uint16", "int16"]
SIZES = [(1, 1), (1, 7), (2, 2), (6, 1), (3, 4), (9, 64), (12, 77), (301, 2)]


def in_opencv(function, image, **options):
    wide = image.astype("float32") if image.dtype == "float16" else image
    return np.atleast_3d(function(wide, **options))


@pytest.mark.parametrize("dtype", [*INTEGERS, "float16", "float32"])
def test_steps_equal_opencvs(device, dtype):
    images = [noise(*size, channels, dtype=dtype) for size in SIZES for channels in (1, 2, 3, 4)]
    odd = [(2 * image.shape[1] - 1, 2 * image.shape[0] - 1) for image in images]
    down = px.pyr_down(images, device=device)
    up = px.pyr_up(images, device=device)
    cropped = px.pyr_up(images, size=odd, device=device)
    tolerance = {"float16": 3e-4, "float32": 1e-6}.get(dtype, 0)
    for i, image in enumerate(images):
        assert down[i].dtype == up[i].dtype == dtype
        assert_allclose(down[i].numpy(), in_opencv(cv2.pyrDown, image), 0, tolerance)
        assert_allclose(up[i].numpy(), in_opencv(cv2.pyrUp, image), 0, tolerance)
        assert_array_equal(cropped[i].numpy(), up[i].numpy()[:-1, :-1])


@pytest.mark.parametrize("dtype", INTEGERS)
def test_pyramids_are_made_of_those_steps_and_collapse_exactly(device, dtype):
    image = noise(37, 50, 3, dtype=dtype)
    image[:20, :20] = np.iinfo(dtype).max
    image[9, 9] = np.iinfo(dtype).min
    gaussian = [level.numpy() for level in px.gaussian_pyramid(image, device=device)]
    laplacian = px.laplacian_pyramid(image, device=device)
    assert [level.shape[1] for level in laplacian] == [50, 25, 13, 7, 4, 2, 1]
    signed = "int16" if dtype == "uint8" else "float32"
    assert_array_equal(gaussian[0], image)
    for fine, coarse, band in zip(gaussian, gaussian[1:], laplacian, strict=False):
        assert_array_equal(coarse, cv2.pyrDown(fine))
        enlarged = cv2.pyrUp(coarse.astype(signed))[: fine.shape[0], : fine.shape[1]]
        assert_array_equal(band.numpy(), fine.astype(signed) - enlarged, strict=True)
    assert_array_equal(laplacian[-1].numpy(), gaussian[-1])
    assert_array_equal(px.collapse(laplacian).numpy(), image)
    assert_array_equal(px.collapse(laplacian, dtype=dtype).numpy(), image, strict=True)


def test_pyramids_take_batches_and_outputs(device):
    images = [noise(9, 20, 3), None, noise(5, 3, 1, dtype="float32")]
    levels = px.laplacian_pyramid(images, 3, device=device)
    assert [level[1] for level in levels] == [None] * 3
    first, missing, last = px.collapse(levels)
    assert missing is None
    assert_array_equal(first.numpy(), images[0])
    assert_allclose(last.numpy(), images[2], 0, 1e-6)
    out = [np.zeros((9, 20, 3), "uint8"), np.zeros((5, 10, 3), "uint8")]
    px.gaussian_pyramid(images[0], out=out, engine=device[:4])
    assert_array_equal(out[1], cv2.pyrDown(images[0]))


def test_edited_levels_saturate(device):
    image = noise(8, 8, 1)
    band, residual = (level.numpy() for level in px.laplacian_pyramid(image, 2))
    sharpened = px.collapse([3 * band, residual], device=device).numpy()
    assert_array_equal(sharpened, np.clip(image + 2 * band, 0, 255))


def blur(planes):
    """Blurs with wrap-around, which the model's margin of zeros makes harmless."""
    taps = np.array([1, 4, 6, 4, 1]) / 16
    for axis in (0, 1):
        planes = sum(tap * np.roll(planes, i - 2, axis) for i, tap in enumerate(taps))
    return planes


def reduced(planes):
    return blur(np.roll(planes, 1, (0, 1)))[::2, ::2]


def enlarged(planes):
    spread = np.zeros((2 * planes.shape[0], 2 * planes.shape[1], planes.shape[2]))
    spread[::2, ::2] = 4 * planes
    return np.roll(blur(spread), -1, (0, 1))


def ratio(above, below):
    return above / np.where(below > 0, below, 1)


def dilated(flags, pixels):
    return cv2.dilate(flags.astype("uint8"), np.ones((2 * pixels + 1,) * 2))[..., None] > 0


def near(flags):
    """Returns whether a flag is set in a pixel's 8 x 8 block, or in a neighbouring block."""
    squares = flags.reshape(len(flags) // 8, 8, -1, 8).any((1, 3))
    return dilated(squares, 1).repeat(8, 0).repeat(8, 1)


def brightness(colors):
    """Returns the largest colour magnitude of each pixel, and its alpha if there is one."""
    parts = np.split(abs(colors), [-1] if colors.shape[2] % 2 == 0 else [], 2)
    return np.dstack([part.max(2) for part in parts])


def find_picture(layers):
    """Yields, for each layer, which pixels are valid and the weight factor of each pixel."""
    for colors, weight, inside in layers:
        hidden = inside & (weight == 0)
        ground, is_shown = hidden.copy(), np.zeros_like(hidden)
        for other, other_weight, _ in layers:
            is_darker = (8 * brightness(colors) < brightness(other)).any(2, keepdims=True)
            ground &= (other_weight == 0) | is_darker
            is_shown |= (other_weight > 0) & (colors == other).all(2, keepdims=True)
        is_sure = ~near(ground) & near(hidden & ~dilated(~inside, 4))
        grade = sum(dilated(ground, pixels) for pixels in range(7))
        yield inside & (is_shown | is_sure), 16.0**-grade


def model(images, masks, offsets, canvas, bands, coverage="auto"):
    """Burt and Adelson's blend in double precision, with each image on the whole canvas."""
    step = max(2**bands, 8)
    margin = 5 * step
    width, height = (2 * margin + -(-side // step) * step for side in canvas)
    window = np.s_[margin : margin + canvas[1], margin : margin + canvas[0]]

    def placed(planes, x, y):
        rows, columns = np.mgrid[: canvas[1], : canvas[0]] - np.reshape([y, x], (2, 1, 1))
        inside = (rows >= 0) & (rows < len(planes)) & (columns >= 0) & (columns < planes.shape[1])
        whole = np.zeros((height, width, planes.shape[2]))
        whole[window][inside] = planes[rows[inside], columns[inside]]
        return whole

    layers = []
    for image, mask, at in zip(images, masks, offsets, strict=True):
        full = np.ones((*image.shape[:2], 1))
        scale = 1 if mask is None or mask.dtype.kind == "f" else np.iinfo(mask.dtype).max
        weight = full if mask is None else np.atleast_3d(mask).astype(float) / scale
        layers.append((placed(image, *at), placed(weight, *at), placed(full, *at) > 0))
    pictures = [(weight > 0 if coverage == "mask" else inside, 1) for _, weight, inside in layers]
    if coverage == "auto" and bands > 0:
        pictures = find_picture(layers)

    sums = [0] * (bands + 1)
    totals = [0] * (bands + 1)
    for (colors, weight, _), (is_picture, factor) in zip(layers, pictures, strict=True):
        covered = 1.0 * is_picture * factor
        colors, weight = colors * covered, weight * factor
        for level in range(bands + 1):
            band = ratio(colors, covered)
            if level < bands:
                colors, covered = reduced(colors), reduced(covered)
                band -= enlarged(ratio(colors, covered))
            sums[level] = sums[level] + weight * band
            totals[level] = totals[level] + weight
            weight = reduced(weight)
    result = ratio(sums[bands], totals[bands])
    for level in reversed(range(bands)):
        result = enlarged(result) + ratio(sums[level], totals[level])
    return np.where(totals[0] > 0, result, 0)[window]


@pytest.mark.parametrize(
    ("dtype", "channels", "bands", "coverage"),
    [
        ("uint8", 3, 5, "auto"),
        ("uint8", 1, 3, "mask"),
        ("uint8", 4, 0, "auto"),
        ("uint16", 3, 4, "full"),
        ("int16", 2, 1, "auto"),
        ("float16", 1, 2, "auto"),
        ("float32", 4, 3, "auto"),
    ],
)
def test_a_blend_follows_the_model(device, dtype, channels, bands, coverage):
    sizes = [(30, 41), (25, 52), (9, 7), (1, 1), (17, 33)]
    images = [noise(*size, channels, dtype=dtype) for size in sizes]
    masks = [
        noise(30, 41, 1),
        noise(25, 52, 1, dtype="float32"),
        None,
        None,
        noise(17, 33, 1, dtype="uint16"),
    ]
    masks[0][:, 25:] = masks[1][:9] = masks[4][5:11] = 0
    images[0][10:, 22:] = images[1][5:14, 10:30] = 0
    offsets = [(-3, 2), (15, 5), (20, 20), (1, 0), (48, -4)]
    arguments = {"offsets": offsets, "canvas": (70, 35), "bands": bands, "coverage": coverage}
    result = px.blend(images, masks, device=device, **arguments).numpy()
    expected = model(images, masks, **arguments)
    if dtype in INTEGERS:
        expected = expected.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    assert result.dtype == dtype
    assert_allclose(result, expected, 0, {"float16": 5e-4, "float32": 1e-6}.get(dtype, 0.53))


@pytest.mark.parametrize("dtype", [*INTEGERS, "float16", "float32"])
def test_one_image_comes_back_unchanged(device, dtype):
    image = noise(21, 34, 3, dtype=dtype)
    image[5:15, 10:25] = 0
    left = np.tile(np.arange(34) < 17, (21, 1))
    assert_array_equal(px.blend(image, device=device).numpy(), image, strict=True)
    assert_array_equal(px.blend([image] * 3, device=device).numpy(), image)
    assert_array_equal(px.blend([image] * 2, np.stack([left, ~left]), device=device).numpy(), image)
    alone = px.blend(image, left, offsets=(3, 1), canvas=(40, 23), device=device).numpy()
    assert_array_equal(alone, np.pad(image * left[..., None], ((1, 1), (3, 3), (0, 0))))


def slanted_tiles(*grays, outside=0):
    mask = np.add.outer(np.arange(40), np.arange(80)) - 25
    mask = (mask >= 0) & (mask < 60)
    return [np.where(mask, gray, outside).astype("uint8") for gray in grays], [mask] * len(grays)


@pytest.mark.parametrize("step", [45, 60])
def test_black_around_tiles_leaves_no_seam(device, step):
    offsets = [(0, 0), (step, 0)]
    flat = px.blend(*slanted_tiles(200, 200), offsets=offsets, device=device).numpy()
    assert np.unique(flat).tolist() == [0, 200]
    row = px.blend(*slanted_tiles(100, 200), offsets=offsets, bands=3, device=device).numpy()[20]
    ramp = row[row > 0].astype(int)
    assert (ramp[0], ramp[-1]) == (100, 200)
    assert 0 <= np.diff(ramp).min() <= np.diff(ramp).max() <= 6


def test_what_a_mask_hides_can_be_ignored(device):
    arguments = {"offsets": [(0, 0), (45, 0)], "device": device}
    assert_array_equal(
        px.blend(*slanted_tiles(100, 200, outside=255), coverage="mask", **arguments).numpy(),
        px.blend(*slanted_tiles(100, 200), coverage="mask", **arguments).numpy(),
    )


def warped_tile(color, dtype, interpolation, masking, degrees=8):
    """Returns a flat image that is rotated on a black background, and its mask."""
    matrix = cv2.getRotationMatrix2D((40, 25), degrees, 1) + np.array([[0, 0, 10.3], [0, 0, 12]])

    def warp(image, flags):
        return np.atleast_3d(cv2.warpAffine(image, matrix, (100, 74), flags=flags))

    wide = "float32" if dtype == "float16" else dtype
    tile = warp(np.full((50, 80, len(color)), color, wide), interpolation).astype(dtype)
    full = np.full((50, 80), 255, "uint8")
    soft = warp(full, interpolation)
    masks = {
        "whole pixels": cv2.erode(soft, np.ones((7, 7)))[..., None] == 255,
        "nearest": warp(full, cv2.INTER_NEAREST),
        "interpolated": soft,
        "any part": soft > 0,
    }
    return tile, masks[masking]


def errors_of_two(tile, mask, color, device, **options):
    """Returns the largest errors of a blend of a flat tile with itself.

    The first is under the masks. The second is away from the canvas's black, since beside it the
    blend can show only a tile's own fringe.
    """
    result = px.blend([tile] * 2, [mask] * 2, offsets=[(0, 0), (45, 3)], device=device, **options)
    shown = np.pad(mask[..., 0], ((0, 3), (0, 45))) > 0
    shown |= np.pad(mask[..., 0], ((3, 0), (45, 0))) > 0
    errors = abs(result.numpy().astype(float) - color).max(2) / max(color)
    return errors[shown].max(), errors[~dilated(~shown, 6)[..., 0]].max()


@pytest.mark.parametrize("masking", ["whole pixels", "nearest", "interpolated", "any part"])
@pytest.mark.parametrize(
    ("color", "dtype", "interpolation"),
    [
        ((120, 170, 230), "uint8", cv2.INTER_LINEAR),
        ((0, 0, 20, 200), "uint8", cv2.INTER_CUBIC),
        ((3000,), "uint16", cv2.INTER_LANCZOS4),
        ((-900, 1000), "int16", cv2.INTER_CUBIC),
        ((0.5,), "float16", cv2.INTER_LINEAR),
        ((0.002, 0.001, 0.003), "float32", cv2.INTER_LANCZOS4),
    ],
)
def test_a_warps_fringe_leaves_no_seam(device, color, dtype, interpolation, masking):
    tile, mask = warped_tile(color, dtype, interpolation, masking)
    everywhere, inside = errors_of_two(tile, mask, color, device)
    assert (everywhere if masking == "whole pixels" else inside) < 2e-3
    assert errors_of_two(tile, mask, color, device, coverage="full")[1] > 0.04


@pytest.mark.parametrize("black", [0, 16])
def test_jpeg_adds_no_seam_to_a_tiles_own_errors(device, black):
    color = (120, 170, 230)
    tile, mask = warped_tile(color, "uint8", cv2.INTER_LINEAR, "whole pixels")
    tile = cv2.imdecode(cv2.imencode(".jpg", np.maximum(tile, black))[1], cv2.IMREAD_COLOR)
    own = abs(tile.astype(int) - color)[mask[..., 0]].max()
    assert errors_of_two(tile, mask, color, device)[0] <= (own + 1) / 230


def test_black_may_be_opaque_or_too_narrow_to_show(device):
    color = (90, 90, 200, 255)
    tile, mask = warped_tile(color, "uint8", cv2.INTER_LINEAR, "whole pixels")
    tile[..., 3] = 255
    assert errors_of_two(tile, mask, color, device)[0] == 0
    shifted = np.pad(np.full((38, 70, 1), 200, "uint8"), ((1, 1), (1, 1), (0, 0)), "constant")
    mask = shifted > 0
    shifted[~mask] = 100  # A shift by half a pixel leaves such a fringe.
    assert errors_of_two(shifted, mask, (200,), device)[0] == 0


def test_the_picture_past_a_seam_is_used(device):
    scene = noise(50, 120, 3) // 2 + 20
    scene[20:30, 50:70] = 0
    rows, columns = np.mgrid[:50, :120]
    left = columns < 55 + rows // 4
    arguments = {
        "images": [scene[:, :90], scene[:, 30:] // 3 * 2],
        "masks": [left[:, :90], ~left[:, 30:]],
        "offsets": [(0, 0), (30, 0)],
        "device": device,
    }
    result = px.blend(**arguments).numpy()
    assert_array_equal(result, px.blend(**arguments, coverage="full").numpy())
    assert (result != px.blend(**arguments, coverage="mask").numpy()).any()


def test_a_warped_tile_is_cut_and_joined_unchanged(device):
    tile, mask = warped_tile((200,), "uint8", cv2.INTER_LINEAR, "nearest")
    tile = (tile * noise(74, 100, 1, dtype="float32")).astype("uint8")
    left = np.arange(100)[:, None] < 43
    result = px.blend([tile] * 2, [mask * left, mask * ~left], device=device)
    assert_array_equal(result.numpy(), tile * (mask > 0))


def test_negative_offsets_give_the_box_around_all_images(device):
    a, b = noise(4, 5, 3), noise(3, 2, 3)
    expected = np.zeros((9, 12, 3), "uint8")
    expected[5:, :5], expected[:3, 10:] = a, b
    for x, y in (-7, -9), (-3, 20), (20, -1), (1 - 2**31, 2**31 - 6):
        offsets = [(x, y + 5), (-99, -99), (x + 10, y)]
        result = px.blend([a, None, b], offsets=offsets, bands=0, device=device)
        assert_array_equal(result.numpy(), expected)
    assert px.blend([None, a], offsets=[(-1, -1), (2, 1)], device=device).shape == (5, 7, 3)


def test_a_nan_or_infinity_stays_where_it_is(device):
    images = [noise(12, 20, 2, dtype="float32", seed=seed) for seed in (0, 1)]
    masks = [np.ones((12, 20), "float32") for _ in images]
    images[0][3, 4, 0], images[0][8, 8, 1], images[1][5, 15] = np.nan, np.inf, np.nan
    masks[1][5, 15], masks[1][0, :3] = 0, (np.nan, -1, np.inf)
    result = px.blend(images, masks, device=device).numpy()
    assert np.argwhere(~np.isfinite(result)).tolist() == [[3, 4, 0], [8, 8, 1]]


def test_images_may_be_missing_or_off_the_canvas(device):
    image = noise(4, 5, 3)
    offsets = [(0, 0), (0, 0), (-(2**31) + 1, 2**31 - 1)]
    result = px.blend([None, image, image], offsets=offsets, canvas=(5, 4), device=device)
    assert_array_equal(result.numpy(), image)
    assert not px.blend(image, offsets=(9, 9), canvas=(5, 4), device=device).numpy().any()


RGB = noise(4, 6, 3)
BAND = RGB.astype("int16")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: px.pyr_up(RGB, size=(13, 8)), "is 6 x 4, and cannot become 13 x 8"),
        (lambda: px.pyr_up([RGB] * 3, size=[(12, 8)] * 2), "2 sizes for 3 images"),
        (lambda: px.gaussian_pyramid(RGB, 0), "1 to 32 levels, and not 0"),
        (lambda: px.gaussian_pyramid(RGB, 2, out=[RGB.copy()]), "out has 1 levels, and not 2"),
        (lambda: px.collapse([]), "no levels"),
        (lambda: px.collapse([RGB]), "are of uint8"),
        (lambda: px.collapse([BAND, BAND]), "level 1 of image 0 .* must be 3 x 2 x 3 of int16"),
        (lambda: px.collapse([[BAND], []]), "level 1 has 0 images"),
        (lambda: px.collapse([BAND], dtype="float32"), "not to float32"),
        (lambda: px.blend([None]), "no image to blend"),
        (lambda: px.blend([RGB, BAND]), "image 1 is rgb of int16"),
        (lambda: px.blend([RGB, RGB], [None]), "1 masks for 2 images"),
        (lambda: px.blend([RGB], [RGB]), "mask 0 is 6 x 4 x 3"),
        (lambda: px.blend([RGB], px.decode([b"?"], on_error="keep")), "mask 0 had failed"),
        (lambda: px.blend(RGB, offsets=(1, 2, 3)), "offsets must be an"),
        (lambda: px.blend(RGB, canvas=(0, 4)), "0 x 4 has no pixels"),
        (lambda: px.blend([RGB] * 2, offsets=[(1 - 2**31, 0), (9, 0)]), "a side can have at most"),
        (lambda: px.blend(RGB, offsets=(2**31 - 1, 0)), "a side can have at most"),
        (lambda: px.blend(RGB, canvas=(10**5, 10**5)), "past the limit"),
        (lambda: px.blend(RGB, bands=17), "0 to 16 bands, and not 17"),
        (lambda: px.blend(RGB, coverage="some"), "none of auto, mask, full"),
    ],
)
def test_wrong_calls_say_what_is_wrong(call, message):
    with pytest.raises(px.Error, match=message):
        call()


def test_the_example_joins_two_exposures(tmp_path, monkeypatch):
    for name, gray in (("left.png", 100), ("right.png", 140)):
        Image.new("RGB", (160, 8), (gray,) * 3).save(tmp_path / name)
    monkeypatch.setattr("sys.argv", ["panorama.py", "left.png", "right.png", "40", "out.jpg"])
    runpy.run_path(str(ROOT / "examples/panorama.py"), run_name="__main__")
    row = np.asarray(Image.open("out.jpg"), int)[4, :, 0]
    assert_allclose(row[[0, 140, 279]], [100, 120, 140], atol=1)
    assert np.abs(np.diff(row)).max() <= 2
