"""Valid files do not fail when a process has fewer free descriptors than threads."""

import os
import resource
from pathlib import Path

from PIL import Image


def test_a_conversion_needs_one_free_descriptor(without_cuda, save):
    save("in/small.jpg")
    save("in/large.png", size=(1200, 1200), compress_level=0)  # This file gets its own buffer.
    for number in range(300):
        os.link("in/small.jpg", f"in/{number}.jpg")
    for name in "100a.png", "200a.png":
        os.link("in/large.png", f"in/{name}")
    os.link("in/small.jpg", "in/nameless")
    lines = without_cuda.lines(
        *["convert", "in", "-o", "out", "--to=jpeg"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (4, 4)),
        timeout=120,
    )
    assert [line["status"] for line in lines] == ["ok"] * 305
    assert Image.open("out/200a.jpg").size == (1200, 1200)
    assert Path("out/nameless.jpg").read_bytes() == Path("out/small.jpg").read_bytes()
