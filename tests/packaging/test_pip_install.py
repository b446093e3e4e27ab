import os
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from programs import BUILD, ROOT, Command, python

DECODE = """
    import importlib.metadata, sys
    import pixrush as px

    print(px.__version__, importlib.metadata.version("pixrush"))
    for name, pixels in zip(sys.argv[1:], px.download(px.decode(sys.argv[1:]))):
        print(f"{name}: {pixels.shape[1]} x {pixels.shape[0]}, sum {pixels.sum()}")
"""

# The test build has already compiled and run the same sources with optimisation. These tests check
# only the packaging, so the code is not optimised.
FAST_BUILD_FLAGS = "-DCMAKE_CXX_FLAGS_RELEASE=-O0"


def check_installation(interpreter, requirement, version, batch):
    """Installs into a new environment and checks it. Returns the environment's bin folder."""
    Command(interpreter)("-m", "venv", "env")
    programs = Path("env/bin").resolve()
    Command(programs / "pip")("install", "-q", requirement)
    printed = python(DECODE, *batch, program=programs / "python")
    assert printed == [f"{version} {version}", *batch.values()]
    assert Command(programs / "pixrush")("--version").out == f"pixrush {version}\n"
    return programs


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """The folder that `make wheel` fills, and the interpreters that it has found."""
    dist = tmp_path_factory.mktemp("dist")
    architectures = Command(ROOT / "scripts/gpu-architectures")().out.strip()
    settings = [f"BUILD={BUILD}", f"DIST={dist}", f"ARCHITECTURES={architectures}"]
    environment = {
        **os.environ,
        "CMAKE_ARGS": f"{FAST_BUILD_FLAGS} -DCMAKE_CUDA_FLAGS=--Ofast-compile=max",
        "WHEEL_BUILD": str(BUILD / "quick-wheel"),
    }
    printed = Command("make")("-C", ROOT, "wheel", *settings, env=environment).out
    return dist, dict(re.findall(r"the wheel for Python (3\.\d+).* with (.*)", printed))


@pytest.mark.parametrize("tag", ["cp311-cp311", "cp312-abi3"])
def test_a_wheel_installs_and_bundles_its_libraries(wheels, version, batch, save, tag):
    dist, interpreters = wheels
    matching = [path for v, path in interpreters.items() if (v == "3.11") == ("cp311" in tag)]
    if not matching:
        pytest.skip(f"no Python for {tag} is installed")
    (wheel,) = dist.glob(f"pixrush-{version}-{tag}-manylinux*.whl")
    programs = check_installation(matching[0], wheel, version, batch)

    names = zipfile.ZipFile(wheel).namelist()
    assert {"pixrush/py.typed", "pixrush/_core.pyi"} <= set(names)
    assert {name.split("/")[0] for name in names} == {
        "pixrush",
        "pixrush.libs",
        f"pixrush-{version}.dist-info",
    }
    (module,) = Path("env").glob("lib/*/site-packages/pixrush/_core.*so")
    needed = re.findall(r"(lib[a-z+_]+)\S* => (\S+)", Command("ldd")(module).out)
    from_system = {name for name, path in needed if "pixrush.libs" not in path}
    assert from_system <= {"libc", "libm", "libz", "libstdc++", "libgcc_s"}
    formats = {"libjpeg", "libpng", "libwebp", "libtiff", "libavif"}
    assert {*formats, "libdav", "libgif"} <= {name for name, _ in needed}
    assert "libjbig" not in dict(needed)  # It is under the GPL.
    others = {name: save(name, lossless=True).sum() for name in ("c.webp", "d.tif", "e.jp2")}
    printed = python(DECODE, *others, program=programs / "python")
    assert printed[1:] == [f"{name}: 37 x 21, sum {total}" for name, total in others.items()]

    Command(programs / "pixrush")(
        "convert", *batch, "absent.jpg", "-o", "out", "--to=npy", status=1
    )
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.npy", "b.npy"]


def test_a_git_url_installs(version, batch, monkeypatch):
    # The repository gets the working tree's files, whether or not they are committed.
    listed = Command("git")(
        "-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard"
    )
    for name in filter(lambda name: (ROOT / name).is_file(), listed.out.split("\0")):
        Path("repository", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, Path("repository", name))
    git = ["-C", "repository", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "--all"], ["commit", "--message=test"]):
        Command("git")(*git, *arguments)
    # The wheels cover the build with nvcc, so this test builds without it.
    monkeypatch.setenv("CMAKE_ARGS", f"{FAST_BUILD_FLAGS} -DPIXRUSH_CUDA=OFF")
    url = f"git+{Path('repository').resolve().as_uri()}"
    check_installation(sys.executable, url, version, batch)


def test_ctrl_c_ends_the_python_command_with_sigint(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "python/real"))
    Command("mkfifo")("list")
    command = [sys.executable, "-m", "pixrush", "info", "--files-from", "list"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process, open("list", "w"):
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (-signal.SIGINT, b"")
