"""Pillow and NumPy are the independent readers and writers of all these tests."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from programs import ROOT

# A shell starts a background job with Ctrl-C ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ["PIXRUSH_PROFILE"] = str(ROOT / "tests/support/eager.profile")


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Makes later contexts use the built-in profile with the changes, or else an empty cache."""

    def set_up(*changes):
        profile = tmp_path / "machine.profile"
        profile.write_text("\n".join(changes))
        monkeypatch.setenv("PIXRUSH_PROFILE", str(profile) if changes else "")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    return set_up


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def corpus():
    folder = ROOT / os.environ.get("PIXRUSH_DATA", "../shared") / "corpus"
    if not folder.is_dir():
        assert "CI" not in os.environ, f"CI needs the test data in {folder}"
        pytest.skip(f"the test data is not in {folder}; set PIXRUSH_DATA")
    return folder.resolve()


@pytest.fixture
def save():
    """Writes a noisy picture, and returns it as Pillow reads it back."""

    def write(name, mode="RGB", size=(37, 21), **options):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        noise = np.random.default_rng(size).bytes(size[0] * size[1] * 4)
        Image.frombytes(mode, size, noise).save(path, **options)
        with Image.open(path) as image:
            return np.array(image)

    return write
