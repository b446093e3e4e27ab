"""The features of AVIF, GIF, BMP and PNM that Pillow does not write."""

import struct

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pillow_files import picture, saved

import pixrush as px


def native(data, **options):
    return np.asarray(px.decode(data, device="cpu", **{"mode": "native", **options}))


def test_the_brands_tell_avif_from_heic():
    data = saved(picture("RGB"), "avif", speed=10)
    assert_array_equal(native(data[:8] + b"mif1" + data[12:]), native(data))
    with pytest.raises(px.Error, match="unsupported: the file is HEIC"):
        px.decode(data[:8] + b"mif1" + data[12:].replace(b"avif", b"heic"))


def test_an_avif_is_cropped_to_its_clean_aperture():
    # The profile's box has the size of a `clap` box, which takes its place.
    data = bytearray(saved(picture("RGBA"), "avif", icc_profile=bytes(28), speed=10))
    whole = native(bytes(data))
    at = data.index(b"colrprof")
    data[at : at + 36] = b"clap" + struct.pack(">8i", 21, 1, 11, 1, -3, 1, 2, 1)
    # A property that transforms the image must be marked as essential.
    number, box = 1, data.index(b"ipco") + 4
    while box + 4 < at:
        number, box = number + 1, box + int.from_bytes(data[box : box + 4])
    data[data.index(number, data.index(b"ipma") + 15)] |= 0x80
    assert (px.info(data).width, px.info(data).height) == (21, 11)
    assert_array_equal(native(data), whole[7:18, 5:26])


@pytest.mark.parametrize("bits", [8, 10, 12])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_lossless_avif_gives_its_samples(bits, channels):
    samples = np.random.default_rng(bits).integers(0, 1 << bits, (9, 14, channels))
    samples = samples.astype(np.uint8 if bits == 8 else np.uint16)
    data = imagecodecs.avif_encode(samples, level=100, speed=10, bitspersample=bits, numthreads=1)
    assert_array_equal(native(data), samples)


def gif(*blocks, screen=(2, 1)):
    palette = bytes([10, 10, 10, 20, 20, 20, 30, 30, 30, 40, 40, 40])
    return b"GIF89a" + struct.pack("<HHBBB", *screen, 0x81, 0, 0) + palette + b"".join(blocks)


def dot(x, index, palette=b""):
    """Returns a frame of one pixel: a clear code, the index, and the end code."""
    header = struct.pack("<cHHHHB", b",", x, 0, 1, 1, 0x81 if palette else 0)
    return header + palette + struct.pack("<BBHB", 2, 2, 4 | index << 3 | 5 << 6, 0)


def test_a_gifs_screen_holds_its_first_frame_and_clips_the_others():
    data = gif(dot(2, 1), b"\0", dot(9, 2), dot(0, 3), dot(1, 2, bytes(12)), b";")
    assert native(data, frame=2)[0, :, 0].tolist() == [40, 10, 20]
    assert native(data, frame=2, mode="index").ravel().tolist() == [3, 0, 1]
    with pytest.raises(px.Error, match="unsupported: mode index needs one palette"):
        native(data, frame=3, mode="index")


def test_a_gif_without_its_trailer_gets_a_warning():
    assert "before its trailer" in px.decode(gif(dot(0, 1))).warning
    with pytest.raises(px.Error, match="malformed: the file has no frame"):
        px.decode(gif(b";"))


def test_a_gif_has_a_profile_and_xmp():
    xmp = b"!\xff\x0bXMP DataXMP<x:xmpmeta/>\x01" + bytes(range(255, -1, -1)) + b"\0"
    info = px.info(gif(b"!\xff\x0bICCRGBG1012\x02a \x07profile\0", xmp, dot(0, 1), b";"))
    assert (info.icc, info.xmp) == (b"a profile", b"<x:xmpmeta/>")


def bmp(size, bits, method, tables, pixels, extension=b""):
    info = struct.pack("<IiiHHI20x", 40 + len(extension), *size, 1, bits, method) + extension
    return struct.pack("<2s8xI", b"BM", 14 + len(info) + len(tables)) + info + tables + pixels


