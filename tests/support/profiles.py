"""Writes ICC profiles (ICC.1:2022), and applies them with Pillow's Little CMS."""

import io
import struct

import numpy as np
from PIL import Image, ImageCms

D50 = (0.9642, 1.0, 0.8249)
# The XYZ of red, green and blue, adapted to D50.
SRGB = ((0.43607, 0.22249, 0.01392), (0.38515, 0.71687, 0.09708), (0.14307, 0.06061, 0.71410))
P3 = ((0.51512, 0.24120, -0.00105), (0.29198, 0.69225, 0.04189), (0.15710, 0.06657, 0.78407))
ADOBE = ((0.60974, 0.31111, 0.01947), (0.20528, 0.62567, 0.06087), (0.14919, 0.06322, 0.74457))
ROMM = ((0.79767, 0.28804, 0.0), (0.13519, 0.71188, 0.0), (0.03134, 0.00009, 0.82491))


def _fixed(*values):
    return struct.pack(f">{len(values)}i", *(round(value * 65536) for value in values))


def _words(values):
    return np.rint(np.multiply(values, 65535)).astype(">u2").tobytes()


def _profile(device_class, space, tags):
    tags = {b"wtpt": b"XYZ \0\0\0\0" + _fixed(*D50), **tags}
    start, directory, data = 132 + 12 * len(tags), b"", b""
    for name, content in tags.items():
        directory += name + struct.pack(">II", start + len(data), len(content))
        data += content + bytes(-len(content) % 4)
    header = struct.pack(">I4xI", start + len(data), 0x02400000) + device_class + space + b"XYZ "
    header += bytes(12) + b"acsp" + bytes(28) + _fixed(*D50)
    return header.ljust(128, b"\0") + struct.pack(">I", len(tags)) + directory + data


def gamma(exponent):
    return b"para" + bytes(8) + _fixed(exponent)


def table(values):
    return b"curv" + struct.pack(">4xI", len(values)) + _words(values)


def rgb(primaries, *curves):
    """Returns a matrix profile with one curve, or with three."""
    tags = {}
    for name, xyz, curve in zip((b"r", b"g", b"b"), primaries, curves * 3, strict=False):
        tags[name + b"XYZ"] = b"XYZ \0\0\0\0" + _fixed(*xyz)
        tags[name + b"TRC"] = curve
    return _profile(b"mntr", b"RGB ", tags)


def gray(curve):
    return _profile(b"mntr", b"GRAY", {b"kTRC": curve})


def _look_up_table(space, channels, linear_srgb_of):
    points = 5
    axes = np.meshgrid(*[np.linspace(0, 1, points)] * channels, indexing="ij")
    xyz = linear_srgb_of(np.stack(axes, -1)) @ np.array(SRGB)
    lut = b"mft2" + struct.pack(">4x3Bx", channels, 3, points) + _fixed(*np.eye(3).flat)
    lut += struct.pack(">2H", 2, 2) + _words([0, 1] * channels) + _words(xyz * 32768 / 65535)
    return _profile(b"scnr", space, {b"A2B0": lut + _words([0, 1] * 3)})


SRGB_CURVE = b"para\0\0\0\0\0\3\0\0" + _fixed(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
LITTLE_CMS_SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
DISPLAY_P3 = rgb(P3, SRGB_CURVE)
ADOBE_RGB = rgb(ADOBE, gamma(563 / 256))
PROPHOTO = rgb(ROMM, gamma(1.8))
RGB_TABLE = _look_up_table(b"RGB ", 3, lambda color: 0.1 + 0.8 * color[..., ::-1] ** 2)
CMYK = _look_up_table(b"CMYK", 4, lambda ink: (1 - 0.8 * ink[..., :3]) * (1 - 0.9 * ink[..., 3:]))


def by_little_cms(pixels, profile):
    """Returns the pixels of an array or of a Pillow image in sRGB."""
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    srgb = ImageCms.createProfile("sRGB")
    return np.asarray(ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB"))
