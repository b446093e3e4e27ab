"""What a loader reads besides a list of files: streams, shards, folders, Arrow and pixels."""

import gc
import itertools
import os
import tarfile
import weakref
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from shards import numbered, numbers_in, saved, scene, write_shards, write_tar

import pixrush as px

ROWS = {"width": 2, "height": 2, "dtype": "uint8"}
FILES = [numbered(i) for i in range(40)]


def epoch_of(loader):
    return [numbers_in(batch) for batch in loader]


def flat(batches):
    return list(itertools.chain.from_iterable(batches))


def make(kind, count, batch_size, **options):
    if kind == "shards":
        sizes = [count // 3, 0, count // 3, count - 2 * (count // 3)]
        return px.Loader.shards(write_shards(sizes), batch_size, **ROWS, **options)
    make_loader = px.Loader.stream if kind == "stream" else px.Loader
    return make_loader(FILES[:count], batch_size, **ROWS, **options)


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(("count", "ranks"), [(23, 1), (23, 3), (25, 3), (24, 3), (2, 3)])
@pytest.mark.parametrize("kind", ["list", "stream", "shards"])
def test_ranks_share_an_epoch_in_equally_many_batches(kind, count, ranks, shuffle):
    options = {"world_size": ranks, "shuffle": shuffle, "device": "cpu"}
    epochs = [list(make(kind, count, 4, rank=rank, **options)) for rank in range(ranks)]
    assert len({tuple(len(batch.indices) for batch in epoch) for epoch in epochs}) == 1
    assert all(numbers_in(batch) == batch.indices.tolist() for batch in flat(epochs))
    own = flat(batch.indices[~batch.repeated] for batch in flat(epochs))
    assert sorted(own) == list(range(count))
    assert not any(batch.repeated.any() for epoch in epochs for batch in epoch[:-1])

    dropping = [make(kind, count, 4, rank=r, drop_last=True, **options) for r in range(ranks)]
    kept = flat(flat(map(epoch_of, dropping)))
    assert len(set(kept)) == len(kept) == count // (4 * ranks) * 4 * ranks


@pytest.mark.parametrize("kind", ["stream", "shards"])
def test_a_state_resumes_within_any_epoch(device, kind):
    options = {"shuffle_buffer": 7, "seed": 3, "rank": 1, "world_size": 2, "device": device}
    loader = make(kind, 30, 4, **options)
    first = epoch_of(loader)
    states, second = zip(*((loader.state_dict(), numbers_in(b)) for b in loader), strict=True)
    third = epoch_of(loader)
    assert first != list(second) != third
    for done, state in enumerate(states, 1):
        resumed = make(kind, 30, 4, **options)
        resumed.load_state_dict(state)
        assert [epoch_of(resumed), epoch_of(resumed)] == [list(second[done:]), third]
    with pytest.raises(px.Error, match="shuffle_buffer is 7, and this loader's is 8"):
        make(kind, 30, 4, **{**options, "shuffle_buffer": 8}).load_state_dict(states[0])
    with pytest.raises(px.Error, match="version is 2"):
        make("list", 30, 4).load_state_dict(states[0])


def test_a_stream_is_read_only_as_far_as_needed(device):
    pulled = itertools.count()
    endless = ((FILES[i % 40], f"label {i}") for i in pulled)
    loader = px.Loader.stream(endless, 4, shuffle_buffer=10, prefetch=2, device=device, **ROWS)
    batches = list(itertools.islice(loader, 5))
    assert next(pulled) == 9 + (5 + 2) * 4
    for batch in batches:
        assert numbers_in(batch) == batch.indices.tolist()
        assert batch.labels.tolist() == [f"label {i}" for i in batch.indices]
    assert flat(batch.indices for batch in batches) != list(range(20))
    with pytest.raises(TypeError, match="no length"):
        len(loader)


def test_an_iterator_loses_nothing_to_a_break_or_an_exception():
    class Flaky:
        position = -1

        def __iter__(self):
            return self

        def __next__(self):
            self.position += 1
            if self.position == 22:
                raise OSError("try again")
            if self.position > 30:
                raise StopIteration
            return FILES[self.position]

    loader = px.Loader.stream(Flaky(), 4, prefetch=1, **ROWS)
    seen = numbers_in(next(iter(loader)))
    with pytest.raises(OSError, match="try again"):
        seen.extend(number for batch in loader for number in numbers_in(batch))
    assert seen + flat(epoch_of(loader)) == [*range(22), *range(23, 31)]
    with pytest.warns(RuntimeWarning, match="has ended"):
        assert epoch_of(loader) == []


def test_a_stream_frees_its_samples():
    class Label:
        pass

    alive = weakref.WeakSet()

    def samples():
        for _ in range(400):
            alive.add(label := Label())
            yield bytearray(FILES[0]), label

    loader = px.Loader.stream(samples(), 4, prefetch=1, **ROWS)
    assert max(len(alive) for _ in loader) < 40
    del loader
    gc.collect()
    assert not alive


def test_a_stream_has_masks_and_replaces_a_row_within_its_batch(device):
    boxes = [np.zeros((i, 4)) for i in range(3)]
    samples = [(b"junk" if i == 1 else FILES[i], boxes[i], FILES[9 + i]) for i in range(3)]
    with pytest.warns(RuntimeWarning, match="source 1: not_an_image"):
        (batch,) = px.Loader.stream(samples, 3, on_error="replace", device=device, **ROWS)
    assert numbers_in(batch) == [0, 0, 2]
    assert batch.masks.numpy()[:, 0, 0].tolist() == [9, 9, 11]
    assert [len(label) for label in batch.labels] == [0, 0, 2]


def test_a_stream_learns_each_epoch_and_cannot_move_its_loader():
    class Epochs:
        def set_epoch(self, epoch):
            self.epoch = epoch

        def __iter__(self):
            yield FILES[self.epoch], loader.state_dict()["epoch"]
            if self.epoch == 2:
                loader.set_epoch(9)

    loader = px.Loader.stream(Epochs(), 1, **ROWS)
    assert [epoch_of(loader), epoch_of(loader)] == [[[0]], [[1]]]
    with pytest.raises(px.Error, match="cannot be moved by the stream"):
        epoch_of(loader)


@pytest.mark.parametrize(
    ("samples", "error", "message"),
    [
        ([FILES[0], {"jpg": FILES[0]}], TypeError, "sample 1 is a dict"),
        ([(FILES[0], 1, 2, 3)], TypeError, "sample 0 has 4 parts"),
        ([(FILES[0], 1, FILES[0]), FILES[0]], px.Error, "sample 1 of the stream has no mask"),
    ],
)
def test_a_wrong_sample_is_named(samples, error, message):
    with pytest.raises(error, match=message):
        list(px.Loader.stream(samples, 2, **ROWS))


@pytest.mark.parametrize("form", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_shards_give_labels_keys_masks_and_members(device, form):
    folder = "./a.b/" + "é" * 60
    members = [
        (f"{folder}/._0.PNG", b"what macOS adds"),
        (f"{folder}/{'0' * 70}.json", b"{}"),
        (f"{folder}/{'0' * 70}.PNG", FILES[5]),
        (f"{folder}/{'0' * 70}.seg.png", FILES[7]),
        (f"{folder}/{'0' * 70}.cls", b" -3\r\n"),
        ("README", b""),
        ("1.cls", b"4"),
        ("1.seg.png", FILES[8]),
        ("1.data", FILES[6]),
    ]
    write_tar("a.tar", members, format=form)
    loader = px.Loader.shards("a.tar", 2, masks="seg.png", members=[".json"], device=device, **ROWS)
    (batch,) = loader
    assert (len(loader), numbers_in(batch), batch.labels.tolist()) == (1, [5, 6], [-3, 4])
    assert batch.masks.numpy()[:, 0, 0].tolist() == [7, 8]
    assert batch.keys == [f"{folder}/{'0' * 70}", "1"]
    assert batch.members == {".json": [b"{}", None]}
    with pytest.raises(px.Error, match=r"a.tar: .* has the images png and seg.png"):
        px.Loader.shards("a.tar", 2, **ROWS)


def test_shards_are_named_by_ranges_and_may_be_joined_or_have_links():
    paths = write_shards([2, 3, 1])
    assert epoch_of(px.Loader.shards("train-{001..002}.tar", 9, **ROWS)) == [[2, 3, 4, 5]]
    Path("all.tar").write_bytes(b"".join(Path(path).read_bytes() for path in paths) + b"junk")
    assert epoch_of(px.Loader.shards(Path("all.tar"), 9, **ROWS)) == [[0, 1, 2, 3, 4, 5]]
    Path("a.png").write_bytes(FILES[7])
    os.link("a.png", "b.png")
    with tarfile.open("links.tar", "w") as tar:
        tar.add("a.png")
        tar.add("b.png")
    (batch,) = px.Loader.shards("links.tar", 9, **ROWS)
    assert (numbers_in(batch), batch.labels) == ([7, 7], None)


def test_a_rank_reads_consecutive_shards_and_mixes_within_its_buffer():
    options = {"shuffle_buffer": 5, "world_size": 2, **ROWS}
    loader = px.Loader.shards(write_shards([10] * 4), 5, **options)
    firsts = set()
    for _ in range(6):
        batches = epoch_of(loader)
        assert len({number // 10 for number in flat(batches)}) == 2
        assert all(len({number // 5 for number in batch}) == 1 for batch in batches)
        firsts.add(batches[0][0])
    assert len(firsts) > 3


def test_a_bad_sample_of_a_shard_costs_its_row():
    members = [("0.png", FILES[0]), ("0.cls", b"0"), ("1.cls", b"1"), ("2.png", FILES[2])]
    members += [("2.cls", b"two"), ("3.png", FILES[3][:50]), ("3.cls", b"3")]
    with pytest.warns(RuntimeWarning):
        (batch,) = px.Loader.shards(write_tar("a.tar", members), 4, on_error="keep", **ROWS)
    assert batch.valid.tolist() == [True, False, False, False]
    for error, start in zip(batch.errors, ["1: not_an", "2: malformed", "3: trunc"], strict=True):
        assert str(error).startswith(f"a.tar: {start}")


def test_a_bad_shard_is_named():
    (whole,) = (Path(path).read_bytes() for path in write_shards([3]))
    unsorted = write_tar("b.tar", [("0.png", FILES[0]), ("1.png", FILES[1]), ("0.cls", b"0")])
    zipped = write_tar("c.tar", [("0.png", FILES[0])], mode="w:gz")
    for data, message in [
        (b"", "the file is empty"),
        (FILES[0] * 20, "not a tar file"),
        (whole[:1560], "truncated: the tar file ends inside s0.png"),
        (whole[:2048], "truncated: .* without its end marker"),
        (whole[:1024] + b"x" + whole[1025:], "header at byte 1024 is damaged"),
        (Path(unsorted).read_bytes(), "sample 0 do not follow each other"),
        (Path(zipped).read_bytes(), "compressed with gzip"),
    ]:
        Path("bad.tar").write_bytes(data)
        with pytest.raises(px.Error, match=f"bad.tar: .*{message}"):
            px.Loader.shards(["train-000.tar", "bad.tar"], 2, **ROWS)
    for tars, options, message in [
        ("train-{000..001}.tar", {}, "train-001.tar: io"),
        ("train-{0..9999999}.tar", {}, "more than 1048576 shards"),
        ([], {}, "no shards"),
        ("train-000.tar", {"members": "txt"}, "no sample .* has a member txt"),
        ("train-000.tar", {"image": "jpg"}, "no sample .* has a member jpg"),
    ]:
        with pytest.raises(px.Error, match=message):
            px.Loader.shards(tars, 2, **ROWS, **options)


def test_a_folder_has_a_folder_for_each_class():
    names = ["dog/b/1.PNG", "dog/2.jpg", "cat/3.png", "cat/._3.png", "cat/a.txt", ".git/4.png"]
    for index, name in enumerate(names):
        Path("data", name).parent.mkdir(parents=True, exist_ok=True)
        Path("data", name).write_bytes(FILES[index])
    loader = px.Loader.folder("data", 9, **ROWS)
    (batch,) = loader
    assert (loader.classes, numbers_in(batch)) == (["cat", "dog"], [2, 1, 0])
    assert batch.labels.tolist() == [0, 1, 1]
    with pytest.raises(px.Error, match="has no folder with images"):
        px.Loader.folder("data/cat", 9, **ROWS)


@pytest.mark.parametrize("type_name", ["binary", "large_binary", "binary_view"])
def test_an_arrow_column_is_read_in_place(type_name):
    arrow = pytest.importorskip("pyarrow")
    whole = arrow.array([*FILES[:4], None, b"short"], getattr(arrow, type_name)())
    column = arrow.chunked_array([whole[1:3], whole[3:]])
    rows = px.load(column, on_error="keep", **ROWS)
    assert rows.numpy()[:, 0, 0, 0].tolist() == [1, 2, 3, 0, 0]
    assert rows.valid.tolist() == [True, True, True, False, False]
    assert px.decode(whole[2:3])[0].numpy()[0, 0, 0] == 2

    memory = bytearray(FILES[1])
    offsets = arrow.py_buffer(np.int32([0, len(memory)]))
    shared = arrow.Array.from_buffers(arrow.binary(), 1, [None, offsets, arrow.py_buffer(memory)])
    loader = px.Loader(shared, 1, **ROWS)
    del shared
    memory[:] = FILES[2].ljust(len(memory), b"\0")
    assert epoch_of(loader) == [[2]]


def test_arrow_has_paths_and_hugging_faces_images():
    arrow = pytest.importorskip("pyarrow")
    Path("é.png").write_bytes(FILES[7])
    images = [{"bytes": FILES[i], "path": "unused"} for i in (1, 2)] + [{"path": "é.png"}]
    assert epoch_of(px.Loader(arrow.array(images)[1:], 9, **ROWS)) == [[2, 7]]
    assert epoch_of(px.Loader.stream(arrow.array(["é.png"]), 9, **ROWS)) == [[7]]
    for sources in (arrow.table({"image": FILES}), arrow.array([1])):
        with pytest.raises(TypeError, match="column"):
            px.load(sources, **ROWS)


@pytest.mark.parametrize("mode", ["rgb", "gray", "rgba"])
def test_decoded_pixels_give_the_rows_of_their_files(device, mode):
    picture = Image.fromarray(scene(0))
    images = [picture.convert(name) for name in ("RGB", "L", "P", "1", "RGBA", "LA")]
    files = list(map(saved, images))
    deep = scene(1)[..., 0] * np.uint16(201)
    options = {"width": 9, "height": 7, "mode": mode, "crop": (5, 3, 40, 30), "device": device}
    expected = px.load([*files, saved(deep)], **options).numpy()
    assert_array_equal(px.load([*images, deep], **options).numpy(), expected)
    decoded = px.decode([*files, saved(deep)], mode="native", device=device)
    assert_array_equal(px.load(decoded, **options).numpy(), expected)
    strided = np.asfortranarray(scene(0))
    mixed = [strided, files[0], px.decode(files[0], mode="bgr", device=device)]
    assert_array_equal(px.load(mixed, **options).numpy(), expected[[0, 0, 0]])
    stack = np.stack([scene(0)] * 2)
    (batch,) = px.Loader(stack, 2, **options)
    assert_array_equal(batch.images.numpy(), expected[[0, 0]])
    assert_array_equal(px.load(stack[0], **options).numpy(), expected[:1])


def test_pixels_that_a_load_cannot_take_cost_their_row():
    rows = px.load([np.zeros((4, 4, 3), np.float32), FILES[1]], on_error="keep", **ROWS)
    assert rows.valid.tolist() == [False, True]
    assert "float32" in str(rows.errors[0])
    with pytest.raises(TypeError, match="pixels go to upload"):
        px.decode([scene(0)])


def test_setting_the_epoch_loses_nothing_of_an_iterator():
    loader = px.Loader.stream(iter(FILES[:12]), 2, **ROWS)
    seen = []
    for epoch in range(3):
        loader.set_epoch(epoch)
        seen += flat(map(numbers_in, itertools.islice(loader, 2)))
    assert seen == list(range(12))
    assert epoch_of(loader) == []
    with pytest.warns(RuntimeWarning, match="iterator that has ended"):
        assert epoch_of(loader) == []


def test_a_generator_function_has_many_epochs_and_may_reuse_its_arrays():
    def pairs():
        pixels, label = np.empty((4, 4, 3), np.uint8), np.empty(2)
        for i in range(8):
            pixels[:] = label[:] = i
            yield pixels, label

    loader = px.Loader.stream(pairs, 8, **ROWS)
    for _ in range(2):
        (batch,) = loader
        assert numbers_in(batch) == [label[0] for label in batch.labels] == list(range(8))


def test_an_image_that_pillow_cannot_decode_costs_its_row():
    Path("cut.jpg").write_bytes(saved(scene(0), "jpeg")[:700])
    with Image.open("cut.jpg") as cut, pytest.warns(RuntimeWarning, match="Pillow cannot decode"):
        (batch,) = px.Loader.stream([FILES[1], cut], 2, on_error="keep", **ROWS)
    assert batch.valid.tolist() == [True, False]


def test_shards_by_wildcard_with_text_labels_and_an_image_without_extension():
    write_tar("a-0.tar", [("LICENSE", b"text"), ("x.cls", b"n01"), ("x.png", FILES[1])])
    write_tar("a-1.tar", [("y", FILES[2]), ("y.cls", b"n02")])
    (batch,) = px.Loader.shards("a-*.tar", 2, members=["cls"], **ROWS)
    assert (numbers_in(batch), batch.labels) == ([1, 2], None)
    assert batch.members["cls"] == [b"n01", b"n02"]


def test_a_shard_whose_download_left_zeros_is_refused():
    (path,) = write_shards([3])
    os.truncate(path, 5 << 20)
    with pytest.raises(px.Error, match="only zeros"):
        px.Loader.shards(path, 2, **ROWS)


def test_a_link_to_a_folder_above_lists_nothing_twice():
    Path("tree/cat").mkdir(parents=True)
    Path("tree/cat/a.png").write_bytes(FILES[3])
    Path("tree/cat/up").symlink_to("..")
    assert epoch_of(px.Loader.folder("tree", 8, **ROWS)) == [[3]]
