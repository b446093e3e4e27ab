"""What `convert` keeps of EXIF and ICC profiles."""

import io
import struct
from pathlib import Path

import pytest
from PIL import ExifTags, Image

ORIENTATION, PIXEL_X_DIMENSION, PIXEL_Y_DIMENSION = 0x0112, 0xA002, 0xA003


def profile(space):
    return bytes(16) + space + bytes(200)


def thumbnail(padding=0):
    file = io.BytesIO()
    Image.new("RGB", (4, 2), "red").save(file, "jpeg", icc_profile=bytes(padding))
    return file.getvalue()


def cameras_exif(orientation, order="<", small=None, after=b""):
    """Returns EXIF with three IFDs, as cameras write them, followed by the thumbnail."""
    small = small or thumbnail()

    def directory(entries, following=0):
        packed = [
            struct.pack(order + ("HHIHxx" if kind == 3 else "HHII"), tag, kind, 1, value)
            for tag, kind, value in entries
        ]
        count, link = struct.pack(order + "H", len(entries)), struct.pack(order + "I", following)
        return count + b"".join(packed) + link

    return b"".join(
        [
            b"Exif\0\0" + (b"II*\0\x08\0\0\0" if order == "<" else b"MM\0*\0\0\0\x08"),
            directory([(ORIENTATION, 3, orientation), (0x8769, 4, 38)], 68),
            directory([(PIXEL_X_DIMENSION, 4, 37), (PIXEL_Y_DIMENSION, 3, 21)]),
            directory([(0x0201, 4, 98), (0x0202, 4, len(small))]),
            small,
            after,
        ]
    )


def metadata(path):
    with Image.open(path) as image:
        image.load()
        return image.info.get("exif"), image.info.get("icc_profile")


@pytest.mark.parametrize("source", ["a.jpg", "a.png"])
@pytest.mark.parametrize("output", ["b.jpg", "b.png"])
def test_both_are_kept_unless_stripped(pixrush, save, source, output):
    kept = cameras_exif(1), profile(b"RGB ") * 400
    save(source, exif=kept[0], icc_profile=kept[1])
    assert pixrush.lines("convert", source, "-o", output)[0]["status"] == "ok"
    assert metadata(output) == kept
    pixrush("convert", source, "-o", output, "--strip", "--force")
    assert metadata(output) == (None, None)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("after", [b"", b"a maker's note", bytes(8)])
def test_an_applied_orientation_is_reset_and_the_thumbnail_goes(pixrush, save, order, after):
    original = cameras_exif(6, order, after=after)
    save("a.jpg", exif=original)
    pixrush("convert", "a.jpg", "-o", "b.jpg")
    with Image.open("b.jpg") as image:
        exif = image.getexif()
        assert (image.size, exif[ORIENTATION]) == ((21, 37), 1)
        assert exif.get_ifd(ExifTags.IFD.Exif) == {PIXEL_X_DIMENSION: 21, PIXEL_Y_DIMENSION: 37}
        assert exif.get_ifd(ExifTags.IFD.IFD1) == {}
        assert image.info["exif"][6 + 98 :] == (after and bytes(len(thumbnail())) + after)

    pixrush("convert", "a.jpg", "-o", "c.jpg", "--no-orient")
    assert metadata("c.jpg")[0] == original


@pytest.mark.filterwarnings("ignore")
def test_damaged_exif_fails_no_conversion(pixrush, save):
    whole = cameras_exif(6)
    for at in range(6, 110):
        save(f"in/cut{at}.jpg", size=(3, 2), exif=whole[: at + 1])
        save(f"in/wild{at}.jpg", size=(3, 2), exif=whole[:at] + b"\xff" + whole[at + 1 :])
    outputs = [line["output"] for line in pixrush.lines("convert", "in", "-o", "o", "--to", "jpeg")]
    assert [line["orientation"] for line in pixrush.lines("info", *outputs)] == [1] * 208


@pytest.mark.parametrize(
    ("mode", "space", "arguments", "keeps_profile", "keeps_thumbnail"),
    [
        ("RGB", b"RGB ", "-o b.jpg --mode gray", False, False),
        ("RGB", b"RGB ", "-o b.png --mode rgba", True, True),
        ("L", b"GRAY", "-o b.jpg --mode rgb", False, False),
        ("L", b"RGB ", "-o b.jpg --mode rgb", True, False),
        ("L", b"RGB ", "-o b.jpg", True, True),
        ("L", b"RGB ", "-o b.png", False, True),
        ("CMYK", b"CMYK", "-o b.png", False, False),
        ("CMYK", b"CMYK", "-o b.jpg", True, True),
    ],
)
def test_what_no_longer_fits_the_colours_is_dropped(
    pixrush, save, mode, space, arguments, keeps_profile, keeps_thumbnail
):
    save("a.jpg", mode, exif=cameras_exif(1), icc_profile=profile(space))
    pixrush("convert", "a.jpg", *arguments.split())
    exif, icc = metadata(arguments.split()[1])
    assert icc == (profile(space) if keeps_profile else None)
    assert (thumbnail() in exif) == keeps_thumbnail


def test_exif_too_large_for_jpeg_loses_its_thumbnail_or_goes_with_a_warning(pixrush, save):
    save("a.png", exif=cameras_exif(1, small=thumbnail(70_000)))
    assert pixrush.lines("convert", "a.png", "-o", "a.jpg")[0]["status"] == "ok"
    assert len(metadata("a.jpg")[0]) == 6 + 98
    save("b.png", exif=cameras_exif(1, after=b"x" * 70_000), icc_profile=profile(b"RGB "))
    assert "no room for the" in pixrush("convert", "b.png", "-o", "b.jpg").err
    assert metadata("b.jpg") == (None, profile(b"RGB "))


def test_exif_in_several_segments_is_kept_whole(pixrush, save):
    whole = cameras_exif(1)
    save("a.jpg", exif=whole[:60], comment=whole[:6] + whole[60:])
    Path("a.jpg").write_bytes(Path("a.jpg").read_bytes().replace(b"\xff\xfe", b"\xff\xe1", 1))
    pixrush("convert", "a.jpg", "-o", "b.png")
    assert metadata("b.png")[0] == whole


@pytest.mark.filterwarnings("ignore")
def test_broken_exif_stays_out_of_a_png(pixrush, save):
    save("a.jpg", exif=b"Exif\0\0no TIFF header")
    assert "EXIF is broken" in pixrush("convert", "a.jpg", "-o", "b.png").err
    assert metadata("b.png")[0] is None
