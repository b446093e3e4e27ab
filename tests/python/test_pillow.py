"""Modes against Pillow, on every 8-bit file of the corpus that it loads."""

import csv
import warnings

import numpy as np
import pytest
from PIL import Image, ImageOps

import pixrush as px

# Pillow ignores the damage in these files. docs/formats.md lists them, and also KEYED.
DAMAGED = {
    "jpeg-decoder/partial_progressive.jpg",
    "jpeg-decoder/progressive-missing-dc.jpg",
    "pillow/hopper_bad_exif.jpg",
    "pngsuite/xcsn0g01.png",
}
# This file is four-bit grey in which 15 is transparent. Pillow looks for 15 after scaling to 255.
KEYED = "pngsuite/tbbn0g04.png"
SMALL_SAMPLES = 500_000


def pillows_pixels(path, mode):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            with Image.open(path) as image:
                return np.array(ImageOps.exif_transpose(image).convert(mode), ndmin=2)
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
            return None


@pytest.mark.parametrize("large", [False, pytest.param(True, marks=pytest.mark.large)])
@pytest.mark.parametrize(("mode", "pillows"), [("rgb", "RGB"), ("gray", "L"), ("rgba", "RGBA")])
def test_a_mode_is_what_pillow_converts_to(corpus, mode, pillows, large):
    with (corpus / "expected.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    loaded = {
        row["path"]: pixels
        for row in rows
        if row["bits"] in ("8", "-")
        and (pixels := pillows_pixels(corpus / row["path"], pillows)) is not None
    }
    assert len(loaded) >= 520
    assert loaded.keys() >= DAMAGED
    if mode == "rgba":
        loaded[KEYED][loaded[KEYED][..., 0] == 255, 3] = 0
    loaded = {p: each for p, each in loaded.items() if (each.size > SMALL_SAMPLES) == large}

    batch = px.decode([corpus / path for path in loaded], mode=mode, on_error="keep")
    ours = dict(zip(loaded, px.download(batch), strict=True))
    assert {path for path, pixels in ours.items() if pixels is None} == DAMAGED & loaded.keys()
    whole = loaded.keys() - DAMAGED
    assert [p for p in whole if not np.array_equal(ours[p], np.atleast_3d(loaded[p]))] == []
