"""Each installation goes to a new folder outside the checkout, and must decode a batch."""

import os
import re

import pytest
from programs import ROOT


@pytest.fixture(autouse=True)
def _isolated_environment(monkeypatch):
    for name in ("PYTHONPATH", "MAKEFLAGS", "MAKELEVEL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0))))


@pytest.fixture(scope="session")
def version():
    return re.search(r"project\(pixrush VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]


@pytest.fixture
def batch(save):
    """Writes two files, and maps each name to the line that the examples print for it."""
    sums = {name: save(name).sum() for name in ("a.jpg", "b.png")}
    return {name: f"{name}: 37 x 21, sum {total}" for name, total in sums.items()}
