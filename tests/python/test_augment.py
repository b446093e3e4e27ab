"""A loader's augmentations, views and masks. tests/torch replays them through torchvision."""

import collections
import functools
import io

import numpy as np
import pytest
from by_pillow import ORDER, ROUNDING, augmented, row_of
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from shards import numbered, saved, scene

import pixrush as px

SIZE = (27, 20)
Loader = functools.partial(
    px.Loader, width=SIZE[0], height=SIZE[1], order=ORDER, rounding=ROUNDING, prefetch=0
)
BYTES = {"dtype": "uint8", "layout": "hwc"}
CROPS = {"random_crop": True, "random_flip": True}
GEOMETRY = {"shear_x", "shear_y", "translate_x", "translate_y", "rotate"}
RECIPES = {
    "rand": {"rand_augment": (3, 14)},
    "rand-bilinear": {"rand_augment": True, "augment_filter": "bilinear", "fill": 124},
    "trivial": {"trivial_augment": True, "augment_filter": "bicubic"},
    "dino": {
        "color_jitter": {"brightness": 0.4, "contrast": 0.4, "saturation": 0.2, "hue": 0.1},
        "random_gray": 0.3,
        "random_blur": {"probability": 0.7, "sigma": (0.1, 5)},
        "random_solarize": 0.3,
    },
    "long": {"rand_augment": (16, 3), "color_jitter": 0.5},
}


def one_batch(sources, **options):
    return next(iter(Loader(sources, len(sources), **options)))


@pytest.mark.parametrize("recipe", RECIPES)
def test_rows_are_pillows_for_what_was_drawn(device, recipe):
    options = RECIPES[recipe]
    pictures = [scene(i) for i in range(200 if device == "cpu" else 16)]
    batch = one_batch(list(map(saved, pictures)), device=device, **BYTES, **CROPS, **options)
    replay = {"filter": options.get("augment_filter", "nearest"), "fill": options.get("fill", 0)}
    for row, result in enumerate(batch.images.numpy()):
        steps = batch.augmentations[row]
        expected = augmented(row_of(pictures[row], batch, row, SIZE), steps, **replay)
        assert_array_equal(result, expected, str(steps))


@pytest.mark.parametrize(("width", "height"), [(300, 3), (2, 530), (1, 1)])
def test_a_blur_of_any_shape_is_pillows(device, width, height):
    pixels = scene(0, (width, height))
    blur = {"probability": 1, "sigma": (0.1, 12)}
    options = {"width": width, "height": height, "random_blur": blur, "device": device}
    batch = one_batch([pixels] * 4, **BYTES, **options)
    for steps, result in zip(batch.augmentations, batch.images.numpy(), strict=True):
        assert_array_equal(result, augmented(pixels, steps))


@pytest.mark.parametrize("mode", ["gray", "bgr"])
def test_rows_are_normalised_after_augmenting_and_then_erased(device, mode):
    files = [saved(scene(i)) for i in range(8)]
    options = {"mode": mode, "device": device, **CROPS, **RECIPES["dino"], "rand_augment": True}
    levels = one_batch(files, dtype="uint8", **options).images.numpy()
    batch = one_batch(files, mean=0.4, std=0.2, random_erase=0.7, **options)
    expected = (levels / np.float32(255) - np.float32(0.4)) / np.float32(0.2)
    for row, (left, top, right, bottom) in enumerate(batch.erased):
        expected[row, :, top:bottom, left:right] = 0
    assert 0 < batch.erased.any(axis=1).sum() < 8
    assert_array_equal(batch.images.numpy(), expected)


def test_draws_have_torchvisions_distributions():
    options = {"device": "cpu", "width": 40, "height": 30, "dtype": "uint8"}
    files = [numbered(0)] * 3000
    batch = one_batch(files, rand_augment=True, random_erase=0.25, **options)
    counts = collections.Counter(name for steps in batch.augmentations for name, _ in steps)
    assert len(counts) == 13
    assert_allclose(list(counts.values()), 2 * 3000 / 14, rtol=0.2)
    left, top, right, bottom = batch.erased[batch.erased.any(axis=1)].T
    shares = (right - left) * (bottom - top) / 1200
    assert_allclose(
        [len(shares) / 3000, shares.min(), shares.max()], [0.25, 0.02, 0.33], atol=0.025
    )

    jitter = {"brightness": 1.5, "hue": 0.1, "probability": 0.8}
    steps = one_batch(files, color_jitter=jitter, random_gray=0.2, **options).augmentations
    values = collections.defaultdict(list)
    for name, value in (step for row in steps for step in row):
        values[name].append(value)
    assert_allclose([len(values[name]) / 3000 for name in ("hue", "gray")], [0.8, 0.2], atol=0.03)
    assert_allclose([min(values["brightness"]), max(values["brightness"])], [0, 2.5], atol=0.01)
    assert_allclose([min(values["hue"]), max(values["hue"])], [-0.1, 0.1], atol=0.001)
    assert_allclose(np.mean([row[0][0] == "hue" for row in steps if len(row) > 1]), 0.5, atol=0.04)


