import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import welch
from scipy.signal.windows import cosine

import tsdistill as td
from awkward import forms
from tsdistill._input.cases import as_cases
from tsdistill.rpfb import _spectrum


def tones(frequencies, n_channels=1, length=256, seed=0):
    """Noise, with a tone of any phase in the last channel of each case."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(len(frequencies), n_channels, length))
    turns = np.outer(frequencies, np.arange(length)) + rng.random((len(X), 1))
    X[:, -1] += np.sin(2 * np.pi * turns)
    return X


@pytest.mark.parametrize(("length", "segment"), [(256, 128), (255, 127), (9, 4), (300_000, 50)])
def test_the_spectrum_is_scipys(length, segment):
    X = tones([0.1, 0.2], 2, length)
    density = welch(X, window=cosine(segment), return_onesided=False)[1][..., 1 : segment // 2 + 1]
    assert_allclose(_spectrum.log_spectra(as_cases(X), segment), np.log(density), atol=1e-9)


@pytest.mark.parametrize("kind", ["pooled", "sequence", "last"])
def test_features_are_those_of_the_spectra(kind, monkeypatch):
    monkeypatch.setattr(_spectrum, "_VALUES_PER_BLOCK", 500)
    X = tones([0.1] * 9, 2)
    rpfb = td.RPFB(8, features=kind, spectrum=True, seed=0).fit(X)
    plain = rpfb.select(slice(None))
    plain._fitted = plain._fitted._replace(segment=None)
    expected = plain.transform(_spectrum.log_spectra(as_cases(X), 128))
    assert_array_equal(rpfb.transform(X, workers=2), expected)
    assert rpfb.transform(X[:0]).shape == (0, expected.shape[1])
    others = [X[0, :, :1], X[1, :, :50], np.zeros((2, 900))]
    assert np.isfinite(rpfb.transform(others)).all()


def test_any_form_of_input_gives_the_result_of_its_copy():
    for name, held, clean in forms((3, 40)):
        rpfb = td.RPFB(4, spectrum=True, seed=0).fit(clean)
        assert_allclose(rpfb.transform(held), rpfb.transform(clean), atol=1e-6, err_msg=name)


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_units_and_each_cases_offset_do_not_matter(factor):
    X = tones([0.1, 0.2] * 5)
    moved = factor * (X + np.arange(10).reshape(-1, 1, 1))
    found = [td.RPFB(16, spectrum=True, seed=0).fit_transform(data) for data in (X, moved)]
    assert_allclose(*found, atol=1e-4)


@pytest.mark.parametrize("keep", [1.0, 8])
@pytest.mark.parametrize("kind", [td.RPFBClassifier, td.RPFBRegressor])
def test_a_model_learns_a_tone_names_it_and_is_stored(kind, keep, tmp_path):
    y = np.arange(60) % 2
    X, fresh = (tones(0.3 * y, 2, seed=seed) for seed in (0, 1))
    model = kind(64, keep=keep, method="ridge", spectrum=True, seed=0).fit(X, y)
    assert model.score(fresh, y) > 0.85
    model.save(tmp_path / "model")
    for copied in (td.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copied.spectrum
        assert_array_equal(copied.predict(fresh), model.predict(fresh))
        channels, frequencies, weights = copied.explain()
        assert channels.argmax() == 1
        assert frequencies[weights.argmax()] == pytest.approx(0.3, abs=0.01)
        assert weights[np.abs(frequencies - 0.3) < 0.01].sum() > 0.6


def test_misuse_says_what_to_do():
    with pytest.raises(ValueError, match="7 steps, but spectrum=True needs at least 8"):
        td.RPFB(spectrum=True).fit(np.eye(7))
    with pytest.raises(TypeError, match="spectrum must be True or False"):
        td.RPFBClassifier(spectrum="no").fit(np.eye(8), [0, 1] * 4)


def test_bearings_at_another_load(data_folder):
    faults = [f"{part}_{size:03}" for part in ("ball", "inner", "outer") for size in (7, 14, 21)]
    files = (np.load(data_folder / f"paper/cwru_12k_load{load}.npz") for load in (0, 3))
    train, test = (np.vstack([f[n][:102_400].reshape(50, -1) for n in faults]) for f in files)
    y = np.repeat(faults, 50)
    assert td.RPFBClassifier(spectrum=True, seed=0).fit(train, y).score(test, y) > 0.95
