import asyncio
import io
import pickle

import by_pillow
import numpy as np
import pytest
from arrays import noise
from numpy.testing import assert_array_equal
from PIL import Image

import pixrush as px

BYTES = {"dtype": "uint8", "layout": "hwc", "order": by_pillow.ORDER}
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def file_of(width, height, mode="RGB", format="JPEG", orientation=1, **options):
    noise = np.random.default_rng([width, height]).bytes(width * height * 4)
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = io.BytesIO()
    Image.frombytes(mode, (width, height), noise).save(file, format, exif=exif, **options)
    return file.getvalue()


FILES = [
    file_of(50, 37),
    file_of(21, 70, subsampling=0),
    file_of(33, 26, orientation=6),
    file_of(19, 19, "L", progressive=True),
    file_of(27, 20, "RGBA", "PNG"),
    file_of(18, 31, "CMYK"),
    file_of(1, 1),
]
PICTURES = [by_pillow.decoded(file) for file in FILES]


@pytest.mark.parametrize(
    ("shorter_side", "size", "filter"),
    [
        (None, (16, 16), "bilinear"),
        (19, (16, 13), "bicubic"),
        (40, (9, 9), "lanczos"),
        (11, (16, 14), "nearest"),
    ],
)
def test_the_centre_is_torchvisions(device, shorter_side, size, filter):
    options = {"width": size[0], "height": size[1], "filter": filter, **BYTES}
    rows = px.load(FILES, shorter_side=shorter_side, device=device, **options)
    assert (rows.device, rows.engine) == (device, device[:4])
    for row, pixels in zip(rows.numpy(), PICTURES, strict=True):
        assert_array_equal(row, by_pillow.centre(pixels, shorter_side or size[0], size, filter))


def test_a_crop_comes_before_the_resize_and_a_flip_after(device):
    random = np.random.default_rng(1)
    for _ in range(2 if device != "cpu" else 30):
        ends = [
            [np.sort(random.choice(side + 1, 2, replace=False)) for side in pixels.shape[1::-1]]
            for pixels in PICTURES
        ]
        crops = [(x[0], y[0], x[1], y[1]) for x, y in ends]
        flips = random.random(len(FILES)) < 0.5
        rows = px.load(
            FILES, width=14, height=9, fit="stretch", crop=crops, flip=flips, device=device, **BYTES
        )
        for row, pixels, crop, flip in zip(rows.numpy(), PICTURES, crops, flips, strict=True):
            expected = by_pillow.resized_crop(pixels, crop, (14, 9))
            assert_array_equal(row, expected[:, ::-1] if flip else expected)


@pytest.mark.parametrize(("mode", "pillows"), [("gray", "L"), ("rgba", "RGBA"), ("bgr", "RGB")])
def test_modes_and_padding_are_pillows(device, mode, pillows):
    files = [FILES[0], FILES[4]]
    options = {"fit": "pad", "fill": 114, "mode": mode, "device": device, **BYTES}
    for row, file in zip(
        px.load(files, width=12, height=15, **options).numpy(), files, strict=True
    ):
        pixels = by_pillow.decoded(file, pillows)
        expected = by_pillow.resized(pixels, (12, 15), "bilinear", "pad", color="#727272")
        assert_array_equal(row, expected[..., ::-1] if mode == "bgr" else expected)


@pytest.mark.parametrize("layout", ["chw", "hwc"])
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_floats_are_those_of_to_tensor_and_normalize(device, dtype, layout):
    options = {"width": 13, "height": 10, "device": device}
    samples = px.load(FILES[:2], dtype="uint8", layout="hwc", **options).numpy()
    expected = (samples.astype("float32") / 255 - np.float32(MEAN)) / np.float32(STD)
    rows = px.load(FILES[:2], dtype=dtype, layout=layout, mean=MEAN, std=STD, **options).numpy()
    assert rows.dtype == dtype
    assert_array_equal(rows if layout == "hwc" else np.moveaxis(rows, 1, 3), expected.astype(dtype))


