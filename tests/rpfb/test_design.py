"""What the drawn filters can detect."""

import numpy as np
import pytest

import tsdistill as td


def with_a_tone(shape, channel, frequency, amplitude):
    """Unit noise, in which every second case has a tone of any phase."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=shape), np.arange(shape[0]) % 2
    turns = frequency * np.arange(shape[-1]) + rng.random((shape[0] // 2, 1))
    X[y == 1, channel] += amplitude * np.sin(2 * np.pi * turns)
    return X, y


def held_out_accuracy(X, y):
    half = len(X) // 2
    return td.RPFBClassifier(seed=0).fit(X[:half], y[:half]).score(X[half:], y[half:])


@pytest.mark.parametrize("frequency", [0.004, 0.0731, 0.25, 0.49])  # a stride of 4 aliases 0.25
def test_a_weak_tone_is_heard_at_any_frequency(frequency):
    assert held_out_accuracy(*with_a_tone((400, 1, 2048), 0, frequency, 0.2)) >= 0.92


def test_one_channel_is_heard_among_64():
    assert held_out_accuracy(*with_a_tone((200, 64, 128), 41, 0.17, 1)) >= 0.95


def test_narrow_filters_gather_at_a_line_of_the_spectrum():
    def n_near_the_tone(amplitude):
        rpfb = td.RPFB(seed=0).fit(with_a_tone((100, 3, 1024), 2, 0.31, amplitude)[0])
        return np.sum((np.abs(rpfb.frequencies - 0.31) < 0.004) & (rpfb.channel_shares[:, 2] == 1))

    assert n_near_the_tone(0) <= 2
    assert n_near_the_tone(0.3) >= 6


@pytest.mark.parametrize(
    ("n_channels", "n_filters"),
    [(1, 512), (2, 512), (3, 768), (32, 1024), (64, 2048), (500, 4096)],
)
def test_the_default_size_leaves_no_channel_unheard(n_channels, n_filters):
    X = np.random.default_rng(0).normal(size=(3, n_channels, 20))
    rpfb = td.RPFB(seed=0, axis=-1).fit(X)
    assert rpfb.n_filters == n_filters
    assert np.count_nonzero(rpfb.channel_shares, axis=0).min() >= 16


def test_omitting_gives_the_features_of_the_mended_cases():
    whole = [np.sin(np.arange(n) ** 1.5) for n in (300, 41, 200)]
    whole[0][100:105] = np.linspace(whole[0][100], whole[0][104], 5)
    padded = np.full((3, 310), np.nan)
    for row, start, y in zip(padded, (0, 7, 110), whole, strict=True):
        row[start : start + len(y)] = y
    padded[0, 101:104] = np.nan
    omitted = td.RPFB(64, seed=0, nan_policy="omit").fit_transform(padded)
    np.testing.assert_allclose(omitted, td.RPFB(64, seed=0).fit_transform(whole), atol=1e-6)
