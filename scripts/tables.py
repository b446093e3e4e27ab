"""Writes the tables of figures in the docs from bench/results.json.

Each table is between `<!-- table: NAME -->` and `<!-- end -->`.
"""

import argparse
import json
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PAGES = (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))

# A case that nvJPEG cannot run is compared with its figure for the most similar case.
SUBSTITUTE_CASES = {"decode/lossless/7": "decode/lossless/1", "decode/hd/nv12": "decode/hd/pinned"}

CODEC_CASES = ("decode/", "encode/")
TRACKING_KERNELS = "track/hd/threads-"
BLENDS = {
    "blend/uhd": "Planned",
    "blend/uhd/waits": "With waits",
    "blend/uhd/allocations": "With waits and allocations",
}

# The name of each rival, by the start of its rows' `impl`.
RIVALS = {
    "nvjpeg": "nvJPEG",
    "nvimgcodec": "nvImageCodec",
    "dali": "DALI",
    "opencv": "OpenCV",
    "torchvision": "torchvision",
    "npp": "NPP",
    "openslide": "OpenSlide",
}

Row = dict[str, Any]


def is_png(case: str) -> bool:
    return "-png" in case or "/screens" in case


class Results:
    def __init__(self, document: dict[str, Any], field: str = "rows") -> None:
        self.document = document
        self.rows: list[Row] = self.document[field]

    def cases(self, impl: str, prefix: str | tuple[str, ...] = "") -> list[str]:
        """Returns the cases that start with `prefix` and have a row that starts with `impl`."""
        cases = (r["case"] for r in self.rows if r["impl"].startswith(impl))
        return [case for case in dict.fromkeys(cases) if case.startswith(prefix)]

    def best(self, case: str, impl: str) -> Row:
        rows = (r for r in self.rows if r["case"] == case and r["impl"].startswith(impl))
        return max(rows, key=lambda row: row["per_second"])

    def rate(self, case: str, impl: str) -> str:
        return f"{self.best(case, impl)['per_second']:,.0f}"

    def milliseconds(self, case: str, impl: str) -> str:
        measured = case in self.cases(impl)
        return f"{1e3 / self.best(case, impl)['per_second']:.2f}" if measured else "refused"

    def microseconds(self, case: str, impl: str = "pixrush") -> str:
        return f"{1e6 / self.best(case, impl)['per_second']:,.1f}"

    def share(self, case: str) -> str:
        row = self.best(case, "pixrush")
        return f"{row['per_second'] / row['limit_per_second']:.0%} of {row['limit']}"

    def beside_rival(self, case: str) -> list[str]:
        """Returns pixrush's rate, the rival's name and rate, and their ratio."""
        ours = self.rate(case, "pixrush")
        for impl, name in RIVALS.items():
            if case in self.cases(impl):
                return [ours, f"{name}: {self.rate(case, impl)}", f"{self.ratio(case, impl):.1f}"]
        return [ours, "", ""]

    def ratio(self, case: str, rival: str) -> float:
        return float(
            self.best(case, "pixrush")["per_second"] / self.best(case, rival)["per_second"]
        )


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *rows])


def machine(results: Results) -> str:
    facts = results.document
    return (
        f"Measured at commit `{facts['commit']}` on an {facts['gpu']} with {facts['cores']} host "
        f"cores. The board idles at {facts['idle_watts']:.0f} W, and CUDA took "
        f"{facts['start_up_seconds']:.2f} s to start.\nThe link carries "
        f"{facts['upload_bytes_per_second'] / 1e9:.1f} GB/s to the GPU, and "
        f"{facts['download_bytes_per_second'] / 1e9:.1f} GB/s back."
    )


