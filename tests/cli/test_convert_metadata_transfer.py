"""Metadata other than EXIF is transferred between JPEG and PNG, and each loss is reported."""

import io
import itertools
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from photos import SRGB, dataset, picture, prophoto, resource, tiff, write
from PIL import Image, ImageCms
from segments import (
    XMP_IDENTIFIER,
    chunks_of,
    extension_segments,
    segments_of,
    with_chunks,
    xmp_packet,
)

GAMMA_ONE = b"gAMA", struct.pack(">I", 100_000)
SRGB_CHUNKS = [(b"sRGB", b"\0"), (b"gAMA", struct.pack(">I", 45455))]
WIDE_PRIMARIES = b"cHRM", struct.pack(">8I", 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000)
HDR = b"cICP", bytes([9, 16, 0, 1])


def convert(pixrush, *arguments):
    (line,) = pixrush.lines("convert", *arguments, "--force")
    return line["message"]


def icc_of(name):
    with Image.open(name) as image:
        return image.info.get("icc_profile")


def test_tags_survive_every_way_between_the_formats(pixrush, exiftool):
    write("0.jpg", dpi=(300, 150))
    tags = {
        "XMP-xmp:Rating": 4,
        "XMP-dc:Description": "long " * 30_000,
        "IPTC:Caption-Abstract": "A caption",
        "IFD0:Artist": "Somebody",
        "GPS:GPSLatitude": 48.5,
    }
    Path("tags.txt").write_text("".join(f"-{name}={value}\n" for name, value in tags.items()))
    exiftool.write("0.jpg", "-@", "tags.txt", "-Comment=Grüße")
    names = ["0.jpg", "1.jpg", "2.png", "3.png", "4.jpg"]
    for source, output in itertools.pairwise(names):
        assert convert(pixrush, source, "-o", output) == ""
        found = exiftool.tags(output)
        assert {name: found.get(name) for name in tags} == tags, output
        assert found.get("File:Comment", found.get("PNG:Comment")) == "Grüße"
        assert "ExifTool:Warning" not in found
        assert Image.open(output).info["dpi"] == pytest.approx((300, 150), abs=0.02)
    subprocess.run(["pngcheck", "-q", "2.png", "3.png"], check=True)


def test_a_png_keeps_its_chunks(pixrush):
    chunks = [
        GAMMA_ONE,
        WIDE_PRIMARIES,
        HDR,
        (b"cLLI", bytes(8)),
        (b"bKGD", bytes(6)),
        (b"pHYs", struct.pack(">IIB", 3, 2, 0)),
        (b"tEXt", b"Title\0caf\xe9"),
        (b"zTXt", b"parameters\0\0" + zlib.compress(b"a prompt")),
        (b"iTXt", "Author\0\0\0de\0Autor\0Jörg".encode()),
        (b"tIME", struct.pack(">H5B", 2020, 1, 2, 3, 4, 5)),
        (b"prIv", b"safe to copy"),
    ]
    write("a.png", *chunks, (b"prIV", b"bound to the pixel data"))
    assert convert(pixrush, "a.png", "-o", "b.png").endswith("dropped: prIV")
    assert list(chunks_of(Path("b.png").read_bytes()))[1 : len(chunks) + 1] == chunks
    message = convert(pixrush, "a.png", "-o", "b.jpg")
    for name in ["gAMA", "cHRM", "cICP", "cLLI", "Title", "parameters", "Author", "tIME", "prIv"]:
        assert name in message
    comments = [data for code, data in segments_of(Path("b.jpg").read_bytes()) if code == 0xFE]
    assert comments == ["Title: café".encode(), b"parameters: a prompt", "Author: Jörg".encode()]


