"""An edited picture contains no preview of its original, and an edited copy no private data."""

import base64
import zlib
from pathlib import Path

import pytest
from photos import dataset, picture, resource, tiff, write
from segments import XMP_IDENTIFIER, chunks_of, extension_segments, xmp_packet

PREVIEW = picture(size=(32, 32), seed=1)
RAW_PIXELS = bytes(range(1, 145))
ENCODED = base64.b64encode(PREVIEW).decode()
EDITS = ["filter --gaussian=3", "convert --resize=8x8"]


def maker_note(content):
    return {0x010F: b"Maker\0", 0x8769: {0x927C: b"note before " + content + b" note after"}}


def exif(*directories, after=b""):
    return [(0xE1, tiff(*directories) + after)]


def xmp(attributes="", elements=""):
    return [(0xE1, XMP_IDENTIFIER + xmp_packet(attributes, elements))]


def photoshop(*resources):
    return [(0xED, b"Photoshop 3.0\0" + b"".join(resources))]


EMBEDDED_PICTURES = {
    "thumbnail": exif({0x010F: b"Maker\0"}, {0x201: [PREVIEW], 0x202: len(PREVIEW)}),
    "strips": exif({0x010F: b"Maker\0"}, {0x111: [RAW_PIXELS], 0x117: len(RAW_PIXELS)}),
    "strips of a wrong length": exif({0x010F: b"Maker\0"}, {0x111: [RAW_PIXELS], 0x117: 1}),
    "strips of the first directory": exif({0x111: [RAW_PIXELS], 0x117: len(RAW_PIXELS)}),
    "third directory": exif({0x010F: b"Maker\0"}, {0x100: 1}, {0x111: [RAW_PIXELS], 0x117: 144}),
    "unlinked": exif({0x010F: b"Maker\0"}, after=RAW_PIXELS + PREVIEW),
    "maker note": exif(maker_note(PREVIEW)),
    "damaged start marker": exif(maker_note(b"\2" + PREVIEW[1:])),
    "stale directory": exif({0x8769: [PREVIEW[150:]], 0xC000: b"x" * 9}),
    "directory within a thumbnail": exif({0x8769: 200}, {0x201: [PREVIEW], 0x202: len(PREVIEW)}),
    "unknown tag": exif({0xC000: PREVIEW}),
    "broken EXIF": [(0xE1, b"Exif\0\0broken" + PREVIEW)],
    "JFIF": [(0xE0, b"JFIF\0\1\2\0\0\1\0\1\x08\6" + RAW_PIXELS), (0xE0, b"JFXX\0\x10" + PREVIEW)],
    "FlashPix": [(0xE2, b"FPXR\0" + RAW_PIXELS)],
    "comment": [(0xFE, PREVIEW)],
    "Photoshop": photoshop(resource(0x040C, RAW_PIXELS), resource(0x1234, PREVIEW)),
    "IPTC": photoshop(resource(0x0404, dataset(202, RAW_PIXELS))),
    "XMP": xmp("", f"<xmp:Thumbnails><rdf:li xmpGImg:image='{ENCODED}'/></xmp:Thumbnails>"),
    "unknown property": xmp(f'xmp:Label="{ENCODED}"'),
    "broken XMP": xmp("", f"<xmp:Label>{ENCODED}"),
    "extended XMP": extension_segments("", f'GImage:Data="{ENCODED * 50}"'),
}


def holds_original(name):
    file = Path(name).read_bytes()
    parts = [PREVIEW[-120:-20], RAW_PIXELS[10:40], ENCODED[-120:-20].encode()]
    text = file.replace(b"\n", b"")
    return any(part in file or part.hex().encode() in text for part in parts)


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize(
    "options", ["-o out --to=jpeg", "-o out --to=png --keep=all", "-o in --to=same --allow-loss"]
)
def test_no_embedded_picture_survives_an_edit(pixrush, edit, options):
    for name, segments in EMBEDDED_PICTURES.items():
        assert holds_original(write(f"in/{name}.jpg", *segments)), name
    write("in/chunks.png", (b"tEXt", b"thumb\0" + ENCODED.encode()), (b"prVw", RAW_PIXELS))
    write("in/trailer.jpg", trailer=picture(size=(8, 8)) + PREVIEW)
    lines = pixrush.lines(*edit.split(), "in", *options.split(), "--force", "--engine=cpu")
    assert len(lines) == len(EMBEDDED_PICTURES) + 2
    assert [line["input"] for line in lines if holds_original(line["output"])] == []


