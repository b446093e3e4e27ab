"""Runs clang-format and clang-tidy on all C, C++ and CUDA sources of a configured test build.

clang-tidy reads the kernels as C++, through the emulator.
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("bench", "cli", "examples", "include", "python", "src", "tests")
SUFFIXES = (".c", ".h", ".cpp", ".hpp", ".cu", ".cuh")


def sources() -> list[Path]:
    return sorted(
        path for name in FOLDERS for path in (ROOT / name).rglob("*") if path.suffix in SUFFIXES
    )


def write_units(build: Path, only: str) -> list[str]:
    """Writes the files for clang-tidy to read and their commands, and returns the files.

    Nearly all of its time goes into system headers, so the sources that share their flags are read
    as one. Each kernel stays apart, since they all name their constants alike.
    """
    entries = json.loads((build / "compile_commands.json").read_text())
    groups: dict[tuple[str, str], list[str]] = {}
    for file, entry in {each["file"]: each for each in reversed(entries)}.items():
        if file.endswith((".c", ".cpp")) and "site-packages" not in file and only in file:
            flags = entry["command"].partition(" -o ")[0]
            groups.setdefault((flags, file if file.endswith(".cu.cpp") else ""), []).append(file)

    folder = build.resolve() / "lint"
    folder.mkdir(exist_ok=True)
    units = []
    for number, ((flags, _), files) in enumerate(groups.items()):
        unit = folder / f"{number}{Path(files[0]).suffix}"
        unit.write_text("".join(f'#include "{file}" // NOLINT\n' for file in sorted(files)))
        command = f"{flags} -Wno-shadow -c {unit.name}"
        units.append({"directory": str(folder), "file": str(unit), "command": command})
    (folder / "compile_commands.json").write_text(json.dumps(units))
    return sorted((unit["file"] for unit in units), key=os.path.getsize, reverse=True)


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
