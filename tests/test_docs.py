"""The manual's code runs, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
import textwrap
import tomllib

import pytest

import parloop
from processes import ROOT, environment

PATTERNS = ("*.md", "docs/**/*.md", "examples/**/*.md", "bench/**/*.md")
PAGES = {str(path.relative_to(ROOT)): path for pattern in PATTERNS for path in sorted(ROOT.glob(pattern))}


SCRIPT = """
import numpy as np
from parloop import njit

print("ran", njit(parallel=True)(lambda a: (a * 2).sum())(np.ones(10)))
"""


def blocks(page, language):
    text = PAGES[page].read_text()
    found = re.findall(r"(?ms)^( *)```(\w*)\n(.*?)^\1```", text)
    assert len(re.findall("```|~~~", text)) == 2 * len(found), f"{page} has a block that this does not recognise"
    assert {kind for _, kind, _ in found} <= {"python", "sh", "text"}, f"{page} has code that no test runs"
    return [textwrap.dedent(code) for _, kind, code in found if kind == language]


def commands():
    """Each once, without its comment and what brackets mark as optional."""
    text = "".join(block for page in PAGES for block in blocks(page, "sh")).replace("\\\n", "")
    return sorted({re.sub(r" +#.*| \[[^]]*\]", "", line) for line in text.splitlines()})


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_code_blocks_run_in_order(page, python):
    python("\n".join(blocks(page, "python")), PARLOOP_MIN_WORK=None)


def check_without_running(words):
    """For a command that would install, build or benchmark: that what it names is there."""
    if words[0] == "make":
        subprocess.run(["make", "--dry-run", *words[1:]], cwd=ROOT, check=True, capture_output=True)
    elif words[0] == "pip":
        groups = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]
        assert words[1] == "install" and all(name == "." or name in str(groups) for name in words[2:])
    else:
        source = (ROOT / words[words[0] == "python"]).read_text()
        assert all(f'"{word}"' in source for word in words if word.startswith("--"))


@pytest.mark.parametrize("command", commands())
def test_shell_commands(command, tmp_path):
    if command.startswith(("make ", "pip ", "tools/", "python bench/")):
        return check_without_running(shlex.split(command))
    for name in ("script.py", "my_script.py", "module.py"):
        (tmp_path / name).write_text(SCRIPT)
    command = re.sub(r"\bpython ", f"{shlex.quote(sys.executable)} ", command, count=1)
    variables = environment(VIRTUAL_ENV=sys.prefix)
    done = subprocess.run(command, shell=True, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0 and ("ran 20.0" in done.stdout or " info" in command), done.stderr


def test_the_reference_has_every_public_name():
    function = parloop.njit(lambda: 0)
    report = function.explain()
    members = [name for owner in (function, report, parloop.Profile()) for name in dir(owner) if name[0] != "_"]
    quoted = " ".join(re.findall(r"`[^`\n]*`", PAGES["docs/api.md"].read_text()))
    assert {*parloop.__all__, *members} - set(re.findall(r"\w+", quoted)) == set()


def prose_of(path):
    return re.sub(r"(?s)```.*?```", "", path.read_text())


def anchors_of(path):
    titles = re.findall(r"(?m)^#+ (.*)", prose_of(path))
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", prose_of(PAGES[page]))
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists() and (not anchor or anchor in anchors_of(target)), f"{file}#{anchor}"
