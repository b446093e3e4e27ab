"""The command reads every format, and writes WebP, TIFF and JPEG 2000."""

import os
from pathlib import Path

import imagecodecs
import numpy as np
import profiles
import pytest
import tifffile
from arrays import noise
from numpy.testing import assert_array_equal
from photos import tiff
from PIL import Image
from programs import files_in
from segments import xmp_packet

GPS, MAKE = 0x8825, 0x010F
EXIF = tiff({MAKE: b"Maker\0", GPS: {1: b"N\0"}})


def convert(pixrush, *arguments, **options):
    """Converts one file, and returns the warning or the error."""
    (line,) = pixrush.lines("convert", *arguments, **options)
    return line["message"]


def read(path):
    with Image.open(path) as image:
        return np.array(image)


def test_a_folder_of_every_format(pixrush, save):
    names = ["a.avif", "b.bmp", "c.gif", "d.jp2", "e.ppm", "f.tif", "g.webp"]
    for name in names:
        save(f"in/{name}", size=(38, 22))
    Path("in/h.jls").write_bytes(imagecodecs.jpegls_encode(noise(22, 38, 3)))
    lines = pixrush.lines("info", "in")
    formats = ["avif", "bmp", "gif", "jpeg2000", "pnm", "tiff", "webp", "jpegls"]
    assert [line["format"] for line in lines] == formats
    assert {(line["width"], line["dtype"], line["frames"]) for line in lines} == {(38, "uint8", 1)}
    pixrush("convert", "in", "-o", "out", "--to", "png")
    for name in names[1:]:
        expected = Image.open(f"in/{name}").convert("RGB")
        assert_array_equal(read(f"out/{name[0]}.png"), expected)
    assert_array_equal(read("out/h.png"), noise(22, 38, 3))
    assert "decode of 8 images" in pixrush("expect", "in").out
    lines = pixrush.lines("convert", "in", "-o", "same", "--to", "same", status=1)
    assert files_in("same") == ["d.jp2", "f.tif", "g.webp"]
    assert "does not write AVIF" in lines[0]["message"]


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_lossless_outputs(pixrush, save, mode):
    pixels = save("a.png", mode)
    for output in (["b.tif", "--compression=lzw"], ["b.jp2"], ["b.webp", "--lossless"]):
        assert convert(pixrush, "a.png", "-o", *output) == ""
        assert_array_equal(Image.open(output[0]).convert(mode), pixels)
    assert Image.open("b.tif").info["compression"] == "tiff_lzw"


def test_webp_stays_lossless_or_lossy(pixrush, save):
    pixels = save("in/exact.webp", lossless=True)
    save("in/lossy.webp")
    pixrush("convert", "in", "-o", "out", "--to", "same")
    assert_array_equal(read("out/exact.webp"), pixels)
    assert Path("out/lossy.webp").read_bytes()[12:16] == b"VP8 "
    assert "exact samples" in convert(pixrush, "in/exact.webp", "-o", "b.webp")
    Image.fromarray(noise(9, 9, dtype="uint16")).save("deep.png")
    warning = convert(pixrush, "deep.png", "-o", "c.webp", "--lossless")
    assert warning == "WebP keeps the top 8 of 16 bits"


@pytest.mark.parametrize(
    ("dtype", "holders", "warning"),
    [
        ("uint16", ["tif", "jp2"], ""),
        ("int16", ["tif", "jp2"], "shifted up"),
        ("float32", ["tif"], "floating-point"),
        ("float64", [], "floating-point"),
        ("int32", [], "top 16"),
    ],
)
def test_samples_are_kept_or_their_loss_is_named(pixrush, dtype, holders, warning):
    samples = noise(13, 17, dtype=dtype)
    tifffile.imwrite("a.tif", samples, metadata=None)
    assert pixrush.lines("info", "a.tif")[0]["dtype"] == dtype.replace("64", "32")
    for extension in [*holders, "npy"]:
        assert convert(pixrush, "a.tif", "-o", f"b.{extension}") == ""
        kept = (
            np.load("b.npy")[..., 0] if extension == "npy" else imagecodecs.imread(f"b.{extension}")
        )
        assert_array_equal(kept, samples, strict=True)
    assert warning in convert(pixrush, "a.tif", "-o", "b.png")
    if dtype == "int16":
        assert_array_equal(read("b.png"), samples.astype(int) + 32768)
    if dtype == "float64":
        assert "rounded to float32" in convert(pixrush, "a.tif", "-o", "c.tif")


