import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from common import save_fields, save_rows
from PIL import Image
from programs import BUILD, Command, files_in


@pytest.fixture
def standard_bench():
    """`pixrush-bench` with the CUDA engine: on the emulator, unless PIXRUSH_COMMAND is set."""
    if command := os.environ.get("PIXRUSH_COMMAND"):
        return Command(Path(command).with_name("pixrush-bench"))
    return Command(BUILD / "tests/pixrush-bench-emulated")


@pytest.fixture
def without_gpu(monkeypatch):
    """The real command, which has `pixrush-bench` beside it, on a machine that shows no GPU."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    return Command(BUILD / "pixrush")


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
    whole = Path("in/b.jpg").read_bytes()  # Without its last scan, the file needs the CPU.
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


def test_bench_runs_a_standard_set(without_gpu, corpus, monkeypatch):
    monkeypatch.setenv("PIXRUSH_DATA", str(corpus.parent))
    options = ["--only", "web", "--seconds", 0.02, "--batch-size", 8, "--json"]
    result = without_gpu("bench", *options)
    assert {row["case"] for row in json.loads(result.out)["rows"]} == {"decode/web/cpu"}


def test_bench_measures_the_png_encoder(standard_bench, save, monkeypatch):
    monkeypatch.setenv("PIXRUSH_DATA", ".")
    save("bench/hd/a.jpg")
    options = ["--only", "encode/hd-png", "--seconds", 0.02, "--batch-size", 2, "--json"]
    rows = json.loads(standard_bench(*options).out)["rows"]
    assert [(row["case"], row["impl"]) for row in rows] == [("encode/hd-png", "pixrush")]


def test_bench_measures_uploads(standard_bench, corpus, monkeypatch):
    monkeypatch.setenv("PIXRUSH_DATA", str(corpus.parent))
    results = json.loads(standard_bench("--only", "upload", "--seconds", 0.02, "--json").out)
    assert min(results["upload_bytes_per_second"], results["download_bytes_per_second"]) > 0
    rows = results["rows"]
    assert [(row["case"], row["impl"]) for row in rows] == [
        ("upload/small", "pixrush"),
        ("upload/small", "cudamemcpy"),
    ]


def test_bench_measures_the_converter_and_leaves_nothing(without_gpu, corpus, monkeypatch):
    monkeypatch.setenv("PIXRUSH_DATA", str(corpus.parent))
    result = without_gpu("bench", "--only", "convert", "--files", 5, "--ram-disk", ".", "--json")
    assert [row["impl"] for row in json.loads(result.out)["rows"]] == ["pixrush", "libjpeg-turbo"]
    assert list(Path().iterdir()) == []


def test_bench_without_files_says_what_to_give(without_gpu, monkeypatch):
    monkeypatch.setenv("PIXRUSH_DATA", "absent")
    assert "the standard sets are not in absent/bench" in without_gpu("bench", status=2).err


def test_bench_without_files_runs_the_program_beside_it_or_says_how_to_get_it(without_cuda):
    for folder in ("bin", "links"):
        Path(folder).mkdir()
    shutil.copy(without_cuda.program, "bin/pixrush")
    Path("links/pixrush").symlink_to("../bin/pixrush")
    message = Command("bin/pixrush")("bench", status=2).err
    assert "not part of this installation" in message
    assert "build/pixrush-bench" in message

    Path("bin/pixrush-bench").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\nexit 7\n')
    assert "cannot run" in Command("bin/pixrush")("bench", status=1).err
    Path("bin/pixrush-bench").chmod(0o755)
    options = ["--only", "bench", "--commit", "a b"]
    path = {**os.environ, "PATH": str(Path("links").absolute())}
    for program in ("bin/pixrush", "links/pixrush", "pixrush"):
        assert Command(program)("bench", *options, status=7, env=path).out.splitlines() == options


def stop_bench(command, heading, stop_signal, *options):
    """Runs the standard CPU cases on tiny sets, and sends the signal when `heading` is printed."""
    words = [command.program, "bench", "--only", "/cpu", "--batch-size", "2", "--no-rivals"]
    with subprocess.Popen([*words, "--seconds", "1", *options], stdout=subprocess.PIPE) as process:
        assert any(line.startswith(heading) for line in process.stdout)
        process.send_signal(stop_signal)
        assert process.wait() == -stop_signal


@pytest.fixture
def _tiny_sets(save, monkeypatch):
    monkeypatch.setenv("PIXRUSH_DATA", ".")
    for name in ("hd", "uhd", "web"):
        save(f"bench/{name}/a.jpg")


@pytest.mark.usefixtures("_tiny_sets")
@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_bench_keeps_its_finished_cases(without_gpu, stop_signal):
    outputs = ["-o", "out/r.json", "--report", "out/r.html"]
    stop_bench(without_gpu, b"decode/web/cpu", stop_signal, *outputs)
    assert files_in("out") == ["r.html", "r.json"]
    results = json.loads(Path("out/r.json").read_text())
    assert [row["case"] for row in results["rows"]] == ["decode/hd/cpu", "decode/uhd/cpu"]
    assert results["unfinished"]
    page = without_gpu("bench", "--from", "out/r.json", "--report", "-").out
    assert page == Path("out/r.html").read_text()
    assert "unfinished" in page


@pytest.mark.usefixtures("_tiny_sets")
def test_bench_keeps_old_results_until_it_has_new_ones(without_gpu):
    Path("r.json").write_text("old")
    stop_bench(without_gpu, b"decode/hd/cpu", signal.SIGINT, "-o", "r.json", "--force")
    assert Path("r.json").read_text() == "old"
    options = ["--only", "hd/cpu", "--seconds", 0.02, "--batch-size", 2, "--no-rivals"]
    without_gpu("bench", *options, "-o", "r.json", "--force")
    # Standard output gets one document, however many cases there are.
    printed = without_gpu("bench", *options, "-o", "-").out
    for results in map(json.loads, (Path("r.json").read_text(), printed)):
        assert len(results["rows"]) == 2
        assert "unfinished" not in results


def test_the_python_benchmarks_replace_their_rows_atomically(monkeypatch):
    path = Path("r.json")
    a, b = ({"case": case, "impl": "pixrush"} for case in "ab")
    path.write_text(json.dumps({"gpu": "G", "rows": [a, b]}))
    save_rows(path, [a | {"per_second": 2}])
    save_rows(path, [{"file": "f"}], "crafted", key=("file",))
    expected = {"gpu": "G", "rows": [b, a | {"per_second": 2}], "crafted": [{"file": "f"}]}
    assert json.loads(path.read_text()) == expected

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        save_fields(path, gpu="other")
    assert json.loads(path.read_text()) == expected
    assert files_in(".") == ["r.json"]


def test_the_demo_prints_the_engine_and_the_rate(demo, build):
    subprocess.run([build / "bench/make-samples", "samples"], check=True)
    assert re.search(
        r"Engine: (cpu|cuda) \(128 images\)\nRate: [1-9]\d* images/s", demo("samples").out
    )


@pytest.mark.parametrize("folder", [".", "absent"])
def test_the_demo_fails_without_images(demo, folder):
    assert demo(folder, status=1).err.splitlines()[-1].startswith("demo: ")
