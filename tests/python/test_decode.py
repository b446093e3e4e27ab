import array
import copy
import functools
import gc
import inspect
import io
import mmap
import os
import pickle
import weakref
from pathlib import Path

import numpy as np
import pytest
from arrays import Producer
from numpy.testing import assert_array_equal
from PIL import Image

import pixrush as px


class Wrapped:
    """A proxy for a file, as a temporary file or a web framework's upload is."""

    def __init__(self, file):
        self.file = file

    def __getattr__(self, name):
        return getattr(self.file, name)

    def __iter__(self):
        return iter(self.file)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_the_kernels_decode_png_and_jpeg_in_one_batch(gpu, photo, mode):
    data, pixels = photo
    Image.fromarray(pixels).convert(mode).save("b.png")
    batch = px.decode(["b.png", data], mode="rgba", engine="cuda")
    assert_array_equal(batch[0].numpy(), Image.open("b.png").convert("RGBA"))
    assert_array_equal(batch[1].numpy()[..., :3], pixels)
    assert [image.engine for image in batch] == ["cuda", "cuda"]


def test_any_source_gives_an_image_alone_and_in_a_list(photo, device):
    data, pixels = photo
    with open("a.jpg", "rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    for make in (
        lambda: "a.jpg",
        lambda: Path("a.jpg"),
        lambda: data,
        lambda: bytearray(data),
        lambda: memoryview(b"xx" + data)[2:],
        lambda: array.array("B", data),
        lambda: np.frombuffer(data, np.uint8),
        lambda: np.frombuffer(data, np.uint8)[:, None],
        lambda: np.frombuffer(data[::-1], np.uint8)[::-1],
        lambda: Producer(np.frombuffer(bytearray(data), np.uint8)),
        lambda: io.BytesIO(data),
        lambda: mapped,
        lambda: Wrapped(io.BytesIO(data)),
    ):
        assert_array_equal(px.decode(make(), device=device).numpy(), pixels, strict=True)
        assert_array_equal(px.decode([make()], device=device)[0].numpy(), pixels, strict=True)


def test_any_iterable_gives_a_batch(photo):
    data, pixels = photo
    for sources in (
        ("a.jpg", data),
        (path for path in ["a.jpg"] * 2),
        {0: data, 1: data}.values(),
        np.array(["a.jpg"] * 2),
        np.array([data] * 2, dtype=object),
    ):
        assert_array_equal(px.decode(sources).numpy(), [pixels, pixels])


def test_an_empty_list_gives_an_empty_result(device):
    batch = px.decode([], device=device, crop=[], out=[])
    assert (len(batch), batch.errors, batch.device) == (0, [], device)
    assert len(px.submit_decode([]).get()) == len(px.upload([])) == 0
    assert px.info([]) == px.download(batch) == []


def test_an_image_describes_itself(photo, device):
    image = px.decode(photo[0][:-2], mode="bgr", device=device)
    engine = "cpu" if device == "cpu" else "cuda"
    assert (image.height, image.width, image.channels) == image.shape == (21, 37, 3)
    assert (image.dtype, image.bits, image.device, image.engine) == (np.uint8, 8, device, engine)
    assert repr(image) == (
        f"<pixrush.Image shape=(21, 37, 3), mode=bgr, dtype=uint8, device={device}, "
        f"engine={engine}, warning='the end marker is missing'>"
    )
    assert px.decode(photo[0]).warning is None


def test_options_reach_the_decoder(photo, save):
    data, pixels = photo
    boxes = [(1, 2, 30, 20), (0, 0, 1, 1)]
    for crop in (boxes, np.array(boxes)):
        first, second = px.decode([data, data], crop=crop, mode="bgr", engine="cpu")
        assert_array_equal(first.numpy(), pixels[2:20, 1:30, ::-1])
        assert (second.shape, second.engine) == ((1, 1, 3), "cpu")
    assert px.decode([data] * 3, crop=boxes[0]).shape == (3, 18, 29, 3)
    assert "the data ends" in px.decode(data[:-300], partial=True).warning
    deep = save("deep.png", "I;16")
    for dtype in ("uint16", np.uint16, np.dtype("uint16")):
        assert_array_equal(px.decode("deep.png", mode="gray", dtype=dtype).numpy()[..., 0], deep)


