"""The manual's commands give the output shown, its links lead somewhere, and it has every error code."""

import re

import pytest
from transcripts import DOCS, EXAMPLE, check_page

ROOT = DOCS.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
# tests/interop/test_mirror_guide.py has the server that this one needs.
NEEDS_SERVER = "mirror-a-database.md"
WITH_COMMANDS = [
    str(page.relative_to(DOCS))
    for page in [DOCS / "tutorial.md", *sorted(DOCS.glob("guides/*.md"))]
    if EXAMPLE.search(page.read_text()) and page.name != NEEDS_SERVER
]


@pytest.mark.parametrize("page", WITH_COMMANDS)
def test_each_command_gives_the_output_shown(lakefold, page):
    check_page(page, lakefold)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_in_the_contents():
    reached = set()
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            assert target.exists() and (not anchor or anchor in anchors_of(target)), (page, path, anchor)
            reached |= {target} if page.name == "README.md" else set()
    assert set(PAGES) - reached == {ROOT / "README.md"}


def test_the_page_of_errors_has_each_code_once():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.[ch]*"))
    python = "".join(path.read_text() for path in (ROOT / "python").rglob("*.py"))
    codes = {*re.findall(r'ErrorCode k\w+\{\s*"(\w+)"', source), *re.findall(r'"code": "(\w+)"', python)}
    first_cells = re.findall(r"^\| (.*?) \|", (DOCS / "errors.md").read_text(), re.MULTILINE)
    assert sorted(re.findall(r"`(\w+)`", " ".join(first_cells))) == sorted(codes)