def plain_calls(results: Results) -> str:
    calls = Results(results.document, "plain_calls")
    title = f"Images a second, {results.document['plain_calls_gpu']}"
    return table(
        [title, "pixrush", "Rival at its best", "Ratio", "Cores, pixrush"],
        (
            [
                f"`{case}`",
                *calls.beside_rival(case),
                f"{calls.best(case, 'pixrush')['host_cores']:.1f}",
            ]
            for case in calls.cases("pixrush")
        ),
    )


def labelled(results: Results, gpu: str, labels: dict[str, tuple[str, str]]) -> str:
    """`labels` has the job of each case, and how it is called."""
    return table(
        [f"Images a second, {gpu}", "Called as", "pixrush", "Rival at its best", "Ratio"],
        ([*label, *results.beside_rival(case)] for case, label in labels.items()),
    )


def plain_headline(results: Results) -> str:
    imagenet = "Decoding ImageNet files"
    labels = {
        "decode/imagenet/128": (imagenet, "`decode`, 128 a call"),
        "decode/imagenet/128/in-flight": (imagenet, "`submit_decode`, 4 such calls in flight"),
        "decode/imagenet/1": (imagenet, "`decode`, one a call"),
        "decode/imagenet/threads": (imagenet, "`decode`, one a call on 16 threads"),
        "decode/hd/128": ("Decoding 1080p photographs", "`decode`, 128 a call"),
        "decode/tiff-lzw/32": ("Decoding 1080p TIFF with LZW", "`decode`, 32 a call"),
        "decode/slide": ("Patches of a whole slide", "`decode`, 1,024 a call"),
        "encode/hd/1": ("Encoding 1080p photographs", "`encode`, one a call"),
        "loader/imagenet": ("Random crops of ImageNet files", "`Loader` on paths, 256 a batch"),
        "loader/imagenet/rand-augment": ("Those with RandAugment", "The same"),
    }
    calls = Results(results.document, "plain_calls")
    return labelled(calls, results.document["plain_calls_gpu"], labels)


def headline(results: Results) -> str:
    pinned, pixels = "C++, in flight, from pinned memory", "C++, in flight"
    labels = {
        "decode/hd/pinned": ("Decoding 1080p photographs", pinned),
        "decode/uhd/pinned": ("Decoding 4K photographs", pinned),
        "decode/web/pinned": ("Decoding ImageNet-like files", pinned),
        "decode/hd-progressive": ("Decoding progressive 1080p", pinned),
        "decode/lossless/1": ("Decoding lossless CT, MR and X-ray", pinned),
        "encode/uhd": ("Encoding 4K photographs", pixels),
        "encode/web": ("Encoding ImageNet-like files", pixels),
        "decode/hd-png": ("Decoding 1080p photographs in PNG", pinned),
        "decode/screens": ("Decoding screenshots in PNG", pinned),
        "encode/hd-png": ("Encoding 1080p photographs to PNG", pixels),
        "load/web": ("Loading ImageNet-like files for a model", "Python, in flight, from `bytes`"),
        "filter/u8c3/7": ("Filtering 4K RGB with 7 x 7 weights", "C++, one a call on a stream"),
    }
    return labelled(results, results.document["gpu"], labels)


def batch_cases(results: Results, prefix: str = "") -> list[str]:
    return [case for case in results.cases("nvjpeg", prefix) if not case.endswith("/single")]


def jpeg_decodes(results: Results) -> list[str]:
    return [case for case in results.cases("pixrush", "decode") if not is_png(case)]


def rates(results: Results) -> str:
    def cells(case: str) -> list[str]:
        rival_case = SUBSTITUTE_CASES.get(case, case)
        ours, rival = results.best(case, "pixrush"), results.best(rival_case, "nvjpeg")
        return [
            f"`{case}`",
            *(f"{row['per_second']:,.0f}" for row in (ours, rival)),
            rival["impl"].removeprefix("nvjpeg-") + ("" if case == rival_case else ", stand-in"),
            f"{ours['per_second'] / rival['per_second']:.1f}",
            f"{ours['host_cores']:.1f}",
        ]

    return table(
        ["Images a second", "pixrush", "nvJPEG", "Its best way", "Ratio", "Cores, pixrush"],
        (cells(case) for case in jpeg_decodes(results) if not case.endswith(("/single", "/cpu"))),
    )


