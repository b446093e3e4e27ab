"""Which files a conversion takes, and where their outputs go."""

import io
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest
from photos import picture, write
from PIL import Image
from programs import files_in

TO_OUT = ["-o", "out", "--to=png", "--engine=cpu"]
FRAMES = [picture(seed=seed) for seed in range(30)]
MULTIPART = b"\r\n--frame\r\nContent-Type: image/jpeg\r\n\r\n"


def outputs(lines):
    return [line["output"] for line in lines]


def test_a_list_is_mirrored_from_the_root_whatever_it_names(pixrush):
    precious = write("ph/IMG_1.jpg", seed=1).read_bytes()
    write("ph/2024/IMG_1.jpg")
    Path("link").symlink_to("ph")
    command = ["convert", "--files-from=-", "-o", "ph/", "--to=jpeg", "--force"]
    for listed, options, output in [
        ("ph/2024/IMG_1.jpg", [], "ph/ph/2024/IMG_1.jpg"),
        (os.path.abspath("ph/2024"), [], "ph/ph/2024/IMG_1.jpg"),
        ("ph/2024/IMG_1.jpg", ["--root=ph"], "ph/2024/IMG_1.jpg"),
        ("ph/2024/IMG_1.jpg", ["--root=link/"], "ph/2024/IMG_1.jpg"),
    ]:
        assert outputs(pixrush.lines(*command, *options, input=listed.encode())) == [output]
    assert Path("ph/IMG_1.jpg").read_bytes() == precious
    outside = pixrush(*command, "--root=ph/2024", input=b"ph/IMG_1.jpg", status=1)
    assert "lies outside" in outside.err
    assert "not a folder" in pixrush(*command, "--root=absent", input=b"", status=2).err


@pytest.mark.parametrize(
    ("encoding", "separator"),
    [
        ("utf-8-sig", "\r\n"),
        ("utf-8", "\0"),
        ("utf-8", "\r"),
        ("utf-16", "\r\n"),
        ("utf-8", "\n\n"),
    ],
)
def test_a_list_may_be_saved_in_any_usual_way(pixrush, encoding, separator):
    names = ["é 1.jpg", "x/b\n.jpg" if separator == "\0" else "x/b.jpg"]
    for name in names:
        write(name)
    listed = separator.join([*names, f'"./{names[0]}" ', "x/._b.jpg", ""])
    Path("list").write_bytes(listed.encode(encoding))
    lines = pixrush.lines("convert", "--files-from=list", *TO_OUT)
    assert outputs(lines) == ["out/" + name.replace("jpg", "png") for name in names]


BAD_FILES = {
    "a.heic": b"\0\0\0\x18ftypheic",
    "a.CR2": b"II*\0\x10\0\0\0CR",
    "a.png": FRAMES[0][:-300],
}


@pytest.mark.parametrize("name", [*BAD_FILES, "a.gone"])
def test_an_input_that_cannot_be_converted_reserves_no_name_and_moves_no_output(pixrush, name):
    write("ph/2024/a.jpg")
    for path in [f"ph/2024/{name}", name] if name in BAD_FILES else []:
        Path(path).write_bytes(BAD_FILES[name])
    lines = pixrush.lines("convert", name, f"ph/2024/{name}", "ph/2024/a.jpg", *TO_OUT, status=1)
    assert outputs(lines) == [None, None, "out/a.png"]
    assert lines[0]["message"] == lines[1]["message"]
    assert lines[0]["message"].startswith(("unsupported", "truncated", "io"))


def test_temporary_files_documents_and_macos_files_are_not_inputs(pixrush):
    for name in "a.jpg", "._a.jpg", ".pixrush-1-2", ".hidden.jpg":
        write(f"in/{name}")
    Path("in/scan.pdf").write_bytes(b"%PDF-1.4 stream\n" + b"\n".join(FRAMES))
    assert "not_an_image" in pixrush("convert", "in/scan.pdf", "-o", "a.png", status=1).err
    assert outputs(pixrush.lines("convert", "in", *TO_OUT)) == ["out/.hidden.png", "out/a.png"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--include=*.jpg", "a raw/c y/b"),
        ("--include=p* --include=a.*", "a y/p"),
        ("--exclude=raw/ --exclude=*.png", "a y/b"),
        ("--include=y/* --exclude=b.*", "y/p"),
        ("--exclude=photos/y", "a raw/c"),
        ("--include=**/*.png", "y/p"),
    ],
)
def test_patterns_select_the_inputs(pixrush, options, expected):
    for name in "a.jpg", "raw/c.jpg", "y/b.JPG", "y/p.png":
        write(f"photos/{name}")
    pixrush("convert", *options.split(), "photos", *TO_OUT)
    assert files_in("out") == [name + ".png" for name in expected.split()]


def test_a_name_without_an_extension_is_kept_whole(pixrush):
    names = ["1.2.840.1", "1.2.840.2", "Dr. Smith", "scan.2024-01-05", "v1.final"]
    for name in names:
        write(f"in/{name}")
    pixrush("convert", "in", *TO_OUT)
    assert files_in("out") == [name + ".png" for name in names]


