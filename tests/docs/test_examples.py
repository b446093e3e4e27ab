"""Runs the fenced blocks of README.md and docs/*.md, on the files that conftest.py makes.

A new block needs no entry here. It may use the names in its language's prelude.
"""

import importlib.util
import json
import os
import re
from pathlib import Path

import pytest
from pages import BLOCKS, blocks_in
from programs import BUILD, ROOT, Command, python

import pixrush as px

pytestmark = pytest.mark.usefixtures("_example_files")

TESTED = {"c", "console", "cpp", "cuda", "json", "python", "sh"}
# tests/packaging builds projects with CMake.
UNTESTED = {"cmake", "text"}

PYTHON_PRELUDE = """
import pixrush as px

paths = ["a.jpg", "b.png"]
batch = px.decode(paths)
"""

# A cluster takes longer to start than all these tests together, and tests/ray_data tests with one.
# So the stages' actors run in this process.
RAY_PRELUDE = """
import os, pathlib

os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # As in tests/ray_data/conftest.py.
import pyarrow, pyarrow.parquet, ray.data
from ray.data.block import BlockAccessor
from pixrush import default_context

class Dataset:
    def __init__(self, table):
        self.table = table

    def map_batches(self, actor, fn_constructor_args, **options):
        rows, context, *rest = fn_constructor_args
        context = context | {"device": default_context().device}
        return Dataset(actor(rows, context, *rest)(self.table))

    def iter_batches(self, *, batch_size):
        yield BlockAccessor.for_block(self.table).to_numpy()

    def write_parquet(self, path):
        pyarrow.parquet.write_to_dataset(self.table, path)

def read_binary_files(folder, *, include_paths):
    files = sorted(pathlib.Path(folder).iterdir())
    columns = {"bytes": [file.read_bytes() for file in files], "path": list(map(str, files))}
    return Dataset(pyarrow.table(columns))

ray.data.read_binary_files = read_binary_files
"""

# The benchmark is shortened, and a Motion JPEG file stands in for ffmpeg's output.
SHELL_PRELUDE = """
pixrush() {
  if [[ $1 == bench && $* != *--from\\ * ]]; then set -- "$@" --seconds 0.001 --batch-size 2; fi
  "$PROGRAM" "$@"
}
build/pixrush() { pixrush "$@"; }
ffmpeg() { cat camera.mjpeg; }
"""
# These programs install, build or start something that other tests cover.
OTHER_PROGRAMS = re.compile(r"(\w+=\S* )*(cmake|compute-sanitizer|export|make|pip|python3?)\b")

CPP_PRELUDE = """
#include <fstream>
#include <iostream>
#include <pixrush/pixrush.hpp>

namespace px = pixrush;

std::vector<std::uint8_t> read_file(const char* name) {
  std::ifstream file(name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

int main() {
  px::Context context;
  const std::vector<px::Source> sources = {px::Source::file("a.jpg"), px::Source::file("b.png")};
  const px::Batch batch = context.decode(sources);
  const px::Stream stream = nullptr;
  const std::vector<std::uint8_t> jpeg_bytes = read_file("a.jpg");
  const std::vector<std::uint8_t> piece = read_file("camera.mjpeg");
"""

C_PRELUDE = """
#include <pixrush/pixrush.h>
#include <stdio.h>

int main(void) {
"""


def for_blocks(blocks):
    return pytest.mark.parametrize("block", blocks, ids=str)


def test_every_block_has_a_known_language():
    assert [str(block) for block in BLOCKS if block.language not in TESTED | UNTESTED] == []


@for_blocks([block for block in blocks_in("python") if "pixrush.ray" not in block.code])
def test_python(block):
    code = compile("\n" * (block.line - 1) + block.code, block.page, "exec")
    if "import torch" in block.code and not importlib.util.find_spec("torch"):
        pytest.skip("the example needs PyTorch")
    if '"cuda"' in block.code and px.default_context().device == "cpu":
        pytest.skip("the example needs a GPU")
    names = {}
    exec(PYTHON_PRELUDE, names)
    exec(code, names)


@pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="the examples need Ray")
def test_ray():
    """Runs the Ray blocks in one new process, since other tests fork and Ray has threads."""
    blocks = [block.code for block in blocks_in("python") if "pixrush.ray" in block.code]
    assert python("".join([RAY_PRELUDE, *blocks]))


def shell(script):
    environment = {**os.environ, "PROGRAM": str(BUILD / "pixrush"), "PIXRUSH_PROFILE": ""}
    return Command("bash")("-euo", "pipefail", "-c", SHELL_PRELUDE + script, env=environment).out


def runnable_commands(block):
    lines = block.code.replace("\\\n", "").splitlines()
    return "\n".join(line for line in lines if not OTHER_PROGRAMS.match(line))


@for_blocks([block for block in blocks_in("sh") if runnable_commands(block)])
def test_shell(block):
    shell(runnable_commands(block))


@for_blocks(blocks_in("console"))
def test_a_transcript_matches_the_output(block):
    commands = re.findall(r"^\$ (.*)", block.code, re.MULTILINE)
    assert shell("\n".join(commands)) == re.sub(r"(?m)^\$ .*\n", "", block.code)


@for_blocks(blocks_in("json"))
def test_json(block):
    json.loads(block.code)


@pytest.mark.parametrize(
    ("language", "compiler", "standard", "prelude"),
    [("cpp", "c++", "c++20", CPP_PRELUDE), ("c", "cc", "c99", C_PRELUDE)],
    ids=["cpp", "c"],
)
def test_compiled(language, compiler, standard, prelude):
    """Compiles all blocks as scopes of one main(), since the headers take most of the time."""
    includes = re.compile(r"^#include .*", re.MULTILINE)
    blocks = blocks_in(language)
    headers = [f"{line}\n" for block in blocks for line in includes.findall(block.code)]
    scopes = [f'{{\n#line {b.line} "{b.page}"\n{includes.sub("", b.code)}}}\n' for b in blocks]
    source = Path(f"examples.{language}")
    source.write_text("".join([*headers, prelude, *scopes, "}\n"]), encoding="utf-8")
    library = BUILD / "src"
    flags = [f"-std={standard}", "-O0", "-Werror", "-pedantic", f"-I{ROOT / 'include'}"]
    linking = [f"-L{library}", f"-Wl,-rpath,{library}", "-lpixrush"]
    Command(compiler)(*flags, source, *linking, "-o", "examples")
    assert Command("./examples")().err == ""


@for_blocks(blocks_in("cuda"))
def test_an_excerpt_matches_its_file(block):
    """An excerpt's first line names the file, and a line of three dots stands for omitted code."""
    name, _, excerpt = block.code.partition("\n")
    rest = (ROOT / name.removeprefix("// ")).read_text(encoding="utf-8")
    for piece in re.split(r"(?m)^ *\.\.\.\n", excerpt):
        assert piece in rest
        rest = rest.partition(piece)[2]
