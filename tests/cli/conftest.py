"""The command line is tested as its users run it, with Pillow and NumPy as independent readers."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PIXRUSH_BUILD", ROOT / "build"))


class Command:
    def __init__(self, program):
        self.program = program

    def __call__(self, *arguments, status=0, **options):
        command = [self.program, *(a if isinstance(a, bytes) else str(a) for a in arguments)]
        result = subprocess.run(command, capture_output=True, check=False, **options)
        result.out = result.stdout.decode(errors="replace")
        result.err = result.stderr.decode(errors="replace")
        assert result.returncode == status, result.err
        return result

    def lines(self, *arguments, **options):
        return [json.loads(x) for x in self(*arguments, "--json", **options).stdout.splitlines()]


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def build():
    return BUILD


@pytest.fixture
def pixrush():
    """With the CUDA engine: on the emulator, unless PIXRUSH_COMMAND names a real build."""
    return Command(os.environ.get("PIXRUSH_COMMAND", BUILD / "tests/pixrush-emulated"))


@pytest.fixture
def without_cuda():
    return Command(BUILD / "tests/pixrush-without-cuda")


@pytest.fixture
def demo():
    return Command(BUILD / "examples/demo")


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
