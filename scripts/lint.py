"""Runs clang-format and clang-tidy on all C, C++ and CUDA sources of a configured test build.

clang-tidy reads the kernels as C++, through the emulator.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("bench", "cli", "examples", "include", "python", "src", "tests")
SUFFIXES = (".c", ".h", ".cpp", ".hpp", ".cu", ".cuh")
# The unit in which each folder's sources are read.
UNITS = {
    "src": "library.cpp",
    "bench": "tools.cpp",
    "cli": "tools.cpp",
    "python": "module.cpp",
    "tests": "tests.cpp",
}
# The first six define functions that others define too. The last includes CLI11, which takes
# longer in a larger unit.
APART = (
    "cuda_driver.cpp",
    "without_cuda.cpp",
    "without_nvjpeg.cpp",
    "raw_format.cpp",
    "bench_main.cpp",
    "make_samples.cpp",
    "run.cpp",
)
KERNELS = "kernels.cpp"


def sources() -> list[Path]:
    return sorted(
        path for name in FOLDERS for path in (ROOT / name).rglob("*") if path.suffix in SUFFIXES
    )


def includes(files: Iterable[Path]) -> str:
    return "".join(f'#include "{file}" // NOLINT\n' for file in files)


def compiled_files(build: Path) -> Iterable[tuple[Path, str]]:
    """Each source that the host compiler reads, with its command."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        is_generated = file.name in ("stubs.cpp", "cmake_pch.hxx.cxx")
        if file.suffix == ".cu" or is_generated or "site-packages" in file.parts:
            continue
        # Clang cannot read GCC's precompiled headers.
        command = re.sub(r" -Winvalid-pch| -include \S+cmake_pch.hxx", "", entry["command"])
        if file.is_relative_to(build.resolve()):  # A unit of several sources.
            for name in re.findall(r'^#include "(.*)"', file.read_text(), re.MULTILINE):
                yield Path(name), command
        else:
            yield file, command


def write_units(build: Path, only: str) -> list[str]:
    """Writes the files for clang-tidy to read and their commands, and returns the files.

    Nearly all of its time goes into system headers, so sources that share those are read as one.
    """
    groups: dict[str, dict[Path, list[str]]] = {}
    for file, line in compiled_files(build):
        name = UNITS.get(file.relative_to(ROOT).parts[0], file.name)
        if file.suffix == ".cu":
            name = KERNELS
        if only in str(file):
            command = shlex.split(line.partition(" -o ")[0].replace("-isystem ", "-isystem"))
            groups.setdefault(file.name if file.name in APART else name, {}).setdefault(
                file, command
            )

    folder = build.resolve() / "lint"
    folder.mkdir(exist_ok=True)
    units = []
    for name, commands in groups.items():
        unit = folder / name
        unit.write_text(includes(sorted(commands)))
        flags = dict.fromkeys(flag for command in commands.values() for flag in command)
        flags.pop("-fsanitize=thread", None)  # It cannot be combined with the other sanitizers.
        arguments = [*flags, "-Wno-shadow", "-c", name]
        units.append({"directory": str(folder), "file": str(unit), "arguments": arguments})
    (folder / "compile_commands.json").write_text(json.dumps(units))
    return sorted((str(folder / name) for name in groups), key=os.path.getsize, reverse=True)


def tidy(build: Path, file: str) -> bool:
    command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
    result = subprocess.run(
        [*command, "-p", build / "lint", file], capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--format", action="store_true", help="rewrite the files, and only that")
    parser.add_argument("--only", default="", help="tidy the files whose path contains this")
    arguments = parser.parse_args()

    mode = ["-i"] if arguments.format else ["--dry-run", "--Werror"]
    formatted = subprocess.run(["clang-format-19", *mode, *sources()], check=False).returncode == 0
    if arguments.format:
        return 0 if formatted else 1

    files = write_units(arguments.build, arguments.only)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(lambda file: tidy(arguments.build, file), files))
    print(f"clang-tidy: {passed} of {len(files)} units are clean")
    return 0 if formatted and passed == len(files) else 1


if __name__ == "__main__":
    sys.exit(main())
