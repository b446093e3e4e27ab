"""`pixrush expect`, and the other commands' choice of device."""

import os
from pathlib import Path

import pytest


def test_expect_prints_each_engines_time_limit_and_bound(pixrush, machine, save):
    machine("start_up 0.25")
    save("photos/a.jpg"), save("photos/b.png")
    Path("photos/c.jpg").write_text("junk")
    result = pixrush("expect", "photos", "--device", "cpu", status=1)
    assert "c.jpg: not_an_image" in result.err
    assert "One decode of 2 images" in result.out
    assert "hardware  cannot: " in result.out

    options = "--size", "3840x2160", "--device", "cpu"
    (predicted,) = pixrush.lines("expect", *options)
    cuda = predicted["estimates"]["cuda"]
    assert (cuda["limit_bound"], cuda["chosen_images"]) == ("link", 1)
    assert 0 < cuda["limit_seconds"] < cuda["seconds"] < predicted["estimates"]["cpu"]["seconds"]
    assert "CUDA takes 250 ms to start" in predicted["reason_before_start"]
    assert "Until CUDA has started, cpu takes" in pixrush("expect", *options).out


def test_expect_judges_a_measured_time(pixrush, machine):
    machine("start_up 0.25")
    options = "expect", "--size", "1920x1080", "--count", 64, "--measured"
    assert pixrush.lines(*options, "260 ms")[0]["verdict"]["cause"] == "start_up"
    assert "Measured: 1.50 ms against" in pixrush(*options, "1500us").out


def test_expect_budgets_a_chain(pixrush, machine):
    machine("start_up 0.25")
    steps = "decode:progressive, resize:640x360,gaussian_blur:5,track:500,encode:png"
    options = "expect", "--size", "1920x1080", "--operation", steps, "--fps"
    (budget,) = pixrush.lines(*options, 30)
    assert [step["engine"] for step in budget["steps"]] == ["cuda"] * 5
    assert sum(step["share"] for step in budget["steps"]) == pytest.approx(30 * budget["seconds"])
    assert budget["fits"]
    assert "so it does not fit" in pixrush(*options, 1000).out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "name some files, or give --size"),
        ("--size 8x8 --measured 26", "not as in 26ms"),
        ("--size 8x8 --measured 0s", "cannot be 0 s"),
        ("--size 8x8 --operation decode,encode", "needs --fps"),
        ("--size 8x8 --operation resize", "needs the size of its result"),
        ("--size 8x8 --operation blend:3", "blend takes no '3'"),
        ("--size 8x8 --operation decode,", "the operation '' is none of"),
        ("--size 8x8 --fps 0", "0 frames a second"),
    ],
)
def test_a_usage_error_is_named(pixrush, arguments, cause):
    assert cause in pixrush("expect", *arguments.split(), status=2).err


def test_a_calibration_lasts_until_it_is_damaged(without_cuda, machine):
    machine()

    def is_calibrated():
        return without_cuda.lines("expect", "--size", "64x64")[0]["calibrated"]

    assert not is_calibrated()
    path = Path(without_cuda.lines("expect", "--calibrate")[0]["calibration"]["path"])
    assert path.is_relative_to(Path("cache").resolve())
    assert is_calibrated()
    path.write_bytes(path.read_bytes()[:-9])
    assert not is_calibrated()


def test_a_conversion_starts_cuda_only_if_that_pays(pixrush, machine, save):
    machine("start_up 0.25", "decode_sequential.cpu.image 0.1")
    save("one/a.jpg")
    for number in range(3 * os.cpu_count()):
        save(f"many/{number}.jpg")
    for folder, engine in ("one", "cpu"), ("many", "cuda"):
        lines = pixrush.lines("convert", folder, "-o", f"{folder}-out", "--to", "png")
        assert {line["engine"] for line in lines} == {engine}


def test_commands_use_only_the_gpu_that_is_named(pixrush, save, monkeypatch):
    """The emulator ends the process if any other GPU is started."""
    monkeypatch.setenv("PIXRUSH_EMULATED_GPUS", "2")
    device = "cuda:1" if "emulated" in str(pixrush.program) else "cuda:0"
    save("in/a.png", mode="RGBA"), save("in/b.jpg")
    for command in (
        ("convert", "in", "-o", "out", "--to", "jpeg", "--resize", "9x9"),
        ("blend", "in", "-o", "blended.png"),
    ):
        assert {line["engine"] for line in pixrush.lines(*command, "--device", device)} == {"cuda"}
    assert "frame" in pixrush("track", "in", "--draw", "drawn", "--device", device).out
    assert "there is no cuda:99" in pixrush("track", "in", "--device", "cuda:99", status=1).err
