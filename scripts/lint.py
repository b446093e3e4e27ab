"""Runs clang-format and clang-tidy on all C++ and CUDA sources of a configured test build.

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
FOLDERS = ("bench", "cli", "examples", "include", "src", "tests")
SUFFIXES = (".cpp", ".hpp", ".cu", ".cuh")


def sources() -> list[Path]:
    return sorted(
        path for name in FOLDERS for path in (ROOT / name).rglob("*") if path.suffix in SUFFIXES
    )


def write_database(build: Path) -> list[str]:
    """Keeps one command for each C++ file, since some are built twice. Returns the files."""
    commands = json.loads((build / "compile_commands.json").read_text())
    by_file = {each["file"]: each for each in commands if each["file"].endswith(".cpp")}
    (build / "lint").mkdir(exist_ok=True)
    (build / "lint/compile_commands.json").write_text(json.dumps(list(by_file.values())))
    return sorted(by_file)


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

    files = [file for file in write_database(arguments.build) if arguments.only in file]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(lambda file: tidy(arguments.build, file), files))
    print(f"clang-tidy: {passed} of {len(files)} files are clean")
    return 0 if formatted and passed == len(files) else 1


if __name__ == "__main__":
    sys.exit(main())
