"""The package's structure: its imports, and the keywords that it forwards to the native module."""

import ast
import graphlib
import re
import typing
from pathlib import Path

import numpy as np
import pytest

import pixrush as px

SOURCES = Path(__file__).resolve().parents[2] / "python"
PIXELS = np.zeros((8, 8, 3), np.uint8)


def imported_modules(source, modules):
    """Returns the modules that the source imports anywhere, even inside a function."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            parent = ".".join(filter(None, ["pixrush" if node.level else "", node.module]))
            for alias in node.names:
                submodule = f"{parent}.{alias.name}"
                found.add(submodule if submodule in modules else parent)
    return found & modules


def test_the_modules_import_each_other_without_a_cycle():
    files = {
        f"pixrush.{path.stem}".removesuffix(".__init__"): path
        for path in SOURCES.glob("pixrush/*.py")
    }
    modules = {*files, "pixrush._core"}
    imports = {name: imported_modules(path.read_text(), modules) for name, path in files.items()}
    native = "".join(path.read_text() for path in SOURCES.glob("native/*"))
    imports["pixrush._core"] = set(re.findall(r'import_\("(pixrush[\w.]*)"\)', native))
    assert "pixrush._errors" in imports["pixrush._core"] & imports["pixrush._images"]
    graphlib.TopologicalSorter(imports).prepare()  # Its CycleError names the modules.


class Unreadable:
    """A value that no option accepts, not even one that is only tested for truth."""

    def __bool__(self):
        raise TypeError("unreadable")


SIZE = {"width": 4, "height": 4}
CALLS = [
    (px.decode, [[]], {}),
    (px.encode, [PIXELS, "jpeg"], {}),
    (px.load, [[]], SIZE),
    (px.Loader, [["a.jpg"], 1], SIZE),
    (px.resize, [PIXELS], SIZE),
    (px.filter2d, [PIXELS, [[1]]], {}),
    (px.blend, [[PIXELS]], {}),
    (px.corners, [PIXELS], {}),
    (px.track, [PIXELS, PIXELS, [[1, 1]]], {}),
    (px.Tracker, [], {}),
    (px.Job, ["decode"], {}),
]


@pytest.mark.parametrize(("call", "arguments", "required"), CALLS)
def test_every_keyword_is_read_and_documented(call, arguments, required):
    """The native module would silently ignore a keyword that has no row in its option table."""
    hints = typing.get_type_hints(call.__init__ if isinstance(call, type) else call)
    (options,) = typing.get_args(hints["options"])
    documentation = call.__doc__ + (px.load.__doc__ if call is px.Loader else "")
    call(*arguments, **required)
    for keyword in options.__optional_keys__:
        assert re.search(rf"`{keyword}`|^ *{keyword}:", documentation, re.MULTILINE), keyword
        with pytest.raises((TypeError, ValueError)):
            call(*arguments, **required, **{keyword: Unreadable()})
    with pytest.raises(TypeError, match="unexpected keyword argument 'colour'"):
        call(*arguments, **required, colour=1)
