import importlib
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tsdistill import _kernels

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

os.environ["MPLBACKEND"] = "agg"

RUNNABLE_LEVELS = _kernels.LEVELS[: _kernels.best_level() + 1]


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("needs --slow")


@pytest.fixture(scope="session")
def data_folder():
    """The real data sets; docs/benchmarks.md gives their layout."""
    folder = os.environ.get("TSDISTILL_DATA")
    if not folder:
        pytest.skip("TSDISTILL_DATA is not set")
    return Path(folder)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")


def switch_level(monkeypatch, level):
    build = importlib.import_module(f"tsdistill._kernels.simd_{level}")
    for name, module in list(sys.modules.items()):
        if name.startswith("tsdistill.") and hasattr(module, "kernels"):
            monkeypatch.setattr(module, "kernels", build)


@pytest.fixture(params=RUNNABLE_LEVELS)
def each_level(request, monkeypatch):
    """Run the test once on every instruction set that this machine has."""
    switch_level(monkeypatch, request.param)


@pytest.fixture
def at_all_levels(monkeypatch):
    """A function that calls `compute()` on every instruction set and lists the results."""

    def run(compute):
        results = []
        for level in RUNNABLE_LEVELS:
            switch_level(monkeypatch, level)
            results.append(compute())
        return results

    return run
