"""The package is whichever `import pixrush` finds: the real one, or the one on the emulator."""

import os
from pathlib import Path

import hypothesis
import pytest

import pixrush as px

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(scope="session")
def gpu():
    """The name of a real or an emulated GPU."""
    device = px.default_context().device
    if device == "cpu":
        pytest.skip("there is no GPU")
    return device


@pytest.fixture(scope="session", params=["cpu", "gpu"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("gpu")


@pytest.fixture
def photo(save):
    """The bytes of a.jpg, and its pixels."""
    pixels = save("a.jpg")
    return Path("a.jpg").read_bytes(), pixels