def test_stored_samples_that_are_no_picture(pixrush):
    gray, bands = noise(8, 16), noise(8, 16, 5)
    tifffile.imwrite("in.tif", gray, photometric="miniswhite")
    for output in ("a.png", "a.tif"):
        pixrush("convert", "in.tif", "-o", output)
        assert_array_equal(read(output), 255 - gray)
    Path("in.pgm").write_bytes(b"P5 16 8 15\n" + (gray >> 4).tobytes())
    pixrush("convert", "in.pgm", "-o", "b.tif")
    assert_array_equal(read("b.tif"), (gray >> 4) * 17)
    tifffile.imwrite("in.tif", np.tile(np.uint8([50, 85]), (2, 2, 1)), extrasamples=["assocalpha"])
    pixrush("convert", "in.tif", "-o", "c.png")
    assert read("c.png")[0, 0].tolist() == [150, 150, 150, 85]
    tifffile.imwrite("in.tif", bands, photometric="minisblack", planarconfig="contig")
    assert "first 1 of 5 bands" in convert(pixrush, "in.tif", "-o", "d.png")
    assert convert(pixrush, "in.tif", "-o", "d.npy") == ""
    assert_array_equal(np.load("d.npy"), bands)


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.tif"])
def test_mode_index(pixrush, name):
    picture = Image.fromarray(noise(9, 14) % 11)
    picture.putpalette(noise(11, 3).tobytes())
    picture.save(name, optimize=False)
    pixrush("convert", name, "-o", "b.png", "--mode", "index")
    assert_array_equal(read("b.png"), picture)


@pytest.mark.parametrize("name", ["a.tif", "a.webp"])
def test_frames(pixrush, name):
    first, *others = frames = [Image.fromarray(noise(9, 14, 3, seed=i)) for i in range(3)]
    first.save(name, save_all=True, append_images=others, lossless=True)
    assert "3 frames" in pixrush("info", name).out
    assert "first of 3 frames" in convert(pixrush, name, "-o", "b.png")
    assert convert(pixrush, name, "-o", "c.png", "--frame=2") == ""
    assert_array_equal(read("c.png"), frames[2])
    assert "no frame 3" in convert(pixrush, name, "-o", "d.png", "--frame=3", status=1)
    in_place = (name, "-o", name, "--to=same", "--force", "--frame=1")
    assert "other frames" in convert(pixrush, *in_place, status=1)


def test_a_page_has_its_own_size_and_type(pixrush):
    page = noise(5, 7, dtype="uint16")
    with tifffile.TiffWriter("a.tif") as file:
        file.write(noise(20, 30, 3), metadata=None)
        file.write(page, metadata=None)
    assert convert(pixrush, "a.tif", "-o", "b.png", "--frame=1") == ""
    assert_array_equal(read("b.png"), page)


