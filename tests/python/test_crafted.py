"""The benchmark's crafted files, made small."""

import io

import numpy as np
import pytest
from crafted import Budget, jpeg, png
from PIL import Image

import pixrush as px

SMALL = Budget(side=16, file_bytes=4000)
MAKERS = {
    f"{module.__name__}/{name}": make
    for module in (jpeg, png)
    for name, make in module.MAKERS.items()
}
DAMAGED = ("/cut-", "/damaged-")
WARNINGS = {"cut-dense-refinements": "last MCU", "repeated-scan": "out of order"}
FOR_THE_CPU = ("arithmetic", "coarse-scans", "spare-blocks", "short-runs", "long-steps")


def case(name):
    """Marks the files with hundreds of scans as large, since they take the emulator seconds."""
    return pytest.param(name, marks=[pytest.mark.large] if "scan" in name else [])


@pytest.mark.parametrize("name", [case(name) for name in MAKERS])
def test_a_crafted_file_gives_its_pixels_or_an_error(name, device):
    file = MAKERS[name](SMALL)
    if warning := WARNINGS.get(name.partition("/")[2]):
        assert warning in px.decode(file, device=device).warning
        return
    if any(word in name for word in DAMAGED):
        assert px.decode([file], mode="native", device=device, on_error="keep").errors[0].kind in (
            "malformed",
            "truncated",
        )
        return
    engine = "cpu" if device == "cpu" or name.endswith(FOR_THE_CPU) else "cuda"
    pixels = px.decode(file, mode="native", device=device, engine=engine).numpy()
    if pixels.dtype == np.uint8:
        pixels = px.decode(file, device=device, engine=engine).numpy()
        expected = np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))
    elif engine == "cpu":
        pytest.skip("for deep files the CPU engine is the reference")
    else:
        expected = px.decode(file, mode="native", device="cpu", engine="cpu").numpy()
    np.testing.assert_array_equal(pixels, expected)


@pytest.mark.large
@pytest.mark.parametrize("name", ["spare-blocks", "long-steps"])
def test_the_kernels_give_up_on_what_would_take_them_long(name, gpu):
    file = jpeg.MAKERS[name](Budget(side=2048, file_bytes=200_000))
    [error] = px.decode([file], device=gpu, engine="cuda", on_error="keep").errors
    assert error.kind == "unsupported"
    expected = np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))
    np.testing.assert_array_equal(px.decode(file, device=gpu).numpy(), expected)


def test_the_limit_of_time_is_adjustable():
    file = jpeg.arithmetic(SMALL)
    strict = px.Context("cpu", limits=px.Limits(cpu_seconds=1e-9))
    assert strict.decode([file], on_error="keep").errors[0].kind == "too_large"
    unlimited = px.Context("cpu", limits=px.Limits(cpu_seconds=float("inf")))
    assert unlimited.decode(file).shape == (16, 16, 3)