def test_a_failed_row_is_zeros_and_marked(device):
    sources = [b"junk", FILES[0], FILES[0][:-200], "absent.jpg", FILES[6]]
    options = {"width": 8, "height": 8, "mean": MEAN, "crop": (0, 0, 9, 9), "device": device}
    with pytest.raises(px.Error, match="not_an_image") as raised:
        px.load(sources, **options)
    kept = px.submit_load(sources, on_error="keep", **options).get()
    for rows in (raised.value.batch, kept):
        assert rows.valid.tolist() == [False, True, False, False, False]
        kinds = ["not_an_image", "truncated", "io", "invalid_argument"]
        assert [(e.index, e.kind) for e in rows.errors] == list(
            zip([0, 2, 3, 4], kinds, strict=True)
        )
        assert not rows.numpy()[~rows.valid].any()
        rows.valid[0] = not rows.valid[0]
        assert rows.copy("cpu").valid.tolist() == rows.valid.tolist()
        assert_array_equal(rows.numpy()[1], px.load(FILES[0], **options).numpy()[0])
    assert kept.errors[2].filename == "absent.jpg"


def test_out_is_filled_and_no_sources_give_no_rows(device):
    out = np.ones((2, 3, 5, 7), "float32")
    px.load(FILES[:2], width=7, height=5, out=out, engine=device[:4])
    assert_array_equal(out, px.load(FILES[:2], width=7, height=5, device="cpu").numpy())
    assert px.load([], width=7, height=5, device=device).shape == (0, 3, 5, 7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": 0}, "the width is 0"),
        ({"fit": "contain"}, "use pad"),
        ({"fit": "pad", "shorter_side": 9}, "needs the fit cover"),
        ({"dtype": "uint8", "mean": 0.5}, "needs float16, bfloat16 or float32"),
        ({"mean": (123.7, 116.3, 103.5)}, "the mean is 123.7.*divide .* by 255"),
        ({"fit": "pad", "fill": MEAN}, "multiply it by 255"),
        ({"mean": 0.5, "std": 58.4}, "deviation is 58.4"),
        ({"mode": "rgba", "background": "white"}, "needs mode rgb"),
        ({"std": (1, 0, 1)}, "deviation cannot be 0"),
        ({"mean": (1, 2)}, "2 values, which do not suit mode rgb"),
        ({"flip": [True] * 3}, "one for each of the 2 sources"),
        ({"out": np.zeros((2, 8, 8, 3), "float32")}, "2 x 3 x 8 x 8 of float32"),
    ],
)
def test_a_wrong_call_names_its_value(options, message):
    with pytest.raises(px.Error, match=message):
        px.load(FILES[:2], **{"width": 8, "height": 8, "device": "cpu", **options})


def loader_of(count, batch_size, **options):
    options = {"width": 6, "height": 5, "device": "cpu", **BYTES, **options}
    return px.Loader([FILES[i % 3] for i in range(count)], batch_size, **options)


def draws(batches):
    return [(b.indices.tolist(), b.crops.tolist(), b.flips.tolist()) for b in batches]


def test_a_loaders_rows_are_what_it_says(device):
    labels = [f"label {i}" for i in range(7)]
    options = {"shuffle": True, "random_crop": True, "random_flip": True, "device": device}
    loader = loader_of(7, 3, labels=labels, **options)
    batches = list(loader)
    assert [len(batch.images) for batch in batches] == [3, 3, 1]
    assert len(loader) == 3
    assert sorted(i for batch in batches for i in batch.indices) == list(range(7))
    for batch in batches:
        images, batch_labels = batch
        assert images.device == device
        assert batch_labels.tolist() == [labels[i] for i in batch.indices]
        for row, i, crop, flip in zip(images.numpy(), *draws([batch])[0], strict=True):
            expected = by_pillow.resized_crop(PICTURES[i % 3], crop, (6, 5))
            assert_array_equal(row, expected[:, ::-1] if flip else expected)


