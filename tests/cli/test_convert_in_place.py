"""Conversions in place, and the permissions of outputs."""

import io
import os
import struct
from pathlib import Path

import pytest
from photos import lossless_jpeg, picture, tiff, write
from PIL import Image
from programs import files_in
from segments import XMP_IDENTIFIER, with_segments, xmp_packet

IN_PLACE = ["convert", "ph", "-o", "ph", "--force", "--engine=cpu"]
VIDEO = b"\0\0\0\x18ftypmp42" + bytes(range(200))
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")


def two_frames(kind):
    file = io.BytesIO()
    first, second = (Image.open(io.BytesIO(picture(seed=seed))) for seed in (1, 2))
    first.save(file, kind, save_all=True, append_images=[second])
    return file.getvalue()


def with_xmp(attributes):
    return with_segments(picture(), (0xE1, XMP_IDENTIFIER + xmp_packet(attributes)))


LOSSES = {
    "animation.png": (two_frames("png"), "animation's frames"),
    "stereo.jpg": (two_frames("mpo"), "1 further picture of the MPO"),
    "hdr.jpg": (with_xmp('hdrgm:Version="1.0"') + picture(mode="L"), "gain map"),
    "motion.jpg": (with_xmp('GCamera:MotionPhoto="1"') + VIDEO, "video"),
    "unannounced.jpg": (picture() + VIDEO, "video"),
    "samsung.jpg": (picture() + b"\0\0\1\x08\x0a\0\0\0DualShot_1" + picture(), "further picture"),
    "archive.png": (picture("png") + b"PK" * 10_000, "bytes of data after the picture"),
    "two-exifs.jpg": (
        with_segments(picture(exif=tiff({1: 1})), (0xE1, tiff({1: 2}))),
        "several EXIF",
    ),
    "two-xmps.jpg": (with_segments(with_xmp(""), (0xE1, XMP_IDENTIFIER + b"<x/>")), "several XMP"),
    "captioned.jpg": (picture() + b"a caption cbipcbbl", "Photo Mechanic"),
    "exact.jpg": (lossless_jpeg(), "exact samples"),
}


@pytest.mark.parametrize("name", LOSSES)
def test_content_that_cannot_be_kept_is_a_warning_or_in_place_an_error(pixrush, name):
    original, words = LOSSES[name]
    Path(name).write_bytes(original)
    (line,) = pixrush.lines("convert", name, "-o", "new-" + name)
    assert (line["status"], words in line["message"]) == ("warning", True)
    for options in [], ["--dry-run"], ["--resize=9x9", "--fit=pad"]:
        (line,) = pixrush.lines("convert", name, "-o", name, "--force", *options, status=1)
        assert words in line["message"]
        assert "--allow-loss" in line["message"]
    assert Path(name).read_bytes() == original
    (line,) = pixrush.lines("convert", name, "-o", name, "--force", "--allow-loss")
    assert words in line["message"]
    assert Path(name).read_bytes() == Path("new-" + name).read_bytes()
    assert b"MotionPhoto=" not in Path(name).read_bytes()
    assert b"hdrgm:Version" not in Path(name).read_bytes()


def test_junk_and_previews_after_the_picture_are_no_loss(pixrush):
    entries = struct.pack("<IIII", 0x20030000, 0, 0, 0) + struct.pack(
        "<IIII", 0x010002, 0, 0, 1 << 31
    )
    write("ph/1.jpg", (0xE2, b"MPF\0" + tiff({0xB002: entries})[6:]), trailer=picture())
    write("ph/2.jpg", trailer=bytes(100_000) + b"junk \xff\xd8\xff junk")
    write("ph/3.png", trailer=b"junk")
    messages = [line["message"] for line in pixrush.lines(*IN_PLACE, "--to=same")]
    assert messages == ["the preview after the picture is dropped", "", ""]