def test_a_chunk_of_an_invalid_type_does_not_spoil_the_output(pixrush):
    file = picture("png")
    junk = with_chunks(bytes(33), (b"a1 b", b"junk"))[33:]
    Path("a.png").write_bytes(file[:-12] + junk + file[-12:])
    assert "invalid" in convert(pixrush, "a.png", "-o", "b.png")
    assert convert(pixrush, "b.png", "-o", "c.png") == ""


def test_a_jpeg_keeps_segments_that_png_cannot_hold(pixrush):
    segments = [(0xEC, b"Ducky\0\1"), (0xFE, b"binary\0comment"), (0xFE, b"caf\xe9\0")]
    write("a.jpg", *segments)
    assert convert(pixrush, "a.jpg", "-o", "b.jpg") == ""
    assert list(segments_of(Path("b.jpg").read_bytes()))[1:4] == segments
    message = convert(pixrush, "a.jpg", "-o", "b.png")
    assert "APP12 (Ducky)" in message
    assert "a comment that is not text" in message
    assert Image.open("b.png").info["Comment"] == "café"


def test_gamma_becomes_a_profile_that_shows_the_same(pixrush):
    write("a.png", GAMMA_ONE)
    assert "gAMA" in convert(pixrush, "a.png", "-o", "b.jpg")
    gray = Image.new("RGB", (1, 1), (55, 55, 55))
    shown = ImageCms.profileToProfile(gray, io.BytesIO(icc_of("b.jpg")), io.BytesIO(SRGB))
    assert shown.getpixel((0, 0)) == pytest.approx((128, 128, 128), abs=1)
    write("srgb.png", *SRGB_CHUNKS)
    assert (convert(pixrush, "srgb.png", "-o", "b.jpg"), icc_of("b.jpg")) == ("", None)


@pytest.mark.parametrize("output", ["b.jpg", "b.png"])
def test_strip_keeps_only_a_profile_that_is_not_srgb(pixrush, output):
    for profile, kept in [(SRGB, None), (prophoto(), prophoto())]:
        write("a.jpg", (0xE1, XMP_IDENTIFIER + xmp_packet()), comment="x", icc_profile=profile)
        assert convert(pixrush, "a.jpg", "-o", output, "--strip") == ""
        assert icc_of(output) == kept
        assert not {"comment", "Comment", "xmp"} & set(Image.open(output).info)
        assert convert(pixrush, "a.jpg", "-o", output, "--keep=icc") == ""
        assert icc_of(output) == profile
        assert ("not sRGB" in convert(pixrush, "a.jpg", "-o", output, "--keep=none")) == bool(kept)
        assert icc_of(output) is None


def test_an_orientation_that_is_neither_applied_nor_kept_is_warned_of(pixrush):
    write("a.jpg", exif=tiff({0x112: 6}))
    assert "orientation" in convert(pixrush, "a.jpg", "-o", "b.jpg", "--strip", "--no-orient")


def test_strip_keeps_colours_that_no_profile_describes(pixrush):
    for chunks, kept in [([GAMMA_ONE, HDR], [GAMMA_ONE, HDR]), (SRGB_CHUNKS, [])]:
        write("a.png", *chunks, (b"tEXt", b"Title\0x"))
        convert(pixrush, "a.png", "-o", "b.png", "--strip")
        written = list(chunks_of(Path("b.png").read_bytes()))[1:-1]
        assert [chunk for chunk in written if chunk[0] != b"IDAT"] == kept
    write("adobe.jpg", exif=tiff({0x8769: {0xA005: {1: b"R03\0"}}}))
    convert(pixrush, "adobe.jpg", "-o", "b.jpg", "--strip")
    assert "Adobe RGB" in ImageCms.getProfileDescription(io.BytesIO(icc_of("b.jpg")))


def test_a_profile_that_no_longer_fits_is_warned_of_unless_it_is_srgb(pixrush):
    for profile in SRGB, prophoto():
        write("a.jpg", icc_profile=profile)
        message = convert(pixrush, "a.jpg", "-o", "b.jpg", "--mode=gray")
        assert ("ICC profile" in message) == (profile != SRGB)


