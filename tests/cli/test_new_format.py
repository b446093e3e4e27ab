"""A format that the library reads works in the command without any code there.

The command under test has the format of tests/formats/registry/raw_format.cpp.
"""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from programs import BUILD, Command

SAMPLES = np.arange(12 * 9, dtype=np.uint8).reshape(9, 12)


@pytest.fixture
def pixrush():
    Path("in").mkdir()
    Path("in/a.raw8").write_bytes(b"RAW8" + bytes([12, 9]) + SAMPLES.tobytes())
    return Command(BUILD / "tests/pixrush-raw-format")


def test_info_finds_and_names_it(pixrush):
    (line,) = pixrush.lines("info", "in")
    assert (line["format"], line["width"], line["height"]) == ("raw", 12, 9)
    assert "JPEG" not in pixrush("info", "in").out


def test_convert_reads_it(pixrush):
    pixrush("convert", "in", "--to", "png", "-o", "out")
    assert np.array_equal(Image.open("out/a.png"), SAMPLES)
