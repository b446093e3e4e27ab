"""Converting Motion JPEG, to lossless JPEG, and in the planar modes."""

import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.fixture
def frames(save):
    """Returns three JPEG files and their pixels."""
    pixels = [save(f"{width}.jpg", size=(width, 9)) for width in (20, 21, 22)]
    return [Path(f"{width}.jpg").read_bytes() for width in (20, 21, 22)], pixels


def test_a_stream_gives_numbered_frames_and_reports_truncated_frames(pixrush, frames):
    (a, b, c), pixels = frames
    Path("cam.MJPG").write_bytes(b"\r\n--frame\r\n".join([b"", a, b[:-50], c, a[:99]]))
    lines = pixrush.lines("convert", "cam.MJPG", "-o", "out", "--to", "npy", status=1)
    assert [(line["frame"], line["output"], line["status"]) for line in lines] == [
        (0, "out/cam-000000.npy", "ok"),
        (1, None, "error"),
        (2, "out/cam-000002.npy", "ok"),
        (3, None, "error"),
    ]
    assert_array_equal(np.load("out/cam-000002.npy"), pixels[2])

    os.remove("out/cam-000000.npy")
    result = pixrush("convert", "cam.MJPG", "-o", "out", "--to=npy", "--skip-existing", status=1)
    assert "cam.MJPG: frame 1: truncated: the frame is cut short" in result.err
    assert "; 1 skipped; 2 failed" in result.out
    assert_array_equal(np.load("out/cam-000000.npy"), pixels[0])


def test_streams_in_a_folder_keep_their_place_among_the_files(pixrush, frames):
    files, pixels = frames
    Path("20.mjpeg").write_bytes(b"".join(files * 30))
    Path("21.mjpeg").write_bytes(b"no frame")
    options = ["-o", "out", "--to=png", "--engine=cpu"]
    lines = pixrush.lines("convert", ".", "absent.mjpeg", *options, status=1)
    numbered = [f"out/20-{index:06}.png" for index in range(90)]
    expected = ["out/20.png", *numbered, "out/21.png", None, "out/22.png", None]
    assert [line["output"] for line in lines] == expected
    assert lines[-3]["message"] == "not_an_image: the stream holds no JPEG frame"
    assert lines[-1]["message"].startswith("io: cannot open")
    assert_array_equal(Image.open(numbered[89]), pixels[2])


def test_frames_are_written_before_their_stream_ends(pixrush, frames):
    os.mkfifo("live.mjpeg")
    command = [pixrush.program, "convert", "live.mjpeg", "-o", "out", "--to=png", "--engine=cpu"]
    with subprocess.Popen(command) as process, open("live.mjpeg", "wb", buffering=0) as pipe:
        pipe.write(frames[0][0])
        while not Path("out/live-000000.png").exists():
            assert process.poll() is None
            time.sleep(0.01)
        pipe.write(frames[0][1])
    assert (process.returncode, names_in("out")) == (0, ["live-000000.png", "live-000001.png"])


def test_a_frame_overwrites_no_input(pixrush, frames):
    Path("cam.mjpeg").write_bytes(frames[0][0])
    Path("cam-000000.jpg").write_bytes(frames[0][1])
    inputs = ["cam.mjpeg", "cam-000000.jpg"]
    lines = pixrush.lines("convert", *inputs, "-o", ".", "--to=jpeg", "--force", status=1)
    assert "same output name as cam-000000.jpg" in lines[0]["message"]
    Path("link.jpg").symlink_to("cam-000000.jpg")
    lines = pixrush.lines(
        "convert", "cam.mjpeg", "link.jpg", "-o.", "--to=jpeg", "--force", status=1
    )
    assert "link.jpg, another input" in lines[0]["message"]
    assert Image.open("cam-000000.jpg").width == 21


def test_a_frame_is_not_skipped_for_another_inputs_output(pixrush, frames):
    Path("cam.mjpeg").write_bytes(b"".join(frames[0]))
    Path("cam-000002.jpg").write_bytes(frames[0][0])
    inputs = ["cam-000002.jpg", "cam.mjpeg"]
    lines = pixrush.lines("convert", *inputs, "-o", "new", "--to=png", "--skip-existing", status=1)
    assert ["same output name" in line["message"] for line in lines] == [True, True]


def one_lossless_pixel(bits, components, header=""):
    """Returns a lossless JPEG whose samples equal their prediction, half of the range."""
    ids = range(components)
    frame = f"ffc3{8 + 3 * components:04x} {bits:02x} 0001 0001 {components:02x}"
    frame += "".join(f"{c:02x}1100" for c in ids)
    table = "ffc40014 00 01" + "00" * 15 + "00"
    scan = f"ffda{6 + 2 * components:04x} {components:02x}" + "".join(f"{c:02x}00" for c in ids)
    return bytes.fromhex(
        f"ffd8 {header} {frame} {table} {scan} 010000 {255 >> components:02x} ffd9"
    )


def test_subsampled_lossless_ycbcr_becomes_rgb(pixrush):
    """The file has two pixels whose samples are half of the range, except that Cr is 1 higher."""
    frame = "ffc30011 08 0001 0002 03 012100 021100 031100"
    table = "ffc40015 00 0101" + "00" * 14 + "0001"
    scan = "ffda000c 03 0100 0200 0300 010000 17"
    jfif = "ffe00010 4a46494600 0101 00 0001 0001 0000"
    Path("a.jpg").write_bytes(bytes.fromhex(f"ffd8 {jfif} {frame} {table} {scan} ffd9"))
    assert "exact samples" in pixrush("convert", "a.jpg", "-o", "b.png").err
    assert Image.open("b.png").getpixel((1, 0)) == (129, 127, 128)


