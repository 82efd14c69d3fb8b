"""The manual's code runs, and its links lead somewhere."""

import re
import textwrap

import pytest

from processes import ROOT

PAGES = {str(path.relative_to(ROOT)): path for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])}


def blocks(page):
    return [
        textwrap.dedent(code) for _, code in re.findall(r"(?ms)^( *)```python\n(.*?)^\1```", PAGES[page].read_text())
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_code_blocks_run_in_order(page, python):
    python("\n".join(blocks(page)), PARLOOP_MIN_WORK=None)


@pytest.mark.parametrize("page", PAGES)
def test_links_to_files_exist(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", PAGES[page].read_text())
    links = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [link for link in links if not (PAGES[page].parent / link).exists()] == []
