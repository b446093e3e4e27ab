"""A kernel file, however it was saved, gives one result or a message that names the ambiguity."""

from pathlib import Path

import numpy as np
import pytest

ROWS = [["0.0625", "0.125", "0.0625"], ["0.125", "-0.25", "0.125"], ["0", "0.5", "0.25"]]
COMMAND = ["filter", "a.png", "--force", "--engine=cpu", "-o"]


def saved(between, decimal=".", line_end="\n"):
    return line_end.join(between.join(row) for row in ROWS).replace(".", decimal) + line_end


def test_every_usual_form_gives_the_same_picture(pixrush, save):
    save("a.png")
    pixrush(*COMMAND, "expected.npy", "--kernel", saved(" ", line_end=";"))
    for text, encoding in [
        (saved(","), "utf-8-sig"),
        (saved(", ", line_end=";\n"), "utf-8"),
        (saved(";"), "utf-8"),
        ('"' + saved('","', ",", '"\n"')[:-1], "utf-8"),
        (",,,\n," + saved(",", line_end="\n,"), "utf-8"),
        (saved(";", ",", ";;\r\n") + ";;;\r\n", "utf-8-sig"),
        (saved("; ", ","), "utf-8"),
        (saved("\t", ",", "\r\n"), "utf-16"),
        (saved(" ", ",", "\r"), "utf-8"),
        (saved(" ", ",", "; "), "utf-8"),
    ]:
        pixrush(*COMMAND, "b.npy", "--kernel-file=-", input=text.encode(encoding))
        assert np.array_equal(np.load("b.npy"), np.load("expected.npy")), text


@pytest.mark.parametrize(
    "text",
    [
        saved(",", ","),
        saved(", ", ","),
        "0,25;0,5;0,25",
        "1;2;1",
        "0,25\n0,5\n0,25",
        "1,5\n2,5\n1,5",
    ],
)
def test_an_ambiguous_file_is_refused(pixrush, save, text):
    save("a.png")
    Path("k.csv").write_text(text)
    message = pixrush(*COMMAND, "b.png", "--kernel-file=k.csv", status=2).err
    assert "k.csv: the kernel is ambiguous" in message


@pytest.mark.parametrize("text", [",,1\n,1,\n1,,", "1;;1\n1;;1"])
def test_an_empty_cell_is_refused(pixrush, save, text):
    save("a.png")
    result = pixrush(*COMMAND, "b.png", "--kernel-file=-", input=text.encode(), status=2)
    assert "empty cell" in result.err


def test_a_typed_kernel_ends_its_rows_at_semicolons(pixrush, save):
    save("a.png")
    for typed, plain in ("1;2;1", "1\n2\n1"), ("1,2;3,4;5,6", "1 2\n3 4\n5 6"):
        pixrush(*COMMAND, "b.npy", "--normalize", "--kernel", typed)
        pixrush(*COMMAND, "c.npy", "--normalize", "--kernel-file=-", input=plain.encode())
        assert np.array_equal(np.load("b.npy"), np.load("c.npy"))
    assert "ambiguous" in pixrush(*COMMAND, "b.png", "--kernel=0,25;0,5;0,25", status=2).err