def test_xmp_and_the_resolution_follow_the_orientation_and_a_resize(pixrush, exiftool):
    packet = xmp_packet('tiff:Orientation="6" tiff:ImageWidth="40" exif:PixelYDimension="24"')
    write("a.jpg", xmp=packet, dpi=(300, 150))
    names = "XMP-tiff:Orientation XMP-tiff:ImageWidth XMP-exif:ExifImageHeight JFIF:XResolution"
    for option, expected in [
        ("--no-orient", [6, 40, 24, 300]),
        ("--quality=80", [1, 24, 40, 150]),
        ("--resize=x20", [1, 12, 20, 150]),
    ]:
        assert convert(pixrush, "a.jpg", "-o", "b.jpg", option) == ""
        found = exiftool.tags("b.jpg")
        assert [found[name] for name in names.split()] == expected


def test_orienting_removes_only_thumbnails_and_copies_from_photoshops_resources(pixrush):
    label, encoded = b"Photoshop 3.0\0", b"0123abcd" * 500
    stale = resource(0x040C, picture()) + resource(0x0424, xmp_packet('tiff:Orientation="6"'))
    kept = resource(0x0404, dataset(40, encoded)) + resource(0x0FA0, encoded) + b"8BIM cut short"
    write("a.jpg", (0xED, label + stale + kept), xmp=xmp_packet('tiff:Orientation="6"'))
    assert convert(pixrush, "a.jpg", "-o", "b.jpg") == ""
    assert Image.open("b.jpg").size == (24, 40)
    assert (0xED, label + kept) in segments_of(Path("b.jpg").read_bytes())


@pytest.mark.parametrize("orientation", range(2, 9))
def test_face_regions_follow_the_orientation(pixrush, exiftool, orientation):
    stored = Image.new("L", (40, 20))
    stored.paste(255, (4, 2, 12, 8))
    stored.save("a.png")
    area = "Area={X=0.2,Y=0.25,W=0.2,H=0.3,Unit=normalized}"
    exiftool.write(
        "a.png",
        f"-IFD0:Orientation#={orientation}",
        "-RegionInfo={AppliedToDimensions={W=40,H=20,Unit=pixel},RegionList=[{" + area + "}]}",
        "-RegionRectangle=0.1, 0.1, 0.2, 0.3",
    )
    assert convert(pixrush, "a.png", "-o", "b.png") == ""
    found, image = exiftool.tags("b.png"), Image.open("b.png")
    left, top, right, bottom = np.divide(image.getbbox(), image.size * 2)
    size = [right - left, bottom - top]
    centre = [(left + right) / 2, (top + bottom) / 2]
    assert [found["XMP-mwg-rs:RegionArea" + c] for c in "XYWH"] == pytest.approx(centre + size)
    assert tuple(found["XMP-mwg-rs:RegionAppliedToDimensions" + c] for c in "WH") == image.size
    rectangle = [float(number) for number in found["XMP-MP:RegionRectangle"].split(",")]
    assert rectangle == pytest.approx([left, top, *size])


def test_the_resolution_never_changes_the_colours(pixrush):
    write("cmyk.jpg", mode="CMYK", dpi=(300, 300))
    convert(pixrush, "cmyk.jpg", "-o", "with.jpg")
    convert(pixrush, "cmyk.jpg", "-o", "without.jpg", "--strip")
    assert Image.open("with.jpg").info["dpi"] == (300, 300)
    assert Image.open("with.jpg").tobytes() == Image.open("without.jpg").tobytes()
    write("a.png", dpi=(300, 300))
    assert "resolution" in convert(pixrush, "a.png", "-o", "exact.jpg", "--lossless")
    convert(pixrush, "exact.jpg", "-o", "exact.npy")
    assert np.array_equal(np.load("exact.npy"), Image.open("a.png"))