def crafted(results: Results) -> str:
    def cell(run: Row) -> str:
        outcome = run["outcome"]
        return f"{run['seconds']:.2f}, " + (
            outcome if outcome in ("cuda", "cpu") else f"`{outcome}`"
        )

    return table(
        ["Seconds, and the engine or the error", "KB", "With a GPU", "Without"],
        (
            [
                f"`{entry['file']}`",
                f"{entry['bytes'] / 1e3:,.0f}",
                cell(entry["cuda"]),
                cell(entry["cpu"]),
            ]
            for entry in results.document["crafted"]
        ),
    )


def scale(results: Results) -> str:
    return table(
        ["One call", "Milliseconds", "Results, MiB", "Workspace, MiB", "Pinned, MiB"],
        (
            [
                "{images:,} {} of {width} x {height}".format(entry["format"].upper(), **entry),
                f"{1e3 * entry['seconds']:.1f}",
                *(
                    f"{entry[f'{kind}_bytes'] / 2**20:,.0f}"
                    for kind in ("output", "workspace", "pinned")
                ),
            ]
            for entry in results.document["scale"]
        ),
    )


def latency(results: Results) -> str:
    return table(
        ["Milliseconds", "pixrush", "nvJPEG", "libjpeg-turbo"],
        (
            [
                f"`{case}`",
                *(results.milliseconds(case, i) for i in ("pixrush", "nvjpeg", "libjpeg-turbo")),
            ]
            for case in jpeg_decodes(results)
            if case.endswith("/single")
        ),
    )


COSTS: dict[str, Callable[[Row], str]] = {
    "CPU µs": lambda row: f"{1e6 * row['host_cores'] / row['per_second']:.0f}",
    "mJ": lambda row: f"{1e3 * row['joules']:.2f}",
    "Workspace, MiB": lambda row: f"{row['workspace_bytes'] / 2**20:.0f}",
}


def costs(results: Results) -> str:
    def cells(case: str) -> list[str]:
        both = [results.best(case, impl) for impl in ("pixrush", "nvjpeg")]
        return [
            f"`{case}`",
            *(COSTS[cost](row) for cost in ("CPU µs", "mJ") for row in both),
            COSTS["Workspace, MiB"](both[0]),
        ]

    header = ["CPU µs, pixrush", "CPU µs, nvJPEG", "mJ, pixrush", "mJ, nvJPEG", "Workspace, MiB"]
    return table(["Case", *header], map(cells, batch_cases(results)))


def comparison(
    results: Results, name: str, decimals: int, prefix: str | tuple[str, ...] = ""
) -> str:
    rival = name.lower()
    return table(
        ["Images a second", "pixrush", name, "Ratio", "Cores, pixrush", f"Cores, {name}"],
        (
            [
                f"`{case}`",
                *(results.rate(case, impl) for impl in ("pixrush", rival)),
                f"{results.ratio(case, rival):.{decimals}f}",
                *(f"{results.best(case, impl)['host_cores']:.1f}" for impl in ("pixrush", rival)),
            ]
            for case in results.cases(rival, prefix)
            if not case.endswith("/single")
        ),
    )


def cpu(results: Results) -> str:
    return comparison(results, "libjpeg-turbo", 2, "decode")


def encoding(results: Results) -> str:
    return comparison(results, "nvJPEG", 1, "encode")


def converting(results: Results) -> str:
    return comparison(results, "libjpeg-turbo", 1, "convert")


def python(results: Results) -> str:
    return comparison(results, "torchvision", 1, "python/")


def upload(results: Results) -> str:
    return comparison(results, "cudaMemcpy", 1)


def png(results: Results) -> str:
    return comparison(results, "OpenCV", 0, CODEC_CASES)