def test_a_region_of_a_file_past_the_limits(pixrush):
    pixels = noise(96, 128, 3)
    with tifffile.TiffWriter("a.scan", bigtiff=True) as file:
        geo = [(33550, "d", 3, (1, 1, 0))]
        file.write(pixels, tile=(32, 32), subifds=1, metadata=None, extratags=geo)
        file.write(pixels[::2, ::2], tile=(32, 32), subfiletype=1, metadata=None)
    os.truncate("a.scan", 5 << 30)
    (line,) = pixrush.lines("info", "a.scan")
    assert line["levels"][1] == {"width": 64, "height": 48, "tile_width": 32, "tile_height": 32}
    assert "level 1: 64 x 48 pixels, in tiles of 32 x 32" in pixrush("info", "a.scan").out
    assert "decode of 1 image" in pixrush("expect", "a.scan").out
    region = ("--level=1", "--crop=30,5,50,40", "--max-pixels=1000")
    warning = convert(pixrush, "a.scan", "-o", "b.png", *region)
    assert warning == "this metadata of the TIFF is dropped: the georeferencing"
    assert_array_equal(read("b.png"), pixels[::2, ::2][5:40, 30:50])
    assert "first of 2 levels" in convert(pixrush, "a.scan", "-o", "c.png")
    assert "crop" in convert(pixrush, "a.scan", "-o", "d.png", "--crop=0,0,129,9", status=1)


@pytest.mark.parametrize("name", ["b.webp", "b.tif", "b.jp2"])
def test_metadata_is_kept_and_an_edited_copy_is_not_located(pixrush, save, name):
    packet = xmp_packet('tiff:Artist="Someone"')
    save("a.jpg", exif=EXIF, icc_profile=profiles.DISPLAY_P3, xmp=packet, comment="Words")
    assert "without this metadata: comments" in convert(pixrush, "a.jpg", "-o", name)
    pixrush("convert", name, "-o", "c.png")
    back = Image.open("c.png")
    assert back.info["icc_profile"] == profiles.DISPLAY_P3
    assert b"Someone" in back.info["xmp"]
    assert back.getexif().get_ifd(GPS) == {1: "N"}
    pixrush("convert", name, "-o", "cut" + name, "--crop=1,1,9,9")
    pixrush("convert", "cut" + name, "-o", "d.png")
    exif = Image.open("d.png").getexif()
    assert (exif[MAKE], GPS in exif) == ("Maker", False)


def test_to_srgb_leaves_no_stale_description(pixrush, save):
    exif = tiff({0x8769: {0xA001: 0xFFFF, 0xA005: {1: b"R03\0"}}})
    pixels = save("a.jpg", icc_profile=profiles.ADOBE_RGB, exif=exif)
    expected = profiles.by_little_cms(pixels, profiles.ADOBE_RGB)
    for name, keep in (("b.png", "all"), ("c.png", "icc")):
        assert convert(pixrush, "a.jpg", "-o", name, "--to-srgb", "--keep", keep) == ""
        assert np.abs(read(name).astype(int) - expected).max() <= 1
        assert "icc_profile" not in Image.open(name).info
    assert Image.open("b.png").getexif().get_ifd(0x8769)[0xA001] == 1
    save("marked.jpg", exif=exif)
    assert "not converted" in convert(pixrush, "marked.jpg", "-o", "d.png", "--to-srgb")
    pixels = save("plain.jpg")
    assert convert(pixrush, "plain.jpg", "-o", "e.png", "--to-srgb") == ""
    assert_array_equal(read("e.png"), pixels)


def test_cmyk_that_becomes_rgb_has_its_profile_applied(pixrush, save):
    inks = save("a.jpg", "CMYK", icc_profile=profiles.CMYK)
    expected = profiles.by_little_cms(Image.open("a.jpg"), profiles.CMYK)
    assert "profile" not in convert(pixrush, "a.jpg", "-o", "b.png")
    assert convert(pixrush, "a.jpg", "-o", "c.tif", "--to-srgb") == ""
    pixrush("blend", "a.jpg", "-o", "d.png", "--bands=0")
    for name in ("b.png", "c.tif", "d.png"):
        assert np.abs(read(name).astype(int) - expected).max() <= 1
        assert not Image.open(name).info.get("icc_profile")
    pixrush("convert", "a.jpg", "-o", "e.tif")
    assert_array_equal(read("e.tif"), inks)
    assert Image.open("e.tif").info["icc_profile"] == profiles.CMYK
