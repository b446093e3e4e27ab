import io
import os
import pty
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from crafted import Budget, jpeg
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps
from programs import files_in


def read(path):
    with Image.open(path) as image:
        return np.array(image)


@pytest.mark.parametrize(("asked", "used"), [("auto", "cuda"), ("cuda", "cuda"), ("cpu", "cpu")])
def test_one_file_gives_one_file(pixrush, save, asked, used):
    pixels = save("a.jpg")
    assert pixrush.lines("convert", "a.jpg", "-o", "b.PNG", "--engine", asked) == [
        {"input": "a.jpg", "output": "b.PNG", "engine": used, "status": "ok", "message": ""}
    ]
    assert_array_equal(read("b.PNG"), pixels)


@pytest.mark.parametrize("mode", ["rgb", "gray", "rgba"])
@pytest.mark.filterwarnings("ignore")
def test_modes_and_orientation_are_pillows_on_the_corpus(pixrush, corpus, mode):
    rows = [line.split("\t") for line in (corpus / "expected.tsv").read_text().splitlines()]
    paths = [
        corpus / row[0]
        for row in rows
        if row[1:3] == ["sequential", "exact"] and row[6] == "8" and int(row[3]) < 600
    ]
    # The profile of CMYK is applied, which only the CPU does.
    infos = pixrush.lines("info", *paths)
    paths = [info["input"] for info in infos if info["mode"] != "cmyk" or not info["icc_bytes"]]
    assert len(paths) > 150
    options = ["-o", "out", "--to", "npy", "--mode", mode, "--engine", "cuda"]
    for line in pixrush.lines("convert", *paths, *options):
        with Image.open(line["input"]) as image:
            expected = ImageOps.exif_transpose(image).convert(mode.upper().replace("GRAY", "L"))
        assert_array_equal(np.load(line["output"]), np.atleast_3d(expected), line["input"])


@pytest.mark.parametrize(
    ("arguments", "options", "encoder"),
    [
        ("", {}, "cuda"),
        ("--quality 61 --engine cpu", {"quality": 61}, "cpu"),
        ("--subsampling 4:2:2 --optimize", {"subsampling": "4:2:2", "optimize": True}, "cuda"),
        ("--restart 2 --engine cuda", {"restart_marker_blocks": 2}, "cuda"),
        ("--progressive", {"progressive": True}, "cpu"),
    ],
)
def test_jpeg_is_what_pillow_saves(pixrush, save, arguments, options, encoder):
    expected = io.BytesIO()
    Image.fromarray(save("a.jpg")).save(expected, "jpeg", **{"quality": 90, **options})
    result = pixrush("convert", "a.jpg", "-o", "b.jpg", *arguments.split())
    assert Path("b.jpg").read_bytes() == expected.getvalue()
    assert f"1 encoded by the {encoder} engine" in result.out