def png_latency(results: Results) -> str:
    return table(
        ["Milliseconds", "pixrush", "OpenCV"],
        (
            [f"`{case}`", *(results.milliseconds(case, impl) for impl in ("pixrush", "opencv"))]
            for case in results.cases("opencv", CODEC_CASES)
            if case.endswith("/single")
        ),
    )


def png_sizes(results: Results) -> str:
    return table(
        ["KB in all", "pixrush", "OpenCV's default", "libpng's default"],
        (
            [f"`{name}`", *(f"{sizes[i] / 1e3:,.0f}" for i in ("pixrush", "opencv", "libpng"))]
            for name, sizes in results.document.get("png_bytes", {}).items()
        ),
    )


def png_costs(results: Results) -> str:
    return table(
        ["Case", *COSTS],
        (
            [f"`{case}`", *(cost(results.best(case, "pixrush")) for cost in COSTS.values())]
            for case in results.cases("opencv", CODEC_CASES)
            if not case.endswith("/single")
        ),
    )


def filters(results: Results) -> str:
    return table(
        ["Microseconds", "pixrush", "NPP", "Ratio", "Share of the limit"],
        (
            [
                f"`{case}`",
                *(results.microseconds(case, impl) for impl in ("pixrush", "npp")),
                f"{results.ratio(case, 'npp'):.2f}",
                results.share(case),
            ]
            for case in results.cases("npp")
        ),
    )


def halves(results: Results) -> str:
    def gain(side: str) -> str:
        half, single = (results.best(f"filter/{t}/{side}", "pixrush") for t in ("f16", "f32"))
        return f"{half['per_second'] / single['per_second']:.2f}"

    sides = [case.rpartition("/")[2] for case in results.cases("pixrush", "filter/f16/")]
    return table(
        ["Kernel", *(f"{side} x {side}" for side in sides)],
        [["Rate of `f16` over `f32`", *map(gain, sides)]],
    )


def operators(results: Results) -> str:
    elsewhere = (TRACKING_KERNELS, "blend/uhd/", "load/", *results.cases("npp"))
    cases = [row["case"] for row in results.rows if "limit" in row]
    return table(
        ["Case", "Microseconds", "Share of the limit"],
        (
            [f"`{case}`", results.microseconds(case), results.share(case)]
            for case in cases
            if not case.startswith(elsewhere)
        ),
    )


def operator_calls(results: Results) -> str:
    calls = Results(results.document, "operator_calls")
    title = f"Microseconds, {results.document['operator_calls_gpu']}"
    return table(
        [title, "pixrush", "CV-CUDA at its best", "Ratio"],
        (
            [
                f"`{case}`",
                calls.microseconds(case),
                calls.microseconds(case, "cv-cuda"),
                f"{calls.ratio(case, 'cv-cuda'):.2f}",
            ]
            for case in calls.cases("pixrush")
        ),
    )


def codec_survey(results: Results) -> str:
    def times(milliseconds: list[float]) -> str:
        return " / ".join(f"{each:,.0f}" if each >= 100 else f"{each:.3g}" for each in milliseconds)

    return table(
        [
            f"Milliseconds for 1 / 8 / 1,024 files, {results.document['plain_calls_gpu']}",
            "Python",
            "C",
            "Command",
        ],
        (
            [f"`{row['case']}`", *(times(row[name]) for name in ("python", "c", "command"))]
            for row in results.document["codec_survey"]
        ),
    )