def with_bad_files(bad, count=12, batch_size=4, **options):
    sources = [f"absent {i}.jpg" if i in bad else FILES[i % 3] for i in range(count)]
    options = {"width": 6, "height": 5, "device": "cpu", **BYTES, **options}
    return px.Loader(sources, batch_size, labels=np.arange(count) + 100, **options)


def test_a_loader_raises_for_a_bad_file_and_can_go_on():
    batches = iter(with_bad_files({5}))
    next(batches)
    with pytest.raises(FileNotFoundError) as raised:
        next(batches)
    assert (raised.value.filename, raised.value.index) == ("absent 5.jpg", 1)
    assert raised.value.batch.valid.tolist() == [True, False, True, True]
    assert next(batches).indices.tolist() == [8, 9, 10, 11]


def test_a_kept_row_is_zeros_with_one_warning_an_epoch():
    loader = with_bad_files({2, 5, 6}, on_error="keep")
    with pytest.warns(RuntimeWarning, match="absent 2.jpg") as caught:
        batches = [*loader, *loader]
    assert ["epoch 1" in str(each.message) for each in caught] == [False, True]
    assert caught[0].filename == __file__
    assert batches[1].valid.tolist() == [True, False, False, True]
    assert batches[1].failed.tolist() == [5, 6]
    assert not batches[1].images.numpy()[1:3].any()


@pytest.mark.filterwarnings("ignore:pixrush.Loader")
@pytest.mark.parametrize("bad", [{2, 5, 6}, set(range(1, 200))], ids=["few", "all but one"])
def test_a_replaced_row_is_wholly_another_sources(device, bad):
    count = max(12, len(bad) + 1)
    options = {"on_error": "replace", "random_crop": True, "random_flip": True, "device": device}
    batch = next(iter(with_bad_files(bad, count, 8, **options)))
    failed = sorted(bad & set(range(8)))
    assert batch.valid.all()
    assert not bad & set(batch.indices.tolist())
    assert batch.labels.tolist() == (batch.indices + 100).tolist()
    assert batch.failed.tolist() == [error.index for error in batch.errors] == failed
    assert [error.filename for error in batch.errors] == [f"absent {i}.jpg" for i in failed]
    for row, i, crop, flip in zip(batch.images.numpy(), *draws([batch])[0], strict=True):
        expected = by_pillow.resized_crop(PICTURES[i % 3], crop, (6, 5))
        assert_array_equal(row, expected[:, ::-1] if flip else expected)


def test_replacements_depend_only_on_the_seed_and_the_epoch():
    def indices(epoch=0, **options):
        loader = with_bad_files({2, 5, 9, 30}, 40, on_error="replace", **options)
        loader.set_epoch(epoch)
        with pytest.warns(RuntimeWarning, match="filled from other sources"):
            return [int(i) for batch in loader for i in batch.indices]

    assert indices() == indices(batch_size=7, prefetch=0)
    assert indices()[1::2] == indices(rank=1, world_size=2)
    assert indices(1) != indices() != indices(seed=1)


@pytest.mark.parametrize("on_error", ["keep", "replace"])
def test_a_batch_that_fails_as_a_whole_is_raised(on_error):
    with pytest.raises(FileNotFoundError, match=r"absent 4\.jpg.*no row of the batch"):
        list(with_bad_files({4, 5, 6, 7}, on_error=on_error))


@pytest.mark.filterwarnings("ignore:pixrush.Loader")
def test_a_row_that_is_alone_in_its_batch_is_replaced_if_any_source_can():
    *_, last = with_bad_files({8}, 9, on_error="replace")
    assert (last.valid.tolist(), last.failed.tolist()) == ([True], [8])
    for count in (1, 5):
        with pytest.raises(FileNotFoundError, match="no row of the batch"):
            list(with_bad_files(range(count), count, 1, on_error="replace"))