def test_a_named_engine_brings_its_result_to_the_host(photo, gpu):
    image = px.decode(photo[0], device="cpu", engine="cuda")
    assert (image.device, image.engine) == ("cpu", "cuda")
    assert_array_equal(image.numpy(), photo[1])


def test_a_batch_is_a_sequence(photo, save):
    save("b.png", size=(5, 4))
    batch = px.decode(["a.jpg", b"", "b.png", "absent"], on_error="keep")
    assert [image and image.width for image in batch] == [37, None, 5, None]
    assert batch[-2] == batch[2] == batch.images()[1] != batch[0]
    assert batch.index(batch[2]) == 2
    assert [(e.index, e.kind) for e in batch[::-1].errors] == [(0, "io"), (2, "not_an_image")]
    assert [error.index for error in batch.errors] == [1, 3]
    assert repr(batch) == (
        f"<pixrush.Batch on {batch.device}: 1 of (21, 37, 3) rgb uint8, 1 of (4, 5, 3) rgb uint8, "
        "2 failed>"
    )
    with pytest.raises(IndexError):
        batch[4]


def test_an_error_has_its_kind_index_file_and_batch(photo):
    data, pixels = photo
    Path("cut.jpg").write_bytes(data[:-300])
    with pytest.raises(px.Error, match=r"^cut\.jpg: truncated: the data ends") as raised:
        px.decode([data, Path("cut.jpg"), b"junk"])
    error = raised.value
    assert (error.kind, error.index, error.filename) == ("truncated", 1, "cut.jpg")
    assert_array_equal(error.batch[0].numpy(), pixels)
    assert [(e.kind, e.filename) for e in error.batch.errors[1:]] == [("not_an_image", None)]
    assert px.decode("cut.jpg", on_error="keep") is None
    with open("cut.jpg", "rb") as file:
        assert px.decode([file], on_error="keep").errors[0].filename == "cut.jpg"


@pytest.mark.parametrize(
    ("path", "usual"),
    [("absent.jpg", FileNotFoundError), (".", IsADirectoryError), ("a.jpg\0.png", ValueError)],
)
def test_a_file_that_cannot_be_read_raises_as_open_does(photo, path, usual):
    for call in (px.decode, px.info):
        with pytest.raises(usual) as raised:
            call(["a.jpg", path])
        sent = pickle.loads(pickle.dumps(raised.value))
        assert isinstance(sent, usual)
        assert (sent.index, sent.filename, str(sent)) == (1, path, str(raised.value))
        # PyTorch's data loader raises a worker's error again in this way.
        assert str(type(sent)("again")) == "again"


def test_a_name_of_any_bytes_is_read_and_stays_text_in_a_message(photo):
    name = os.fsdecode(b"\xff\x1b[2J\n\xc3\xa9.JPG")
    Path(name).write_bytes(photo[0])
    assert px.decode(name).shape == (21, 37, 3)
    # An entry of a folder that was named by bytes gives its path as bytes.
    entries = [entry for entry in os.scandir(b".") if entry.name == os.fsencode(name)]
    assert px.decode(entries).shape == (1, 21, 37, 3)
    with pytest.raises(FileNotFoundError) as raised:
        px.decode(name + "x")
    assert str(raised.value).startswith("\\udcff\\x1b[2J\\né.JPGx: io")
    assert raised.value.filename == name + "x"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (None, "source 0 is NoneType"),
        (7, "source 0 is int"),
        ([b"", 1.5], "source 1 is float"),
        ([["a.jpg"]], "source 0 is list"),
        ({"a.jpg": 1}, "source 0 is dict"),
        (np.zeros((4, 4, 3), np.uint8), "pixels go to upload"),
        (io.StringIO("a.jpg"), "open it with 'rb'"),
    ],
)
def test_a_source_of_the_wrong_type_is_named(source, words):
    with pytest.raises(TypeError, match=words):
        px.decode(source)