def operator_survey(results: Results) -> str:
    rows = results.document["operator_survey"]

    def cells(case: str) -> list[str]:
        """Returns the time on RGB bytes, and the range of the shares over all kinds of samples."""
        own = [row for row in rows if row["case"] == case]
        rgb = next(row for row in own if row["samples"] == "uint8 x 3")
        shares = [100 * row["share"] for row in own]
        return [f"{rgb['microseconds']:,.0f}", f"{min(shares):.0f} to {max(shares):.0f}%"]

    title = f"Microseconds on RGB bytes, {results.document['operator_survey_gpu']}"
    return table(
        [title, "`one-small`", "`256small`", "Share of memory", "`uhd`", "Share of memory"],
        (
            [
                f"`{name}`",
                cells(f"{name}/one-small")[0],
                *cells(f"{name}/256small"),
                *cells(f"{name}/uhd"),
            ]
            for name in dict.fromkeys(row["case"].split("/")[0] for row in rows)
        ),
    )


def loader_memory(results: Results) -> str:
    rows = results.document["loader_memory"]
    return table(
        [f"Images, {results.document['loader_memory_gpu']}", "Most memory until then, GB"],
        ([f"{row['images']:,}", f"{row['peak_bytes'] / 1e9:.2f}"] for row in rows),
    )


def tracking_kernels(results: Results) -> str:
    def both(window: str, count: str) -> str:
        cases = (f"{TRACKING_KERNELS}{kernel}/{window}/{count}" for kernel in ("warp", "one"))
        return " / ".join(f"{1e6 / results.best(c, 'pixrush')['per_second']:,.0f}" for c in cases)

    grid = [case.split("/")[-2:] for case in results.cases("pixrush", TRACKING_KERNELS)]
    windows, counts = (list(dict.fromkeys(cell[axis] for cell in grid)) for axis in (0, 1))
    return table(
        ["Microseconds, a warp / one thread", *(f"{int(count):,} points" for count in counts)],
        ([f"Window {window}", *(both(window, count) for count in counts)] for window in windows),
    )


def loading(results: Results) -> str:
    return table(
        ["Case", "Way", "Images a second", "Cores", "Share of the limit"],
        (
            [
                f"`{row['case']}`",
                f"{row['impl']}: {row['setup']}",
                f"{row['per_second']:,.0f}",
                f"{row['host_cores']:.1f}",
                results.share(row["case"]) if "limit" in row else "",
            ]
            for row in results.rows
            if row["case"].startswith("load/")
        ),
    )


def cpu_operators(results: Results) -> str:
    ratios: dict[str, list[float]] = {}
    for case in results.cases("opencv", "cpu/"):
        ratios.setdefault(case.split("/")[1], []).append(results.ratio(case, "opencv"))
    return table(
        ["Rate over OpenCV's", "Cases", "Least", "Median", "Most"],
        (
            [f"`cpu/{name}`", str(len(values)), *(f"{f(values):.2f}" for f in (min, median, max))]
            for name, values in ratios.items()
        ),
    )


def speed_and_power(results: Results, first: str, labels: dict[str, str]) -> str:
    def cells(case: str) -> list[str]:
        row = results.best(case, "pixrush")
        rate, joules, idle = row["per_second"], row["joules"], results.document["idle_watts"]
        return [
            labels[case],
            f"{rate:,.0f}",
            f"{joules * rate:.0f}" if joules else "unavailable",
            f"{1e3 * joules:,.1f}" if joules else "unavailable",
            f"{1e3 * (joules - idle / rate):,.1f}" if joules and idle else "unavailable",
            f"{row['host_cores']:.1f}",
        ]

    measured = results.cases("pixrush")
    return table(
        [first, "Calls a second", "Watts", "mJ a call", "Above idle, mJ", "Cores"],
        (cells(case) for case in labels if case in measured),
    )


def blending_power(results: Results) -> str:
    return speed_and_power(results, "Form", BLENDS)


def convolution_power(results: Results) -> str:
    sides = [case.rpartition("/")[2] for case in results.cases("pixrush", "filter/f16/")]
    labels = {
        f"filter/{dtype}/{side}": f"{side} x {side}, {name}"
        for side in sides
        for dtype, name in (("f32", "float"), ("f16", "half"))
    }
    return speed_and_power(results, "Kernel", labels)


