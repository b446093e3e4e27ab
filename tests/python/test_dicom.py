"""pixrush.dicom, against recorded results of pydicom's other plugins and against known samples."""

import csv
import functools
import hashlib
import io
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import pytest
from arrays import noise
from dicom_files import write
from numpy.testing import assert_array_equal
from pydicom import pixels, uid
from references import encoded_with, jpegls_of

import pixrush as px
from pixrush import dicom


def of_precision(encode, frame, bits):
    options = {} if bits == 8 * frame.itemsize else {"bitspersample": bits}
    return encoded_with(encode, frame, **options)


# Each codes the unsigned samples of a frame, with a precision.
ENCODERS = {
    uid.JPEGLosslessSV1: lambda frame, bits: px.encode(frame, "jpeg", lossless=True, bits=bits),
    uid.JPEGLSLossless: functools.partial(of_precision, imagecodecs.jpegls_encode),
    uid.JPEG2000Lossless: lambda frame, bits: imagecodecs.jpeg2k_encode(frame, bitspersample=bits),
    uid.HTJ2KLossless: functools.partial(of_precision, imagecodecs.htj2k_encode),
}


@pytest.fixture(autouse=True)
def _registered():
    dicom.register()


def coded(values, syntax, precision):
    low_bits = (values.astype(int) & (2**precision - 1)).astype("u1" if precision <= 8 else "u2")
    return [ENCODERS[syntax](frame, precision) for frame in low_bits]


@pytest.mark.parametrize("size", ["small", pytest.param("large", marks=pytest.mark.large)])
def test_real_files_give_what_other_plugins_give(corpus, device, size):
    folder = corpus.parent / "formats"
    with (folder / "expected.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["kind"] == "dicom"]
    rows = [row for row in rows if (int(row["height"]) < 200) == (size == "small")]
    assert rows
    for row in rows:
        path = folder / row["path"]
        stored = pixels.pixel_array(path, raw=True, decoding_plugin="pixrush")
        if row["verdict"] == "exact":
            assert hashlib.sha256(stored.tobytes()).hexdigest() == row["sha256"], path
        volume = dicom.read_series([path], device=device)
        assert volume.device == device
        assert_array_equal(volume.numpy().squeeze(), stored, strict=True)
        if row["channels"] == "3":
            shown = dicom.read_series(path, device=device, as_rgb=True)
            assert_array_equal(shown.numpy()[0], pydicom.dcmread(path).pixel_array)


def test_pixrush_is_tried_first_and_other_plugins_stay(monkeypatch):
    samples = noise(1, 9, 14, 1)
    path = write("a.dcm", samples, uid.JPEG2000Lossless, coded(samples, uid.JPEG2000Lossless, 8))
    decoder = pixels.get_decoder(uid.JPEG2000Lossless)
    calls = []
    monkeypatch.setattr(decoder, "_available", {"other": lambda *_: calls.append(1)})
    dicom.register()
    assert decoder.available_plugins == ("other", "pixrush")
    assert_array_equal(pixels.pixel_array(path), samples.squeeze())
    assert not calls


@pytest.mark.parametrize("syntax", ENCODERS, ids=lambda syntax: syntax.keyword)
@pytest.mark.parametrize(
    ("dtype", "bits", "precision"),
    [("i2", 16, 16), ("i2", 12, 12), ("i2", 12, 16), ("u2", 12, 12), ("u2", 8, 8), ("i1", 7, 7)],
)
def test_depths_and_signs(device, syntax, dtype, bits, precision):
    values = noise(3, 9, 14, 1, dtype=dtype) >> (8 * np.dtype(dtype).itemsize - bits)
    path = write("a.dcm", values, syntax, coded(values, syntax, precision), bits)
    assert_array_equal(pixels.pixel_array(path), values.squeeze(), strict=True)
    assert_array_equal(pixels.pixel_array(path, index=1), values[1, ..., 0], strict=True)
    assert_array_equal(list(pixels.iter_pixels(path)), values.squeeze())
    volume = dicom.read_series(path, device=device)
    assert volume.device == device
    assert_array_equal(volume.numpy(), values.astype(dtype.replace("i1", "i2")), strict=True)


def test_planar_configuration_does_not_apply_to_coded_frames():
    samples = noise(2, 9, 14, 3)
    frames = [jpegls_of(frame) for frame in samples]
    path = write("a.dcm", samples, uid.JPEGLSLossless, frames, PlanarConfiguration=1)
    assert_array_equal(pixels.pixel_array(path), samples)
    assert_array_equal(dicom.read_series(path).numpy(), samples)


def test_slices_of_mixed_syntaxes_are_sorted_by_position(device):
    syntaxes = [*ENCODERS, uid.RLELossless, uid.ExplicitVRLittleEndian]
    values = noise(6, 1, 9, 14, 1, dtype="i2") >> 4
    for i, syntax in enumerate(syntaxes):
        write(
            f"in/{i * 5 % 6}.dcm",
            values[i],
            syntax,
            coded(values[i], syntax, 16) if syntax in ENCODERS else None,
            12,
            ImageOrientationPatient=[0, 1, 0, 0, 0, -1],  # The normal points to negative x.
            ImagePositionPatient=[4 - 2.5 * i, 0, -i],
            InstanceNumber=-i,
        )
    assert_array_equal(dicom.read_series("in", device=device).numpy(), values[:, 0])
    datasets = dicom.read_datasets(Path("in").iterdir())
    assert [dataset.InstanceNumber for dataset in datasets] == [0, -1, -2, -3, -4, -5]
    assert_array_equal(dicom.read_series(datasets[::-1], device=device).numpy(), values[:, 0])


def test_without_positions_instance_numbers_give_the_order():
    values = noise(3, 2, 4, 6, 1)
    paths = [write(f"{i}.dcm", values[i], InstanceNumber=9 + i) for i in (2, 0, 1)]
    files = [io.BytesIO(Path(path).read_bytes()) for path in paths]
    assert_array_equal(dicom.read_series(files).numpy(), values.reshape(6, 4, 6, 1))


def test_errors_name_the_file():
    samples = noise(2, 9, 14, 1)
    syntax = uid.JPEG2000Lossless
    frames = coded(samples, syntax, 8)
    good = write("good.dcm", samples, syntax, frames)
    Path("text").write_text("no image")
    for path, kind, cause in [
        (write("a", samples, SeriesInstanceUID="1.2"), "invalid_argument", "series 1.2"),
        (write("b", samples[:, :8]), "invalid_argument", r"\(8, 14, 1\), and good.dcm has \(9"),
        (write("c", samples.astype("i2")), "invalid_argument", "int16"),
        (write("d", samples, syntax, [frames[0], frames[1][:-40]]), "truncated", "frame 1"),
        (write("e", samples, syntax, frames[:1]), "truncated", "1 of 2 frames"),
        (write("f", samples, syntax, coded(samples[:, :8], syntax, 8)), "malformed", "shape"),
        (write("g", samples, NumberOfFrames=3), "malformed", "less than expected"),
        ("text", "not_an_image", "not DICOM"),
        ("missing", "io", "No such file"),
    ]:
        with pytest.raises(px.Error, match=f"^{path}: {kind}: .*{cause}") as caught:
            dicom.read_series([good, path])
        assert (caught.value.kind, caught.value.index, caught.value.filename) == (kind, 1, path)
    with pytest.raises(px.Error, match=r"unsupported.*uint32"):
        dicom.read_series(write("h", samples.astype("u4")))
    with pytest.raises(ValueError, match="no files"):
        dicom.read_series([])
