"""Pictures, profiles and metadata as cameras and editors write them."""

import io
import struct
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms
from segments import with_chunks, with_segments

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
PROPHOTO_COLORANTS = [(0.7977, 0.2880, 0), (0.1352, 0.7119, 0), (0.0313, 0.0001, 0.8249)]


def prophoto():
    """Returns the sRGB profile with ProPhoto's primaries."""
    profile = bytearray(SRGB)
    for tag, colorant in zip([b"rXYZ", b"gXYZ", b"bXYZ"], PROPHOTO_COLORANTS, strict=True):
        (at,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, at + 8, *(round(x * 65536) for x in colorant))
    return bytes(profile)


def picture(kind="jpeg", size=(40, 24), seed=0, mode="RGB", **options):
    file = io.BytesIO()
    noise = np.random.default_rng(seed).bytes(size[0] * size[1] * 4)
    Image.frombytes(mode, size, noise).save(file, kind, **options)
    return file.getvalue()


def write(name, *blocks, trailer=b"", **options):
    """Writes an image in the format of the name's extension, with these segments or chunks."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() == ".png":
        path.write_bytes(with_chunks(picture("png", **options), *blocks) + trailer)
    else:
        path.write_bytes(with_segments(picture(**options), *blocks) + trailer)
    return path


def tiff(*directories):
    """Returns little-endian EXIF with these directories in a chain.

    A directory maps each tag to a number, to bytes, to another directory, or to a list of one
    bytes object, whose offset the tag then holds.
    """
    data = bytearray(b"II*\0\0\0\0\0")

    def append(content):
        data.extend(content + bytes(len(content) % 2))
        return len(data) - len(content) - len(content) % 2

    def add(directory, link_at):
        start = append(struct.pack("<H", len(directory)) + bytes(12 * len(directory) + 4))
        struct.pack_into("<I", data, link_at, start)
        for i, (tag, value) in enumerate(sorted(directory.items())):
            entry = start + 2 + 12 * i
            if isinstance(value, bytes):
                field = value if len(value) <= 4 else struct.pack("<I", append(value))
                kind = 2 if value.endswith(b"\0") else 7
                struct.pack_into("<HHI4s", data, entry, tag, kind, len(value), field)
            elif isinstance(value, dict):
                struct.pack_into("<HHI", data, entry, tag, 4, 1)
                add(value, entry + 8)
            else:
                number = append(value[0]) if isinstance(value, list) else value
                struct.pack_into("<HHII", data, entry, tag, 4, 1, number)
        return start + 2 + 12 * len(directory)

    link_at = 4
    for directory in directories:
        link_at = add(directory, link_at)
    return b"Exif\0\0" + bytes(data)


def resource(identifier, data):
    """Returns a Photoshop image resource."""
    return b"8BIM" + struct.pack(">HHI", identifier, 0, len(data)) + data + bytes(len(data) % 2)


def dataset(number, data):
    """Returns an IPTC dataset of record 2."""
    return struct.pack(">BBBH", 0x1C, 2, number, len(data)) + data


def lossless_jpeg():
    """Returns a lossless JPEG of one grey pixel."""
    return bytes.fromhex(
        "ffd8 ffc3000b 08 0001 0001 01 001100 ffc40014 00 01"
        + "00" * 16
        + "ffda0008 01 0000 010000"
        " 7f ffd9"
    )
