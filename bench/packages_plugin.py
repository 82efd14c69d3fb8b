"""The pytest plugin of packages_suites.py: it thins out the cases, and notes what passed and what parloop compiled."""

import collections
import json
import random
import re
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

passed: set[str] = set()
failed: dict[str, str] = {}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--notes", type=Path, help="the JSON file to write")
    parser.addoption("--cases", type=int, help="how many of each test function's cases to run")
    parser.addoption("--only", action="append", default=[], help="a test to run, to the exclusion of the others")


def seed() -> None:
    """Many tests draw their data unseeded, and must meet the same under both compilers."""
    random.seed(0)
    np.random.seed(0)


def pytest_sessionstart() -> None:
    seed()


def pytest_runtest_setup() -> None:
    seed()


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Cases are chosen by a hash of their names, so that different functions get different parameters."""
    cases = collections.defaultdict(list)
    for name in sorted((item.nodeid for item in items), key=lambda name: zlib.crc32(name.encode())):
        cases[name.partition("[")[0]].append(name)
    chosen = set(config.option.only or (name for names in cases.values() for name in names[: config.option.cases]))
    items[:] = [item for item in items if item.nodeid in chosen]


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.failed:
        errors = (line[1:].strip() for line in report.longreprtext.splitlines() if line.startswith("E "))
        failed[report.nodeid] = next(errors, report.longreprtext)
    elif report.passed and report.when == "call":
        passed.add(report.nodeid)


def pytest_sessionfinish(session: pytest.Session) -> None:
    ledger = sys.modules.get("parloop.numba._ledger")
    reached = ledger.reached() if ledger else []
    # Functions that the tests define are left out, as many are meant to be refused.
    functions = [(entry.name, entry.refusal) for entry in reached if not re.search(r"\btest_", entry.name)]
    notes = {"passed": len(passed - failed.keys()), "failed": failed, "functions": functions}
    session.config.option.notes.write_text(json.dumps(notes))