def test_a_png_under_a_jpegs_name_does_not_become_lossy_in_place(pixrush):
    write("ph/a.jpg").write_bytes(picture("png"))
    assert "exact samples" in pixrush(*IN_PLACE, "--to=jpeg", "--quality=80", status=1).err


def test_a_mask_does_not_lose_its_indices_in_place(pixrush):
    write("ph/a.png", mode="P")
    assert "indices" in pixrush(*IN_PLACE, "--to=same", status=1).err


def test_a_picture_that_fits_already_is_left_in_place(pixrush):
    original = write("ph/a.jpg", trailer=VIDEO).read_bytes()
    write("ph/b.jpg", size=(50, 24))
    assert "1 file converted" in pixrush(*IN_PLACE, "--to=same", "--resize=40x").out
    assert "2 skipped" in pixrush(*IN_PLACE, "--to=same", "--resize=40x").out
    assert (Path("ph/a.jpg").read_bytes(), Image.open("ph/b.jpg").width) == (original, 40)


def test_an_edit_in_place_does_not_erase_data_unasked(pixrush):
    audio = "QUJD" * 200
    write("ph/a.jpg", (0xE1, b"FLIR\0 temperatures"))
    write("ph/b.jpg", xmp=xmp_packet(f'GCamera:Audio="{audio}"'))
    lines = pixrush.lines(*IN_PLACE, "--to=same", "--resize=9x9", status=1)
    assert "APP1 (FLIR)" in lines[0]["message"]
    assert "GCamera:Audio" in lines[1]["message"]
    pixrush(*IN_PLACE, "--to=same", "--resize=99x99", "--quality=80")
    assert b"temperatures" in Path("ph/a.jpg").read_bytes()
    assert audio.encode() in Path("ph/b.jpg").read_bytes()


def test_a_damaged_file_is_not_replaced_by_its_readable_part(pixrush):
    write("ph/a.jpg").write_bytes(picture()[:-300])
    assert "--allow-loss" in pixrush(*IN_PLACE, "--to=same", "--partial", status=1).err
    assert Path("ph/a.jpg").read_bytes() == picture()[:-300]


def test_a_bad_input_does_not_turn_a_run_in_place_into_overwriting(pixrush):
    precious = write("ph/IMG_1.jpg", seed=1).read_bytes()
    write("ph/2024/IMG_1.jpg")
    command = ["convert", "ph/2024", "ph/2052/a.jpg", "-o", "ph", "--to=same", "--force"]
    assert "--root" in pixrush(*command, status=2).err
    pixrush(*command, "--root=ph", status=1)
    assert Path("ph/IMG_1.jpg").read_bytes() == precious


def test_a_file_keeps_its_name(pixrush):
    names = ["1.2.840.1", "IMG.JPG", "a.jpeg", "b.dat", "sub/c.jfif"]
    for name in names:
        write(f"ph/{name}")
    pixrush(*IN_PLACE, "--to=jpeg", "--resize=10x")
    assert files_in("ph") == names
    assert {Image.open(f"ph/{name}").width for name in names} == {10}
    pixrush("convert", "ph", "-o", "out", "--to=jpeg")
    assert files_in("out") == ["1.2.840.1.jpg", "IMG.jpg", "a.jpg", "b.jpg", "sub/c.jpg"]


def test_to_same_keeps_each_files_format_and_name(pixrush):
    write("ph/a.JPEG")
    write("ph/b.png", mode="RGBA")
    write("ph/c.jpg").write_bytes(picture("png"))
    write("ph/d").write_bytes(lossless_jpeg())
    assert (
        pixrush("convert", "ph", "-oout", "--to=same", "--quality=50", "--effort=small").err == ""
    )
    kinds = {Path(line["input"]).name: line["kind"] for line in pixrush.lines("info", "out")}
    assert kinds == {"a.JPEG": "sequential", "b.png": "png", "c.jpg": "png", "d": "lossless"}
    assert "contradicts" in pixrush("convert", "ph/b.png", "-ob.jpg", "--to=same", status=1).err


