import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tsdistill as td
from tsdistill import plot


def planted(frequency, n_channels=6, channel=4, n_cases=80, seed=0):
    """Noise in units of all sizes. Every other case has a tone in one channel."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n_cases, n_channels, 200)), np.arange(n_cases) % 2
    phases = 2 * np.pi * frequency * np.arange(200) + rng.uniform(0, 7, (n_cases, 1))
    X[:, channel] += 0.8 * y[:, None] * np.sin(phases)
    return X * 10.0 ** (np.arange(n_channels) % 7)[:, None], y


@pytest.mark.parametrize("kind", [td.RPFBClassifier, td.RPFBRegressor])
@pytest.mark.parametrize("frequency", [0.04, 0.3])
def test_finds_a_planted_channel_and_frequency(kind, frequency):
    model = kind(seed=0).fit(*planted(frequency))
    channels, frequencies, weights = model.explain()
    assert_allclose([channels.sum(), weights.sum()], 1)
    assert len(weights) == len(frequencies) == model.rpfb_.n_filters
    assert channels[4] > 0.7
    assert frequencies[weights.argmax()] == pytest.approx(frequency, rel=0.1)
    assert weights[np.abs(frequencies / frequency - 1) < 0.3].sum() > 0.6


def test_a_regressor_credits_the_channel_whose_level_tells():
    X = np.random.default_rng(0).normal(size=(100, 5, 40))
    assert td.RPFBRegressor(32, seed=0).fit(X, X[:, 2].mean(axis=1)).explain().channels[2] > 0.5


def test_a_model_that_learned_nothing_has_equal_shares():
    found = td.RPFBClassifier(8).fit(np.ones((4, 20)), [0, 1, 0, 1]).explain()
    assert_allclose(found.weights, 1 / 8)
    assert found.channels.tolist() == [1]


def test_one_telling_channel_among_64():
    model = td.RPFBClassifier(seed=0).fit(*planted(0.1, 64, 41, 100))
    assert model.score(*planted(0.1, 64, 41, 100, seed=1)) >= 0.95
    assert model.explain().channels.argmax() == 41


@pytest.mark.parametrize("kind", [td.RPFBClassifier, td.RPFBRegressor])
def test_a_distilled_model_reads_only_the_channels_that_it_uses(kind):
    X, y = planted(0.1, 16, n_cases=40)
    model = kind(keep=4, method="ridge", seed=0).fit(X, y)
    expected, is_unused = model.predict(X), model.explain().channels == 0
    assert is_unused.sum() >= 8
    X[:, is_unused] = np.nan
    assert_array_equal(model.predict(X), expected)
    X[3, 4, 7] = np.nan
    with pytest.raises(ValueError, match=r"missing value.*3, 4, 7"):
        model.predict(X)


def test_the_plot_shows_the_shares_and_names_the_channels():
    X, y = planted(0.1, 3, 1, 20)
    model = td.RPFBClassifier(32, seed=0).fit(
        [pd.DataFrame(c.T, columns=list("xyz")) for c in X], y
    )
    found, ax = model.explain(), plt.subplots()[1]
    assert plot.importance(model, ax=ax) is ax
    tops = np.array(ax.collections[0].get_segments())[:, 1]
    assert_allclose(tops, np.c_[found.frequencies, found.weights])
    bars = ax.figure.axes[1]
    assert_allclose([bar.get_width() for bar in bars.patches], found.channels)
    assert [label.get_text() for label in bars.get_yticklabels()] == list("xyz")
    assert len(plot.importance(found).figure.axes) == 2
    assert len(plot.importance(td.RPFBClassifier(8).fit(X[:, 0], y)).figure.axes) == 1
    with pytest.raises(TypeError, match="not a RPFB"):
        plot.importance(model.rpfb_)