def test_draws_depend_only_on_the_seed_the_epoch_and_the_index():
    def draws(batch_size=4, epoch=0, **options):
        loader = Loader([numbered(0)] * 12, batch_size, **RECIPES["long"], **options)
        loader.set_epoch(epoch)
        return {i: s for b in loader for i, s in zip(b.indices, b.augmentations, strict=True)}

    assert draws() == draws(5, shuffle=True) == draws(**CROPS)
    assert draws(rank=1, world_size=2).items() <= draws().items()
    assert draws(seed=1)[3] != draws()[3] != draws(epoch=1)[3]


def test_augmenting_deep_files_takes_their_top_bits_unless_those_are_black(device):
    bright = scene(0)[..., 0].astype(np.uint16) * 257
    files = [saved(bright), saved(bright >> 8)]
    options = {"mode": "gray", "random_solarize": 1, "on_error": "keep", "device": device}
    with pytest.warns(RuntimeWarning, match="nearly black"):
        batch = one_batch(files, **options)
    assert batch.valid.tolist() == [True, False]
    expected = one_batch([saved(scene(0)[..., 0])], **options).images.numpy()
    assert_array_equal(batch.images.numpy()[:1], expected)


VIEWS = [
    {"width": 24, "height": 24, "scale": (0.4, 1), "random_blur": 1},
    {"random_crop": False, "fit": "stretch", "filter": "bicubic", "color_jitter": None},
    *[{"width": 9, "height": 8, "scale": (0.05, 0.4)}] * 2,
]


@pytest.mark.parametrize("kind", ["png", "jpeg"])
def test_each_view_is_made_of_the_one_decode(device, kind):
    files = [saved(scene(i), kind) for i in range(5)]
    options = {"views": VIEWS, "color_jitter": 0.4, "labels": range(5), "device": device}
    batch = one_batch(files, **BYTES, **CROPS, **options)
    images, labels = batch
    assert [tensor.shape[1:3] for tensor in images] == [(24, 24), (20, 27), (8, 9), (8, 9)]
    assert labels.tolist() == [0, 1, 2, 3, 4]
    assert (batch.crops[2] != batch.crops[3]).any()
    assert batch.augmentations[1] == [[]] * 5
    for settings, view in zip(VIEWS, batch.views, strict=True):
        for row, result in enumerate(view.images.numpy()):
            pixels = np.asarray(Image.open(io.BytesIO(files[row])))
            size, filter = result.shape[1::-1], settings.get("filter", "bilinear")
            expected = augmented(row_of(pixels, view, row, size, filter), view.augmentations[row])
            assert_array_equal(result, expected)


def palette_mask(indices, **options):
    mask = Image.fromarray(indices).convert("P")
    mask.putpalette(bytes(range(255, 255 - 3 * (int(indices.max()) + 1), -1)))
    return saved(mask, **options)


@pytest.mark.parametrize("classes", [2, 4, 16, 21])
def test_mode_index_gives_a_palettes_indices(device, classes):
    indices = scene(0)[..., 0] % classes
    files = [
        palette_mask(indices),
        palette_mask(indices, transparency=1),
        saved(indices, transparency=1),
    ]
    for image in px.decode(files, mode="index", device=device):
        assert (image.mode, image.bits) == ("gray", 8)
        assert_array_equal(image.numpy()[..., 0], indices)
    cropped = px.decode(files[0], mode="index", crop=(3, 2, 9, 7), device=device)
    assert_array_equal(cropped.numpy()[..., 0], indices[2:7, 3:9])


def test_mode_index_scales_nothing_and_takes_no_colours(device):
    bits, deep = scene(0)[..., 0] > 128, scene(0)[..., 0] * np.uint16(3)
    files = [saved(bits), saved(deep), saved(scene(0))]
    batch = px.decode(files, mode="index", on_error="keep", device=device)
    assert_array_equal(batch[0].numpy()[..., 0], bits)
    assert_array_equal(batch[1].numpy()[..., 0], deep)
    assert "needs a palette or grey samples, and the image is rgb" in str(batch.errors[0])


@pytest.mark.parametrize("as_source", [palette_mask, np.int64], ids=["file", "pixels"])
def test_masks_follow_their_images(device, as_source):
    count = 64 if device == "cpu" else 16
    indices = [scene(i)[..., 0] % 21 for i in range(count)]
    exif = [Image.Exif() for _ in indices]
    for i, each in enumerate(exif):
        each[0x112] = 1 + i % 8
    files = [saved(scene(i), "jpeg", exif=each) for i, each in enumerate(exif)]
    options = {"masks": list(map(as_source, indices)), "rand_augment": True, "device": device}
    batch = one_batch(files, augment_filter="bilinear", **CROPS, **options)
    assert (batch.masks.shape, batch.masks.dtype) == ((count, 20, 27), np.uint8)
    for row, result in enumerate(batch.masks.numpy()):
        upright = px.decode(saved(indices[row], exif=exif[row]), mode="gray", device="cpu").numpy()
        steps = [step for step in batch.augmentations[row] if step[0] in GEOMETRY]
        expected = augmented(row_of(upright, batch, row, SIZE, "nearest"), steps, fill=255)
        assert_array_equal(result, expected[..., 0])


