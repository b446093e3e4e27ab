"""Files of more than 8 bits keep their depth, or lose it only when that is asked for."""

import numpy as np
import pytest
from arrays import noise
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import pixrush as px


def file_of(samples, bits=16):
    samples = np.asarray(samples, "uint16")
    if bits == 16:
        return bytes(px.encode(samples, "png", engine="cpu"))
    return bytes(px.encode(samples, "jpeg", lossless=True, bits=bits, engine="cpu"))


def with_largest(largest, channels=1):
    samples = np.zeros((40, 300, channels), "uint16")
    samples[37, 290, -1] = largest
    return samples


@pytest.mark.parametrize("bits", [16, 12, 9])
def test_a_file_that_8_bits_would_leave_dark_is_an_error(device, bits):
    eighth = 1 << bits - 3
    largests = [0, 1, eighth - 1, eighth, 8 * eighth - 1]
    files = [file_of(with_largest(largest), bits) for largest in largests]
    for options in ({}, {"mode": "rgba"}, {"mode": "gray", "crop": (0, 0, 9, 9)}):
        batch = px.decode(files, on_error="keep", device=device, **options)
        assert [error.index for error in batch.errors] == [1, 2]
    assert f"low {bits - 3} of the file's {bits} bits" in str(batch.errors[1])
    assert all(name in str(batch.errors[0]) for name in ("uint8", "uint16"))
    for dtype, shift in (("uint8", bits - 8), ("uint16", 0)):
        named = px.decode(files, dtype=dtype, device=device)
        assert [image.numpy().max() for image in named] == [n >> shift for n in largests]


def test_only_the_colours_tell_whether_a_file_is_dark(device):
    opaque = np.dstack([with_largest(300), np.full((40, 300), 65535)])
    for options in ({"mode": "rgba"}, {"background": "white"}):
        with pytest.raises(ValueError, match="nearly black"):
            px.decode(file_of(opaque), device=device, **options)
    # This file's grey is dark, but its blue is not.
    assert px.decode(file_of(with_largest(9000, 3)), mode="gray", device=device).numpy().max() == 4


@pytest.mark.parametrize("mode", ["luma", "ycbcr", "nv12"])
def test_chroma_does_not_hide_a_dark_file(device, mode):
    files = [file_of(with_largest(largest), 12) for largest in (100, 4000)]
    batch = px.decode(files, mode=mode, on_error="keep", device=device)
    assert [error.index for error in batch.errors] == [0]


@pytest.mark.parametrize("layout", ["chw", "hwc"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "uint16"])
def test_a_load_keeps_each_files_depth(device, dtype, layout):
    depths = [16, 8, 12, 4]
    pictures = [noise(7, 9, 3, dtype="uint16", seed=bits) >> 16 - bits for bits in depths]
    files = [file_of(*pair) for pair in zip(pictures, depths, strict=True)]
    scaling = {} if dtype == "uint16" else {"mean": (0.1, 0.2, 0.3), "std": 0.5}
    options = {"width": 9, "height": 7, "flip": [True, False, False, True], **scaling}
    rows = px.load(files, dtype=dtype, layout=layout, device=device, **options).numpy()
    for row, pixels, bits, flip in zip(rows, pictures, depths, options["flip"], strict=True):
        expected = pixels[:, ::-1] if flip else pixels
        if scaling:
            unit = expected.astype("float32") / np.float32(2**bits - 1)
            expected = (unit - np.float32(scaling["mean"])) / np.float32(0.5)
        assert_array_equal(
            row if layout == "hwc" else np.moveaxis(row, 0, 2), expected.astype(dtype)
        )


def test_a_deep_row_is_resized_at_its_depth_and_padded_on_the_scale_of_255(device):
    samples = noise(30, 60, dtype="uint16") >> 6
    options = {"width": 20, "height": 20, "fit": "pad", "mode": "gray", "device": device}
    row = px.load(file_of(samples), fill=51, **options).numpy()[0, 0]
    resized = Image.fromarray(samples.astype("float32")).resize((20, 10), Image.Resampling.BILINEAR)
    assert_allclose(row[5:15] * 65535, resized, atol=0.56)
    assert_array_equal(row[:5], np.float32(0.2))
    assert px.load(file_of(samples), fill=999, dtype="uint16", **options).numpy()[0, 0, 0, 0] == 999
    assert px.load(file_of(samples), dtype="uint8", **options).numpy().max() <= 3
