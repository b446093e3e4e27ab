"""`pixrush bench --report`, `--charts` and `--from`."""

import json
import math
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from programs import ROOT


def row(case="decode/a", impl="pixrush", per_second=1000, joules=None, **more):
    figures = {"per_second": per_second, "host_cores": 1.5, "joules": joules}
    return {"case": case, "impl": impl, **figures, **more}


def job(engine, predicted_seconds, seconds, name="a job"):
    times = {"predicted_seconds": predicted_seconds, "seconds": seconds}
    return {"job": name, "engine": engine, **times}


def texts(element):
    return [text.strip() for text in element.itertext() if text.strip()]


def marks(chart):
    """Returns the position of each mark, by its tooltip."""
    return {
        path.findtext("title"): [float(n) for n in re.findall(r"[\d.]+", path.get("transform"))[:2]]
        for path in chart.iter("path")
    }


@pytest.fixture
def draw(without_cuda):
    """Draws the page for some results, and parses it, since it is also well-formed XML."""

    def page(*rows, **fields):
        Path("r.json").write_text(json.dumps({"gpu": "G", "cores": 4, "rows": rows, **fields}))
        without_cuda("bench", "--from", "r.json", "--report", "r.html", "--charts", "c", "--force")
        return ElementTree.parse("r.html").find("body")

    return page


def test_a_run_without_a_gpu_gives_the_page_that_its_results_give(without_cuda, save):
    save("in/a.jpg")
    without_cuda("bench", "in", "--seconds", 0.02, "-o", "r.json", "--report", "new/r.html")
    words = texts(ElementTree.parse("new/r.html").find("body"))
    assert {"none in use", "decode/files/cpu", "pixrush", "libjpeg-turbo"} <= set(words)
    assert "1 case, energy unavailable" in words
    without_cuda("bench", "--from", "r.json", "--report", "again.html")
    assert Path("again.html").read_text() == Path("new/r.html").read_text()


def test_bars_are_as_long_as_their_figures_say(draw):
    page = draw(
        row(per_second=12000), row(impl="slow", per_second=1000), row("decode/a", "b", 3000)
    )
    speed, cores = page.findall(".//article//svg")
    assert {"12,000 images/s", "1,000 images/s"} <= set(texts(speed))
    assert "1.5 cores" in texts(cores)
    widths = [float(bar.get("width")) for bar in speed.iter("rect")]
    assert [width / widths[0] for width in widths] == pytest.approx([1, 1 / 12, 1 / 4], abs=1e-3)
    assert "4.00×" in texts(page.find("section[@id='rivals']"))  # noqa: RUF001


def test_energy_is_given_only_where_the_board_counted_the_work(draw):
    page = draw(
        row(joules=0.4),
        row(impl="idling", joules=0.09),
        row(impl="absent"),
        row(impl="zero", joules=0),
        row(impl="libjpeg-turbo", joules=0.1),
        row(impl="pixrush-auto", joules=0.1, setup="2 of 4 on the CPU"),
        idle_watts=100,
    )
    assert texts(page.findall(".//article//svg")[2])[2::2] == [
        "400 mJ / 300 mJ",
        "90.0 mJ / at idle",
        *["unavailable"] * 2,
        *["unavailable: it works on the CPU"] * 2,
    ]


def test_an_experiment_sets_speed_against_power_or_says_that_it_has_none(draw):
    page = draw(row("blend/uhd", joules=0.4), row("blend/uhd/waits", per_second=500, joules=0.5))
    found = marks(page.find("section[@id='blending']"))
    planned = found["planned: 1,000 calls/s, 400 W, 400 mJ a call"]
    waits = found["waits: 500 calls/s, 250 W, 500 mJ a call"]
    assert planned[0] > waits[0]
    assert planned[1] < waits[1]
    page = draw(row("blend/uhd"), row("blend/uhd/waits", per_second=500))
    assert {"Power is unavailable.", "500 calls/s"} <= set(texts(page.find("section")))


