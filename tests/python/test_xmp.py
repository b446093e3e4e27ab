"""XMP in `encode` and `info`, and JPEG's extension of it."""

import hashlib
import io
import re
import struct
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from PIL import Image
from segments import (
    EXTENSION_IDENTIFIER,
    extension_segments,
    segments_of,
    with_segments,
    xmp_packet,
)

import pixrush as px

PIXELS = np.zeros((8, 8, 3), np.uint8)


@pytest.fixture(scope="session")
def engine(device):
    return "cpu" if device == "cpu" else "cuda"


def properties(packet):
    found = {}
    for description in ET.fromstring(packet).findall(".//{*}Description"):
        found |= {name: value for name, value in description.items() if "about" not in name}
        found |= {child.tag: "".join(child.itertext()) for child in description}
    return {name.split("}")[1]: value for name, value in found.items()}


def test_a_short_packet_is_written_as_pillow_writes_it(engine):
    packet, expected = xmp_packet('xmp:Rating="5"'), io.BytesIO()
    Image.fromarray(PIXELS).save(expected, "jpeg", xmp=packet, icc_profile=b"profile")
    assert (
        px.encode(PIXELS, "jpeg", xmp=packet, icc=b"profile", engine=engine) == expected.getvalue()
    )
    first, second = px.encode([PIXELS] * 2, "png", xmp=[packet, None], engine=engine)
    assert Image.open(io.BytesIO(first)).info["xmp"] == px.info(first).xmp == packet
    assert px.info(second).xmp == b""


@pytest.mark.parametrize("options", [{}, {"lossless": True}, {"optimize": True}])
def test_the_largest_properties_of_a_long_packet_go_into_the_extension(engine, options):
    packet = xmp_packet(
        f'xmp:Rating="5" xmp:Label="{"é&amp;" * 30_000}"', f"<dc:source>{'x' * 200_000}</dc:source>"
    )
    file = px.encode(PIXELS, "jpeg", xmp=packet, engine=engine, **options)
    standard, *portions = (payload for code, payload in segments_of(file) if code == 0xE1)
    portions = [portion.removeprefix(EXTENSION_IDENTIFIER) for portion in portions]
    extension = b"".join(portion[40:] for portion in portions)
    guid = hashlib.md5(extension).hexdigest().upper()
    assert properties(standard.split(b"\0")[1]) == {"Rating": "5", "HasExtendedXMP": guid}
    assert set(properties(extension)) == {"Label", "source"}
    assert [portion[:40] for portion in portions] == [
        guid.encode() + struct.pack(">II", len(extension), at)
        for at in range(0, len(extension), 65400)
    ]
    assert properties(px.info(file).xmp) == properties(packet)
    assert px.info(px.encode(PIXELS, "png", xmp=packet, engine=engine)).xmp == packet
    assert px.decode(file).shape == PIXELS.shape


def test_padding_goes_before_any_property_moves():
    packet = xmp_packet('xmp:Rating="5"').replace(
        b"<?xpacket end", b" " * 70_000 + b"<?xpacket end"
    )
    file = px.encode(PIXELS, "jpeg", xmp=packet)
    assert EXTENSION_IDENTIFIER not in bytes(file)
    assert properties(px.info(file).xmp) == {"Rating": "5"}


@pytest.mark.parametrize("packet", [b"x" * 70_000, b"<a>" * 30_000 + b"</a>" * 30_000])
def test_a_long_packet_that_cannot_be_split_is_refused(packet):
    with pytest.raises(px.Error, match="well-formed") as caught:
        px.encode(PIXELS, "jpeg", xmp=packet)
    assert caught.value.kind == "too_large"


def test_info_takes_only_a_whole_extension_that_the_packet_names():
    file = bytes(px.encode(PIXELS, "jpeg"))
    standard, *portions = extension_segments('xmp:Rating="5"', f'xmp:Label="{"x" * 100_000}"')
    joined = px.info(with_segments(file, standard, *reversed(portions))).xmp
    assert properties(joined) == {"Rating": "5", "Label": "x" * 100_000}
    another = standard[0], re.sub(rb"[0-9A-F]{32}", b"0" * 32, standard[1])
    for segments in ([standard, portions[0]], [standard, portions[1]], [another, *portions]):
        assert px.info(with_segments(file, *segments)).xmp == segments[0][1].split(b"\0")[1]
