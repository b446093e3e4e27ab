import json
import os
import shutil

import pytest
from programs import BUILD, Command


@pytest.fixture
def build():
    return BUILD


@pytest.fixture
def pixrush():
    """The command with the CUDA engine emulated, unless PIXRUSH_COMMAND names another build."""
    return Command(os.environ.get("PIXRUSH_COMMAND", BUILD / "tests/pixrush-emulated"))


@pytest.fixture
def without_cuda():
    return Command(BUILD / "tests/pixrush-without-cuda")


@pytest.fixture
def demo():
    return Command(BUILD / "examples/demo")


class ExifTool(Command):
    def write(self, path, *assignments):
        self("-q", "-m", "-overwrite_original", *assignments, path)

    def tags(self, path):
        """Returns the tags by group and name, except for those of the file system."""
        (tags,) = json.loads(self("-json", "-a", "-b", "-n", "-G1", "--System:all", path).out)
        return tags


@pytest.fixture
def exiftool():
    if not shutil.which("exiftool"):
        assert "CI" not in os.environ, "CI needs exiftool"
        pytest.skip("exiftool is not installed")
    return ExifTool("exiftool")
