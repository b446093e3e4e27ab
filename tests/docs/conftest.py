import shutil
from pathlib import Path

import dicom_files
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image
from programs import ROOT

SMALL = "a.jpg b.png scene.png warm.png cold.png photos/0.jpg photos/1.jpg scans/0.png"


@pytest.fixture(scope="session")
def example_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example_folder")
    for name in ("photos", "scans", "frames", "bench", "ct"):
        (folder / name).mkdir()
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8))
    picture = noise.resize((320, 240))
    for name in SMALL.split():
        picture.save(folder / name, compress_level=1)
    picture.convert("L").save(folder / "left.png")
    for number in range(3):
        picture.rotate(number).save(folder / f"frames/{number}.png", compress_level=1)
    noise.resize((1920, 1080)).save(folder / "hd.jpg")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 8
    noise.resize((640, 480)).save(
        folder / "photo.jpg", progressive=True, subsampling="4:2:2", exif=exif
    )
    (folder / "camera.mjpeg").write_bytes(3 * (folder / "a.jpg").read_bytes())
    for number, name in enumerate(("slice.dcm", "ct/0.dcm", "ct/1.dcm")):
        samples = np.full((1, 8, 8, 1), number, np.int16)
        dicom_files.write(
            str(folder / name), samples, RescaleSlope=1, RescaleIntercept=0, InstanceNumber=number
        )
    with tifffile.TiffWriter(folder / "slide.svs") as slide:
        for side in (1024, 256):
            level = np.asarray(noise.resize((side, side)))
            slide.write(level, tile=(256, 256), compression="jpeg", metadata=None)
    shutil.copy(ROOT / "bench/results.json", folder / "bench")
    return folder


@pytest.fixture
def _example_files(example_folder, tmp_path, monkeypatch):
    """Copies the examples' files to the working folder, and keeps calibrations there too."""
    shutil.copytree(example_folder, Path(), dirs_exist_ok=True)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