def test_a_dry_run_reports_what_a_run_does_and_writes_nothing(pixrush):
    write("in/a.png", mode="RGBA")
    write("in/b.jpg").write_bytes(b"".join(FRAMES[:2]))
    write("in/c.jpg").write_text("broken")
    command = ["convert", "in", "-o", "out", "--to=jpeg"]
    predicted = pixrush.lines(*command, "--dry-run", status=1)
    text = pixrush(*command, "--dry-run", status=1).out
    assert text.startswith("in/a.png -> out/a.jpg\n")
    assert text.endswith("3 files would be converted; 1 failed\n")
    assert os.listdir() == ["in"]
    assert predicted == [line | {"engine": None} for line in pixrush.lines(*command, status=1)]
    assert "out/a.jpg (overwritten)" in pixrush(*command, "--dry-run", "--force", status=1).out


def test_a_dash_is_standard_input_and_output(pixrush):
    write("a.jpg")
    pixrush("convert", "a.jpg", "-o", "a.png")
    piped = {"input": Path("a.jpg").read_bytes()}
    assert pixrush("convert", "-", "-o-", "--to=png", **piped).stdout == Path("a.png").read_bytes()
    assert outputs(pixrush.lines("convert", "-", "-o", "out/", "--to=npy", **piped)) == [
        "out/stdin.npy"
    ]
    assert pixrush.lines("info", "-", **piped)[0]["width"] == 40
    blended = pixrush("blend", "-", "a.png", "-o", "-", "--to=png", **piped).stdout
    assert np.array_equal(Image.open(io.BytesIO(blended)), Image.open("a.png"))
    assert pixrush("track", "a.jpg", "-o", "-").out.startswith("frame,id,x,y\n")
    assert files_in(".") == ["a.jpg", "a.png", "out/stdin.npy"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("a.jpg -o -", "--to"),
        ("a.jpg -o - --to=png --json", "--json"),
        ("a.jpg a.jpg -o - --to=png", "only one input"),
        ("- --files-from=- -o out --to=png", "both the list"),
        ("--files-from=a.jpg -o out --to=png", "is a picture"),
        ("a.jpg -o b.jpg --strip --keep=all", "excludes"),
        ("a.jpg -o b.jpg --exclude=a*", "--exclude leave"),
    ],
)
def test_a_usage_error_writes_nothing(pixrush, arguments, words):
    write("a.jpg")
    result = pixrush("convert", *arguments.split(), input=b"", status=2)
    assert (words in result.err, result.out, files_in(".")) == (True, "", ["a.jpg"])


def test_a_picture_is_not_written_to_a_terminal(pixrush):
    write("a.jpg")
    ours, theirs = pty.openpty()
    command = [pixrush.program, "convert", "a.jpg", "-o", "-", "--to=png"]
    result = subprocess.run(command, stdout=theirs, stderr=subprocess.PIPE, check=False)
    os.close(ours)
    os.close(theirs)
    assert (result.returncode, b"terminal" in result.stderr) == (2, True)


STREAMS = {
    "dump.bin": b"".join(FRAMES),
    "dump.jpg": bytes(1000).join(FRAMES),
    "dump": MULTIPART + MULTIPART.join(FRAMES),
}


@pytest.mark.parametrize("name", STREAMS)
def test_motion_jpeg_is_detected_by_its_content(pixrush, name):
    write(f"in/{name}").write_bytes(STREAMS[name])
    write("in/last.png")
    write("named.mjpeg").write_bytes(STREAMS[name])
    frames = [f"out/dump-{number:06}.png" for number in range(30)]
    assert outputs(pixrush.lines("convert", f"in/{name}", *TO_OUT)) == frames
    assert outputs(pixrush.lines("convert", "in", *TO_OUT, "--force")) == [*frames, "out/last.png"]
    assert np.array_equal(Image.open(frames[29]), Image.open(io.BytesIO(FRAMES[29])))
    assert (
        "30 skipped" in pixrush("convert", "in", "--exclude=*.png", *TO_OUT, "--skip-existing").out
    )
    assert "is Motion JPEG" in pixrush("convert", f"in/{name}", "-o", "a.png", status=2).err
    tracks = [pixrush("track", n, "--engine=cpu").out for n in (f"in/{name}", "named.mjpeg")]
    assert tracks[0] == tracks[1]
    assert tracks[0].splitlines()[-1].startswith("29,")
    for stream in f"in/{name}", "named.mjpeg", "-":
        assert "One decode of 30 images" in pixrush("expect", stream, input=STREAMS[name]).out
    assert pixrush.lines("info", "-", input=STREAMS[name])[0]["frames"] == 30


def test_a_stream_goes_through_a_pipe_in_order(pixrush):
    frames = [picture(seed=n, mode="L" if n % 3 else "RGB") for n in range(70)]
    expected = io.BytesIO()
    for frame in frames:
        with Image.open(io.BytesIO(frame)) as image:
            file = io.BytesIO()
            image.save(file, "jpeg", quality=90)
            expected.write(file.getvalue())
    result = pixrush("convert", "-", "-o", "-", "--to=same", "--engine=cpu", input=b"".join(frames))
    assert result.stdout == expected.getvalue()


def test_a_stream_that_only_its_content_reveals_takes_no_other_name(pixrush):
    write("in/a.jpg").write_bytes(STREAMS["dump.bin"])
    write("in/a-000001.png")
    write("in/b.jpg").write_bytes(b"".join(FRAMES[:2]))
    write("in/b.png")
    write("in/c.mjpeg").write_bytes(picture("png"))
    lines = pixrush.lines("convert", "in", *TO_OUT, status=1)
    assert "same output name as in/a-000001.png" in lines[1]["message"]
    names = ["a-000001", "b-000000", "b-000001", "b", "c"]
    assert files_in("out") == [name + ".png" for name in names]
