"""`convert --resize`, `filter`, `blend` and `track`."""

import csv
import io
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from programs import ROOT, Command

ENGINES = pytest.mark.parametrize("engine", ["--engine=cpu", "--engine=cuda"])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["20x20"], lambda image: ImageOps.contain(image, (20, 20))),
        (["x7", "--filter=lanczos"], lambda image: image.resize((12, 7), Image.LANCZOS)),
        (["99x99"], lambda image: image),
        (["60x60", "--fit=contain"], lambda image: ImageOps.contain(image, (60, 60))),
        (["16x16", "--fit=cover"], lambda image: ImageOps.fit(image, (16, 16))),
        (["9x30", "--fit=stretch"], lambda image: image.resize((9, 30))),
        (
            ["16x16", "--fit=pad", "--background=1,2,3"],
            lambda image: ImageOps.pad(image, (16, 16), color=(1, 2, 3)),
        ),
    ],
)
def test_resizing_gives_pillows_pixels(pixrush, save, options, expected):
    save("a.png")
    pixrush("convert", "a.png", "-o", "b.png", "--resize", *options)
    assert_array_equal(Image.open("b.png"), expected(Image.open("a.png")))


def test_a_resized_file_has_its_new_size_in_exif_and_a_bad_file_fails_alone(pixrush, save):
    exif = Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8769).update({0xA002: 37, 0xA003: 21})
    save("in/a.jpg", exif=exif)
    Path("in/b.jpg").write_bytes(Path("in/a.jpg").read_bytes()[:-200])
    save("in/c.png", "RGBA")
    lines = pixrush.lines("convert", "in", "-o", "out", "--to=jpeg", "--resize=20x20", status=1)
    assert [line["status"] for line in lines] == ["ok", "error", "warning"]
    with Image.open("out/a.jpg") as image:
        assert image.size == (11, 20)
        assert image.getexif().get_ifd(0x8769) == {0xA002: 11, 0xA003: 20}
    assert Image.open("out/c.jpg").size == (20, 11)


@pytest.mark.parametrize("edit", ["--resize=50x50 --fit=cover --gaussian=0.1", "--kernel=-3,7,-3"])
def test_a_16_bit_file_keeps_its_range(pixrush, edit):
    stripes = np.tile(np.array([0, 0, 65535, 65535], np.uint16), (8, 4))
    Image.fromarray(stripes).save("deep.png")
    pixrush("filter", "deep.png", "-o", "b.npy", *edit.split())
    assert np.load("b.npy").max() == 65535


@ENGINES
def test_filters_give_opencvs_pixels(pixrush, save, engine):
    pixels = save("a.png")
    pixrush("filter", "a.png", "-o", "blur.png", "--gaussian=1.5", "--border=replicate", engine)
    expected = cv2.GaussianBlur(pixels, (0, 0), 1.5, borderType=cv2.BORDER_REPLICATE)
    assert_array_equal(Image.open("blur.png"), expected)

    Path("kernel.txt").write_text("1, 2, +1\r\n\r\n0 0 4\r\n")
    pixrush("filter", "a.png", "-o", "k.npy", "--kernel-file=kernel.txt", "--normalize", engine)
    assert_array_equal(
        np.load("k.npy"), cv2.filter2D(pixels, -1, np.array([[1, 2, 1], [0, 0, 4]]) / 8)
    )


@ENGINES
def test_a_kernel_leaves_alpha_as_it_is(pixrush, save, engine):
    pixels = save("a.png", "RGBA")
    pixrush("filter", "a.png", "-o", "b.png", "--kernel", "-1 0 1", "--offset=128", engine)
    colors = cv2.filter2D(pixels[..., :3], -1, np.array([[-1.0, 0, 1]]), delta=128)
    assert_array_equal(Image.open("b.png"), np.dstack([colors, pixels[..., 3]]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("convert --resize=20", "'20' is not as in 640x480"),
        ("convert --resize=0x5", "'0x5' is not as in 640x480"),
        ("convert --resize=20x --fit=cover", "--fit needs both sides"),
        ("convert --resize=99999x99999 --fit=pad", "more than 512000000 pixels"),
        ("convert --fit=cover", "--fit requires --resize"),
        ("convert --resize=9x9 --mode=nv12", "cannot be resized"),
        ("filter", "Exactly 1 option"),
        ("filter --gaussian=1 --kernel=1", "Exactly 1 option"),
        ("filter --kernel=1,2;3", "row 2 of the kernel has 1 numbers, and the first has 2"),
        ("filter --kernel=1,nan", "'nan', which is no number"),
        ("filter --kernel=+-1", "'+-1', which is no number"),
        ("filter --kernel=1,-1 --normalize", "sum is 0"),
        ("filter --kernel-file=absent", "absent: cannot open"),
        ("filter --gaussian=0", "needs a sigma above 0"),
        ("filter --gaussian=1e30", "sigma"),
        ("blend a.jpg a.jpg --mask=a.jpg", "1 masks for 3 pictures"),
        ("blend a.jpg --at=1,1", "1 positions for 2 pictures"),
        ("blend --at=1", "'1' is not as in 640,0"),
        ("blend --canvas=9x", "lacks a side"),
        ("blend --bands=99", "bands"),
        ("blend --coverage=some", "coverage"),
        ("track --window=1", "window"),
    ],
)
def test_usage_errors_say_why_and_write_nothing(pixrush, save, call, message):
    save("a.jpg")
    assert message in pixrush(*call.split(), "a.jpg", "-o", "b.jpg", status=2).err
    assert [path.name for path in Path().iterdir()] == ["a.jpg"]


