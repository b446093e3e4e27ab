import os

import pytest
from programs import BUILD, Command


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