def test_placement_is_on_logarithmic_axes(draw):
    page = draw(placement=[job("auto", 1e-4, 1e-4), job("cpu", 0.1, 1e-3), job("hardware", 1, 1)])
    found = marks(page.find("section[@id='placement']//svg"))
    first = found["a job on auto: predicted 100 µs, measured 100 µs"]
    middle = found["a job on cpu: predicted 100 ms, measured 1.00 ms"]
    last = found["a job on hardware: predicted 1.00 s, measured 1.00 s"]
    fractions = [(middle[axis] - first[axis]) / (last[axis] - first[axis]) for axis in (0, 1)]
    assert fractions == pytest.approx([1 / 4, 3 / 4], abs=0.01)
    assert [path.name for path in Path("c").iterdir()] == ["placement.svg"]


def test_untrusted_text_is_escaped(draw):
    text = "'\"><script src=x>&é{}"
    page = draw(
        row(text, setup=text),
        row(text, impl=text + "\x00\uffff" + "é" * 99),
        gpu=text,
        commit=text,
        placement=[job("cpu", 1, 1, text)],
    )
    assert texts(page.find("dl")).count(text) == 2
    assert page.findtext(".//h3") == text
    for name in ("r.html", "c/rivals.svg", "c/placement.svg"):
        document = ElementTree.parse(name)
        assert text in texts(document.getroot())
        assert not [
            e for e in document.iter() if "script" in e.tag or {"src", "href"} & {*e.keys()}
        ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"rows": [', "the JSON ends early"),
        ("<html>", "the JSON is wrong at byte 1"),
        ('{"cores": 1e999}', "the JSON has a number that is too large"),
        ([], "rows must be a list"),
        ({"gpu": 1, "rows": []}, "gpu must be text"),
        ({"rows": [row(), 3]}, "rows[1].case must be a name"),
        ({"rows": [row(per_second=0)]}, "rows[0].per_second must be a number"),
        ({"rows": [row(joules=math.nan)]}, "the JSON is wrong at byte"),
        ({"rows": [], "placement": [job("tpu", 1, 1)]}, "placement[0].engine must be auto"),
        ({"rows": [], "placement": [job("cpu", 1, "1")]}, "placement[0].seconds must be a number"),
    ],
)
def test_damaged_results_are_refused(without_cuda, content, cause):
    Path("r.json").write_text(content if isinstance(content, str) else json.dumps(content))
    result = without_cuda("bench", "--from", "r.json", "--report", "r.html", status=1)
    assert f"r.json: malformed: {cause}" in result.err
    assert [path.name for path in Path().iterdir()] == ["r.json"]


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["in", "--report", "rivals.svg"], 1, "--force overwrites"),
        (["in", "--charts", "."], 1, "--force overwrites"),
        (["in", "--report", "rivals.svg/r.html"], 1, "cannot make the folder"),
        (["in", "--report", "r", "-o", "./r"], 2, "two outputs"),
        (["in", "--from", "r.json", "--report", "r.html"], 2, "excludes"),
        (["--from", "r.json"], 2, "needs --report or --charts"),
        (["--from", "r.json", "--report", "r.json", "--force"], 2, "is an input too"),
    ],
)
def test_outputs_are_checked_before_anything_is_measured(
    without_cuda, save, options, status, cause
):
    save("in/a.jpg")
    files = {"rivals.svg": "mine", "r.json": '{"rows": []}'}
    for name, content in files.items():
        Path(name).write_text(content)
    result = without_cuda("bench", *options, status=status)
    assert cause in result.err
    assert result.out == ""
    assert {path.name: path.read_text() for path in Path().iterdir() if path.is_file()} == files


def test_the_charts_in_the_docs_are_those_of_the_results(without_cuda):
    without_cuda("bench", "--from", ROOT / "bench/results.json", "--charts", "c")
    made, shown = (
        {path.name: path.read_text() for path in folder.iterdir()}
        for folder in (Path("c"), ROOT / "docs/charts")
    )
    assert made == shown, "run pixrush bench --from bench/results.json --charts docs/charts --force"
