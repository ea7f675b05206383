"""The README and the pages under docs/ lead where they say."""

import re

import pytest

from tests.support.data import REPOSITORY

README = REPOSITORY / "README.md"
PAGES = sorted((REPOSITORY / "docs").glob("*.md"))


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def links_of(page):
    """The targets of its relative links and images."""
    return re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page))


def anchors_of(page):
    """As GitHub makes them: a heading in lower case, without punctuation, and with hyphens."""
    headings = re.findall(r"(?m)^#+ (.+)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES} <= set(links_of(README))


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading_that_exist(page):
    assert [link for link in links_of(page) if not resolves(link, page)] == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "## It's `here`\n```sh\n# A comment\n```\n"
        "[1](#its-here) [2](a.md#its-here) [3](b.md) [4](a.md#gone) [5](#a-comment)\n"
    )
    broken = [link for link in links_of(page) if not resolves(link, page)]
    assert broken == ["b.md", "a.md#gone", "#a-comment"]
