"""Every example in the manual and in a docstring runs."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest

import tsdistill as td

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MODULES = [found.name for found in pkgutil.walk_packages(td.__path__, "tsdistill.")]


def examples_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", list(filter(examples_of, PAGES)), ids=lambda page: page.name)
def test_examples_of_a_page(page):
    namespace = {}
    for example in examples_of(page):
        if "plotly" in example:
            pytest.importorskip("plotly_resampler")
        exec(compile(example, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", [name for name in MODULES if "._" not in name])
def test_examples_of_a_module(name):
    if name == "tsdistill.plotly":
        pytest.importorskip("plotly_resampler")
    module = importlib.import_module(name)
    assert doctest.testmod(module, extraglobs={"np": np, "td": td}).failed == 0