@pytest.mark.parametrize(
    ("options", "raised", "words"),
    [
        ({"mode": "RGB"}, ValueError, "'RGB' is none of rgb, bgr, gray, rgba, native"),
        ({"mode": None}, TypeError, "mode must be a str"),
        ({"mode": "\udcff"}, ValueError, "mode"),
        ({"dtype": np.float32}, ValueError, "mode rgb gives uint8 or uint16, and not float32"),
        ({"engine": "gpu"}, ValueError, "none of auto, cpu, cuda"),
        ({"on_error": "skip"}, ValueError, "none of raise, keep"),
        ({"device": "gpu"}, ValueError, "none of cpu, cuda"),
        ({"device": 0}, TypeError, "device must be"),
        ({"device": "cuda:99"}, RuntimeError, "there is no"),
        ({"stream": "main"}, TypeError, "stream must be"),
        ({"stream": 7}, ValueError, "no stream's handle"),
        ({"stream": -1}, ValueError, "stream cannot be -1"),
        ({"crop": (0, 0, 5)}, ValueError, "left, top, right, bottom"),
        ({"crop": [(0, 0, 5, 5)] * 2}, ValueError, "each of the 1 sources"),
        ({"crop": (0, 0, 5.5, 5)}, TypeError, "must be ints"),
        ({"crop": (0, 0, 2**32 + 5, 5)}, ValueError, "not inside the image's 37 x 21"),
    ],
)
def test_a_wrong_option_is_named(photo, options, raised, words):
    with pytest.raises(raised, match=words):
        px.decode(photo[0], **options)


def test_a_context_has_its_own_settings_and_pickles_as_them(photo, device):
    made = px.Context(device, threads=3, workspace_bytes=1 << 20, limits=px.Limits(pixels=100))
    context = pickle.loads(pickle.dumps(made))
    assert repr(context) == f"<pixrush.Context device={device}, threads=3>"
    assert context.decode([photo[0]], on_error="keep").errors[0].kind == "too_large"
    with pytest.raises(ValueError, match="threads cannot be -1"):
        px.Context(threads=-1)
    with pytest.raises(TypeError, match="pixels must be an int"):
        px.Context(limits=px.Limits(pixels=1e6))


def test_results_outlive_their_context(photo, device):
    context = px.Context(device)
    image, pending = context.decode([photo[0]])[0], context.submit_decode(photo[0])
    gone = weakref.ref(context)
    del context
    assert gone() is None
    assert_array_equal(pending.get().numpy(), photo[1])
    del pending
    gc.collect()
    assert_array_equal(copy.deepcopy(image).numpy(), photo[1])
    with pytest.raises(TypeError, match=r"send its \.numpy"):
        pickle.dumps(image)


def test_a_submitted_call_keeps_its_sources_and_answers_more_than_once(photo):
    data, pixels = photo
    growing = bytearray(data)
    pending = px.submit_decode([growing, data + b" ", b"junk"])
    with pytest.raises(BufferError):
        growing.clear()
    for _ in range(2):
        with pytest.raises(px.Error, match="source 2: not_an_image") as raised:
            pending.get()
        assert_array_equal(raised.value.batch[:2].numpy(), [pixels, pixels])
    assert pending.ready()
    growing.clear()

    whole = px.Context(limits=px.Limits(call_bytes=1)).submit_decode([data])
    for _ in range(2):
        with pytest.raises(px.Error, match="too_large"):
            whole.get()


def test_files_in_pinned_memory_decode(photo, gpu):
    data, pixels = photo
    pinned = px.Context(gpu).allocate_pinned(2 * len(data))
    pinned[:] = np.frombuffer(2 * data, np.uint8)
    assert_array_equal(px.decode(np.split(pinned, 2)).numpy(), [pixels, pixels])


