"""StreamReducer: many live series."""

import copy
import datetime
import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import awkward
import signals
import tsdistill as td
from live import START, assert_same, interleaved, joined, one_shot
from processes import measures_memory, run_python, stopped_by_ctrl_c


def draw_case(rng):
    """Runs of rows, repeated stamps, gaps, jumps and huge values, with any options."""
    n = 300
    series = np.repeat(rng.integers(4, size=n), rng.choice([1, 1, 1, 2, 40], n))[:n]
    y = rng.integers(-2, 3, n).cumsum()
    kinds = [y, y * 0.37, y.astype("f4"), y + 2**62, y.astype("u8"), (y - 2**60).astype(object)]
    y = kinds[rng.integers(len(kinds))]
    if y.dtype == float:
        y[rng.random(n) < 0.03] = 9.96921e36
    policy = rng.choice(["raise", "omit", "split"])
    if policy != "raise" and y.dtype.kind in "fO":
        y[np.repeat(rng.random(n // 3) < 0.3, 3)] = np.nan
    ticks = rng.choice([0, 0, 1, 1, 2, 30], n).cumsum()
    tenth = np.timedelta64(100, "ms")
    clocks = [(None, 1), (ticks + 2**62, 1), (ticks * 0.1, 0.1), (START + ticks * tenth, tenth)]
    nanosecond = np.timedelta64(1, "ns")
    clocks.append(
        (START + (100 * ticks + (np.arange(n) > 9) * 10**17) * nanosecond, 100 * nanosecond)
    )
    x, unit = clocks[rng.integers(len(clocks))]
    if policy == "omit" and x is not None and x.dtype.kind != "i" and y.dtype == float:
        x[:-1][rng.random(n - 1) < 0.05] = None
    limits = {name: unit * rng.choice([0, 2, 20, 70]) for name in ("max_gap", "max_interval")}
    options = {name: limit for name, limit in limits.items() if rng.random() < 0.5}
    epsilon = rng.choice([0, 1, 3, np.inf], 4)[: series.max() + 1]
    method = rng.choice(["swinging_door", "deadband"])
    return series, y, x, epsilon, {"method": method, "nan_policy": policy, **options}


@pytest.mark.parametrize("seed", range(4))
def test_any_chunking_and_interleaving_equals_the_selector(seed):
    rng = np.random.default_rng(seed)
    for _ in range(120):
        series, y, x, epsilon, options = draw_case(rng)
        streams, parts = td.StreamReducer(epsilon, **options), []
        for start, stop in pairwise([0, *np.sort(rng.integers(1, len(y), 12)), len(y)]):
            chunk = series[start:stop], y[start:stop], None if x is None else x[start:stop]
            if rng.random() < 0.2:  # refused at its last row, after others were taken
                spoilt = np.append(y[start:].astype(object)[:-1], np.inf)
                with pytest.raises(ValueError, match="infinite"):
                    streams.update(series[start:], spoilt, None if x is None else x[start:])
            parts.append([column.astype(object) for column in streams.update(*chunk)])
            if rng.random() < 0.1:
                streams = pickle.loads(pickle.dumps(streams))
        parts.append([column.astype(object) for column in streams.flush()])
        assert_same(joined(parts), one_shot(series, y, x, epsilon, **options))


def test_a_row_at_a_time_equals_the_selector():
    rng = np.random.default_rng(9)
    for _ in range(60):
        series, y, x, epsilon, options = draw_case(rng)
        streams, parts = td.StreamReducer(epsilon, **options), []
        for row in range(len(y)):
            kept = streams.update(series[[row]], y[[row]], None if x is None else x[[row]])
            parts.append([column.astype(object) for column in kept])
        parts.append([column.astype(object) for column in streams.flush()])
        assert_same(joined(parts), one_shot(series, y, x, epsilon, **options))


ORDERS = {
    "rising": lambda n: np.arange(n) * 7 // n,
    "runs": lambda n: np.arange(n) // 40 * 3 % 7,
    "cycle": lambda n: np.arange(n) * 3 % 7,
    "any": lambda n: np.random.default_rng(0).integers(7, size=n),
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(("n", "dtype"), [(1000, "f8"), (1000, "i8"), (2**20 + 1000, "f4")])
def test_every_order_of_rows(order, n, dtype):
    series, x, streams = ORDERS[order](n), np.arange(n), td.StreamReducer(30)
    y = (10 * signals.walk(n)).astype(dtype) + (2**60 if dtype == "i8" else 0)
    late = f"index {n - 5}, from \\d+ to -1 in series {series[-5]}"
    with pytest.raises(ValueError, match=late):
        streams.update(series, y, np.where(x == n - 5, -1, x))
    found = joined([streams.update(series, y, x), streams.flush()])
    for ours, theirs in zip(found, one_shot(series, y, x, 30), strict=True):
        assert_array_equal(ours, theirs)


def test_a_refused_scan_changes_no_series():
    series, y, streams, parts = np.arange(50), signals.walk(2000), td.StreamReducer(6), []
    for scan in y.reshape(-1, 50):
        with pytest.raises(ValueError, match="index 49"):
            streams.update(series, np.r_[-scan[:-1], np.nan])
        parts.append(streams.update(series, scan))
    assert_same(joined([*parts, streams.flush()]), one_shot(np.tile(series, 40), y, None, 6))


def test_long_runs_and_long_look_aheads(each_level):
    y = np.tile(np.r_[np.zeros(9000), np.tile([0.99, -0.99], 6000) + 1e-7, signals.walk(999)], 2)
    series = np.arange(len(y)) // 21_999
    streams = td.StreamReducer(1)
    order = np.argsort(np.arange(len(y)) % 21_999 // 3000, kind="stable")
    parts = [streams.update(series[rows], y[rows]) for rows in np.array_split(order, 9)]
    assert_same(joined([*parts, streams.flush()]), one_shot(series, y, None, 1))


def test_every_form_of_values():
    series = np.arange(45) % 3
    for name, held, _ in awkward.forms(45):
        streams = td.StreamReducer(1.1)
        found = joined([streams.update(series, held), streams.flush()])
        values = np.asarray(held) if "int" in name else np.asarray(held, float)
        assert_same(found, one_shot(series, values, None, 1.1))


@pytest.mark.parametrize("dtype", ["u1", ">i4", "u8", "f4", "M8[M]", ">M8[D]", "m8[ns]"])
def test_stamps_keep_their_dtype(dtype):
    x, streams = np.array([3, 4, 6, 9]).astype(dtype), td.StreamReducer(0)
    kept = streams.update([0.0, 0, 0, 0], [0, 9, 0, 9], x)[1], copy.copy(streams).flush()[1]
    assert kept[0].dtype == kept[1].dtype == x.dtype.newbyteorder("=")
    assert_array_equal(np.concatenate(kept), x)


def test_wide_integers_come_back_exact():
    for y in (
        np.array([2**63 - 1, -(2**63), 2**53 + 1]),
        np.array([2**64 - 1, 0, 2**63 + 1], "u8"),
    ):
        assert_array_equal(td.StreamReducer(0).update([0, 1, 2], y)[2], y, strict=True)
    y = pd.Series([2**60 + 1, None], dtype="Int64")
    kept = td.StreamReducer(0, nan_policy="split").update([0, 0], y)[2]
    assert kept[0] == 2**60 + 1
    assert np.isnan(kept[1])


@pytest.mark.parametrize("method", ["swinging_door", "deadband"])
def test_nothing_stays_unsettled_beyond_max_interval(method):
    streams = td.StreamReducer(9, method=method, max_interval=5, nan_policy="omit")
    y, settled, last_value = np.where(np.arange(60) % 30 < 18, 0, np.nan), 0, 0
    for now, value in enumerate(y):
        settled = max([settled, *streams.update([7], [value], [now])[1]])
        last_value = now if value == 0 else last_value
        assert settled >= min(now - 5, last_value)


def test_late_samples_are_dropped_and_counted():
    streams = td.StreamReducer(0, late="drop")
    first = streams.update([0, 1, 0, 0, 1], [1, 2, 3, 4, 5], [5, 1, 4, 5, 0])
    with pytest.raises(ValueError, match="infinite"):
        streams.update([0, 0], [0, np.inf], [0, 9])
    assert streams.n_late == copy.deepcopy(streams).n_late == 2
    assert [column.tolist() for column in joined([first, streams.flush()])] == [
        [0, 0, 1],
        [5, 5, 1],
        [1, 4, 2],
    ]


def test_forget_starts_a_series_anew_after_a_wrong_clock():
    streams = td.StreamReducer(1, late="drop")
    streams.update([0, 1, 2, 0, 1, 2], [5, 6, 7, 5, 6, 7], [1, 1, 1, 10**9, 2, 2])
    assert len(streams.update([0], [50], [3]).x) == 0
    streams.forget([0, 0, 77])
    assert (streams.n_series, streams.n_late) == (2, 1)
    kept = streams.update([0, 1, 2], [60, 6, 7], [4, 4, 4])
    assert (kept.series.tolist(), kept.x.tolist(), kept.y.tolist()) == ([0], [4], [60])
    assert [column.tolist() for column in streams.flush()] == [[1, 2], [4, 4], [6, 7]]
    with pytest.raises(ValueError, match="series is -1"):
        streams.forget([1, -1])
    streams.forget([2, 1, 0])
    streams = copy.copy(streams)
    assert (streams.n_series, streams.n_late, streams.flush().x.dtype) == (0, 1, np.int64)


def test_forgetting_some_series_leaves_the_others_as_they_were():
    (series, y, x), streams = interleaved(6000, 300), td.StreamReducer(4)
    stays, is_early = series % 25 == 3, np.arange(len(y)) < 3000
    first = streams.update(series[is_early], y[is_early], x[is_early])
    for numbers in np.array_split(np.unique(series[~stays]), 5):
        streams.forget(numbers)
    assert streams.n_series == 12
    rows = stays & ~is_early
    first = [column[first.series % 25 == 3] for column in first]
    found = joined([first, streams.update(series[rows], y[rows], x[rows]), streams.flush()])
    assert_same(found, one_shot(series[stays], y[stays], x[stays], 4))


@measures_memory
def test_forgotten_series_give_their_memory_back():
    code = """
        import os, numpy as np, tsdistill as td
        def used():
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
        streams, series = td.StreamReducer(1), np.arange(50_000)
        sizes = []
        for turn in range(12):
            streams.update(series + turn * len(series), np.zeros(len(series)))
            streams.forget(series[1:] + turn * len(series))
            sizes.append(used())
        print((sizes[-1] - sizes[1]) / (10 * len(series)))
    """
    assert float(run_python(code)) < 80  # bytes for each, where a live one takes about 200


def test_epsilon_can_be_extended_but_not_changed_under_a_live_series():
    streams = td.StreamReducer([0.1, 0.5], method="deadband")
    streams.update([0], [0])
    with pytest.raises(ValueError, match="assign a longer epsilon"):
        streams.update([2], [0])
    for wrong in ([0.2, 0.5, 3], [], 0.5):
        with pytest.raises(ValueError, match=r"tolerance 0\.1 of series 0"):
            streams.epsilon = wrong
    streams.epsilon = [0.1, 9, 3]
    for live in (copy.copy(streams), streams):
        kept = live.update([2, 2, 2, 1, 1, 0], [0, 2, 4, 0, 4, 0.2])
        assert sorted(zip(kept.series, kept.y, strict=True)) == [(0, 0.2), (1, 0), (2, 0), (2, 4)]
    streams.forget([1, 2])
    streams.epsilon = 0.1
    assert streams.update([5], [1]).series.tolist() == [5]


@pytest.mark.parametrize("years", [1, 200])
def test_the_bound_holds_in_a_burst_long_after_the_first_stamp(years):
    steps = np.r_[0, years * 365 * 86_400 * 10**9 + 100 * np.arange(2000)]
    x, y = (
        START + steps.astype("m8[ns]"),
        np.r_[0, np.round(30_000 * np.sin(np.arange(2000) / 100))],
    )
    door = td.SwingingDoor(10, max_interval=np.timedelta64(3, "us"))
    parts = [door.update(y[rows], x[rows]) for rows in np.array_split(np.arange(len(y)), 700)]
    kept_x, kept_y = map(np.concatenate, zip(*parts, door.flush(), strict=True))
    assert np.abs(td.restore(kept_x, kept_y, x) - y).max() <= 10 + 1e-9
    assert np.diff(kept_x[1:]).max() == np.timedelta64(3, "us")


def test_omit_skips_rows_without_a_time():
    streams, nat = td.StreamReducer(0, nan_policy="omit"), np.datetime64("NaT", "s")
    assert len(streams.update([0], [9], [None]).x) == 0
    assert streams.update([0, 1, 0], [9, 9, 1], [nat, nat, START]).y.tolist() == [1]
    assert (streams.n_series, len(streams.update([0], [9], [pd.NaT]).x)) == (1, 0)
    with pytest.raises(ValueError, match="steps back at index 1"):
        streams.update([0, 0], [1, 1], [nat, START - np.timedelta64(1, "s")])
    with pytest.raises(ValueError, match=r"x has a missing value .* index 1"):
        td.SwingingDoor(0, nan_policy="omit").update([1, 2], [2**60 + 1, None])


def test_zoned_times_come_back_in_utc_and_restore_says_so():
    times = pd.date_range("2024-01-01 09:00", periods=3, freq="h", tz="Asia/Tokyo")
    kept = td.SwingingDoor(0).update([0, 5, 0], times)
    assert kept.x[0] == START
    with pytest.raises(ValueError, match=r"stream.*UTC"):
        td.restore(kept.x, kept.y, times)
    assert td.restore(pd.to_datetime(kept.x, utc=True), kept.y, times[:2]).tolist() == [0, 5]


def test_flushing_some_series():
    streams = td.StreamReducer(1)
    assert len(streams.flush()[0]) == 0
    streams.update([99_999_999, 3, 1] * 2, np.zeros(6))
    assert streams.flush([3, 8, 3])[0].tolist() == [3]
    assert streams.flush([])[0].tolist() == []
    with pytest.raises(ValueError, match="series is -1 at index 1"):
        streams.flush([1, -1])
    with pytest.raises(TypeError, match="booleans"):
        streams.flush([False, True])
    assert streams.flush()[0].tolist() == [1, 99_999_999]
    assert repr(streams) == "<StreamReducer of 3 series: swinging_door within 1>"


@pytest.mark.parametrize(
    ("chunk", "message"),
    [
        (([0, -1], [1, 2], [900, 900]), "series is -1 at index 1"),
        (([9, 10**12], [1, 2], [900, 900]), "series is 1000000000000 at index 1"),
        (([0, 0.5], [1, 2], [900, 900]), "series is 0.5 at index 1"),
        (([0, None], [1, 2], [900, 900]), "series is nan at index 1"),
        ((["a", "b"], [1, 2], [900, 900]), "series must hold real numbers"),
        ((0, 1, 900), "a chunk has one axis"),
        (([0], [1, 2], [900, 900]), r"series has shape \(1,\)"),
        (([0, 1], [1, np.nan], [900, 900]), "missing value .* index 1.*nan_policy"),
        (([0, 1], [1, -np.inf], [900, 900]), "infinite .* index 1"),
        (([0, 1], [1, 2], [900, np.nan]), "x has a missing value .* index 1"),
        (([9, 9], [1, 2], [900, 899]), "index 1, from 900 to 899 in series 9"),
        (([0, 1], [1, 2], [900.5, 3]), r"index 1, from 14\d.0 to 3.0 in series 1"),
        (([0, 1], [1, 2], np.array([900, 2**63 + 1], "u8")), "keep to one dtype"),
        (([0, 1], [1, 2], [START, START]), "held numbers"),
        (([0, 1], [1, 2]), "every chunk"),
    ],
)
def test_a_refused_chunk_changes_no_series(chunk, message):
    (series, y, x), streams = interleaved(), td.StreamReducer(1)
    first = streams.update(series[:300], y[:300], x[:300])
    with pytest.raises((ValueError, TypeError), match=message):
        streams.update(*chunk)
    assert streams.n_series == 5
    found = joined([first, streams.update(series[300:], y[300:], x[300:]), streams.flush()])
    assert_same(found, one_shot(series, y, x, 1))
    assert found[1].dtype == x.dtype


@pytest.mark.parametrize(
    ("epsilon", "options", "message"),
    [
        (None, {}, "epsilon"),
        ([1, -1], {}, "epsilon .* index 1"),
        ([[1, 2], [3, 4]], {}, "epsilon has shape"),
        (pd.Series([1, 2], [1, 0]), {}, "epsilon has labels"),
        (1, {"method": "rdp"}, "method"),
        (1, {"late": "sort"}, "late"),
        (1, {"max_gap": -1}, "max_gap"),
        (1, {"max_interval": np.timedelta64(-1, "s")}, "max_interval"),
        (1, {"max_gap": 1, "max_interval": datetime.timedelta(1)}, "both be"),
    ],
)
def test_bad_options(epsilon, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        td.StreamReducer(epsilon, **options)


def test_a_series_needs_its_epsilon_and_a_limit_its_kind_of_x():
    with pytest.raises(ValueError, match="series is 1 at index 1: epsilon has 1 values"):
        td.StreamReducer([1]).update([0, 1], [0, 0])
    with pytest.raises(TypeError, match="must be a duration"):
        td.StreamReducer(1, max_gap=5).update([0], [0], [START])
    with pytest.raises(ValueError, match="NaT at index 1"):
        td.StreamReducer(1, late="drop").update([0, 0], [0, 0], [START, np.datetime64("NaT", "s")])


def test_times_with_and_without_a_zone_are_never_mixed():
    naive = pd.date_range("2024-01-01", periods=2, freq="h")
    zoned = naive.tz_localize("America/New_York")
    for first, second in ((naive, zoned), (zoned, naive + pd.Timedelta(days=1))):
        streams, door = td.StreamReducer(1), td.SwingingDoor(1)
        streams.update([0, 0], [1, 2], first)
        door.update(pd.Series([1, 2], first))
        with pytest.raises(ValueError, match="zone"):
            copy.copy(streams).update([1, 1], [1, 2], second)
        with pytest.raises(ValueError, match="zone"):
            door.update([1, 2], second)
    assert door.update([9], zoned[1:].tz_convert("Asia/Tokyo"))[0] == [
        START + np.timedelta64(6, "h")
    ]


def test_ctrl_c_changes_no_series():
    streams = td.StreamReducer(1)
    streams.update([0, 0], [5, 5])
    with stopped_by_ctrl_c(0.05):
        streams.update(np.broadcast_to(0, 10**10), np.broadcast_to(1.0, 10**10))
    assert [column.tolist() for column in streams.flush()] == [[0], [1], [5]]


@measures_memory
def test_quiet_series_are_small_and_running_out_of_memory_changes_nothing():
    code = """
        import resource, numpy as np, tsdistill as td
        def used(field):
            return next(int(l.split()[1]) for l in open("/proc/self/status") if field in l) * 1024
        series, streams = np.arange(200_000), td.StreamReducer(1)
        y, x = np.ones(len(series)), np.ones(len(series))
        before = used("VmRSS")
        for _ in range(5):
            streams.update(series, y, x)
            x += 1
        print((used("VmRSS") - before) / len(series))
        series, y = np.arange(10**6), np.zeros(10**6)
        resource.setrlimit(resource.RLIMIT_AS, (used("VmSize") + 5 * 10**7, -1))
        try:
            streams.update(series, y, y + 9)
        except MemoryError:
            print(streams.n_series, *streams.flush(7)[1])
    """
    n_bytes, n_series, latest = map(float, run_python(code).split())
    assert n_bytes < 200
    assert (n_series, latest) == (200_000, 5)
