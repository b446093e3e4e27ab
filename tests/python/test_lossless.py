"""Lossless JPEG from a simple encoder in this file. Pillow's libjpeg-turbo 3 is the reference."""

import io
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

import pixrush as px

# The code of category n is n ones and a zero, except that the last three codes have 16 bits.
CODES = ["1" * n + "0" for n in range(14)] + ["1" * 14 + end for end in ("00", "01", "10")]
TABLE = bytes([1] * 14 + [0, 3]) + bytes(range(17))
JFIF = b"\xff\xe0\0\x10JFIF\0\1\1\0\0\1\0\1\0\0"


def segment(code, payload):
    return struct.pack(">BBH", 0xFF, code, len(payload) + 2) + payload


def differences(samples, predictor, middle):
    """Returns the prediction differences of one component in one restart interval."""
    found = np.empty_like(samples)
    for (y, x), sample in np.ndenumerate(samples):
        a, b, c = (samples[y - dy, x - dx] for dy, dx in ((0, 1), (1, 0), (1, 1)))
        predictions = [a, b, c, a + b - c, a + ((b - c) >> 1), b + ((a - c) >> 1), (a + b) >> 1]
        found[y, x] = sample - (
            predictions[predictor - 1] if x and y else a if x else b if y else middle
        )
    return found


def coded(values, quirk):
    """Codes one restart interval. The Cornell encoder's differences have 16 bits, or 17 if wide."""
    bits = ""
    for value in map(int, values):
        is_wide = quirk == "wide cornell" and abs(value) < 65536
        difference = value if is_wide else (value + 32768) % 65536 - 32768
        category = abs(difference).bit_length()
        bits += CODES[category]
        if 0 < category < (17 if "cornell" in quirk else 16):
            bits += format((difference - (difference < 0)) % (1 << category), f"0{category}b")
    bits += ("0" if "zero" in quirk else "1") * (-len(bits) % 8)
    data = int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")
    return data + b"\0" * (quirk == "spare zero")


def subsampled(pixels, sampling):
    """Returns each component's samples, and their horizontal and vertical steps."""
    steps = np.max(sampling, axis=0) // sampling
    return [(pixels[::down, ::across, c], across, down) for c, (across, down) in enumerate(steps)]


