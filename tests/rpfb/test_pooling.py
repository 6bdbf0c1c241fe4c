"""The kernel against the definition of pooled features in docs/features.md."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import tsdistill as td
from awkward import LENGTHS
from processes import measures_memory, run_python
from tsdistill import baseline
from tsdistill._input.cases import as_cases
from tsdistill.rpfb._filters import PooledFilters
from tsdistill.rpfb.features import filters_of

LENGTH_OF_STRIDE = {1: 40, 2: 100, 4: 300}


def walks(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).cumsum(axis=-1)


def columns_of(y, stride=1, **changes):
    """The features of one filter. Its pole of 0 makes wave the source, and low it one step late."""
    parts = {"centres": 0.0, "spreads": 1.0, "mixes": [1.0], "lags": 1, "transforms": 0}
    parts |= {"backward": False, "sources": 0, "poles": 0j, "tilts": 1.0, "reaches": 2.0}
    parts |= {
        "thresholds": [2.5, 1, 1.5],
        "windows": [0.25, 0.75],
        "spans": [0.3, 0.6],
        "delays": 2,
    }
    arrays = {name: None if v is None else np.array([v]) for name, v in (parts | changes).items()}
    out = np.empty((1, 8))
    PooledFilters(stride, **arrays).transform(as_cases([y]), out, 1)
    return out[0]


# step          0  1   2  3  4  5  6  7
WAVE = np.array([3, 1, -4, 1, 5, 0, 2, 6])
# wave < 2.5    .  x   x  x  .  x  x  .
# low < 1.5     x  .   x  x  x  .  x  .
# window        .  .   x  x  x  x  .  .
# span          .  .   x  x  x  .  .  .


def test_each_column_by_hand(each_level):
    magnitude = 22 / 8 + 2e-4
    counts = np.sqrt(np.array([5, 5, 3, 2]) / 8)
    others = [np.sqrt(10 / 8 / magnitude), -1 / 7, 6 / (3 * magnitude + 6), 6 / 8]
    assert_allclose(columns_of(WAVE), [*counts, *others], 1e-6)


def test_each_column_of_format_version_1_by_hand(each_level):
    # band < 1    .  x   x  .  .  x  .  .
    counts = np.sqrt(np.array([5, 3, 3, 1, 4, 5, 3]) / 8)
    assert_allclose(columns_of(WAVE, spans=None, delays=None), [*counts, 6 / 8], 1e-6)


@pytest.mark.parametrize("stride", [2, 4])
def test_a_stride_sees_only_its_sampled_steps(stride):
    y = np.full(8 * stride, 100)
    y[::stride] = y[stride - 1 :: stride] = WAVE  # the second is low at the next sampled step
    assert_array_equal(columns_of(y, stride), columns_of(WAVE))


@pytest.mark.parametrize(
    ("changes", "source"),
    [
        ({"centres": 1.0, "spreads": 0.5, "mixes": [-1.0]}, [0, -8, -2, 6, 0]),
        ({"backward": True}, [1, -2, 2, 5, 1]),
        ({"transforms": 1}, [0, 4, -3, -4, 3]),
        ({"transforms": 1, "lags": 2, "backward": True}, [0, -3, 1, 7, -1]),
        ({"transforms": 2}, [0, 4, -7, -1, 7]),
        ({"transforms": 3}, [0, 2, -(3**0.5), -2, 3**0.5]),
        ({"transforms": 4}, [0, 4, 0, 0, 3]),
        ({"transforms": 5}, [0, 2, 3**0.5, 2, 3**0.5]),
    ],
)
def test_each_source_by_hand(changes, source):
    assert_allclose(columns_of([1, 5, 2, -2, 1], **changes), columns_of(source), 1e-6)


def test_the_wave_is_the_complex_filters_real_part():
    y, pole = walks(700), 0.95 * np.exp(0.3j)
    peak = lfilter([1], [1, -pole], y).real.max()
    found = columns_of(y, poles=pole, tilts=1 - pole.real, reaches=100.0)[7]
    assert found == pytest.approx(peak / (100 + abs(peak)), 1e-5)


def assert_agrees_with_the_baseline(rpfb, X):
    """Rounding may move a step across a threshold: rarely, and a count then changes by little."""
    filters = filters_of(rpfb)
    n_counts, n_sampled = 7 if filters.spans is None else 4, -(-X.shape[-1] // filters.stride)
    ours, twin = (f.reshape(-1, 8) for f in (rpfb.transform(X), baseline.transform(rpfb, X)))
    assert_allclose(ours[:, n_counts:], twin[:, n_counts:], atol=2e-4)
    miscounts = np.abs(ours**2 - twin**2)[:, :n_counts] * n_sampled
    assert miscounts.max() < 2.01
    assert np.sum(miscounts > 0.01) <= 2 + 0.001 * miscounts.size


@pytest.mark.parametrize(("stride", "fitted_length"), LENGTH_OF_STRIDE.items())
def test_agrees_with_the_baseline_at_every_length(each_level, stride, fitted_length):
    rpfb = td.RPFB(37, seed=0, axis=-1).fit(walks(9, fitted_length))
    assert filters_of(rpfb).stride == stride
    for n in LENGTHS[1:-8]:
        assert_agrees_with_the_baseline(rpfb, walks(2, n, seed=n))


@pytest.mark.parametrize(("n_channels", "n_filters"), [(1, 1), (1, 300), (3, 600), (70, 20)])
def test_agrees_with_the_baseline_on_channels(n_channels, n_filters):
    X = walks(3, n_channels, 520)
    assert_agrees_with_the_baseline(td.RPFB(n_filters, seed=0).fit(X), X)


def test_the_baseline_takes_cases_as_the_model_does():
    cases = [walks(2, n, seed=n).T for n in (50, 200)]
    cases[0][7, 1] = np.nan
    rpfb = td.RPFB(20, seed=0, axis=1, nan_policy="omit").fit(cases)
    assert_allclose(baseline.transform(rpfb, cases), rpfb.transform(cases), atol=1e-4)


@pytest.mark.parametrize("fitted_length", [40, 100])
def test_format_version_1_agrees_with_the_baseline(fitted_length):
    rpfb = td.RPFB(100, seed=0).fit(walks(9, fitted_length))
    rpfb._fitted = rpfb._fitted._replace(filters=filters_of(rpfb)._replace(spans=None, delays=None))
    assert_agrees_with_the_baseline(rpfb, walks(18, 333))


def test_channels_that_no_kept_filter_reads_are_not_read():
    X = walks(5, 40, 60)
    few = td.RPFB(seed=0).fit(X).select([0, 700])
    is_read = few.channel_shares.any(axis=0)
    assert 0 < is_read.sum() <= 8
    assert_array_equal(few.transform(np.where(is_read[:, None], X, np.nan)), few.transform(X))


def test_a_file_with_a_stride_that_has_no_loop_is_refused(tmp_path):
    path = tmp_path / "model.npz"
    td.RPFB(4, seed=0).fit(walks(2, 9)).save(path)
    with np.load(path) as file:
        arrays = dict(file)
    np.savez(path, **arrays | {"stride": 3})
    with pytest.raises(ValueError, match="'stride' is none of"):
        td.load(path)


@measures_memory
def test_accumulators_that_cannot_fit_raise_memory_error():
    code = """
        import resource, numpy as np, tsdistill as td
        X = np.float32([np.arange(9)])
        small = td.RPFB(1, seed=0).fit(X)
        large = small.select(np.zeros(1 << 19, int))  # 17 MB of features, and 48 MB of accumulators
        large.transform(X)
        limit = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 3 * 10**7
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        try:
            large.transform(X)
        except MemoryError as error:
            print("working memory" in str(error), small.transform(X).size)
    """
    assert run_python(code) == "True 8"