def test_a_mixed_folder_becomes_what_pillow_saves(pixrush, save):
    modes = ["RGB", "L", "RGB", "CMYK"]
    for i in range(70):
        name = f"in/{i:02}.png" if i % 4 == 2 else f"in/{i:02}.jpg"
        save(name, modes[i % 4], (5 + i, 40 - i // 2), progressive=i % 5 == 0)
    with Path("in/11.jpg").open("ab") as file:  # This file exceeds the input buffer.
        file.write(bytes(5 << 20))
    for line in pixrush.lines("convert", "in", "-o", "o", "--to", "jpeg", "--subsampling", "4:2:2"):
        expected = io.BytesIO()
        with Image.open(line["input"]) as image:
            sampling = "4:2:2" if image.mode == "RGB" else "4:4:4"
            image.save(expected, "jpeg", quality=90, subsampling=sampling)
        assert Path(line["output"]).read_bytes() == expected.getvalue(), line["input"]
    assert len(files_in("o")) == 70


def test_orientation_can_be_ignored(pixrush, save):
    exif = Image.Exif()
    exif[0x0112] = 6
    pixels = save("a.jpg", exif=exif)
    pixrush("convert", "a.jpg", "-o", "oriented.npy", "--mode", "bgr")
    pixrush("convert", "a.jpg", "-o", "stored.npy", "--no-orient")
    assert_array_equal(np.load("oriented.npy"), np.rot90(pixels, -1)[..., ::-1])
    assert_array_equal(np.load("stored.npy"), pixels)


@pytest.mark.parametrize("mode", ["L", "LA", "RGBA", "I;16"])
def test_channels_and_depth_are_kept(pixrush, save, mode):
    pixels = save("a.png", mode)
    for name in ("b.png", "b.npy"):
        assert pixrush.lines("convert", "a.png", "-o", name)[0]["status"] == "ok"
    assert_array_equal(read("b.png"), pixels)
    assert_array_equal(np.load("b.npy"), np.atleast_3d(pixels))


@pytest.mark.parametrize(
    ("source", "mode", "output", "kept", "words"),
    [
        ("a.png", "I;16", "b.jpg", "L", "top 8 of 16 bits"),
        ("a.png", "RGBA", "b.jpg", "RGB", "no alpha"),
        ("a.png", "LA", "b.jpg", "L", "no alpha"),
        ("a.jpg", "CMYK", "b.png", "RGB", "no CMYK"),
    ],
)
def test_a_loss_is_warned_of(pixrush, save, source, mode, output, kept, words):
    save(source, mode)
    assert words in pixrush("convert", source, "-o", output).err
    with Image.open(output) as image:
        assert image.mode == kept


def test_cmyk_keeps_its_inks_in_jpeg(pixrush):
    Image.new("CMYK", (8, 8), (200, 100, 0, 30)).save("a.jpg", quality=100)
    pixrush("convert", "a.jpg", "-o", "b.jpg", "--quality", 100)
    assert read("b.jpg")[0, 0].tolist() == [200, 100, 0, 30]


@pytest.mark.parametrize(
    ("options", "color"),
    [
        ([], "white"),
        (["--background", "#FF8000"], "#FF8000"),
        (["--background", "0,0,255"], "blue"),
    ],
)
def test_alpha_is_composited_over_the_background(pixrush, save, options, color):
    image = Image.fromarray(save("a.png", "RGBA"))
    expected = Image.new("RGB", image.size, color)
    expected.paste(image, mask=image)
    pixrush("convert", "a.png", "-o", "b.npy", "--mode", "rgb", *options)
    assert_array_equal(np.load("b.npy"), expected)


@pytest.mark.parametrize("mode", ["rgb", "gray"])
def test_alpha_is_composited_identically_on_the_gpu(pixrush, corpus, mode):
    names = ["basn4a08.png", "basn4a16.png", "basn6a08.png", "basn6a16.png"]
    inputs = [corpus / "pngsuite" / name for name in names]
    options = ["--mode", mode, "--background", "10,200,77"]
    assert (
        "4 encoded by the cuda"
        in pixrush("convert", *inputs, "--out=gpu", "--to=png", *options).out
    )
    pixrush("convert", "gpu", "--out=read", "--to=npy", "--engine=cpu")
    pixrush("convert", *inputs, "--out=host", "--to=npy", "--engine=cpu", *options)
    for name in files_in("host"):
        assert_array_equal(np.load(f"read/{name}"), np.load(f"host/{name}"), name)


@pytest.mark.parametrize(("effort", "encoder"), [("fast", "cuda"), ("small", "cpu")])
def test_effort_chooses_the_encoder_of_png(pixrush, save, effort, encoder):
    pixels = save("a.jpg")
    result = pixrush("convert", "a.jpg", "-o", "b.png", "--effort", effort)
    assert f"1 encoded by the {encoder} engine" in result.out
    assert_array_equal(read("b.png"), pixels)


def test_a_folder_is_mirrored_and_searched_by_name_and_content(pixrush, save):
    save("in/a.JPEG")
    save("in/deep/er/b.c.png")
    save("in/no extension", format="jpeg")
    Path("in/notes.txt").write_text("not an image")
    Path("in/loop").symlink_to(".")
    os.mkfifo("in/pipe.jpg")
    for _ in range(2):  # The second run must not take the outputs for inputs.
        result = pixrush("convert", "in/", "-o", "in/out", "--to", "png", "--force")
        assert files_in("in/out") == ["a.png", "deep/er/b.c.png", "no extension.png"]
        assert "3 files converted" in result.out


def test_many_files_keep_their_order(pixrush, save):
    save("in/000.png", size=(2, 2))
    for number in range(1, 600):
        os.link("in/000.png", f"in/{number:03}.png")
    lines = pixrush.lines("convert", "in", "-o", "out", "--to", "npy")
    assert [line["output"] for line in lines] == [f"out/{name}" for name in files_in("out")]
    assert len(lines) == 600


def test_a_bad_file_fails_alone(pixrush, save):
    save("in/good.jpg")
    Path("in/cut.jpg").write_bytes(Path("in/good.jpg").read_bytes()[:-200])
    Path("in/text.png").write_text("<html>")
    Path("in/web.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(200))
    lines = pixrush.lines("convert", "in", "absent.jpg", "-o", "out", "--to", "png", status=1)
    kinds = [line["message"].split(":")[0] for line in lines]
    assert kinds == ["truncated", "", "not_an_image", "unsupported", "io"]
    assert files_in("out") == ["good.png"]
    (line,) = pixrush.lines("convert", "in/cut.jpg", "-o", "cut.png", "--partial")
    assert (line["status"], line["engine"]) == ("warning", "cpu")


def test_nothing_is_overwritten_without_force(pixrush, save):
    pixels = save("a.jpg")
    Path("b.png").write_text("precious")
    assert "--force" in pixrush("convert", "a.jpg", "-o", "b.png", status=1).err
    assert "1 skipped" in pixrush("convert", "a.jpg", "-o", "b.png", "--skip-existing").out
    assert Path("b.png").read_text() == "precious"
    Path("b.png").chmod(0o600)
    pixrush("convert", "a.jpg", "-o", "b.png", "--force")
    assert Path("b.png").stat().st_mode & 0o777 == 0o600
    assert_array_equal(read("b.png"), pixels)


def test_two_inputs_with_one_output_name_both_fail(pixrush, save):
    save("in/a.jpg")
    pixels = save("in/a.png")
    result = pixrush("convert", "in", "-o", "in", "--to", "png", "--force", status=1)
    assert result.err.count("same output name") == 2
    assert_array_equal(read("in/a.png"), pixels)


def test_a_shared_output_name_is_an_error_even_if_that_output_exists(pixrush, save):
    for name in ("in/a.jpg", "in/a.png", "out/a.png", "in/b.jpg"):
        save(name)
    Path("out/b.png").mkdir()
    lines = pixrush.lines("convert", "in", "-o", "out", "--to", "png", "--skip-existing", status=1)
    assert ["same output name" in line["message"] for line in lines] == [True, True, False]
    assert "not a plain file" in lines[2]["message"]


@pytest.mark.parametrize("options", [[], ["--force"]])
def test_two_names_for_one_output_overwrite_nothing(pixrush, save, options):
    pixels = [save("in/p/x.png"), save("in/q/x.png", size=(3, 3))]
    Path("out/p").mkdir(parents=True)
    Path("out/q").symlink_to("p")
    lines = pixrush.lines("convert", "in", "-o", "out", "--to", "png", *options, status=1)
    statuses = [line["status"] for line in lines]
    assert sorted(statuses) == ["error", "ok"]
    assert_array_equal(read("out/p/x.png"), pixels[statuses.index("ok")])


def test_an_input_that_only_looks_like_a_duplicate_is_not_dropped(pixrush, save):
    save("a/x.jpg")
    save("b/x.jpg")
    Path("b/sub").mkdir()
    Path("a/link").symlink_to("../b/sub")
    result = pixrush("convert", "a/x.jpg", "a/link/../x.jpg", "-o", "o", "--to", "png", status=1)
    assert result.err.count("same output name") == 2


def test_force_does_not_overwrite_another_input(pixrush, save):
    pixels = save("p/in/x.png")
    save("p/in/in/x.png", size=(3, 3))
    result = pixrush("convert", "p/in", "-o", "p", "--to", "png", "--force", status=1)
    assert "is another input" in result.err
    assert_array_equal(read("p/in/x.png"), pixels)


def test_a_conversion_in_place_can_be_resumed(pixrush, save):
    command = ["convert", "in", "-o", "in", "--to", "png", "--skip-existing"]
    save("in/a.jpg")
    pixrush(*command)
    save("in/b.jpg")
    assert "1 file converted" in pixrush(*command).out
    assert files_in("in") == ["a.jpg", "a.png", "b.jpg", "b.png"]


def test_a_picture_too_big_for_memory_fails_alone(without_cuda, save):
    save("in/a.png")
    save("in/b.jpg")
    file = bytearray(Path("in/b.jpg").read_bytes())
    frame = file.index(b"\xff\xc0")
    file[frame + 5] = file[frame + 7] = 85
    Path("in/b.jpg").write_bytes(file)
    lines = without_cuda.lines(
        *["convert", "in", "-o", "out", "--to", "npy", "--partial"],
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
    )
    assert [line["message"].split(":")[0] for line in lines] == ["", "out_of_memory"]


def test_a_full_disk_leaves_the_old_output(pixrush, save):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    save("a.jpg")
    Path("b.npy").write_text("precious")
    options = {"status": 1, "preexec_fn": limit_file_size}
    assert (
        "cannot write b.npy" in pixrush("convert", "a.jpg", "-o", "b.npy", "--force", **options).err
    )
    assert files_in(".") == ["a.jpg", "b.npy"]
    assert Path("b.npy").read_text() == "precious"


def limit_to_two_cores():
    """Limits the files in progress, whose number grows with the cores."""
    os.sched_setaffinity(0, list(os.sched_getaffinity(0))[:2])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP, signal.SIGPIPE])
def test_a_signal_leaves_only_whole_files_and_the_rest_can_be_resumed(pixrush, save, stop):
    save("in/0.jpg", size=(60, 60))
    for number in range(1, 1500):
        os.link("in/0.jpg", f"in/{number}.jpg")
    pixrush("convert", "in/0.jpg", "-o", "whole.jpg")
    command = ["convert", "in", "-o", "out", "--to", "jpeg"]

    def prepare():
        signal.signal(stop, signal.SIG_DFL)
        limit_to_two_cores()

    with subprocess.Popen([pixrush.program, *command], preexec_fn=prepare) as process:
        while not any(Path("out").glob("*.jpg")) and process.poll() is None:
            time.sleep(0.001)
        while process.poll() is None:  # Impatient users press again.
            process.send_signal(stop)
    assert process.returncode == -stop
    assert 0 < len(files_in("out")) < 1500
    pixrush(*command, "--skip-existing", "--engine", "cpu")
    assert len(files_in("out")) == 1500
    assert {file.read_bytes() for file in Path("out").iterdir()} == {Path("whole.jpg").read_bytes()}


def test_after_a_signal_every_written_file_has_its_line(without_cuda, save):
    save("in/0.jpg", size=(8, 8))
    for number in range(1, 3000):
        os.link("in/0.jpg", f"in/{number}.jpg")
    command = [without_cuda.program, "convert", "in", "-o", "out", "--to", "jpeg", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while len(list(Path("out").glob("*.jpg"))) < 2000:  # The JSON lines fill the pipe.
            time.sleep(0.01)
        process.terminate()
        time.sleep(0.1)
        lines = process.stdout.read().splitlines()
    assert (process.returncode, len(lines)) == (-signal.SIGTERM, len(files_in("out")))


def test_memory_grows_only_with_the_names(without_cuda, save):
    save("one.jpg", size=(64, 64), icc_profile=bytes(4000))
    os.mkfifo("last.jpg")  # The pipe blocks the command while its peak memory is read.
    peaks_kib = []
    for count in (2_000, 22_000):
        Path(f"in{count}").mkdir()
        for number in range(count):
            os.link("one.jpg", f"in{count}/{number}.jpg")
        arguments = ["convert", f"in{count}", "last.jpg", "-o", f"out{count}", "--to", "jpeg"]
        process = subprocess.Popen(
            [without_cuda.program, *arguments], preexec_fn=limit_to_two_cores
        )
        with Path("last.jpg").open("wb") as last:
            status = Path(f"/proc/{process.pid}/status").read_text()
            last.write(Path("one.jpg").read_bytes())
        assert process.wait() == 0
        peaks_kib.append(int(re.search(r"VmHWM:\s+(\d+)", status)[1]))
    assert 1024 * (peaks_kib[1] - peaks_kib[0]) < 20_000 * 400


def test_progress_shows_on_a_terminal_and_is_cleared(pixrush, save):
    save("a.jpg")
    os.mkfifo("slow.jpg")
    ours, theirs = pty.openpty()
    command = [pixrush.program, "convert", "a.jpg", "slow.jpg", "-o", "out", "--to", "jpeg"]
    with subprocess.Popen(command, stderr=theirs, stdout=theirs), open(ours, "rb", 0) as terminal:
        os.close(theirs)
        shown = b""
        while not re.search(rb"\r[01] of 2 files, \d+ files/s", shown):
            shown += terminal.read(100)
        Path("slow.jpg").write_bytes(Path("a.jpg").read_bytes())
        while b"converted" not in shown:
            shown += terminal.read(100)
    assert b"\r\x1b[K2 files converted" in shown


def test_control_characters_in_names_are_escaped(pixrush, save):
    save("in/a.jpg")
    os.rename(b"in/a.jpg", b'in/\xff "\x1b[31m\n.jpg')
    Path("in/\x1b]0;title\x07\x9b.jpg").write_text("broken")
    lines = pixrush.lines("convert", "in", "-o", "out", "--to", "png", status=1)
    assert lines[1]["input"] == 'in/\ufffd "\x1b[31m\n.jpg'
    assert os.listdir(b"out") == [b'\xff "\x1b[31m\n.png']
    result = pixrush("info", "in", status=1)
    assert not set(result.out + result.err) & set("\x1b\x07\x9b")
    assert r"in/\x1b]0;title\x07\u009b.jpg: not_an_image" in result.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("a.jpg", "--out is required"),
        ("-o b.png", "at least one input"),
        ("a.jpg -o b.xyz", "--to"),
        ("a.jpg -o b.gif", "does not write GIF"),
        ("a.jpg -o b.png --quality 5", "--quality is for JPEG and WebP"),
        ("a.jpg -o b.jpg --compression lzw", "--compression is for TIFF"),
        ("a.jpg -o b.webp --dtype uint16", "8 bits"),
        ("a.jpg -o b.tif --engine cuda", "does not write TIFF"),
        ("a.jpg -o b.jp2 --mode nv12", "cannot hold mode"),
        ("a.jpg -o b.png --crop 5,5,5,9", "left, top, right and bottom"),
        ("a.jpg -o b.png --frame=-1", "--frame"),
        ("a.jpg -o b.png --mode luma --to-srgb", "does not apply"),
        ("a.jpg -o b.jpg --mode index", "lossless format"),
        ("a.jpg -o b.png --mode index --resize 9x9", "nearest"),
        ("a.jpg -o b.png --to jpeg", "contradicts"),
        ("a.jpg -o b.jpg --quality 0", "--quality"),
        ("a.jpg -o b.png --optimize", "--optimize is for JPEG"),
        ("a.jpg -o b.jpg --progressive --engine cuda", "does not write progressive"),
        ("a.jpg -o b.jpg --mode hsv", "--mode"),
        ("a.jpg -o b.jpg --background 1,2,300", "colour"),
        ("a.jpg -o b.jpg --force --skip-existing", "excludes"),
        ("a.jpg -o absent/../b.png", "does not exist"),
        (". -o a.jpg --to png", "must be a folder"),
        ("--files-from absent.txt -o out --to png", "cannot read the list"),
    ],
)
def test_a_usage_error_exits_with_2(pixrush, save, arguments, words):
    save("a.jpg")
    assert words in pixrush("convert", *arguments.split(), status=2).err
    assert files_in(".") == ["a.jpg"]


def test_a_build_without_cuda_works_and_says_what_it_lacks(without_cuda, save):
    pixels = save("a.jpg")
    assert without_cuda.lines("convert", "a.jpg", "-o", "b.png")[0]["engine"] == "cpu"
    assert_array_equal(read("b.png"), pixels)
    result = without_cuda("convert", "a.jpg", "-o", "c.png", "--engine", "cuda", status=1)
    assert "nvcc" in result.err


def test_the_limits_are_adjustable(pixrush):
    Path("a.jpg").write_bytes(jpeg.arithmetic(Budget(side=16)))
    for limit, cause in [
        ("--max-pixels=255", "limit of 255"),
        ("--max-cpu-seconds=1e-9", "CPU time"),
    ]:
        assert cause in pixrush("convert", "a.jpg", "-o", "a.png", limit, status=1).err
    pixrush("convert", "a.jpg", "-o", "a.png", "--max-pixels=256", "--max-cpu-seconds=inf")
    assert Image.open("a.png").size == (16, 16)
