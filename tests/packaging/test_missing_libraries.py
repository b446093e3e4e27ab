"""A build without the formats' libraries. Only the sources that differ in it are compiled."""

import shlex
from pathlib import Path

from programs import BUILD, ROOT, Command

LIBRARIES = {
    "webp": ("a.webp", "WebP needs libwebp"),
    "tiff": ("a.tif", "TIFF needs libtiff"),
    "jpeg2000": ("a.jp2", "JPEG 2000 needs OpenJPEG"),
    "jpegls": ("a.jls", "JPEG-LS needs CharLS"),
    "avif": ("a.avif", "AVIF needs libavif"),
    "gif": ("a.gif", "GIF needs giflib"),
}
LIBRARY_FILES = ("libwebp", "libtiff", "libopenjp2", "libcharls", "libavif", "libgif")


def test_a_build_without_a_library_says_so_by_name(save, monkeypatch):
    monkeypatch.setenv("PKG_CONFIG_LIBDIR", str(Path.cwd()))
    monkeypatch.delenv("PKG_CONFIG_PATH", raising=False)
    options = ["-DPIXRUSH_CUDA=OFF", "-DPIXRUSH_TOOLS=OFF", "-DCMAKE_CXX_FLAGS_RELEASE=-O0"]
    warnings = Command("cmake")("-S", ROOT, "-B", "bare", "-G", "Ninja", *options).err
    unit = "src/CMakeFiles/pixrush_host.dir/Unity/unity_src_formats_{}_cxx.cxx.o"
    objects = [unit.format(folder) for folder in LIBRARIES]
    Command("ninja")("-C", "bare", *objects)

    # The command is linked again, with these objects in front of the library's own.
    commands = Command("ninja")("-C", BUILD, "-t", "commands", "-s", "pixrush").out
    link = shlex.split(commands.split("&&")[1])
    link = [word for word in link if not Path(word).name.startswith(LIBRARY_FILES)]
    at = link.index("-o") + 1
    link[at : at + 1] = [Path.cwd() / name for name in ("pixrush", *(f"bare/{o}" for o in objects))]
    Command(link[0])(*link[1:], cwd=BUILD)

    pixrush = Command(Path("pixrush").resolve())
    for folder, (name, message) in LIBRARIES.items():
        assert f"does not read {folder} files" in warnings
        if folder == "jpegls":  # Pillow does not write it, and its first segment is enough.
            Path(name).write_bytes(bytes.fromhex("ffd8 fff7000b 08 0001 0001 01 011100"))
        else:
            save(name)
        printed = pixrush("info", name, status=1).err
        assert f"unsupported: {message}, and this pixrush was built without it" in printed
    save("a.bmp")
    assert "37" in pixrush("info", "a.bmp").out