def test_a_depth_that_jpeg_lacks_is_a_warning(pixrush):
    Path("a.jpg").write_bytes(one_lossless_pixel(4, 1))
    (line,) = pixrush.lines("convert", "a.jpg", "-o", "b.jpg")
    assert "samples of 4 bits are stored unscaled" in line["message"]
    assert Image.open("b.jpg").getpixel((0, 0)) == 8


def test_a_depth_that_png_lacks_is_scaled_up(pixrush):
    scaled = {4: 0x88, 8: 0x80, 10: 0x8020, 12: 0x8008}
    for bits in scaled:
        Path(f"{bits}.jpg").write_bytes(one_lossless_pixel(bits, 1))
    assert pixrush("convert", ".", "-o", "out", "--to=png").err == ""
    assert {bits: Image.open(f"out/{bits}.png").getpixel((0, 0)) for bits in scaled} == scaled
    assert b"sBIT\x0c" in Path("out/12.png").read_bytes()


def test_lossless_components_stay_as_they_are_whatever_the_file_calls_them(pixrush):
    jfif = "ffe00010 4a46494600 0101 00 0001 0001 0000"
    Path("a.jpg").write_bytes(one_lossless_pixel(12, 3, jfif))
    (line,) = pixrush.lines("convert", "a.jpg", "-o", "b.npy")
    assert "not converted" in line["message"]
    assert np.load("b.npy").tolist() == [[[2048] * 3]]


def test_deep_cmyk_becomes_rgb_in_a_baseline_jpeg(pixrush):
    Path("a.jpg").write_bytes(one_lossless_pixel(12, 4))
    (line,) = pixrush.lines("convert", "a.jpg", "-o", "b.jpg", "--colorspace=cmyk")
    assert "converted to RGB" in line["message"]
    assert Image.open("b.jpg").getpixel((0, 0)) == (64, 64, 64)


@pytest.mark.parametrize("engine", ["auto", "cpu"])
def test_lossless_keeps_every_sample_and_the_depth(pixrush, save, engine):
    deep, color = save("in/deep.png", "I;16"), save("in/color.png")
    options = ["--to=jpeg", "--lossless", "--engine", engine]
    lines = pixrush.lines("convert", "in", "-o", "first", *options, "--predictor", 4)
    assert [line["status"] for line in lines] == ["ok", "ok"]
    pixrush("convert", "first", "-o", "second", *options)
    assert_array_equal(Image.open("second/color.jpg"), color)
    pixrush("convert", "second/deep.jpg", "-o", "deep.npy")
    assert_array_equal(np.load("deep.npy")[..., 0], deep)


def test_two_lossless_components_are_no_grey_and_alpha(pixrush):
    file = one_lossless_pixel(8, 2)
    Path("a.jpg").write_bytes(file)
    assert pixrush.lines("convert", "a.jpg", "-o", "b.jpg", "--lossless")[0]["status"] == "ok"
    assert Path("b.jpg").read_bytes() == file


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["b.jpg", "--lossless", "--quality=90"], "excludes"),
        (["b.jpg", "--predictor=2"], "--predictor requires --lossless"),
        (["b.png", "--lossless"], "--lossless is for JPEG"),
        (["b.jpg", "--effort=fast"], "--effort is for PNG"),
        (["b.png", "--effort=small", "--engine=cuda"], "does not write PNG with effort small"),
        (["b.png", "--mode=nv12"], "PNG cannot hold mode nv12"),
    ],
)
def test_options_that_do_not_go_together(pixrush, save, options, message):
    save("a.jpg")
    assert message in pixrush("convert", "a.jpg", "-o", *options, status=2).err


def test_an_array_of_planes_says_what_its_shape_does_not(pixrush, save):
    save("in/420.jpg", size=(16, 8))
    save("in/422.jpg", size=(16, 9), subsampling="4:2:2")
    save("in/alpha.png", "RGBA")
    lines = pixrush.lines("convert", "in", "-o", "out", "--to=npy", "--mode=ycbcr", status=1)
    assert [line["status"] for line in lines] == ["ok", "warning", "error"]
    assert "16 x 9, 8 x 9, 8 x 9 samples" in lines[1]["message"]
    assert lines[2]["message"].startswith("unsupported")
    with Image.open("in/420.jpg") as image:
        image.draft("YCbCr", None)
        assert_array_equal(np.load("out/420.npy")[:8, :, 0], np.array(image)[..., 0])
    pixrush("convert", "in/422.jpg", "-o", "again.jpg", "--mode=ycbcr")
    assert "sampling 4:2:2" in pixrush("info", "again.jpg").out


def test_colorspace_overrides_the_guess(pixrush, save):
    save("a.jpg", subsampling="4:4:4")
    pixrush("convert", "a.jpg", "-o", "a.npy", "--colorspace=rgb")
    with Image.open("a.jpg") as image:
        image.draft("YCbCr", None)
        assert_array_equal(np.load("a.npy"), image)


def test_a_deep_picture_goes_nearly_black_only_if_8_bits_are_asked_for(pixrush):
    Image.fromarray(np.full((8, 8), 600, np.uint16)).save("ids.png")
    assert "nearly black" in pixrush("convert", "ids.png", "-o", "a.jpg", status=1).err
    assert (
        "needs --lossless"
        in pixrush("convert", "ids.png", "-o", "a.jpg", "--dtype", "uint16", status=2).err
    )
    for name in ("a.jpg", "a.png"):
        assert (
            pixrush("convert", "ids.png", "-o", name, "--dtype", "uint8").err.count("warning") == 0
        )
        assert_array_equal(Image.open(name), 2)