def test_a_bmps_runs_are_clipped_and_skipped_pixels_have_index_0():
    runs = bytes([9, 1, 0, 0, 0, 2, 1, 1, 0, 3, 2, 3, 2, 0, 0, 1])
    data = bmp((4, 3), 8, 1, bytes(16), runs)
    assert native(data, mode="index")[..., 0].tolist() == [[0, 2, 3, 2], [0] * 4, [1] * 4]
    with pytest.raises(px.Error, match="truncated"):
        px.decode(data[:-5])
    assert "before the last row" in px.decode(bmp((4, 3), 8, 1, bytes(16), b"\4\1\0\1")).warning


def test_a_bmps_wide_bit_fields_keep_their_top_bits():
    masks = struct.pack("<4I", 0x3FF << 20, 0x3FF << 10, 0x3FF, 3 << 30)
    pixel = struct.pack("<I", 1 << 30 | 1023 << 20 | 512 << 10 | 7)
    assert native(bmp((1, 1), 32, 6, masks, pixel)).ravel().tolist() == [255, 128, 1, 85]
    with pytest.raises(px.Error, match=r"malformed.*not contiguous"):
        px.decode(bmp((1, 1), 32, 3, struct.pack("<3I", 5, 2, 8), pixel))


def test_a_bmp_has_a_profile():
    extension = struct.pack("<16x4s52xII4x", b"DEBM", 128, 9)
    assert px.info(bmp((1, 1), 24, 0, b"", bytes(4) + b"a profile", extension)).icc == b"a profile"


def pam(depth, tuples, samples):
    header = f"P7\n# a comment\nWIDTH 1\nHEIGHT 1\nDEPTH {depth}\nMAXVAL 255\nTUPLTYPE {tuples}\n"
    return header.encode() + b"ENDHDR\n" + bytes(samples)


@pytest.mark.parametrize(
    ("data", "samples", "rgb"),
    [
        (b"P1#a\n3 1\n01 0", [0, 1, 0], [255] * 3 + [0] * 3 + [255] * 3),
        (b"P2 2 1 # a\n100\n50 #b\n100\n", [50, 100], [128] * 3 + [255] * 3),
        (b"P5 1 1 255\n\n", [10], [10] * 3),
        (b"P6\r1 1\r1000\r\x03\xe8\0\0\x01\xf4", [1000, 0, 500], [255, 0, 128]),
        (pam(2, "GRAYSCALE_ALPHA", [9, 8]), [9, 8], [9] * 3),
        (pam(4, "CMYK", [255, 0, 55, 0]), [0, 255, 200, 255], [0, 255, 200]),
        (pam(5, "SPECTRAL BANDS", [1, 2, 3, 4, 5]), [1, 2, 3, 4, 5], [1] * 3),
        (b"Pf\n1 2\n-1.0\n" + struct.pack("<2f", 0, 1), [1, 0], [255] * 3 + [0] * 3),
        (b"PF\n1 1\n2.5\n" + struct.pack(">3f", 1, 0.25, 0), [1, 0.25, 0], [255, 64, 0]),
    ],
)
def test_each_kind_of_pnm_gives_its_samples_and_its_picture(data, samples, rgb):
    assert native(data).ravel().tolist() == samples
    assert native(data, mode="rgb").ravel().tolist() == rgb


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"P5 1 1 0\n\0", "malformed: maxval is 0"),
        (b"P5 1 1 9\n\x0a", "malformed: a sample is larger than maxval"),
        (b"P2 1 1 9\n10\n", "malformed: a sample is larger than maxval"),
        (b"P2 2 1 9\n1 x\n", "malformed: a sample in row 0 is not a number"),
        (b"P2 2 1 9\n1   ", "truncated"),
        (b"P5 0 1 9\n\0", "malformed"),
        (b"P5 99999999999999999999 1 9\n\0", "too_large"),
        (b"Pf 1 1 0\n\0\0\0\0", "malformed: the header's scale"),
    ],
)
def test_a_wrong_pnm_is_refused(data, message):
    with pytest.raises(px.Error, match=message):
        px.decode(data)


def test_a_pnm_that_ends_in_a_number_gets_a_warning():
    assert "may have lost digits" in px.decode(b"P2 1 1 255 25").warning
