"""Links and file names in the manual refer to pages and files that exist."""

import re
from functools import cache

import pytest

from tests.docs.pages import PAGES, ROOT

DOCUMENTS = [*PAGES, *ROOT.glob("C*.md")]


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


@cache
def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    named = re.findall(r'<a id="(.*?)"', prose(page))
    return {*named, *(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)}


def links(page):
    found = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


@pytest.mark.parametrize("page", DOCUMENTS, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_paths_exist(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    packages = "|".join(path.name for path in (ROOT / "src/dawnline").iterdir() if path.is_dir())
    paths = re.findall(rf"`((?:{packages}|src|tests|docs|console|bench)/[\w/.-]*(?:\.py|\.tsx?|\.md|/))`", prose(page))
    missing = [path for path in paths if not (ROOT / path).exists() and not (ROOT / "src/dawnline" / path).exists()]
    assert broken + missing == []
