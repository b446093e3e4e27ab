"""examples/dicom_series.py, on files whose frames Pillow and NumPy can verify."""

import io
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from programs import ROOT

import pixrush as px

pydicom = pytest.importorskip("pydicom")
encaps, uid = pydicom.encaps, pydicom.uid


@pytest.fixture
def run(monkeypatch, capsys):
    def run_example():
        monkeypatch.setattr("sys.argv", ["dicom_series.py", "in", "out"])
        runpy.run_path(str(ROOT / "examples/dicom_series.py"), run_name="__main__")
        return capsys.readouterr().out

    return run_example


def write(name, frames, syntax, photometric, bits=8, signed=False):
    info = px.info(frames[0])
    dataset = pydicom.Dataset()
    dataset.file_meta = pydicom.dataset.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.SOPClassUID = uid.SecondaryCaptureImageStorage
    dataset.SOPInstanceUID = uid.generate_uid(entropy_srcs=[name])
    dataset.Rows, dataset.Columns, dataset.SamplesPerPixel = info.height, info.width, info.channels
    dataset.PhotometricInterpretation = photometric
    dataset.BitsAllocated = 8 if bits <= 8 else 16
    dataset.BitsStored, dataset.HighBit, dataset.PixelRepresentation = bits, bits - 1, int(signed)
    if len(frames) > 1:
        dataset.NumberOfFrames = len(frames)
    dataset.PixelData = encaps.encapsulate([bytes(f) for f in frames], fragments_per_frame=2)
    Path("in").mkdir(exist_ok=True)
    dataset.save_as(Path("in", name), enforce_file_format=True)


def read(name):
    dataset = pydicom.dcmread(Path("out", name))
    assert dataset.file_meta.TransferSyntaxUID == uid.JPEGLosslessSV1
    frames = list(encaps.generate_frames(dataset.PixelData))
    for frame in frames:
        scan = frame[frame.index(b"\xff\xda") :]
        assert scan[scan[3] - 1] == 1  # The predictor.
    return dataset, frames


def pillows(frame):
    with Image.open(io.BytesIO(frame)) as image:
        return np.array(image)


def without_adobe_segment(file):
    return file[:2] + file[18:] if file[6:11] == b"Adobe" else pytest.fail("there is none")


@pytest.mark.parametrize("precision", [12, 16])
def test_signed_frames_keep_their_values(run, precision):
    values = np.random.default_rng(1).integers(-1024, 2048, (4, 20, 31, 1), np.int16)
    samples = values.view(np.uint16) & (2**precision - 1)
    frames = px.encode(samples, "jpeg", lossless=True, predictor=7, bits=precision)
    write("a.dcm", frames[:1], uid.JPEGLossless, "MONOCHROME2", bits=12, signed=True)
    write("b.dcm", frames[1:], uid.JPEGLossless, "MONOCHROME2", bits=12, signed=True)
    assert run() == f"4 frames verified, with values from {values.min()} to {values.max()}\n"
    batch = px.decode(read("a.dcm")[1] + read("b.dcm")[1], mode="native")
    assert_array_equal(batch.numpy(), samples)
    assert batch[0].bits == precision


@pytest.mark.parametrize("photometric", ["RGB", "YBR_FULL_422"])
def test_the_dataset_says_what_lossy_frames_hold(run, save, photometric):
    expected = save("a.jpg", keep_rgb=photometric == "RGB")
    frame = Path("a.jpg").read_bytes()
    if photometric == "RGB":  # Remove everything in the frame that says so.
        frame = without_adobe_segment(frame)
        frame = frame.replace(b"R\x11\0G\x11\0B\x11\0", b"\1\x11\0\2\x11\0\3\x11\0")
        frame = frame.replace(b"\3R\0G\0B\0", b"\3\1\0\2\0\3\0")
        assert not np.array_equal(px.decode(frame).numpy(), expected)
    write("a.dcm", [frame], uid.JPEGBaseline8Bit, photometric)
    run()
    dataset, frames = read("a.dcm")
    assert (dataset.PhotometricInterpretation, dataset.LossyImageCompression) == ("RGB", "01")
    assert_array_equal(pillows(frames[0]), expected)


def test_lossless_ycbcr_stays_so(run):
    samples = np.random.default_rng(2).integers(0, 256, (9, 14, 3), np.uint8)
    frame = without_adobe_segment(bytes(px.encode(samples, "jpeg", lossless=True, predictor=4)))
    write("a.dcm", [frame], uid.JPEGLossless, "YBR_FULL")
    run()
    dataset, frames = read("a.dcm")
    assert dataset.PhotometricInterpretation == "YBR_FULL"
    # Pillow gives the stored samples of a lossless file only if no segment calls them YCbCr.
    after_adobe = frames[0][frames[0].index(b"Adobe") + 12 :]
    assert_array_equal(pillows(frames[0][:2] + after_adobe), samples)


def test_a_cut_frame_or_another_syntax_writes_nothing(run, photo):
    write("a.dcm", [photo[0], photo[0][:-200]], uid.JPEGBaseline8Bit, "YBR_FULL_422")
    with pytest.raises(SystemExit, match="truncated"):
        run()
    write("a.dcm", [photo[0]], uid.JPEG2000, "RGB")
    with pytest.raises(SystemExit, match=r"a\.dcm' is not JPEG, but JPEG 2000"):
        run()
    write("a.dcm", [photo[0]], uid.JPEGBaseline8Bit, "YBR_FULL_422")
    (path,) = Path().glob("*/a.dcm")
    dataset = pydicom.dcmread(path)
    del dataset.PixelData
    dataset.save_as(path)
    with pytest.raises(SystemExit, match="has no pixels"):
        run()
    assert not Path("out").exists()
