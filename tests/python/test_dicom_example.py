"""examples/dicom_series.py, on files whose frames Pillow and NumPy can verify."""

import io
import runpy
from pathlib import Path

import numpy as np
import pydicom
import pytest
from arrays import noise
from dicom_files import write
from numpy.testing import assert_array_equal
from PIL import Image
from programs import ROOT
from pydicom import encaps, uid

import pixrush as px


@pytest.fixture
def run(monkeypatch, capsys):
    def run_example():
        monkeypatch.setattr("sys.argv", ["dicom_series.py", "in", "out"])
        runpy.run_path(str(ROOT / "examples/dicom_series.py"), run_name="__main__")
        return capsys.readouterr().out

    return run_example


def read(name):
    dataset = pydicom.dcmread(Path("out", name))
    assert dataset.file_meta.TransferSyntaxUID == uid.JPEGLosslessSV1
    frames = list(encaps.generate_frames(dataset.PixelData))
    for frame in frames:
        scan = frame[frame.index(b"\xff\xda") :]
        assert scan[scan[3] - 1] == 1  # The predictor.
    return dataset, frames


def test_signed_frames_keep_their_values(run):
    values = noise(4, 20, 31, 1, dtype="int16") >> 4
    frames = px.encode(values[1:], "jpeg2000", bits=12)
    write("in/b.dcm", values[:1], bits=12, InstanceNumber=1)
    write("in/a.dcm", values[1:], uid.JPEG2000Lossless, frames, bits=12, InstanceNumber=2)
    assert run() == f"4 frames verified, with values from {values.min()} to {values.max()}\n"
    batch = px.decode(read("b.dcm")[1] + read("a.dcm")[1], mode="native")
    assert_array_equal(batch.numpy(), values & 0xFFF)
    assert batch[0].bits == 12


def test_lossy_ycbcr_stays_so_and_is_flagged(run, photo):
    with Image.open(io.BytesIO(photo[0])) as image:
        image.draft("YCbCr", image.size)
        samples = np.array(image)[None]
    syntax = uid.JPEGBaseline8Bit
    write("in/a.dcm", samples, syntax, photo[:1], PhotometricInterpretation="YBR_FULL_422")
    run()
    dataset, frames = read("a.dcm")
    assert (dataset.PhotometricInterpretation, dataset.LossyImageCompression) == ("YBR_FULL", "01")
    assert_array_equal(px.decode(frames, mode="native", colorspace="rgb").numpy(), samples)


def test_a_cut_frame_writes_nothing(run, photo):
    frames = [photo[0], photo[0][:-200]]
    write("in/a.dcm", np.stack([photo[1]] * 2), uid.JPEGBaseline8Bit, frames)
    with pytest.raises(SystemExit, match=r"a\.dcm: truncated: frame 1"):
        run()
    assert not Path("out").exists()
