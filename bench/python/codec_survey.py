"""Times every codec call through Python, C and the command, on files unlike the standard sets.

It needs a GPU. docs/performance.md has the method.
"""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from calls import c_interface, sets
from common import add_cases_option, chosen_cases, make_parser, repeated, save_rows

import pixrush as px

BATCH_SIZES = (1, 8, 1024)
SIDE = 224
Picture = PIL.Image.Image


def turned_jpeg(picture: Picture) -> bytes:
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    return sets.saved(
        picture, "jpeg", quality=93, subsampling="4:2:2", exif=exif, restart_marker_rows=1
    )


def deep(picture: Picture) -> Any:
    return np.asarray(picture).astype(np.uint16) @ np.array([77, 150, 29], np.uint16)


WRITERS: dict[str, Callable[[Picture], bytes]] = {
    "jpeg-turned": turned_jpeg,
    "jpeg-gray": lambda p: sets.saved(p.convert("L"), "jpeg", progressive=True),
    "jpeg-cmyk": lambda p: sets.saved(p.convert("CMYK"), "jpeg"),
    "png-palette": lambda p: sets.saved(p.quantize(), "png"),
    "png-16": lambda p: sets.saved(PIL.Image.fromarray(deep(p)), "png"),
    "tiff-16": lambda p: sets.saved(PIL.Image.fromarray(deep(p)), "tiff", compression="tiff_lzw"),
    "webp-lossless": lambda p: sets.saved(p, "webp", lossless=True, method=0),
    "jpeg2000": lambda p: sets.saved(p, "jpeg2000", irreversible=True, mct=1, quality_layers=[20]),
    "bmp": lambda p: sets.saved(p, "bmp"),
}
CASES = [
    "info/jpeg-turned",
    *(f"decode/{name}" for name in WRITERS),
    "load/jpeg-turned",
    "load/png-palette",
    *(f"encode/{name}" for name in ("jpeg", "png", "tiff", "webp")),
]


def pictures() -> Iterator[Picture]:
    """Yields pictures of odd sizes, of about 0.15 megapixels."""
    for index, picture in enumerate(sets.pictures_of("hd")):
        yield picture.resize((401 + 14 * index, 371 - 10 * index), box=(300, 100, 1500, 1000))


def median_seconds(call: Callable[[], Any], seconds: float) -> float:
    call()
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def command_seconds(command: Path, call: str, name: str, files: list[bytes]) -> float:
    arguments = {
        "info": ["info"],
        "decode": ["convert", "--to=npy", "--dtype=uint8"],
        "load": ["convert", "--to=npy", f"--resize={SIDE}x{SIDE}", "--fit=cover"],
        "encode": ["convert", f"--to={name}"],
    }[call]
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        paths = [Path(folder, f"{index}.img") for index in range(len(files))]
        for path, file in zip(paths, files, strict=True):
            path.write_bytes(file)
        output = [] if call == "info" else ["-o", f"{folder}/out/"]
        start = time.perf_counter()
        subprocess.run([command, *arguments, *paths, *output], check=True, capture_output=True)
        return time.perf_counter() - start


def calls_for(library: c_interface.Library, call: str, name: str, files: list[bytes]) -> list[Any]:
    """Returns the call from Python and the call from C."""
    if call == "encode":
        encode: Callable[..., Any] = px.encode
        return [partial(encode, px.decode(files), name), library.encode(files, name)]
    if call == "load":
        return [partial(px.load, files, width=SIDE, height=SIDE), library.load(files, SIDE)]
    return [partial(getattr(px, call), files), getattr(library, call)(files)]


def main() -> None:
    parser = make_parser(__doc__, 0.2, "the time for each figure")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    add_cases_option(parser)
    arguments = parser.parse_args()
    library = c_interface.Library(arguments.build / "src/libpixrush.so")
    for case in chosen_cases(parser, arguments.cases, CASES):
        call, name = case.split("/")
        distinct = list(map(WRITERS["jpeg-turned" if call == "encode" else name], pictures()))
        row: dict[str, Any] = {"case": case, "python": [], "c": [], "command": []}
        for size in BATCH_SIZES:
            files = [bytes(memoryview(file)) for file in repeated(distinct, size)]
            seconds = [
                median_seconds(each, arguments.seconds)
                for each in calls_for(library, call, name, files)
            ]
            seconds.append(command_seconds(arguments.build / "pixrush", call, name, files))
            for interface, each in zip(("python", "c", "command"), seconds, strict=True):
                row[interface].append(round(1e3 * each, 4))
        print(row)
        save_rows(arguments.results, [row], "codec_survey", ("case",))


if __name__ == "__main__":
    main()