def tracking_power(results: Results) -> str:
    labels = {
        f"{TRACKING_KERNELS}{kernel}/{window}/{count}": f"Window {window}, {count:,} points, {name}"
        for window in (3, 21)
        for count in (1000, 30_000)
        for kernel, name in (("warp", "a warp"), ("one", "one thread"))
    }
    return speed_and_power(results, "Work", labels)


def accuracy(results: Results) -> str:
    rows = results.document["placement"]
    jobs: dict[str, dict[str, float]] = {}
    for row in rows:
        jobs.setdefault(row["job"], {})[row["engine"]] = row["seconds"]
    ratios = []
    for times in jobs.values():
        auto, best = times.pop("auto"), min(times.values())
        ratios.append(1 if auto - best < 20e-6 else auto / best)
    errors = [abs(row["predicted_seconds"] / row["seconds"] - 1) for row in rows]
    figures = {
        "Jobs on which `auto` takes at most 1.15 times the best engine's time": (
            f"{sum(ratio <= 1.15 for ratio in ratios)} of {len(ratios)}"
        ),
        "Its worst ratio": f"{max(ratios):.2f}",
        "Median error of a prediction": f"{median(errors):.0%}",
        "Predictions within 35%": f"{sum(error <= 0.35 for error in errors)} of {len(errors)}",
        "Largest error": f"{max(errors):.0%}",
        "Calibration, seconds": f"{results.document['calibration_seconds']:.1f}",
    }
    return table(["Measure", results.document["gpu"]], map(list, figures.items()))


def beside_model(results: Results) -> str:
    rows = results.document["beside_model"]
    alone = {
        (row["side"], row["asked_per_second"]): row["products_per_second"]
        for row in rows
        if row["engine"] == "none"
    }

    def cells(row: Row) -> list[str]:
        side, asked = row["side"], row["asked_per_second"]
        return [
            f"{side} x {side}, {1e3 / alone[side, asked]:.1f} ms each",
            f"`{row['engine']}`",
            f"{row['images_per_second']:,} of {asked:,}",
            f"{1 - row['products_per_second'] / alone[side, asked]:.1%}",
            f"{row['host_cores']:.1f}",
        ]

    return table(
        ["Products", "Engine", "Images a second", "Products lost", "Cores"],
        (cells(row) for row in rows if row["engine"] != "none"),
    )


def hardware_pixels(results: Results) -> str:
    return table(
        ["Set", "Samples that differ", "Mean difference, levels", "Largest"],
        (
            [
                f"`{name}`",
                f"{difference['differing_share']:.0%}",
                f"{difference['mean_levels']:.2f}",
                str(difference["most_levels"]),
            ]
            for name, difference in results.document["hardware_pixels"].items()
        ),
    )


TABLES: dict[str, Callable[[Results], str]] = {
    make.__name__: make
    for make in (
        machine,
        plain_headline,
        headline,
        plain_calls,
        codec_survey,
        rates,
        latency,
        crafted,
        scale,
        costs,
        cpu,
        encoding,
        converting,
        python,
        upload,
        png,
        png_latency,
        png_sizes,
        png_costs,
        filters,
        halves,
        operators,
        operator_calls,
        operator_survey,
        tracking_kernels,
        loading,
        loader_memory,
        cpu_operators,
        blending_power,
        convolution_power,
        tracking_power,
        accuracy,
        beside_model,
        hardware_pixels,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a page is out of date")
    check = parser.parse_args().check
    results = Results(json.loads((ROOT / "bench/results.json").read_text()))
    for page in PAGES:
        before = page.read_text(encoding="utf-8")
        after = re.sub(
            r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)",
            lambda found: f"{found[1]}{TABLES[found[2]](results)}\n{found[3]}",
            before,
            flags=re.DOTALL,
        )
        if after != before and check:
            print(f"{page.name} does not match bench/results.json; run scripts/tables.py")
            return 1
        if after != before:
            page.write_text(after, encoding="utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