def test_partial_rows_have_their_warnings(device):
    options = {"width": 8, "height": 8, "partial": True, "device": device}
    sources = [FILES[0], FILES[0][:-200]]
    [batch] = px.Loader(sources, 2, **options)
    expected = [None, px.decode(sources[1], partial=True).warning]
    assert expected[1]
    assert px.load(sources, **options).copy("cpu").warnings == batch.warnings == expected


def test_the_default_order_is_that_of_pillow_13(device):
    file = file_of(30, 90)
    size = {"width": 25, "height": 20, "device": device}
    for resize in (
        lambda **order: px.resize(by_pillow.decoded(file), **size, **order),
        lambda **order: px.load(file, fit="stretch", **size, **order),
    ):
        assert_array_equal(resize().numpy(), resize(order="pillow13").numpy())
        assert (resize().numpy() != resize(order="pillow12").numpy()).any()


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize(("count", "ranks"), [(0, 2), (1, 3), (11, 2), (12, 3), (13, 3)])
def test_ranks_share_an_epoch_in_equally_many_batches(count, ranks, drop_last):
    options = {"shuffle": True, "world_size": ranks, "drop_last": drop_last}
    loaders = [loader_of(count, 2, rank=rank, **options) for rank in range(ranks)]
    shares = [[batch.indices.tolist() for batch in loader] for loader in loaders]
    assert {len(share) for share in shares} == {len(loader) for loader in loaders}
    assert len({tuple(map(len, share)) for share in shares}) == 1
    seen = [i for share in shares for batch in share for i in batch]
    if drop_last:
        assert len(seen) == len(set(seen)) == count - count % (2 * ranks)
    else:
        assert set(seen) == set(range(count))
        assert len(seen) < count + ranks


def test_only_the_seed_and_the_epoch_decide():
    def epoch(number, batch_size=9, **options):
        loader = loader_of(
            9, batch_size, shuffle=True, random_crop=True, random_flip=0.5, **options
        )
        loader.set_epoch(number)
        return [row for batch in draws(loader) for row in zip(*batch, strict=True)]

    assert epoch(1) == epoch(1, 2, prefetch=0)
    assert epoch(1)[1::3] == epoch(1, rank=1, world_size=3)
    assert epoch(0) != epoch(1) != epoch(1, seed=1) != epoch(2)