def test_imagemagicks_raw_profiles_reach_a_jpeg(pixrush, exiftool):
    def raw(kind, data):
        return b"tEXt", f"Raw profile type {kind}\0\n{kind}\n{len(data):8}\n{data.hex()}\n".encode()

    write("a.png", raw("iptc", b"\x1c\x02\x19\0\3cat"), raw("xmp", xmp_packet('xmp:Rating="2"')))
    assert convert(pixrush, "a.png", "-o", "b.jpg") == ""
    found = exiftool.tags("b.jpg")
    assert (found["IPTC:Keywords"], found["XMP-xmp:Rating"]) == ("cat", 2)


def test_xmp_becomes_text_that_png_allows(pixrush):
    packet = xmp_packet('xmp:Rating="2"')
    for stored in packet + b"\0", packet.decode().encode("utf-16-be"):
        write("a.jpg", xmp=stored)
        assert convert(pixrush, "a.jpg", "-o", "b.png") == ""
        assert Image.open("b.png").info["xmp"] == packet


def test_an_incomplete_extension_is_warned_of(pixrush):
    write("a.jpg", *extension_segments("", f'xmp:Label="{"x " * 50_000}"')[:-1])
    assert "extended XMP" in convert(pixrush, "a.jpg", "-o", "b.jpg")


def test_damaged_metadata_fails_no_conversion(pixrush):
    random = np.random.default_rng(22)
    small = picture(size=(8, 8))
    valid = [
        (0xE1, tiff({0x112: 6, 0x8769: {0x927C: small}, 0x8825: {1: b"N\0"}}, {0x201: [small]})),
        (0xE1, XMP_IDENTIFIER + xmp_packet('exif:GPSLatitude="1"', "<xmp:Thumbnails/>")),
        (0xE2, b"MPF\0" + tiff({0xB002: bytes(range(32))})[6:]),
        (0xE2, b"ICC_PROFILE\0\1\1" + prophoto()),
        (0xED, b"Photoshop 3.0\0" + b"8BIM\4\4\0\0\0\0\0\x0a\x1c\2\5\x80\2\0\3abc" * 3),
    ]
    for number in range(300):
        code, payload = valid[number % len(valid)]
        damaged = bytearray(payload[: random.integers(len(payload) // 2, 2 * len(payload))])
        for at in random.integers(6, min(len(damaged), 200), 3):
            damaged[at] = random.choice([0, 1, 8, 255, random.integers(256)])
        write(f"in/{number}.jpg", (code, bytes(damaged)), size=(4, 4), trailer=small[: number * 3])
    for options in ["--to=png --resize=2x2", "--to=jpeg", "--to=jpeg --strip"]:
        lines = pixrush.lines("convert", "in", "-oout", "--force", "--engine=cpu", *options.split())
        assert len(pixrush.lines("info", *(line["output"] for line in lines))) >= 300


def test_blend_writes_the_common_profile_and_refuses_different_ones(pixrush):
    write("plain.png")
    write("srgb.jpg", icc_profile=SRGB)
    write("wide.png", icc_profile=prophoto())
    write("wide.jpg", icc_profile=prophoto())
    write("linear.png", GAMMA_ONE)
    pixrush("blend", "wide.png", "wide.jpg", "-o", "1.jpg")
    pixrush("blend", "plain.png", "srgb.jpg", "-o", "2.png")
    pixrush("blend", "linear.png", "linear.png", "-o", "3.png")
    assert (icc_of("1.jpg"), icc_of("2.png")) == (prophoto(), SRGB)
    assert Image.open("3.png").info["gamma"] == 1
    for first, second in ("wide.png", "srgb.jpg"), ("plain.png", "linear.png"):
        message = pixrush("blend", first, second, "-o", "4.png", status=1).err
        assert (
            f"{second}: invalid_argument: its colour profile differs from that of {first}"
            in message
        )
    assert not Path("4.png").exists()
