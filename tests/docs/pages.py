"""The manual's pages, split into prose and fenced blocks."""

import re
from dataclasses import dataclass
from pathlib import Path

from programs import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^( *)```(.*)\n((?s:.*?))^ *```$", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int  # The number of the first line of the code.
    language: str
    code: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    for fence in FENCE.finditer(text):
        indent, language, code = fence.groups()
        line = text.count("\n", 0, fence.start(3)) + 1
        yield Block(page, line, language, re.sub(f"(?m)^{indent}", "", code))


BLOCKS = [block for page in PAGES for block in blocks_of(page)]


def blocks_in(language):
    return [block for block in BLOCKS if block.language == language]