def encode(
    pixels,
    bits=8,
    predictor=1,
    shift=0,
    restart_rows=0,
    separate_scans=False,
    head=b"",
    sampling=None,
    quirk="",
):
    """`restart_rows` counts rows of MCUs."""
    height, width, channels = pixels.shape
    sampling = sampling or [(1, 1)] * channels
    planes = [plane.astype(int) >> shift for plane, _, _ in subsampled(pixels, sampling)]
    frame = struct.pack(">BHHB", bits, height, width, channels)
    frame += b"".join(bytes([c + 1, h << 4 | v, 0]) for c, (h, v) in enumerate(sampling))
    file = b"\xff\xd8" + head + segment(0xC4, b"\0" + TABLE) + segment(0xC3, frame)
    for scan in [[c] for c in range(channels)] if separate_scans else [list(range(channels))]:
        shares = {c: sampling[c] if len(scan) > 1 else (1, 1) for c in scan}
        down, across = -(-np.array(planes[scan[0]].shape) // shares[scan[0]][::-1])
        file += segment(0xDD, struct.pack(">H", restart_rows * across))
        names = b"".join(bytes([c + 1, 0]) for c in scan)
        file += segment(0xDA, bytes([len(scan)]) + names + bytes([predictor, 0, shift]))
        for number, top in enumerate(range(0, down, restart_rows or down)):
            file += bytes([0xFF, 0xD0 + (number - 1) % 8]) if number else b""
            rows = min(restart_rows or down, down - top)
            mcus = []
            for c, (h, v) in shares.items():
                part = planes[c][top * v : (top + rows) * v]
                padding = (0, rows * v - part.shape[0]), (0, across * h - part.shape[1])
                values = differences(
                    np.pad(part, padding, "edge"), predictor, 1 << (bits - shift - 1)
                )
                mcus.append(values.reshape(rows, v, across, h).swapaxes(1, 2).reshape(-1, v * h))
            file += coded(np.hstack(mcus).flat, quirk)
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
        {
            "predictor": st.integers(1, 7),
            "restart_rows": st.integers(0, 3),
            "separate_scans": st.booleans(),
        }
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
    for separate_scans in (False, True):
        file = encode(pixels, restart_rows=2, separate_scans=separate_scans)
        # A cut within the last MCU only warns, and that takes up to 9 bytes.
        batch = px.decode([file[:size] for size in range(4, len(file) - 11)], on_error="keep")
        assert [error.kind for error in batch.errors] == ["truncated"] * len(batch)
        assert px.decode(file[:-2]).warning == "the end marker is missing"
    image = px.decode(encode(pixels)[:-12], partial=True)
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
    ycbcr = encode(pixels, head=JFIF + segment(0xEE, b"Adobe\0\x64\0\0\0\0\1"))
    assert "YCbCr" in px.decode(ycbcr, mode="native").warning
    for file in (ycbcr, encode(pixels[..., :2]), encode(noise((2, 2, 4), 16), 16)):
        with pytest.raises(px.Error, match=r"unsupported.*mode native"):
            px.decode(file)


def test_a_jfif_segment_alone_does_not_make_the_components_ycbcr(device):
    pixels = noise((4, 5, 3))
    for head in (JFIF, JFIF + segment(0xEE, b"Adobe\0\x64\0\0\0\0\0")):
        image = px.decode(encode(pixels, head=head), mode="bgr", device=device)
        assert_array_equal(image.numpy(), pixels[..., ::-1])
        assert "JFIF" in image.warning


def test_ycbcr_that_pixrush_wrote_comes_back(device):
    planes = px.decode(encode(noise((4, 6, 3)), head=JFIF), mode="ycbcr", device=device)
    file = px.encode(planes, "jpeg", lossless=True)
    again = px.decode(file, mode="ycbcr", device=device)
    assert_array_equal(again.numpy(), planes.numpy())
    assert again.warning is None
    converted = Image.fromarray(noise((4, 6, 3))).tobytes()
    expected = Image.frombytes("YCbCr", (6, 4), converted).convert("RGB")
    assert abs(px.decode(file, colorspace="ycbcr").numpy().astype(int) - expected).max() <= 1


@given(
    size=st.tuples(st.integers(1, 11), st.integers(1, 9)),
    sampling=st.sampled_from(
        [
            [(2, 1), (1, 1), (1, 1)],
            [(2, 2), (1, 1), (1, 1)],
            [(1, 2), (1, 1), (1, 2)],
            [(1, 1), (4, 2), (1, 1)],
            [(3, 1), (3, 1), (3, 1)],
            [(2, 2), (2, 1)],
            [(2, 1)],
        ]
    ),
    bits=st.sampled_from([8, 8, 12, 16]),
    options=st.fixed_dictionaries(
        {
            "predictor": st.integers(1, 7),
            "restart_rows": st.integers(0, 2),
            "separate_scans": st.booleans(),
        }
    ),
)
def test_subsampled_components_are_repeated(size, sampling, bits, options):
    pixels = noise((*size, len(sampling)), bits)
    file = encode(pixels, bits, sampling=sampling, **options)
    planes = [
        p.repeat(down, 0).repeat(across, 1) for p, across, down in subsampled(pixels, sampling)
    ]
    expected = np.dstack([plane[: size[0], : size[1]] for plane in planes])
    image = px.decode(file, mode="native")
    assert_array_equal(image.numpy(), expected, strict=True)
    assert image.warning is None
    if bits == 8 and len(sampling) == 3 and not options["restart_rows"]:
        assert_array_equal(px.decode(file).numpy(), Image.open(io.BytesIO(file)))


def test_subsampled_ycbcr_has_planes_and_colours():
    pixels = noise((5, 7, 3))
    sampling = [(2, 2), (1, 1), (1, 1)]
    file = encode(pixels, sampling=sampling, head=JFIF)
    planes = px.decode(file, mode="ycbcr").planes
    for plane, (expected, _, _) in zip(planes, subsampled(pixels, sampling), strict=True):
        assert_array_equal(plane.numpy().reshape(expected.shape), expected)
    full = encode(px.decode(file, mode="native").numpy())
    assert_array_equal(
        px.decode(file, crop=(1, 1, 6, 4)).numpy(),
        px.decode(full, colorspace="ycbcr").numpy()[1:4, 1:6],
    )
    with pytest.raises(px.Error, match=r"unsupported.*do not divide"):
        px.decode(file.replace(b"\1\x22\0\2\x11", b"\1\x32\0\2\x21"))


@pytest.mark.parametrize("quirk", ["cornell", "wide cornell"])
@pytest.mark.parametrize(
    "options", [{}, {"predictor": 6, "restart_rows": 2}, {"predictor": 7, "separate_scans": True}]
)
def test_the_cornell_encoder_s_extra_bits_are_read(device, quirk, options):
    pixels = noise((7, 9, 2), 16)
    image = px.decode(encode(pixels, 16, quirk=quirk, **options), mode="native", device=device)
    assert_array_equal(image.numpy(), pixels)
    assert "Cornell" in image.warning


def slices_that_start_black():
    """Yields images in which only the first difference has category 16."""
    for seed in range(40):
        pixels = noise((4, 5 + seed % 8, 1), 1 + seed % 12, seed).astype(np.uint16)
        pixels[0, 0] = 0
        pixels[2:] *= seed % 3 > 0
        yield pixels


def test_one_category_16_is_enough_to_tell_the_cornell_encoder(device):
    for pixels in slices_that_start_black():
        image = px.decode(encode(pixels, 16, quirk="cornell"), mode="native", device=device)
        assert_array_equal(image.numpy(), pixels)


@pytest.mark.parametrize("quirk", ["", "zero padding", "spare zero"])
def test_other_files_with_category_16_stay_exact(device, quirk):
    for pixels in [*slices_that_start_black(), noise((7, 9, 1), 16)]:
        image = px.decode(encode(pixels, 16, quirk=quirk), mode="native", device=device)
        assert_array_equal(image.numpy(), pixels)
        assert "Cornell" not in (image.warning or "")
        assert quirk or image.engine == ("cpu" if device == "cpu" else "cuda")