def test_info_reads_headers(save):
    exif = Image.Exif()
    exif[0x0112] = 8
    save("a.jpg", exif=exif, icc_profile=b"12345", subsampling="4:2:2", progressive=True)
    assert px.info("a.jpg") == px.ImageInfo(
        kind="progressive",
        width=21,
        height=37,
        mode="rgb",
        channels=3,
        bits=8,
        sampling=((2, 1), (1, 1), (1, 1)),
        orientation=8,
        exif=exif.tobytes().removeprefix(b"Exif\0\0"),
        icc=b"12345",
        xmp=b"",
        dtype="uint8",
        frames=1,
        levels=(px.Level(21, 37, 0, 0),),
    )
    infos = px.info([b"", "a.jpg"], on_error="keep")
    assert (infos[0], infos[1].width, infos.errors[0].kind) == (None, 21, "not_an_image")
    with pytest.raises(px.Error) as raised:
        px.info([b"", "a.jpg"])
    assert raised.value.batch == infos


@pytest.mark.parametrize(
    ("name", "mode", "asked", "shown"),
    [
        ("a.jpg", "RGB", "bgr", "RGB"),
        ("a.jpg", "CMYK", "native", "RGB"),
        ("a.png", "LA", "native", "LA"),
        ("a.png", "RGBA", "rgba", "RGBA"),
    ],
)
def test_a_notebook_shows_the_picture(save, name, mode, asked, shown):
    save(name, mode)
    picture = Image.open(io.BytesIO(px.decode(name, mode=asked)._repr_png_()))
    with Image.open(name) as original:
        assert_array_equal(picture, original.convert(shown))


def test_a_notebook_shows_deep_and_huge_pictures_in_8_bits_and_small():
    for white in (np.uint16(65535), np.float32(1), np.int16(32767)):
        image = px.upload(np.full((1, 5000), white))
        assert_array_equal(Image.open(io.BytesIO(image._repr_png_())), np.full((1, 1667), 255))


def test_everything_public_has_a_docstring():
    for name in set(px.__all__) - {"__version__"}:
        thing = getattr(px, name)
        assert thing.__doc__, name
        assert not thing.__doc__.startswith(f"{name}("), name  # Python generates such ones.
        assert not isinstance(thing, type) or thing.__module__ == "pixrush", name
        for member in (m for m in vars(thing) if isinstance(thing, type) and m[0] != "_"):
            value = getattr(thing, member)
            assert not (callable(value) or isinstance(value, property)) or value.__doc__, member


@pytest.mark.parametrize("name", ["info", "upload", "download"])
def test_a_function_and_its_method_have_the_same_arguments(name):
    function = dict(inspect.signature(getattr(px, name)).parameters)
    if name == "upload":
        del function["device"]  # A context has its own device.
    assert dict(inspect.signature(getattr(px.Context("cpu"), name)).parameters) == function


def test_a_batch_gives_the_same_entries_each_time(photo):
    pending = px.submit_decode([photo[0], photo[0]])
    first, second = pending.get(), pending.get()
    assert first[0] == first[0] == second[0] != first[1]


def test_a_list_may_change_once_it_is_submitted(photo):
    data, pixels = photo
    sources = [bytes(bytearray(data)) for _ in range(3)]
    pending = px.submit_decode(sources)
    sources.clear()
    assert_array_equal(pending.get().numpy(), np.stack([pixels] * 3))


@pytest.mark.parametrize("call", [px.decode, functools.partial(px.load, width=4, height=4)])
@pytest.mark.parametrize("source", [b"", b"\xff\xd8\xff", "missing.jpg"])
def test_a_plain_call_fails_like_one_with_other_keywords(call, source):
    def failure(**options):
        with pytest.raises(px.Error) as raised:
            call(source, **options)
        error = raised.value
        return type(error), str(error), error.kind, error.index, error.filename, type(error.batch)

    assert failure() == failure(on_error="raise")


def test_files_of_any_sizes_are_read_side_by_side(gpu, photo):
    data, pixels = photo
    paths = []
    for size in (0, 1, 2**17 - len(data), 2**17 - len(data) + 1, 3 << 20, 5):
        paths.append(Path(f"{len(paths)}.jpg"))
        # Fill bytes may precede any marker, and move the pixel data to the end of the file.
        paths[-1].write_bytes(data[:2] + b"\xff" * size + data[2:])
    assert_array_equal(px.decode(paths, engine="cuda").numpy(), np.stack([pixels] * len(paths)))
