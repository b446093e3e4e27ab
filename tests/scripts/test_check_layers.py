import runpy
from pathlib import Path

import pytest
from programs import ROOT

check = runpy.run_path(ROOT / "scripts/check_layers.py")["check"]


def violations(source, text):
    headers = ["core/a.hpp", "api/a.hpp", "ops/blend/a.hpp", "formats/png/a.hpp"]
    for name, content in [*((header, "") for header in headers), (source, text)]:
        Path("src", name).parent.mkdir(parents=True, exist_ok=True)
        Path("src", name).write_text(content)
    return check(Path())


@pytest.mark.parametrize(
    ("source", "text", "message"),
    [
        ("plan/b.cpp", '#include "api/a.hpp"', "src/plan may not include src/api/a.hpp"),
        ("ops/warp/b.cu", '#include "ops/blend/a.hpp"', "src/ops/warp may not include"),
        ("runtime/b.cpp", '#include "formats/png/a.hpp"', "belongs in the format's folder"),
        ("runtime/b.cpp", "kind == FileKind::png", "belongs in the format's folder"),
    ],
)
def test_a_violation_is_reported(source, text, message):
    (found,) = violations(source, text)
    assert message in found


def test_a_new_operator_may_include_lower_layers():
    assert violations("ops/warp/b.cu", '#include "core/a.hpp"') == []


def test_a_folder_without_a_layer_is_an_error():
    with pytest.raises(SystemExit, match="add its folder"):
        violations("misc/b.cpp", "")
