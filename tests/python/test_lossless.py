"""Lossless JPEG from a plain encoder of the test's, with Pillow's libjpeg-turbo 3 as reference."""

import io
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

import pixrush as px

# Category n has the code of n ones and a zero, but for the last two, which have 16 bits.
CODES = ["1" * n + "0" for n in range(14)] + ["1" * 14 + end for end in ("00", "01", "10")]
TABLE = bytes([1] * 14 + [0, 3]) + bytes(range(17))


def segment(code, payload):
    return struct.pack(">BBH", 0xFF, code, len(payload) + 2) + payload


def coded(samples, predictor, middle):
    """One restart interval."""
    bits = ""
    for (y, x, channel), sample in np.ndenumerate(samples):
        a, b, c = (samples[y - dy, x - dx, channel] for dy, dx in ((0, 1), (1, 0), (1, 1)))
        guesses = [a, b, c, a + b - c, a + ((b - c) >> 1), b + ((a - c) >> 1), (a + b) >> 1]
        guess = guesses[predictor - 1] if x and y else a if x else b if y else middle
        difference = int(sample - guess + 32767) % 65536 - 32767
        category = abs(difference).bit_length()
        bits += CODES[category]
        if 0 < category < 16:
            bits += format((difference - (difference < 0)) % (1 << category), f"0{category}b")
    bits += "1" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")


def encode(pixels, bits=8, predictor=1, shift=0, restart_rows=0, apart=False, head=b""):
    height, width, channels = pixels.shape
    frame = struct.pack(">BHHB", bits, height, width, channels)
    frame += b"".join(bytes([c + 1, 0x11, 0]) for c in range(channels))
    file = b"\xff\xd8" + head + segment(0xC4, b"\0" + TABLE) + segment(0xC3, frame)
    file += segment(0xDD, struct.pack(">H", restart_rows * width))
    for scan in [[c] for c in range(channels)] if apart else [list(range(channels))]:
        names = b"".join(bytes([c + 1, 0]) for c in scan)
        file += segment(0xDA, bytes([len(scan)]) + names + bytes([predictor, 0, shift]))
        rows = restart_rows or height
        for number, top in enumerate(range(0, height, rows)):
            file += bytes([0xFF, 0xD0 + (number - 1) % 8]) if number else b""
            interval = pixels[top : top + rows, :, scan].astype(int) >> shift
            file += coded(interval, predictor, 1 << (bits - shift - 1))
    return file + b"\xff\xd9"


def noise(shape, bits=8, seed=0):
    values = np.random.default_rng(seed).integers(0, 1 << bits, shape)
    values[::3] &= 1 << (bits - 1)  # At 16 bits these give the difference that has no extra bits.
    return values.astype(np.uint8 if bits <= 8 else np.uint16)


@given(
    shape=st.tuples(st.integers(1, 12), st.integers(1, 9), st.integers(1, 4)),
    bits=st.sampled_from([8, 8, 8, 16, *range(2, 17)]),
    shift=st.integers(0, 1),
    options=st.fixed_dictionaries(
        {"predictor": st.integers(1, 7), "restart_rows": st.integers(0, 3), "apart": st.booleans()}
    ),
)
def test_any_file_gives_its_samples(shape, bits, shift, options):
    pixels = noise(shape, bits)
    file = encode(pixels, bits, shift=shift, **options)
    image = px.decode(file, mode="native")
    assert_array_equal(image.numpy(), pixels >> shift << shift, strict=True)
    assert (image.bits, image.warning) == (bits, None)
    if bits == 8 and shape[2] != 2:
        assert_array_equal(px.decode(file).numpy(), Image.open(io.BytesIO(file)).convert("RGB"))


def test_deep_samples_keep_their_top_8_bits():
    pixels = noise((5, 4, 3), 12)
    assert_array_equal(px.decode(encode(pixels, 12)).numpy(), pixels >> 4)


def test_a_cut_file_is_truncated_and_partial_gives_the_rows_before_the_cut():
    pixels = noise((6, 5, 3))
    for apart in (False, True):
        file = encode(pixels, restart_rows=2, apart=apart)
        batch = px.decode([file[:size] for size in range(4, len(file) - 2)], on_error="keep")
        assert [error.kind for error in batch.errors] == ["truncated"] * len(batch)
        assert px.decode(file[:-2]).warning == "the end marker is missing"
    image = px.decode(encode(pixels)[:-5], partial=True)
    assert image.warning == "truncated: the data ends in row 5 of 6"
    assert_array_equal(image.numpy(), np.concatenate([pixels[:5], 0 * pixels[5:] + 128]))


def test_an_altered_file_fails_or_is_what_libjpeg_turbo_makes_of_it():
    random = np.random.default_rng(1)
    file = encode(noise((6, 5, 1)), predictor=5, restart_rows=2)
    decoded = 0
    for _ in range(1500):
        altered = bytearray(file)
        altered[random.integers(2, len(file) - 2)] ^= 1 << random.integers(8)
        image = px.decode(altered, mode="native", on_error="keep")
        if image is not None and image.bits == 8:
            assert_array_equal(image.numpy()[..., 0], Image.open(io.BytesIO(altered)))
            decoded += 1
    assert 100 < decoded < 1400


def test_components_that_are_not_rgb_come_from_mode_native_alone():
    pixels = noise((2, 2, 3))
    ycbcr = encode(pixels, head=segment(0xE0, b"JFIF\0\1\1\0\0\1\0\1\0\0"))
    assert "YCbCr" in px.decode(ycbcr, mode="native").warning
    for file in (ycbcr, encode(pixels[..., :2]), encode(noise((2, 2, 4), 16), 16)):
        with pytest.raises(px.Error, match=r"unsupported.*mode native"):
            px.decode(file)
    with pytest.raises(px.Error, match=r"unsupported.*sampling factors"):
        px.decode(encode(pixels).replace(b"\1\x11\0", b"\1\x21\0"), mode="native")
