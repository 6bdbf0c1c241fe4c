"""The rules of docs/architecture.md for who may use what."""

import ast
import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src/tsdistill"
KERNELS = SOURCE / "_kernels"

pytestmark = pytest.mark.skipif(not SOURCE.exists(), reason="reads the source")


def included_by(path):
    if path.name != "all.pxi":
        return [path]
    names = re.findall(r'^include "(.*)"', path.read_text(encoding="utf-8"), re.M)
    return [leaf for name in names for leaf in included_by(path.parent / name)]


def code_of(path):
    return re.sub(r'""".*?"""|"[^"\n]*"|#[^\n]*', "", path.read_text(encoding="utf-8"), flags=re.S)


def names_defined_in(code):
    """Functions, types, constants and the members of enums."""
    code = re.sub(r"^cdef extern .*\n(?:(?: .*)?\n)*", "", code, flags=re.M)
    heads = re.findall(r"^(?:cp?def|def|ctypedef) ([^(=:\n]*)", code, re.M)
    names = {re.findall(r"\w+", head)[-1] for head in heads} - {"enum"}
    for body in re.findall(r"^cp?def enum.*\n((?: .*\n)*)", code, re.M):
        names |= set(re.findall(r"\w+", re.sub(r"=.*", "", body)))
    return names


def names_used_in(code):
    """Calls, and words that are spelt as types and constants are."""
    return set(re.findall(r"(?<![.\w])(?<!def )(?:[a-z_]\w*(?=\()|[A-Z]\w+)", code))


def test_every_kernel_file_is_included_once():
    files = [path for path in KERNELS.rglob("*.pxi") if path.name != "all.pxi"]
    assert sorted(included_by(KERNELS / "all.pxi")) == sorted(files)


def test_a_kernel_uses_only_core_and_its_own_folders():
    codes = {path: code_of(path) for path in included_by(KERNELS / "all.pxi")}
    homes = {}
    for path, code in codes.items():
        for name in names_defined_in(code):
            assert homes.setdefault(name, path) == path, f"{name} is defined twice"
    assert homes["refuse_value"].parent.name == "core"
    order, strays = list(codes), []
    for path, code in codes.items():
        methods = set(re.findall(r"^ +c?p?def [^(\n]*?(\w+)\(", code, re.M))
        for name in names_used_in(code) & homes.keys() - methods:
            home = homes[name]
            is_in_core = home.parent.name == "core" and order.index(home) <= order.index(path)
            is_own = home.parent in path.parents and path.parent.name != "core"
            if not (is_in_core or is_own):
                strays.append(f"{path.name} uses {name} of {home.name}")
    assert strays == []


LAYERS = [
    {"_kernels", "_cpus", "_docstrings", "_extras"},
    {"_input"},
    {"_threads", "_storage"},
    {"compression", "reduce", "rpfb"},
    {"_transformers"},
    {"baseline", "export", "tables", "sklearn", "plot", "plotly"},
    {"dask", "_command"},
    {"__main__", "__init__"},
]


def parts_imported_by(node):
    """Top-level modules of the package, or its public names, which belong to reduce's layer."""
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return set()
    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
    names = (prefix + alias.name for alias in node.names)
    return {name.split(".")[1] for name in names if name.startswith("tsdistill.")}


def test_imports_run_downward():
    layer_of = {part: number for number, layer in enumerate(LAYERS) for part in layer}
    upward = []
    for path in SOURCE.rglob("*.py"):
        own = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            for other in parts_imported_by(node):
                if other != own and layer_of.get(other, layer_of["reduce"]) >= layer_of[own]:
                    upward.append(f"{path.name} imports {other}")
    assert upward == []