def test_other_metadata_survives_the_removal_of_pictures(pixrush, exiftool):
    iptc = resource(0x0404, dataset(202, RAW_PIXELS) + dataset(25, b"cat"))
    write(
        "a.jpg",
        *exif(maker_note(PREVIEW)),
        *xmp(f'xmp:Rating="3" xmpGImg:image="{ENCODED}"'),
        *photoshop(resource(0x040C, PREVIEW), iptc),
        comment="a comment",
    )
    (line,) = pixrush.lines("convert", "a.jpg", "-o", "a.jpg", "--resize=8x8", "--force")
    found = exiftool.tags("a.jpg")
    names = ["IFD0:Make", "XMP-xmp:Rating", "IPTC:Keywords", "File:Comment"]
    assert (line["status"], [found[n] for n in names]) == ("ok", ["Maker", 3, "cat", "a comment"])
    assert b"note before " + bytes(len(PREVIEW)) + b" note after" in Path("a.jpg").read_bytes()


SECRETS = [b"SECRET-" + word for word in b"gps body lens note xmp nested aux".split()]


@pytest.mark.parametrize(
    ("command", "keeps"),
    [
        ("filter a.jpg -o b.jpg --gaussian=2", False),
        ("convert a.jpg -o b.png --resize=8x8", False),
        ("convert a.jpg -o b.jpg --resize=800x800", False),
        ("convert a.jpg -o b.jpg --resize=8x8 --keep=all", True),
        ("convert a.jpg -o a.jpg --resize=8x8 --force", True),
        ("convert a.jpg -o b.png", True),
    ],
)
def test_an_edited_copy_loses_position_serial_numbers_and_maker_note(
    pixrush, exiftool, command, keeps
):
    gps, body, lens, note, *in_xmp = SECRETS
    inner = {0xA431: body + b"\0", 0xA435: lens + b"\0", 0x927C: note, 0xA434: b"50 mm\0"}
    packet = xmp(
        f'exif:GPSLatitude="{in_xmp[0].decode()}" xmp:Rating="3"',
        '<Iptc4xmpExt:LocationCreated rdf:parseType="Resource">'
        "<exif:GPSLongitude>{}</exif:GPSLongitude></Iptc4xmpExt:LocationCreated>"
        "<aux:LensSerialNumber>{}</aux:LensSerialNumber>".format(*(x.decode() for x in in_xmp[1:])),
    )
    first = {0x112: 6, 0x13B: b"Somebody\0", 0x8769: inner, 0x8825: {0x12: gps + b"\0"}}
    write("a.jpg", *exif(first), *packet)
    (line,) = pixrush.lines(*command.split())
    file = Path(line["output"]).read_bytes()
    assert [secret in file for secret in SECRETS] == [keeps] * len(SECRETS)
    found = exiftool.tags(line["output"])
    names = ["IFD0:Artist", "ExifIFD:LensModel", "XMP-xmp:Rating", "IFD0:Orientation"]
    assert (line["status"], [found[n] for n in names]) == ("ok", ["Somebody", "50 mm", 3, 1])
    assert any("GPS" in name or "Serial" in name for name in found) == keeps


def test_a_position_in_png_text_is_removed_too(pixrush):
    title = b"tEXt", b"Title\0A walk"
    write("a.png", title, (b"zTXt", b"exif:GPSLatitude\0\0" + zlib.compress(b"48/1")))
    pixrush("filter", "a.png", "-o", "b.png", "--gaussian=1")
    assert [c for c in chunks_of(Path("b.png").read_bytes()) if c[0].endswith(b"Xt")] == [title]


def test_a_position_in_comments_and_keywords_is_removed_too(pixrush):
    keywords = "<dc:subject><rdf:li>geo:lat=48.1</rdf:li><rdf:li>cat</rdf:li></dc:subject>"
    iptc = resource(0x0404, dataset(25, b"geo:lon=48.1") + dataset(25, b"dog"))
    write("a.jpg", *xmp("", keywords), *photoshop(iptc), comment="exif:GPSLatitude: 48.1")
    pixrush("filter", "a.jpg", "-o", "b.jpg", "--gaussian=1")
    file = Path("b.jpg").read_bytes()
    assert [word in file for word in (b"48.1", b"cat", b"dog")] == [False, True, True]


def test_real_cameras_files_keep_their_tags_and_lose_their_pictures(pixrush, exiftool, corpus):
    for name in "flower.jpg", "iptc.jpg", "sugarshack.mpo.jpg", "frame_size.mpo.jpg":
        source = corpus / "pillow" / name
        pixrush("convert", source, "-o", name, "--resize=30x30", "--keep=all")
        before, after = exiftool.tags(source), exiftool.tags(name)
        groups = ("IFD0", "ExifIFD", "GPS", "Canon", "Nintendo", "Apple", "IPTC")
        changed = {
            n.split(":")[1] for n in before if n.startswith(groups) and before[n] != after.get(n)
        }
        assert changed <= {
            "ExifImageWidth",
            "ExifImageHeight",
            "ImageWidth",
            "ImageHeight",
            "Orientation",
        }
        assert Path(name).read_bytes().count(b"\xff\xd8\xff") == 1
