"""TIFF files from tifffile, and files whose strips and tags a test gives itself."""

import io
import struct

import numpy as np
import tifffile


def textured(rng, height, width, channels, dtype):
    """Returns samples with flat, smooth and noisy areas, which give codes of all lengths."""
    shape = height, width, channels
    steps = rng.integers(-2, 3, shape).cumsum(axis=1)
    noise = rng.integers(-(2**31), 2**31, shape)
    area = rng.integers(3, size=(height, 1, 1))
    samples = np.choose(area, [steps, noise, np.full(shape, 77)])
    return (samples % 1000 / 1000 if np.dtype(dtype).kind == "f" else samples).astype(dtype)


def written(samples, planar=False, **options):
    """The samples are height x width x channels."""
    file = io.BytesIO()
    channels = samples.shape[2]
    options.setdefault("photometric", "rgb" if channels in (3, 4) else "minisblack")
    if channels == 1:
        samples = samples[..., 0]
    else:
        options["planarconfig"] = "separate" if planar else "contig"
        samples = samples.transpose(2, 0, 1) if planar else samples
    tifffile.imwrite(file, samples, metadata=None, **options)
    return file.getvalue()


def one_strip(width, height, data, compression=1, link=0, tags=()):
    """Returns a file of grey bytes, whose only directory is at byte 8 and is followed by `data`."""
    entries = {256: width, 257: height, 258: 8, 259: compression, 262: 1, 273: 0, 279: len(data)}
    entries |= dict(tags)
    entries[273] = 14 + 12 * len(entries)
    packed = [struct.pack("<HHII", tag, 4, 1, value) for tag, value in sorted(entries.items())]
    return b"".join(
        [b"II*\0", struct.pack("<IH", 8, len(packed)), *packed, struct.pack("<I", link), data]
    )


def lzw_of(codes):
    """Packs codes, with the widths that their places after each clear code give them."""
    bits, index = "", 0
    for code in codes:
        bits += format(code, f"0{min((index + 258).bit_length(), 12)}b")
        index = 0 if code == 256 else index + 1
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8, "big")