@pytest.mark.parametrize("mode", [0o444, 0o600, 0o2664])
def test_a_file_keeps_its_attributes(pixrush, mode):
    path = write("ph/a.jpg")
    try:
        os.setxattr(path, "user.xdg.tags", b"holiday")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    path.chmod(mode)
    os.utime(path, ns=(10**18, 10**18 + 123))
    before = path.stat()
    pixrush(*IN_PLACE, "--to=jpeg", "--resize=10x", umask=0o077)
    after = path.stat()
    for field in "st_mode", "st_uid", "st_gid", "st_mtime_ns":
        assert getattr(after, field) == getattr(before, field), field
    assert (os.getxattr(path, "user.xdg.tags"), Image.open(path).width) == (b"holiday", 10)


@needs_root
def test_a_file_whose_owner_cannot_be_kept_is_left(without_cuda):
    original = write("ph/a.jpg").read_bytes()
    for folder in ".", "ph":
        Path(folder).chmod(0o777)
    with open(without_cuda.program, "rb") as program:  # The user cannot enter the build folder.
        options = {"executable": f"/proc/self/fd/{program.fileno()}", "user": 1234}
        options["pass_fds"] = [program.fileno()]
        assert "owner" in without_cuda(*IN_PLACE, "--to=same", status=1, **options).err
        assert (files_in("ph"), Path("ph/a.jpg").read_bytes()) == (["a.jpg"], original)
        without_cuda(*IN_PLACE, "--to=same", "--allow-loss", **options)
    assert Path("ph/a.jpg").stat().st_uid == 1234


def test_another_hard_link_is_a_new_file(pixrush):
    write("a.jpg", trailer=VIDEO)
    os.link("a.jpg", "b.jpg")
    assert "video" in pixrush("convert", "a.jpg", "-o", "b.jpg", "--force").err
    assert Path("a.jpg").read_bytes().endswith(VIDEO)


def test_skipping_is_refused_for_files_that_are_their_own_outputs(pixrush):
    write("ph/IMG.JPG")
    write("ph/IMG.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    write("ph/b.png")
    command = ["convert", "ph", "-o", "ph", "--to=jpeg", "--skip-existing"]
    assert "cannot tell whether ph/IMG.JPG" in pixrush(*command, status=2).err
    assert len(files_in("ph")) == 3
    pixrush(*command, "--include=*.png")
    assert Path("ph/b.jpg").exists()


@pytest.mark.parametrize(
    ("input_mode", "output_mode"), [(0o600, 0o600), (0o640, 0o640), (0o444, 0o644), (0o777, 0o644)]
)
def test_an_output_is_no_more_readable_than_its_input(pixrush, input_mode, output_mode):
    write("public.jpg").chmod(0o644)
    write("a.jpg").chmod(input_mode)
    write("s.mjpeg").chmod(input_mode)
    write("out/old.png").chmod(0o644)
    for command in [
        "convert a.jpg s.mjpeg -o out --to=npy",
        "convert a.jpg -o out/old.png --force",
        "blend public.jpg a.jpg -o out/blend.png",
        "track public.jpg a.jpg -o out/tracks.csv --draw out/drawn",
    ]:
        pixrush(*command.split(), "--engine=cpu", umask=0o022)
    assert [Path("out", n).stat().st_mode & 0o777 for n in files_in("out")] == [output_mode] * 7


@needs_root
def test_another_group_does_not_inherit_the_right_to_read(pixrush):
    write("a.jpg").chmod(0o640)
    os.chown("a.jpg", -1, 5678)
    pixrush("convert", "a.jpg", "-o", "b.png", umask=0o022)
    assert (files_in("."), Path("b.png").stat().st_mode & 0o777) == (["a.jpg", "b.png"], 0o600)
