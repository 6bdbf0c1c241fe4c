"""What an operator meets: dirty healthy data, lasting faults, counters, and explanations."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import faults
import tsdistill as td
from faults import START, autoregressive


def fitted(healthy, **options):
    return td.RPFBDetector(seed=0, **options).fit(healthy)


def wave(rng, n):
    return 20 + np.sin(np.arange(n) / 20) + rng.normal(0, 0.1, n)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("steps", "value"),
    [
        ([2500], -9999),
        ([0, 4999], 1e300),
        (range(100, 5000, 250), -9999),  # in every fold
        (range(1000, 1060), 0),
        ([1005], 21.9),  # at a trough, so hardly out of range
        (range(1000, 1400), -999),
        ([300, 1100, 2900, 3300, 4800], 0),
        ([90, 700, 760, 1900, 2100, 3000, 3010, 4400], 10.0 ** np.linspace(3, 6, 8)),
    ],
)
def test_glitches_are_listed_and_do_not_deafen(rng, steps, value):
    healthy, y = wave(rng, 5000), wave(rng, 1000)
    y[500] = 100
    clean = fitted(healthy)
    healthy[list(steps)] = value
    dirty = fitted(healthy)
    assert clean.glitches_.shape == (0, 3)
    assert dirty.glitches_.tolist() == [[0, 0, step] for step in steps]
    ((start, stop),) = dirty.events(y)
    assert start == 500 and stop < 505
    assert_allclose(dirty.anomaly_score(y)[500], clean.anomaly_score(y)[500], rtol=0.2)


def test_a_glitch_is_placed_by_recording_channel_and_row(rng, tmp_path):
    times = pd.date_range("2024", periods=420, freq="s").delete(range(20, 40))
    healthy = [pd.DataFrame(rng.normal(size=(400, 2)), times) for _ in range(2)]
    healthy[1].iloc[77, 1] = 500
    fitted(healthy).save(tmp_path / "detector")
    assert td.load(tmp_path / "detector").glitches_.tolist() == [[1, 1, 77]]


def test_a_glitch_does_not_make_the_record_too_short(rng):
    healthy = rng.normal(size=300)
    healthy[[0, *range(40, 45)]] = -9999
    assert len(fitted(healthy).glitches_) == 6


def test_nines_are_glitches_in_a_constant_channel_too_but_not_in_a_busy_one(rng):
    constant, busy = np.zeros(3000), rng.integers(0, 2000, 3000)
    constant[500::1000], busy[500::1000] = -9999, 999
    assert fitted(constant).glitches_[:, 2].tolist() == [500, 1500, 2500]
    assert len(fitted(busy).glitches_) == 0


def test_glitches_in_a_counter_are_listed_once_and_so_is_a_reset(rng):
    y = 1e4 + rng.poisson(20, 6000).cumsum()
    y[5500:] += 200
    healthy = y[:5000].copy()
    healthy[[0, 100, 1900, 4000]] = 1e6
    detector = fitted(healthy)
    assert detector.glitches_[:, 2].tolist() == [0, 100, 1900, 4000]
    assert detector.events(y[5000:])[:, 0].tolist() == [500]
    y[3000:] -= y[3000]
    assert fitted(y[:5000]).glitches_[:, 2].tolist() == [3000]


def test_healthy_pulses_are_no_glitches(rng):
    y = rng.normal(0, 0.001, 8000) + (np.arange(8000) % 200 == 0)
    detector = fitted(y[:5000])
    assert len(detector.glitches_) == len(detector.events(y)) == 0


def test_an_alarm_ends_soon_after_its_fault(rng):
    y = rng.normal(50, 1, 23_000)
    detector, later = fitted(y[:20_000]), y[20_000:]
    burst = 8 * np.sin(np.arange(60) / 10)
    for fault in (-later[1000:1060], 5, 1e6, np.linspace(0, 30, 60), burst):
        faulty = later.copy()
        faulty[1000:1060] += fault
        ((start, stop),) = detector.events(faulty)
        assert 1000 <= start < 1060 and stop <= 1060 + 150


def test_a_level_out_of_range_stays_in_alarm(rng):
    y = 57 + 0.7 * autoregressive(rng, 24_000, 0.995)
    detector, later = fitted(y[:20_000]), y[20_000:]
    (event,) = detector.explain(later + 60 * (np.arange(4000) >= 1000))
    assert (event.start, event.stop, event.symptom) == (1000, 4000, "range")
    creeping = detector.explain(later + np.linspace(0, 110, 4000))
    assert (creeping[-1].stop, creeping[-1].symptom) == (4000, "range")


def test_a_jump_out_of_range_stays_in_alarm_even_if_the_channel_wanders(rng):
    y = rng.normal(size=3000).cumsum()
    detector, size = fitted(y[:2000]), 3 * np.ptp(y)
    y[2200:2700] += size
    y[2900] -= size
    (first, stop), (second, last) = detector.events(y)
    assert (first, second) == (2200, 2900) and 2700 <= stop < 2800 and last < 2950
    assert (detector.anomaly_score(y)[2200:2700] > 1).all()


def test_an_alarm_ends_once_a_jump_has_died_away(rng):
    healthy, y = (autoregressive(rng, n, 0.9) for n in (10_000, 2000))
    y[500:] += 300 * 0.9 ** np.arange(1500)
    ((start, stop),) = fitted(healthy).events(y)
    assert start == 500 and stop < 600


def test_a_long_tail_does_not_ring_after_a_new_greatest_step(rng):
    healthy, y = rng.standard_t(3, 10_000), rng.standard_t(3, 3000)
    y[999:1002] = 0, 1.45 * np.abs(np.diff(healthy)).max(), 0
    assert fitted(healthy).anomaly_score(y)[1001:1300].max() < 0.7


def test_the_range_is_watched_after_a_few_cycles_but_not_in_a_random_walk(rng):
    y = 20 + 3 * np.sin(np.arange(20_000) / 230) + rng.normal(0, 0.05, 20_000)
    creeping = y[10_000:] + np.linspace(0, 23, 10_000)
    assert fitted(y[:4500]).explain(creeping)[-1].symptom == "range"
    for _ in range(5):
        walk = rng.normal(size=6000).cumsum() + rng.normal(0, 4, 6000)
        assert "range" not in fitted(walk[:1000]).explain(walk).symptom


@pytest.mark.parametrize("rate", [60, -3, 0.1])
def test_an_exact_counter_is_healthy_until_it_stalls(rate):
    y = rate * np.arange(6000)
    detector = fitted(y[:3000])
    assert len(detector.events(y[3000:])) == len(detector.glitches_) == 0
    y[5000:] = y[5000]
    assert detector.events(y[3000:]).tolist() == [[2001, 3000]]


def test_a_meter_is_read_by_its_increments_even_with_a_reset(rng):
    used = rng.poisson(20, 6000)
    used[5000:] *= 2
    meter = used.cumsum()
    meter[1700:] -= meter[1700]
    detector = fitted(meter[:3000])
    assert detector.glitches_.tolist() == [[0, 0, 1700]]
    (event,) = detector.explain(meter[3000:])
    assert 2000 <= event.start < 2010 and (event.stop, event.symptom) == (3000, "shift")


def test_a_constant_channel_scores_2_while_it_differs(rng):
    y = np.array([np.zeros(1000), rng.normal(size=1000)])
    y[0, 700] = 1e-9
    assert fitted(y[0, :500]).anomaly_score(y[0]).tolist() == [0] * 700 + [2] + [0] * 299
    (event,) = fitted(y[:, :500]).explain(y)
    assert (event.start, event.stop, event.channel, event.symptom) == (700, 701, 0, "range")


def test_an_event_ends_after_30_quiet_steps():
    detector, y = fitted(np.zeros(300)), np.zeros(200)
    assert detector.events(y).shape == detector.events([]).shape == (0, 2)
    y[[10, 40, 71, 199]] = 1
    assert detector.events(y).tolist() == [[10, 41], [71, 72], [199, 200]]


@pytest.mark.parametrize(
    ("name", "symptom"),
    [
        ("spike in a tone", "spike"),
        ("shift of noise", "shift"),
        ("stuck in a tone", "stuck"),
        ("new tone in noise", "tone"),
        ("changed rhythm", "shape"),
    ],
)
def test_explain_names_the_channel_and_the_symptom(rng, name, symptom):
    frame = pd.DataFrame({"other": wave(rng, faults.N_STEPS), "faulty": faults.FAULTS[name](rng)})
    detector, later = fitted(frame[:5000]), frame[5000:]
    events, scores = detector.explain(later), detector.anomaly_score(later)
    assert events.dtype.names == ("start", "stop", "peak", "score", "channel", "symptom")
    assert (events[0].channel, events[0].symptom) == ("faulty", symptom)
    assert START <= 5000 + events[0].start <= 5000 + events[0].peak < 5000 + events[0].stop
    assert events[0].score == scores[events[0].peak] == scores[: events[0].stop].max()


def test_louder_noise_is_named(rng):
    healthy, y = rng.normal(size=(2, 1000))
    y[500:] *= 3
    assert fitted(healthy).explain(y).symptom.tolist() == ["noise"]


def test_of_related_channels_the_one_that_moved_is_named(rng):
    y = autoregressive(rng, 3000, 0.9) + rng.normal(0, 0.2, (3, 3000))
    detector = fitted(y[:, :2000])
    for channel in range(3):
        y[channel, 2200 + 300 * channel] += 8
    events = detector.explain(y)
    assert events.channel.tolist() == [0, 1, 2]
    assert events.symptom.tolist() == ["spike"] * 3


def test_many_channels_that_move_at_once_are_an_alarm(rng):
    y = rng.laplace(size=(20, 1500))
    detector, alone = fitted(y[:, :1000]), y.copy()
    y[:, 1300] = alone[0, 1300] = 7
    assert detector.events(y).tolist() == [[1300, 1301]]
    assert len(detector.events(alone)) == 0


@pytest.mark.parametrize("n_channels", [4, 20])
def test_a_routine_job_in_every_channel_is_no_alarm(rng, n_channels):
    y = rng.normal(size=(n_channels, 4000)) + 20 * (np.arange(4000) % 400 > 390)
    assert len(fitted(y[:, :2400]).events(y[:, 2400:])) == 0


@pytest.mark.parametrize("shift", [3, 20, 1e4])
def test_adapt_accepts_a_lasting_shift_and_sees_the_next_incident(rng, shift):
    healthy, y = rng.normal(size=(2, 3000))
    y[500:] += shift
    y[1500] -= 12
    ((first, stop),) = fitted(healthy).events(y)
    assert stop == 3000
    for adapt in (100, 400):
        *lasting, spike = fitted(healthy, adapt=adapt).events(y).tolist()
        assert lasting[0][0] == first and adapt / 4 < lasting[-1][1] - first < 1.5 * adapt
        assert spike[0] == 1500


def test_with_adapt_a_recovery_is_no_event_but_a_relapse_is(rng):
    healthy, y = rng.normal(size=(2, 3000))
    y[500:1500] += 10
    y[2500:] += 10
    assert fitted(healthy, adapt=100).events(y)[:, 0].tolist() == [500, 2500]


def test_adapt_quiets_what_keeps_coming_back_but_not_worse(rng):
    healthy, y = rng.normal(size=(2, 3000))
    y[200::200], y[2900] = 9, 30
    assert len(fitted(healthy).events(y)) == 15
    first, *others, last = fitted(healthy, adapt=100).events(y)[:, 0]
    assert (first, last) == (200, 2900) and len(others) < 3


def test_adapt_tightens_the_wide_levels_of_a_short_record(rng):
    y = rng.normal(size=6000)
    y[5500:5560] += 1.2
    steady, adapting = (fitted(y[:300], adapt=adapt).anomaly_score(y) for adapt in (None, 100))
    assert steady.max() < 1 < adapting[5500:5560].max()
    assert np.count_nonzero(adapting[:5500] > 1) <= 1
    assert_allclose(adapting[:300], steady[:300], atol=1e-12)


def test_with_adapt_a_reading_that_breaks_the_record_is_an_alarm_once(rng):
    y = rng.uniform(-1, 1, 9000)
    y[[7000, 7500]], y[8000], y[7999] = 1.2, -1.2, np.nan
    assert len(fitted(y[:1000], nan_policy="omit").events(y)) == 0
    (event,) = fitted(y[:1000], adapt=100, nan_policy="omit").explain(y)
    assert (event.start, event.stop, event.symptom) == (7000, 7001, "spike")


@pytest.mark.parametrize(("adapt", "error"), [(0, ValueError), (2.5, TypeError), (True, TypeError)])
def test_adapt_is_checked_at_fit(adapt, error):
    detector = td.RPFBDetector(adapt=adapt)
    with pytest.raises(error, match="adapt"):
        detector.fit(np.zeros(300))


@pytest.mark.slow
def test_the_tennessee_eastman_process(data_folder):
    file = np.load(data_folder / "anomaly/tennessee_eastman.npz")
    detector, is_inside = fitted(file["healthy"]), np.zeros((22, 960), bool)
    for steps, run in zip(is_inside, file["runs"], strict=True):
        for start, stop in detector.events(run):
            steps[start:stop] = True
    assert is_inside[1:, 160:].mean() > 0.86
    assert not is_inside[0].any() and not is_inside[:, :160].any()


def test_no_event_gives_an_empty_account():
    events = fitted(np.zeros(300)).explain(np.zeros(5))
    assert_array_equal(events.symptom, np.array([], str))