def test_a_state_resumes_anywhere():
    options = {"shuffle": True, "seed": 2**64 - 1, "random_crop": True, "random_flip": True}
    loader = loader_of(5, 2, **options)
    states, given = [], []
    for _ in range(3):
        for batch in loader:
            states.append(pickle.dumps(loader.state_dict()))
            given += draws([batch])
    for done, state in enumerate(states[:6], 1):
        other = loader_of(5, 2, **options)
        other.load_state_dict(pickle.loads(state))
        other.set_epoch(other.epoch)  # A training loop does this.
        rest = draws(other) + draws(other)
        assert rest == given[done : (done + 2) // 3 * 3 + 3]
    for name in ("version", "sources", "seed"):
        with pytest.raises(px.Error, match=f"{name} is 7"):
            loader.load_state_dict({**loader.state_dict(), name: 7})


def test_a_loop_that_is_left_early_ends_its_epoch():
    loader, whole = (loader_of(8, 2, shuffle=True) for _ in range(2))
    next(iter(loader))
    list(whole)
    assert draws(loader) == draws(whole)


def test_a_stored_state_of_version_1_gives_the_same_batch_for_ever():
    loader = loader_of(9, 2, shuffle=True, seed=5, random_crop=True, random_flip=True)
    place = {"version": 1, "epoch": 3, "batch": 0, "sources": 9, "batch_size": 2}
    loader.load_state_dict({**place, "world_size": 1, "seed": 5, "shuffle": 1, "drop_last": 0})
    assert draws(loader)[3:] == [
        ([1, 4], [[9, 13, 21, 27], [0, 35, 20, 60]], [True, False]),
        ([8], [[1, 2, 20, 17]], [True]),
    ]


def test_random_crops_keep_to_their_ranges():
    options = {"random_crop": True, "scale": (0.2, 0.5), "ratio": (0.8, 1.25), "random_flip": 0.25}
    [batch] = px.Loader([FILES[0]] * 400, 400, width=1, height=1, device="cpu", **options)
    sides = batch.crops[:, 2:] - batch.crops[:, :2]
    areas, ratios = sides.prod(1) / (50 * 37), sides[:, 0] / sides[:, 1]
    assert (areas.min(), areas.max()) == pytest.approx((0.2, 0.5), abs=0.02)
    assert (ratios.min(), ratios.max()) == pytest.approx((0.8, 1.25), abs=0.05)
    assert (*batch.crops.min(0)[:2], *batch.crops.max(0)[2:]) == (0, 0, 50, 37)
    assert batch.flips.mean() == pytest.approx(0.25, abs=0.06)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rank": 2, "world_size": 2}, "the rank is 2"),
        ({"labels": [1, 2]}, "for 3 sources"),
        ({"random_crop": (0.5, 1)}, "True or False"),
        ({"random_crop": True, "scale": (8, 100)}, "cannot start at 8"),
        ({"scale": (0.5, 1)}, "scale needs random_crop"),
        ({"ratio": (1, 1)}, "ratio needs random_crop"),
        ({"random_crop": True, "fit": "pad"}, "cannot be pad"),
        ({"on_error": "skip"}, "raise, keep, replace"),
        ({"random_flip": 1.5}, "cannot be 1.5"),
        ({"random_crop": True, "scale": (0.5, 0.2)}, "from 0.5 to 0.2"),
        ({"random_crop": True, "shorter_side": 9}, "takes the place"),
    ],
)
def test_a_wrong_loader_is_refused_at_once(options, message):
    with pytest.raises(px.Error, match=message):
        loader_of(3, 2, **options)


@pytest.mark.parametrize("size", [(27, 20), (29, 20), (20, 25), (17, 20)])
def test_centering_floor_rounds_the_offset_down(device, size):
    pixels = noise(*size[::-1], 3)
    options = {"shorter_side": min(size), "dtype": "uint8", "layout": "hwc", "device": device}
    row = px.load(pixels, width=20, height=20, centering="floor", **options).numpy()[0]
    left, top = (size[0] - 20) // 2, (size[1] - 20) // 2
    assert_array_equal(row, Image.fromarray(pixels).crop((left, top, left + 20, top + 20)))


def test_an_output_may_be_channels_last(photo):
    options = {"width": 9, "height": 7, "device": "cpu"}
    out = np.empty((2, 7, 9, 3), np.float32).transpose(0, 3, 1, 2)
    rows = px.load([photo[0]] * 2, out=out, **options)
    assert_array_equal(out, px.load([photo[0]] * 2, **options).numpy())
    assert rows.numpy().strides == out.strides
    assert_array_equal(rows.copy().numpy(), out)
    with pytest.raises(px.Error, match="contiguous or channels-last"):
        px.load([photo[0]] * 2, out=out[:, :, ::-1], **options)


def test_numpy_is_told_that_it_has_no_bfloat16(device, photo):
    rows = px.load(photo[0], width=9, height=7, dtype="bfloat16", device=device)
    assert rows.dtype == "bfloat16"
    with pytest.raises(TypeError, match="NumPy has no bfloat16"):
        rows.numpy()


def test_a_pending_call_can_be_awaited(device, photo):
    async def main():
        options = {"width": 9, "height": 7, "device": device}
        pending = [px.submit_load(photo[0], **options), px.submit_decode(photo[0], device=device)]
        with pytest.raises(px.Error, match="not_an_image"):
            await px.submit_load(b"junk", **options)
        return await asyncio.gather(*pending)

    rows, image = asyncio.run(main())
    assert rows.shape == (1, 3, 7, 9)
    assert_array_equal(image.numpy(), photo[1])
