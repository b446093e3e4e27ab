"""Checks that each layer of the C++ sources includes only the layers below it.

It also checks that no code outside a format's folder and the registries names that format.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePath

ROOT = Path(__file__).resolve().parent.parent
SUFFIXES = (".h", ".hpp", ".cpp", ".cu", ".cuh")

# From the bottom up. Each entry is a folder or a file, and a file belongs to the longest entry that
# holds it. The folders that one `*` matches may not include each other.
LAYERS = (
    "include",
    "src/core",
    "src/options",
    "src/gpu/driver",
    "src/gpu/device",
    "src/gpu/memory",
    "src/gpu/transfer",
    "src/pixel",
    "src/icc",
    "src/plan",
    "src/codec",
    "src/deflate",
    "src/formats/*",
    "src/formats/tiff",
    "src/formats",
    "src/ops",
    "src/ops/*",
    "src/ops/adjust",
    "src/ops/tensor",
    "src/ops/registry.cpp",
    "src/runtime",
    "src/pipeline/decode",
    "src/pipeline/encode",
    "src/pipeline/operate",
    "src/pipeline/load",
    "src/pipeline/loader",
    "src/expect",
    "src/api",
    "src/api/c",
    "bench/images",
    "bench/variants",
    "bench/measure",
    "bench/report",
    "bench/codecs",
    "bench/rivals",
    "bench/cases",
    "cli/common",
    "cli/metadata",
    "cli/formats/*",
    "cli/formats",
    "cli/io",
    "cli/*",
    "cli/bench/standard",
    "cli",
    "python/native",
)
# Only these may include a format's own headers, or name one of its enumerators.
FORMAT_AWARE = ("include", "src/formats", "cli/formats", "bench", "cli/bench/standard")
FORMAT_NAME = re.compile(r'#include "(?:cli/)?formats/\w+/[^"]+"|\b(?:Format|FileKind)::[a-z]\w*')


def layer_of(file: PurePath) -> tuple[int, PurePath]:
    """Returns the rank of a file's layer, and the folder or file that stands for the layer."""
    for holder in (file, *file.parents[:-1]):
        family = [] if holder == file else [f"{holder.parent}/*"]
        for entry in (str(holder), *family):
            if entry in LAYERS:
                return LAYERS.index(entry), holder
    raise SystemExit(f"{file}: add its folder to LAYERS in scripts/check_layers.py")


def violations(root: Path, file: PurePath) -> Iterator[str]:
    text = (root / file).read_text()
    rank, layer = layer_of(file)
    for name in re.findall(r'^#include "(.+)"', text, re.MULTILINE):
        candidates = (file.parent / name, PurePath("src", name), PurePath(name))
        # The public headers are the lowest layer, and only the tests supply the emulator's header.
        for header in [path for path in candidates if (root / path).is_file()][:1]:
            other_rank, other = layer_of(header)
            if other != layer and other_rank >= rank:
                yield f"{file}: {layer} may not include {header}"
    if not any(file.is_relative_to(folder) for folder in FORMAT_AWARE):
        for name in FORMAT_NAME.findall(text):
            yield f"{file}: {name} belongs in the format's folder"


def check(root: Path) -> list[str]:
    folders = sorted({entry.split("/")[0] for entry in LAYERS})
    files = sorted(path for folder in folders for path in (root / folder).rglob("*"))
    sources = [path.relative_to(root) for path in files if path.suffix in SUFFIXES]
    return [message for source in sources for message in violations(root, source)]


if __name__ == "__main__":
    sys.exit("\n".join(check(ROOT)) or None)
