import re

import pytest
from pages import PAGES, prose
from programs import ROOT


def anchors(page):
    """Returns the anchors that GitHub makes from the headings. A repeated name gets a number."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    names = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
    repeats = [names[:i].count(name) for i, name in enumerate(names)]
    return {f"{name}-{n}" if n else name for name, n in zip(names, repeats, strict=True)}


def links(page):
    """Yields the file and the anchor of each relative link."""
    for target in re.findall(r"\]\((?!\w+:)([^)]*)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    for file, anchor in links(page):
        assert file.exists()
        assert file.is_relative_to(ROOT)
        assert not anchor or anchor in anchors(file), file


def test_the_readme_links_every_page():
    readme, *others = PAGES
    assert set(others) <= {file for file, _ in links(readme)}