@pytest.fixture
def halves():
    """Writes a dark and a light picture, and a mask for each half."""
    Image.new("RGB", (64, 16), (40, 50, 60)).save("dark.png")
    Image.new("L", (64, 16), 200).save("light.png")
    mask = np.zeros((16, 64), np.uint8)
    mask[:, :32] = 255
    Image.fromarray(mask).save("left.png")
    Image.fromarray(255 - mask).save("right.png")


@ENGINES
@pytest.mark.usefixtures("halves")
def test_one_mask_or_two_or_alpha_give_the_same_smooth_seam(pixrush, engine):
    options = ["--bands=2", engine]
    [line] = pixrush.lines(
        "blend", "dark.png", "light.png", "--mask=left.png", "-o", "one.png", *options
    )
    assert line == {
        "input": ["dark.png", "light.png"],
        "output": "one.png",
        "engine": engine.removeprefix("--engine="),
        "status": "ok",
        "message": "",
    }
    row = np.array(Image.open("one.png"))[8].astype(int)
    assert (row[0].tolist(), row[-1].tolist()) == ([40, 50, 60], [200] * 3)
    assert 0 <= np.diff(row[:, 0]).min() <= np.diff(row[:, 0]).max() < 40

    masks = ["--mask", "left.png", "--mask", "right.png"]
    pixrush("blend", *masks, "dark.png", "light.png", "-o", "two.npy", *options)
    assert_array_equal(np.load("two.npy"), Image.open("one.png"))

    for name, mask in (("dark.png", "left.png"), ("light.png", "right.png")):
        image = Image.open(name).convert("RGBA")
        image.putalpha(Image.open(mask))
        image.save(name)
    pixrush("blend", "dark.png", "light.png", "-o", "alpha.png", *options)
    assert_array_equal(Image.open("alpha.png"), Image.open("one.png"))


def test_pictures_are_placed_on_a_canvas_and_keep_their_depth(pixrush):
    pixels = np.random.default_rng(1).integers(0, 65536, (9, 20), np.uint16)
    Image.fromarray(pixels).save("a.png")
    places = ["--at", "-5,0", "--at", "30,1", "--canvas=45x10", "--bands=0"]
    pixrush("blend", "a.png", "a.png", "-o", "b.png", *places)
    expected = np.zeros((10, 45), np.uint16)
    expected[:9, :15], expected[1:, 30:] = pixels[:, 5:], pixels[:, :15]
    assert_array_equal(Image.open("b.png"), expected)
    assert "top 8 bits" in pixrush("blend", "a.png", "-o", "b.jpg").err


def test_warped_tiles_leave_no_seam_unless_their_black_is_called_picture(pixrush):
    tile = Image.new("L", (60, 40), 200).rotate(10, Image.BILINEAR, expand=True)
    tile = cv2.blur(np.array(tile), (2, 2))
    Image.fromarray(tile).save("tile.png")
    Image.fromarray(tile == 200).save("mask.png")
    call = ["blend", "tile.png", "tile.png", "--mask=mask.png", "--mask=mask.png", "--force"]
    call += ["--at", "-30,-4", "--at", "0,0", "-o", "b.png"]
    for coverage in [], ["--coverage=auto"], ["--coverage=mask"], ["--coverage=full"]:
        pixrush(*call, *coverage)
        result = np.array(Image.open("b.png"))
        assert result.shape == (tile.shape[0] + 4, tile.shape[1] + 30)
        assert (np.unique(result).tolist() == [0, 200]) == (coverage != ["--coverage=full"])


@pytest.mark.usefixtures("halves")
def test_a_blend_names_each_bad_input_and_overwrites_none(pixrush, save):
    Path("junk.png").write_text("junk")
    result = pixrush("blend", "dark.png", "junk.png", "absent.png", "-o", "b.png", status=1)
    assert "junk.png: not_an_image" in result.err
    assert "absent.png: io" in result.err
    save("small.png")
    result = pixrush("blend", "dark.png", "--mask=small.png", "-o", "b.png", status=1)
    assert "small.png: the mask has 37 x 21 pixels, and picture 1 has 64 x 16" in result.err
    assert not Path("b.png").exists()
    assert "exists" in pixrush("blend", "dark.png", "-o", "light.png", status=1).err
    assert "an input too" in pixrush("blend", "dark.png", "-o", "dark.png", "--force", status=2).err


