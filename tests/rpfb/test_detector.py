"""What the detector notices, and what it lets pass."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import faults
import tsdistill as td
from faults import START, STOP, autoregressive, tone
from tsdistill import baseline
from tsdistill._storage import arrays_of


def fitted(healthy, **options):
    return td.RPFBDetector(seed=0, **options).fit(healthy)


def noisy_tone(rng, n, period=50, noise=0.05):
    return tone(rng, n, period) + rng.normal(0, noise, n)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("name", faults.FAULTS)
def test_a_fault_raises_an_alarm_that_ends(rng, name):
    y = faults.FAULTS[name](rng)
    events = fitted(y[..., :5000]).events(y)
    assert START <= events[0, 0] < STOP
    assert events[-1, 1] < STOP + 300


@pytest.mark.parametrize("n_healthy", [300, 3000])
@pytest.mark.parametrize("name", faults.HEALTHY)
def test_fresh_health_raises_few_alarms(rng, name, n_healthy):
    if name in ("autoregressive, 0.99", "random walk"):
        n_healthy = max(n_healthy, 1000)  # fewer steps may not show how far these wander
    make = faults.HEALTHY[name]
    scores = [fitted(make(rng, n_healthy)).anomaly_score(make(rng, 5000)) for _ in range(3)]
    assert np.mean(np.array(scores) > 1) < 1e-3


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("period", [4, 8, 20, 24])
def test_a_tone_with_a_whole_period_may_come_back_at_any_phase(rng, period, noise):
    detector = fitted(noisy_tone(rng, 4000, period, noise))
    for _ in range(4):
        assert len(detector.events(noisy_tone(rng, 3000, period, noise))) == 0


def test_one_faulty_channel_among_many(rng):
    y = rng.normal(size=(48, 2000))
    y[31, 1800:] += 3
    assert 1800 <= fitted(y[:, :1000]).events(y)[0, 0] < 1830


def test_each_recording_shows_a_healthy_way_of_running(rng):
    slow, quick, other = (noisy_tone(rng, 6000, period) for period in (61.3, 23.7, 38.1))
    detector = fitted([slow[:4000], quick[:600], slow[4000:5000]])
    assert len(detector.events(slow[5000:])) == len(detector.events(quick[600:])) == 0
    assert (detector.anomaly_score(other)[500:] > 1).all()


def test_the_jump_between_two_recordings_is_not_learnt(rng):
    walks = [100 * level + rng.normal(size=500).cumsum() for level in range(4)]
    y = rng.normal(size=500).cumsum()
    y[300:] += 20
    assert fitted(walks).events(y)[0, 0] == 300


def test_a_rare_healthy_beat_is_mostly_let_pass(rng):
    y = noisy_tone(rng, 60_000, noise=0.02)
    bump = np.hanning(50) * np.sin(np.arange(50) / 2) / 2
    for start in range(4000, len(y), 5000):
        y[start : start + 50] += bump
    y[57_000:57_050] -= bump
    scores = fitted(y[:50_000]).anomaly_score(y)
    # The prototypes cannot hold every moment of so rare a beat, so now and then one is an alarm.
    peaks = [scores[start : start + 300].max() for start in range(4000, len(y), 5000)]
    assert np.median(peaks) < 1 < scores[57_000:57_300].max() == scores.max()
    assert np.mean(scores[:57_000] > 1) < 1e-3


@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (-1e200, 0), (1, 1e6)])
def test_the_unit_does_not_matter(rng, factor, offset):
    y = faults.FAULTS["changed shape"](rng)
    moved = factor * y + offset
    expected = fitted(y[:5000]).anomaly_score(y)
    assert_allclose(fitted(moved[:5000]).anomaly_score(moved), expected, rtol=0.05, atol=0.05)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_wild_sample_gives_a_finite_score_and_a_short_alarm(rng, dtype):
    y = noisy_tone(rng, 6000).astype(dtype)
    y[4000] = 1e38 if dtype == np.float32 else 1e300
    scores = fitted(y[:3000]).anomaly_score(y)
    assert scores.dtype == dtype
    assert np.isfinite(scores).all()
    assert scores[4000] > 1 > scores[4500:].max()


def test_a_score_depends_on_no_later_step(rng):
    y = faults.FAULTS["broken relation"](rng)
    detector = fitted(y[:, :5000])
    whole = detector.anomaly_score(y)
    for n in (2, 63, 64, 65, 1001, START + 7):
        assert_array_equal(detector.anomaly_score(y[:, :n]), whole[:n])


def test_its_size_does_not_grow_with_the_healthy_data(rng):
    def shapes(n):
        return [np.shape(array) for array in arrays_of(fitted(rng.normal(size=n))).values()]

    assert shapes(300) == shapes(100_000)


def test_a_seed_repeats_the_fit(rng):
    y = noisy_tone(rng, 3000)
    first, again, other = (td.RPFBDetector(seed=seed).fit(y).anomaly_score(y) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("name", "adapt"),
    [
        ("changed rhythm", None),
        ("stuck in a tone", 51),
        ("broken delayed relation", 100),
        ("shift of a tone", 60),
    ],
)
def test_agrees_with_the_baseline(rng, name, adapt):
    y = faults.FAULTS[name](rng)
    y[..., START - 200] += 5
    detector, later = fitted(y[..., :2000], adapt=adapt), y[..., START - 400 : STOP + 100]
    # Between equally near prototypes, float32 may choose another.
    misses = np.abs(detector.anomaly_score(later) - baseline.anomaly_score(detector, later))
    assert np.median(misses) < 1e-5
    assert misses.max() < 0.05


def test_records_and_jumps_agree_with_the_baseline(rng):
    y = rng.standard_t(4, (2, 2500)).cumsum(axis=1) / [[1], [30]] + rng.normal(size=(2, 2500))
    y[0, 1500:1700] += 500
    detector = fitted(y[:, :400], adapt=60)
    assert_allclose(detector.anomaly_score(y), baseline.anomaly_score(detector, y), 1e-4, 1e-4)


def test_one_sample_below_the_level_of_a_spike_is_no_lasting_fault(rng):
    healthy, y = rng.standard_t(3, (2, 2000))
    y[1000] = 2.5 * np.abs(healthy).max()
    assert len(fitted(healthy).events(y)) == 0


def test_equal_bits_at_every_level(rng, at_all_levels):
    y = faults.FAULTS["broken relation"](rng)
    y[1, 5500:5510] = np.nan
    options = {"nan_policy": "omit", "adapt": 100}
    first, *others = at_all_levels(lambda: fitted(y[:, :3000], **options).anomaly_score(y))
    for other in others:
        assert_array_equal(other, first)


@pytest.mark.parametrize("width", [1, 5, 31, 32, 33, 500])
@pytest.mark.parametrize(
    "name", ["white noise", "pure tone", "tone in noise", "autoregressive, resonant", "random walk"]
)
def test_a_gap_raises_no_alarm(rng, name, width):
    y = faults.HEALTHY[name](rng, 9000)
    detector, later = fitted(y[:4000], nan_policy="omit"), y[4000:]
    for start in (0, 1000, 2011, 3023, len(later) - width):
        later[start : start + width] = np.nan
    scores = detector.anomaly_score(later)
    assert 0 <= scores.min() <= scores.max() < 1


def test_a_gap_in_one_of_two_related_channels_raises_no_alarm(rng):
    first = autoregressive(rng, 5000, 0.9)
    y = np.array([first, 2 * first + rng.normal(0, 0.1, 5000)])
    detector = fitted(y[:, :3000], nan_policy="omit")
    y[0, 3500:4500] = y[1, 4700:4710] = np.nan
    assert len(detector.events(y)) == 0


@pytest.mark.parametrize("name", ["changed shape", "stuck in noise", "broken relation"])
def test_a_fault_is_noticed_among_gaps(rng, name):
    y = faults.FAULTS[name](rng)
    y[rng.random(y.shape) < 0.02] = y[..., 2000:2300] = y[..., 5500:5900] = np.nan
    assert START <= fitted(y[..., :5000], nan_policy="omit").events(y)[0, 0] < STOP
