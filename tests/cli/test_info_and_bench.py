import json
import re
import subprocess
from pathlib import Path

import pytest
from PIL import Image


def test_info_describes_a_file(pixrush, save):
    exif = Image.Exif()
    exif[0x0112] = 8
    save("a.jpg", exif=exif, icc_profile=b"12345", subsampling="4:2:2", progressive=True)
    assert pixrush("info", "a.jpg").out == (
        "a.jpg: 21 x 37 pixels, progressive JPEG, rgb, 8 bits, subsampling 4:2:2, orientation 8, "
        "EXIF 26 bytes, ICC 5 bytes\n"
    )


def test_info_gives_a_line_of_json_for_each_input(pixrush, save):
    save("a.png", "I;16")
    good, bad = pixrush.lines("info", "a.png", "absent.png", status=1)
    expected = {"format": "png", "width": 37, "height": 21, "mode": "gray", "bits": 16}
    assert good.items() >= expected.items()
    assert (bad["input"], bad["status"]) == ("absent.png", "error")


def test_bench_measures_the_users_files(pixrush, save):
    save("in/a.jpg")
    save("in/b.jpg", progressive=True)
    whole = Path("in/b.jpg").read_bytes()  # Without its last scan it is for the CPU.
    Path("in/b.jpg").write_bytes(whole[: whole.rindex(b"\xff\xda")] + b"\xff\xd9")
    Path("in/c.jpg").write_text("broken")
    result = pixrush("bench", "in", "--seconds", 0.02, "--batch-size", 4, "-o", "r.json", status=1)
    assert "in/c.jpg: not_an_image" in result.err
    assert re.search(r"Start-up took [\d.]+ s, and is in no figure", result.out)
    assert re.search(r"\d images/s +[\d.]+ ms", result.out)
    rows = json.loads(Path("r.json").read_text())["rows"]
    ours = {row["case"]: row for row in rows if row["impl"] == "pixrush"}
    decodes = [f"decode/files/{k}" for k in ("pinned", "pageable", "single", "cpu")]
    assert list(ours) == [*decodes, "encode/files"]
    assert "2 of 4 on the CPU" in ours["decode/files/pinned"]["setup"]
    assert "libjpeg-turbo" in {row["impl"] for row in rows}
    assert all(row["per_second"] > 0 and row["host_cores"] > 0 for row in rows)


def test_bench_without_a_gpu_runs_the_cpu_case_and_names_a_rival_that_refuses(without_cuda, save):
    save("in/a.png")
    result = without_cuda("bench", "in", "--seconds", 0.02, "--json")
    assert [row["case"] for row in json.loads(result.out)["rows"]] == ["decode/files/cpu"]
    assert re.search(r"libjpeg-turbo +not measured", result.err)


def test_bench_runs_a_standard_set(without_cuda, corpus, monkeypatch):
    monkeypatch.setenv("PIXRUSH_DATA", str(corpus.parent))
    options = ["--only", "web", "--seconds", 0.02, "--batch-size", 8, "--json"]
    result = without_cuda("bench", *options)
    assert {row["case"] for row in json.loads(result.out)["rows"]} == {"decode/web/cpu"}


def test_bench_measures_the_png_encoder(pixrush, save, monkeypatch):
    monkeypatch.setenv("PIXRUSH_DATA", ".")
    save("bench/hd/a.jpg")
    options = ["--only", "encode/hd-png", "--seconds", 0.02, "--batch-size", 2, "--json"]
    rows = json.loads(pixrush("bench", *options).out)["rows"]
    assert [(row["case"], row["impl"]) for row in rows] == [("encode/hd-png", "pixrush")]


def test_bench_measures_uploads(pixrush, corpus, monkeypatch):
    monkeypatch.setenv("PIXRUSH_DATA", str(corpus.parent))
    results = json.loads(pixrush("bench", "--only", "upload", "--seconds", 0.02, "--json").out)
    assert min(results["upload_bytes_per_second"], results["download_bytes_per_second"]) > 0
    rows = results["rows"]
    assert [(row["case"], row["impl"]) for row in rows] == [
        ("upload/small", "pixrush"),
        ("upload/small", "cudamemcpy"),
    ]


def test_bench_measures_the_converter_and_leaves_nothing(without_cuda, corpus, monkeypatch):
    monkeypatch.setenv("PIXRUSH_DATA", str(corpus.parent))
    result = without_cuda("bench", "--only", "convert", "--files", 5, "--ram-disk", ".", "--json")
    assert [row["impl"] for row in json.loads(result.out)["rows"]] == ["pixrush", "libjpeg-turbo"]
    assert list(Path().iterdir()) == []


def test_bench_without_files_says_what_to_give(pixrush, monkeypatch):
    monkeypatch.setenv("PIXRUSH_DATA", "absent")
    assert "PIXRUSH_DATA" in pixrush("bench", status=2).err


def test_the_demo_prints_the_engine_and_the_rate(demo, build):
    subprocess.run([build / "bench/make-samples", "samples"], check=True)
    assert re.search(
        r"Engine: (cpu|cuda) \(128 images\)\nRate: [1-9]\d* images/s", demo("samples").out
    )


@pytest.mark.parametrize("folder", [".", "absent"])
def test_the_demo_fails_without_images(demo, folder):
    assert demo(folder, status=1).err.splitlines()[-1].startswith("demo: ")
