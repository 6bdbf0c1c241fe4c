"""The exported C, compiled and compared with the kernels."""

import base64
import ctypes
import json
import pickle
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tsdistill as td
from tsdistill.export import to_c

COMPILERS = [name for name in ("gcc", "clang", "clang-16") if shutil.which(name)]
STRICT = [
    "-std=c99",
    "-pedantic",
    "-Wall",
    "-Wextra",
    "-Wconversion",
    "-Wdouble-promotion",
    "-Wshadow",
    "-Werror",
]


class Compiled:
    def __init__(self, model, length, folder, name="model"):
        if not COMPILERS or sys.platform == "win32":
            pytest.skip("needs gcc or clang")
        source, library = folder / f"{name}.c", folder / f"{name}.so"
        source.write_text(to_c(model, length, name), encoding="ascii")
        for compiler in COMPILERS:
            command = [compiler, *STRICT, "-O1", "-shared", "-fPIC", source, "-o", library, "-lm"]
            subprocess.run(command, check=True)
        self.library, self.name = ctypes.CDLL(str(library)), name

    def scores(self, X, n_outputs):
        out = np.empty((len(X), n_outputs), np.float32)
        for case, row in zip(np.ascontiguousarray(X, np.float32), out, strict=True):
            self.library[f"{self.name}_scores"](case.ctypes, row.ctypes)
        return out

    def predict(self, X):
        predict = self.library[f"{self.name}_predict"]
        return [predict(case.ctypes) for case in np.ascontiguousarray(X, np.float32)]


def cases(n_channels, length, n_cases=120):
    """Tones of three periods on a walk, far from 0 and in whole counts, as from a converter."""
    rng, kinds = np.random.default_rng(length), np.arange(n_cases) % 3
    walks = rng.normal(size=(n_cases, n_channels, length)).cumsum(axis=-1)
    tones = np.sin(
        np.arange(length) / (1 + kinds[:, None, None]) + rng.uniform(0, 7, (n_cases, 1, 1))
    )
    return (30_000 + 20 * walks + 90 * tones).round().astype(np.float32), kinds


def assert_nearly_all_close(found, expected):
    """A wave within rounding of its threshold may be counted on either side."""
    errors = np.abs(found - expected).max(axis=1) / expected.std()
    assert np.quantile(errors, 0.9) < 1e-3
    assert errors.max() < 0.1


@cache
def classifier():
    X, kinds = cases(1, 50)
    return td.RPFBClassifier(16, seed=0).fit(X, kinds)


@pytest.mark.parametrize(("n_channels", "length"), [(1, 5), (1, 101), (3, 64), (33, 1003)])
def test_a_classifier_scores_as_the_kernels_do(tmp_path, n_channels, length):
    X, kinds = cases(n_channels, length)
    model = td.RPFBClassifier(128, keep=64, seed=0).fit(X[:60], kinds[:60])
    compiled = Compiled(model, length, tmp_path)
    assert_nearly_all_close(compiled.scores(X, 3), model.decision_function(X))
    assert_array_equal(compiled.predict(X), model.predict(X))


@pytest.mark.parametrize(("n_channels", "length"), [(1, 5), (3, 61), (1, 1003)])
def test_a_regressor_predicts_as_the_kernels_do(tmp_path, n_channels, length):
    X, kinds = cases(n_channels, length)
    targets = np.c_[kinds + 7, (X[:, 0, -1] - 30_000) / 100]
    model = td.RPFBRegressor(32, seed=0).fit(X[:80], targets[:80])
    assert_nearly_all_close(Compiled(model, length, tmp_path).scores(X, 2), model.predict(X))


def test_many_classes_have_weights_of_16_bits(tmp_path):
    X, kinds = cases(1, 50)
    model = td.RPFBClassifier(32, seed=0).fit(X[:90], kinds[:90] + 3 * (np.arange(90) // 18))
    assert "short weights[" in to_c(model, 50)
    compiled = Compiled(model, 50, tmp_path)
    assert_nearly_all_close(compiled.scores(X, 15), model.decision_function(X))
    assert_array_equal(compiled.predict(X), model.predict(X))


def test_channels_come_first_whatever_the_axis(tmp_path):
    X, kinds = cases(2, 40)
    model = td.RPFBClassifier(16, axis=1, seed=0).fit(X.swapaxes(1, 2), kinds == 0)
    assert_array_equal(Compiled(model, 40, tmp_path).predict(X), model.predict(X.swapaxes(1, 2)))


def test_constant_cases_give_the_mean(tmp_path):
    model = td.RPFBRegressor(8, seed=0).fit(np.ones((4, 10)), [1, 2, 3, 6])
    assert_allclose(Compiled(model, 10, tmp_path).scores(np.ones((1, 10)), 1), [[3]], 1e-6)


def test_a_bad_sample_gives_no_label(tmp_path):
    X = cases(1, 50)[0][:4]
    X[0, 0, -1], X[1, 0, 0], X[2, 0, ::2], X[2, 0, 1::2] = np.nan, -np.inf, 3e38, -3e38
    compiled = Compiled(classifier(), 50, tmp_path)
    assert compiled.predict(X) == [-1, -1, -1, classifier().predict(X[3:])[0]]
    assert np.isnan(compiled.scores(X[:3], 3)).all()


def test_class_names_stay_text(tmp_path):
    X, kinds = cases(1, 50)
    names = np.array(['"}; #error\n', "*/ ??/ \\ $name %s\t1", "größe"])
    model = td.RPFBClassifier(8, seed=0).fit(X, names[kinds])
    found = (ctypes.c_char_p * 3).in_dll(Compiled(model, 50, tmp_path, "a1").library, "a1_classes")
    assert [name.decode() for name in found] == names.tolist()


def old_model(version, name):
    stored = json.loads((Path(__file__).parents[1] / f"storage/version_{version}.json").read_text())
    return pickle.loads(base64.b64decode(stored[name]["pickles"][0])), np.array(stored["X"])


def test_a_regressor_of_format_2(tmp_path):
    model, X = old_model(2, "regressor")
    assert_allclose(Compiled(model, 24, tmp_path).scores(X, 2), model.predict(X), atol=1e-4)


@pytest.mark.parametrize("name", ["", "1st", "_a", "a b", "a\n", "a*/", "größe", None])
def test_a_name_must_suit_c(name):
    with pytest.raises(ValueError, match="which C cannot use"):
        to_c(classifier(), 50, name)


@pytest.mark.parametrize("length", [0, -1, 2**24 + 1, 10**30, 50.0, True, None, (1, 50)])
def test_a_wrong_length(length):
    with pytest.raises((TypeError, ValueError), match=r"^length"):
        to_c(classifier(), length)


def test_models_that_cannot_be_exported():
    X, kinds = cases(1, 50)
    with pytest.raises(TypeError, match=r"not RPFB$"):
        to_c(td.RPFB(8).fit(X), 50)
    with pytest.raises(td.NotFittedError):
        to_c(td.RPFBClassifier(), 50)
    with pytest.raises(ValueError, match="spectrum=True"):
        to_c(td.RPFBClassifier(8, spectrum=True).fit(X, kinds), 50)
    with pytest.raises(ValueError, match="format version 1"):
        to_c(old_model(1, "classifier")[0], 24)
    for scale in (1e-60, 1e60):
        with pytest.raises(ValueError, match="float32 cannot hold"):
            to_c(td.RPFBClassifier(8).fit(X.astype(float) * scale, kinds), 50)
