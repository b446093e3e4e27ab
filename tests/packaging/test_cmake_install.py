import re
import shlex
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from programs import BUILD, ROOT, Command

PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES {language})
find_package(pixrush {version} REQUIRED)
add_executable(user {source})
target_link_libraries(user PRIVATE pixrush::pixrush)
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    Command("cmake")("--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def library(prefix):
    (found,) = prefix.glob("lib*/**/libpixrush.so.0")
    return found


def check_example(run, batch):
    assert run(*batch).out.splitlines() == list(batch.values())
    Path("empty.jpg").touch()
    result = run("empty.jpg", *batch, status=1)
    assert result.out.splitlines() == list(batch.values())
    assert re.match(r"empty\.jpg: .*not_an_image", result.err)


def build_with_cmake(prefix, version, language, source):
    shutil.copy(ROOT / "examples" / source, source)
    project = PROJECT.format(language=language, version=version, source=source)
    Path("CMakeLists.txt").write_text(project)
    Command("cmake")("-S", ".", "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    Command("cmake")("--build", "out")
    return Command("out/user")


def test_a_c_project_finds_the_package(prefix, version, batch):
    check_example(build_with_cmake(prefix, version, "C", "decode.c"), batch)


def test_a_cpp_project_finds_the_package_and_catches_its_errors(prefix, version, batch):
    demo = build_with_cmake(prefix, version, "CXX", "demo.cpp")
    assert re.search(r"Engine: .*\nRate: [1-9]", demo(".").out)
    assert demo("absent", status=1).err.splitlines()[-1].startswith("demo: ")


def test_pkg_config_gives_the_flags(library, version, batch, monkeypatch):
    monkeypatch.setenv("PKG_CONFIG_PATH", str(library.parent / "pkgconfig"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(library.parent))
    assert Command("pkg-config")("--modversion", "pixrush").out.strip() == version
    flags = shlex.split(Command("pkg-config")("--cflags", "--libs", "pixrush").out)
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    Command("cc")(*strict, ROOT / "examples/decode.c", *flags, "-o", "user")
    check_example(Command("./user"), batch)


@pytest.fixture
def build_csharp(library, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(library.parent))

    def build(name):
        sources = (ROOT / f"examples/{each}.cs" for each in (name, "Pixrush"))
        Command("mcs")("-warnaserror", *sources, f"-out:{name}.exe")
        return lambda *paths, **options: Command("mono")(f"{name}.exe", *paths, **options)

    return build


def test_the_csharp_example_runs(build_csharp, batch):
    check_example(build_csharp("Decode"), batch)


def test_the_csharp_search_finds_the_blur(build_csharp, save):
    search = build_csharp("Search")
    weights = np.array([1, 2, 6, 14, 6, 2, 1]) / 32
    sharp = save("sharp.png", "L", (64, 48))
    Image.fromarray(cv2.sepFilter2D(sharp, -1, weights, weights)).save("blurred.png")
    lines = search("sharp.png", "blurred.png").out.splitlines()
    found = [float(weight) for weight in lines[-1].removeprefix("weights:").split()]
    np.testing.assert_allclose(found, weights, atol=0.005)
    assert search("sharp.png", "absent.png", status=1).err.startswith("absent.png: io")


def test_the_command_is_installed(prefix, version):
    assert Command(prefix / "bin/pixrush")("--version").out == f"pixrush {version}\n"


def test_the_library_exports_the_public_headers_and_nothing_else(prefix, library):
    headers = "".join(path.read_text() for path in (prefix / "include/pixrush").rglob("*.h*"))
    lines = Command("nm")("-DC", "--defined-only", "--format=just-symbols", library).out
    exported = {
        re.sub(r"^(typeinfo|typeinfo name|vtable) for |\[abi:\w+\]|\(.*", "", line)
        for line in lines.splitlines()
    }
    functions = set(re.findall(r"PIXRUSH_API [^(;{]*?(\w+)\(", headers))
    classes = set(re.findall(r"(?:class|struct) PIXRUSH_API (\w+)", headers))
    in_c = {name for name in exported if "::" not in name}
    assert in_c == {name for name in functions if name.startswith("pixrush_")}
    for name in exported - in_c:
        space, owner, *member = name.split("::")
        assert space == "pixrush", name
        assert owner in classes or (member or [owner])[-1] in functions, name
        assert len(member) < 2, name
        assert all(f"{each}(" in headers for each in member if not each.startswith("~")), name