@pytest.mark.parametrize(
    "options",
    [
        {**CROPS, "rand_augment": (3, 9)},
        {"fit": "pad", "random_flip": True},
        {"shorter_side": 31, "centering": "floor", "random_flip": True},
        {"shorter_side": 15},
    ],
)
def test_a_transform_takes_the_sources_points_to_the_rows(options):
    places = np.arange(36 * 48, dtype=np.uint16).reshape(36, 48)
    masks = {"masks": [places] * 24, "mask_dtype": "uint16", "mask_fill": 9999}
    batch = one_batch([scene(0)] * 24, **masks, **options)
    for mask, transform, steps in zip(
        batch.masks.numpy(), batch.transforms, batch.augmentations, strict=True
    ):
        y, x = np.nonzero(mask != 9999)
        source = np.stack([mask[y, x] % 48 + 0.5, mask[y, x] // 48 + 0.5, np.ones(len(x))])
        # The resize, and each step that follows it, takes the nearest pixel.
        slack = 0.5 * np.abs(transform[:2, :2]).sum(axis=1).max() + 0.7 * len(steps) + 1e-9
        assert len(x) > 50
        assert_allclose(transform @ source, [x + 0.5, y + 0.5, np.ones(len(x))], atol=slack)


def test_a_mask_that_fails_costs_its_row(device):
    files = [saved(scene(i)) for i in range(4)]
    good = saved(np.ones((36, 48), np.uint8))
    masks = [good, saved(np.ones((48, 36), np.uint8)), "none.png", good]
    options = {"masks": masks, "device": device, "views": [{}, {"random_flip": 1}]}
    with pytest.raises(px.Error, match=r"mask 1: .* is 36 x 48, and its image is 48 x 36"):
        one_batch(files, **options)
    with pytest.warns(RuntimeWarning):
        batch = one_batch([*files[:3], b"no image"], on_error="keep", **options)
    assert [error.filename for error in batch.errors] == [None, "none.png", None]
    assert [error.kind for error in batch.errors] == ["invalid_argument", "io", "not_an_image"]
    for tensor in [*batch.images, *batch.masks]:
        assert [row.any() for row in tensor.numpy()] == [True, False, False, False]
    with pytest.warns(RuntimeWarning):
        batch = one_batch(files, on_error="replace", **options)
    assert set(batch.indices) == {0, 3}
    assert_array_equal(batch.masks[1].numpy(), 1)
    assert_array_equal(batch.images[1].numpy(), batch.images[0].numpy()[..., ::-1])


def test_labels_may_be_ragged():
    labels = [np.zeros((count, 4)) for count in (2, 0, 1)]
    batch = one_batch([numbered(0)] * 3, labels=labels, shuffle=True)
    assert all(got is labels[i] for got, i in zip(batch.labels, batch.indices, strict=True))
    assert one_batch([numbered(0)] * 2, labels=[1, "cat"]).labels == [1, "cat"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"rand_augment": (2, 31)}, px.Error, "magnitude is 31"),
        ({"rand_augment": 9}, px.Error, r"is \(operations, magnitude\)"),
        ({"color_jitter": (1, 1, 1, 0.6)}, px.Error, "hue is 0.6"),
        ({"color_jitter": {"p": 1}}, TypeError, "no setting 'p'; it has .* probability"),
        ({"random_gray": 2}, px.Error, "probability is 2"),
        ({"random_blur": {"sigma": (2, 1)}}, px.Error, "cannot be from 2 to 1"),
        ({"random_blur": {"sigma": (2, 13)}}, px.Error, "sigma is 13"),
        ({"random_erase": {"scale": 0.1}}, px.Error, r"scale is \(least, most\)"),
        ({"random_gray": 1, "dtype": "uint16"}, px.Error, "8-bit colours"),
        ({"views": []}, px.Error, "a dict for each view"),
        ({"views": [{}, {"width": 0}]}, px.Error, "view 1: the width is 0"),
        ({"views": [{"dtype": "uint8"}]}, TypeError, "a view cannot set 'dtype'"),
        ({"masks": []}, px.Error, "0 masks for 1 sources"),
        ({"mask_fill": 256}, px.Error, "mask_fill is 256"),
        ({"mode": "index"}, px.Error, "needs the filter nearest"),
    ],
)
def test_wrong_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        Loader([numbered(0)], 1, **options)


def test_a_wide_fill_suits_masks_of_any_depth(device):
    low = np.full((36, 48), 3, np.uint8)
    masks = [low, low[None], saved(low), saved(low.astype(np.uint16))]
    options = {"mask_dtype": "uint16", "mask_fill": 9999, "rand_augment": True, "device": device}
    (batch,) = px.Loader([scene(0)] * 4, 4, masks=masks, width=48, height=48, fit="pad", **options)
    assert [np.unique(mask).tolist() for mask in batch.masks.numpy()] == [[3, 9999]] * 4