@pytest.fixture
def pan():
    """Returns JPEG frames of a scene that moves one pixel right and two down per frame."""
    noise = np.random.default_rng(1).integers(0, 256, (25, 30, 3), np.uint8)
    scene = Image.fromarray(noise).resize((120, 100), Image.BICUBIC)
    files = [io.BytesIO() for _ in range(3)]
    for i, file in enumerate(files):
        scene.crop((9 - i, 9 - 2 * i, 105 - i, 89 - 2 * i)).save(file, "jpeg", quality=98)
    return [file.getvalue() for file in files]


def tracks_in(text):
    frames = {}
    for row in csv.DictReader(io.StringIO(text)):
        frames.setdefault(int(row["frame"]), {})[row["id"]] = float(row["x"]), float(row["y"])
    return frames


FEW = ["--max-corners=12", "--window=11"]


def test_frames_streams_and_standard_input_give_the_true_motion(pixrush, pan):
    Path("in").mkdir()
    for number, file in zip((8, 9, 10), pan, strict=True):
        Path(f"in/frame{number}.jpg").write_bytes(file)
    text = pixrush("track", "in", *FEW).out
    frames = tracks_in(text)
    surviving = frames[0].keys() & frames[2].keys()
    assert len(surviving) >= 8
    moves = [np.subtract(frames[2][point], frames[0][point]) for point in surviving]
    assert_allclose(np.median(moves, axis=0), [2, 4], atol=0.05)

    assert pixrush("track", "-", *FEW, "--engine=cpu", input=b"".join(pan)).out == text
    Path("cam.mjpeg").write_bytes(b"".join(pan[1:]))
    options = ["-o", "t.csv", "--draw=drawn", "--to=png"]
    assert "through 3 frames" in pixrush("track", "in/frame8.jpg", "cam.mjpeg", *FEW, *options).out
    assert Path("t.csv").read_text() == text
    changed = (np.array(Image.open("drawn/000002.png")) != Image.open("in/frame10.jpg")).any(axis=2)
    assert changed.mean() < 0.05
    for point in surviving:
        assert all(changed[round(y), round(x)] for x, y in (frames[0][point], frames[2][point]))


def test_the_longest_trail_keeps_every_step(pixrush, pan):
    for steps in (2, 2**64 - 1):
        pixrush("track", "-", *FEW, f"--draw={steps}", f"--trail={steps}", input=b"".join(pan))
    assert Path("2/000002.jpg").read_bytes() == Path(f"{2**64 - 1}/000002.jpg").read_bytes()


def test_a_bad_frame_is_skipped_and_nothing_is_overwritten(pixrush, pan):
    result = pixrush("track", "-", *FEW, input=pan[0] + pan[1][:-300] + pan[2], status=1)
    assert "frame 1: truncated" in result.err
    frames = tracks_in(result.out)
    assert sorted(frames) == [0, 2]
    assert len(frames[0].keys() & frames[2].keys()) >= 8

    Path("000000.jpg").write_bytes(pan[0])
    Path("t.csv").write_text("mine")
    assert "exists" in pixrush("track", "000000.jpg", "-o", "t.csv", status=1).err
    assert "apart from" in pixrush("track", "000000.jpg", "--draw=.", "--force", status=2).err
    assert Path("t.csv").read_text() == "mine"


def test_ctrl_c_ends_a_live_stream_with_a_whole_csv(pixrush, pan):
    command = [pixrush.program, "track", "-", *FEW, "-o", "t.csv", "--draw=out", "--engine=cpu"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        process.stdin.write(b"".join(pan))
        process.stdin.flush()
        while not Path("out/000001.jpg").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert tracks_in(Path("t.csv").read_text()).keys() >= {0, 1}
    assert sorted(path.name for path in Path().iterdir()) == ["out", "t.csv"]


def test_the_examples_in_the_docs_give_their_pictures(build):
    command = os.environ.get("PIXRUSH_COMMAND", build / "pixrush")
    Command(sys.executable)(ROOT / "scripts/doc_pictures.py", command, "--out=made")
    for name in ("filter.jpg", "blend.jpg", "track.jpg"):
        made, shown = (
            np.array(Image.open(at / name), int) for at in (Path("made"), ROOT / "docs/pictures")
        )
        assert np.abs(made - shown).mean() < 2


def test_a_blend_keeps_the_depth_of_its_masks_and_refuses_to_darken_a_picture(pixrush):
    for name, level, dtype in (
        ("a", 40, "u1"),
        ("b", 200, "u1"),
        ("m", 100, "u2"),
        ("n", 300, "u2"),
    ):
        Image.fromarray(np.full((8, 8), level, dtype)).save(f"{name}.png")
    masks = ("--mask", "m.png", "--mask", "n.png")
    pixrush("blend", "a.png", "b.png", *masks, "--dtype", "uint8", "-o", "c.png")
    assert_array_equal(Image.open("c.png"), 160)
    assert "nearly black" in pixrush("blend", "a.png", "m.png", "-o", "d.png", status=1).err
    refused = pixrush("blend", "a.png", "m.png", "-o", "d.png", "--dtype", "uint16", status=1)
    assert "differ in depth" in refused.err
