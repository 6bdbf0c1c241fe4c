"""Importing: what gets loaded, which instruction set is chosen, and what a missing extra says."""

import ast
import inspect
import re
import typing
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import NoneType

import pytest

import check_install
import tsdistill as td
from processes import IS_RELEASE, run_python
from tsdistill._kernels import LEVELS, best_level

OPTIONAL_PARTS = ("dask", "export", "plot", "plotly", "sklearn", "tables")


def test_every_level_gives_equal_bits():
    assert len({check_install.digest_at(level) for level in LEVELS[: best_level() + 1]}) == 1


def test_the_variable_only_lowers_the_level():
    code = "import tsdistill; print(tsdistill.simd_level())"
    assert run_python(code, TSDISTILL_SIMD="avx512") == LEVELS[best_level()]
    with pytest.raises(AssertionError, match=r"TSDISTILL_SIMD is 'sse'.*baseline"):
        run_python(code, TSDISTILL_SIMD="sse")


@pytest.mark.skipif(not Path("/proc/cpuinfo").exists(), reason="needs Linux's list of features")
@pytest.mark.skipif(not IS_RELEASE, reason="a guarded build has one level, and reports no other")
def test_the_probe_agrees_with_the_system():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    has_avx2 = {"avx2", "fma", "bmi1", "bmi2"} <= flags
    has_avx512 = {f"avx512{part}" for part in ("f", "cd", "bw", "dq", "vl")} <= flags
    assert best_level() == has_avx2 + has_avx512


def test_optional_parts_load_on_first_use():
    assert run_python("import tsdistill as td; print(td.tables.__name__)") == "tsdistill.tables"
    assert run_python("import tsdistill as td; print(*td.baseline.rdp([0, 5, 0], 1))") == "0 1 2"
    assert not hasattr(td, "rpd")


def test_type_checkers_see_every_name_where_it_is():
    tree = ast.parse(Path(td.__file__).with_suffix(".pyi").read_text(encoding="utf-8"))
    imports = [node for node in tree.body if isinstance(node, ast.ImportFrom)]
    homes = {alias.name: node.module for node in imports for alias in node.names}
    assert homes.keys() == {*td.__all__, "baseline", *OPTIONAL_PARTS}
    for name in td.__all__:
        assert getattr(import_module(homes[name]), name) is getattr(td, name)


def test_import_loads_numpy_and_nothing_else():
    loaded = run_python("""
        import sys, numpy
        before = set(sys.modules)
        import tsdistill
        print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
    """)
    assert {name for name in loaded.split() if "cython" not in name} <= {"numpy", "tsdistill"}


@pytest.mark.parametrize(
    ("extra", "library"),
    [
        ("sklearn", "sklearn"),
        ("dask", "dask"),
        ("plot", "matplotlib"),
        ("plotly", "plotly_resampler"),
        ("tables", "narwhals"),
    ],
)
def test_a_missing_extra_is_named(extra, library):
    with pytest.raises(AssertionError, match=rf"ImportError: .*tsdistill\[{extra}\]"):
        run_python(f"import sys; sys.modules[{library!r}] = None; import tsdistill.{extra}")


def public_objects():
    parts = [name for name in OPTIONAL_PARTS if name != "plotly" or find_spec("plotly_resampler")]
    for module in (td, *(getattr(td, name) for name in parts)):
        for name in module.__all__:
            found = getattr(module, name)
            yield pytest.param(found, id=f"{module.__name__}.{name}")
            for own in vars(found) if isinstance(found, type) else ():
                if not own.startswith("_") and inspect.isroutine(method := getattr(found, own)):
                    yield pytest.param(method, id=f"{name}.{own}")


@pytest.mark.parametrize("public", list(public_objects()))
def test_help_is_whole(public):
    text, is_class = inspect.getdoc(public), isinstance(public, type)
    typing.get_type_hints(public.__init__ if is_class else public)
    assert not re.search(r"^\s*\{\w+\}$", text, re.M)
    if "." not in public.__qualname__:  # a method needs neither
        assert "Examples\n" in text
        assert "See Also\n" in text
    if not (is_class and issubclass(public, tuple | dict | Exception)):
        assert (
            is_class or "Returns\n" in text or typing.get_type_hints(public)["return"] is NoneType
        )
        described = {
            name.lstrip("*")
            for names in re.findall(
                r"^([*\w, ]+?)(?: :.*)?$", text.partition("Parameters\n")[2], re.M
            )
            for name in names.split(", ")
        }
        assert set(inspect.signature(public).parameters) - {"self"} <= described
