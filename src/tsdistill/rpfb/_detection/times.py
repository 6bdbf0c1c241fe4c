"""What a time index adds: the usual step, the gaps between rows, and a profile of the week."""

from __future__ import annotations

import datetime
from typing import Annotated, NamedTuple

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._input.recordings import Recording
from tsdistill._storage import integers, values

_GAP = 1.5  # usual steps
_SAME_STEP = 0.1  # the share by which an interval may differ from the usual step, and be one
_FEWEST_INTERVALS = 12  # that can show another usual step

_DAY = 86_400  # seconds
_MOST_SLOTS = 288  # in a day
_FEWEST_CYCLES = 2.5
_MOST_UNSEEN = 0.1  # of the steps, at a time that no other cycle has
_USEFUL = 0.7  # of the error without a calendar


class Timing(NamedTuple):
    """What the healthy data's time index showed, if it had one."""

    usual_step: Annotated[int | None, integers(low=1)] = None  # in nanoseconds
    #: The usual readings through the week, from Thursday at 0:00, or NaN.
    calendar: Annotated[Array | None, values("f", "slots", "channels")] = None


class Clock(NamedTuple):
    """What a stream remembers of its time index."""

    last_time: Annotated[int | None, integers(low=-(2**63))] = None  # in nanoseconds
    #: The intervals so far, until one of them is a usual step.
    n_unusual: Annotated[int, integers(low=-1)] = 0


def usual_step_of(recordings: list[Recording]) -> int | None:
    """The median interval, not counting repeated stamps."""
    timed = [np.diff(item.nanoseconds()) for item in recordings if item.index is not None]
    intervals = np.concatenate([[], *timed])
    intervals = intervals[intervals > 0]
    return int(np.quantile(intervals, 0.5, method="lower")) if len(intervals) else None


def place_rows(
    recording: Recording, name: str, step: int | None, past: Clock, longest_gap: int
) -> tuple[Array | None, Clock]:
    """The step at which each row lies once absent rows are put in, or None if none are absent.

    No gap is given more than `longest_gap` steps.
    """
    if recording.values.shape[1] == 0 or step is None:
        return None, past
    if recording.index is None:
        return None, Clock(None, past.n_unusual)
    times = recording.nanoseconds()
    intervals = times.copy()
    intervals[1:] -= times[:-1]
    intervals[:1] -= times[0] - step if past.last_time is None else past.last_time
    if intervals[0] < 0:
        raise ValueError(
            f"{name} steps back at row 0, to {_in_words(-intervals[0])} before the stream's last "
            "row: pass the rows in order of time, or start a new stream"
        )
    lengths = intervals / step
    n_unusual = _check_step(lengths[past.last_time is None :], name, step, past.n_unusual)
    now = Clock(int(times[-1]), n_unusual)
    if lengths.max() <= _GAP:
        return None, now
    lengths = np.where(lengths > _GAP, np.minimum(np.rint(lengths), longest_gap + 1), 1)
    return lengths.cumsum().astype(np.intp) - 1, now


def _check_step(lengths: Array, name: str, step: int, n_unusual: int) -> int:
    """Refuse rows that have another usual step, and return the new `Clock.n_unusual`."""
    if len(lengths) < _FEWEST_INTERVALS and n_unusual < 0:
        return -1
    lengths = lengths[lengths > 0]
    if 10 * np.count_nonzero(np.abs(lengths - 1) <= _SAME_STEP) > len(lengths):
        return -1
    if len(lengths) and max(n_unusual, 0) + len(lengths) >= _FEWEST_INTERVALS:
        usual = np.median(lengths)
        if abs(usual - 1) > _SAME_STEP:
            raise ValueError(
                f"{name} has a row every {_in_words(usual * step)}, but the healthy data has one "
                f"every {_in_words(step)}: resample it to that step, or fit a detector for its own"
            )
    return n_unusual + len(lengths) if n_unusual >= 0 else -1


def _in_words(nanoseconds: float) -> str:
    seconds = float(nanoseconds) / 1e9
    return f"{seconds:g} s" + f" ({datetime.timedelta(seconds=round(seconds))})" * (seconds >= 60)


def with_absent_rows(rows: Array, places: Array, n_steps: int) -> Array:
    """Put (..., rows) at their places among steps that are otherwise NaN."""
    steps = np.full((*rows.shape[:-1], n_steps), np.nan)
    steps[..., places] = rows
    return steps


def expected_readings(calendar: Array, wall_clock: Array) -> Array:
    """As (time, channels)."""
    return calendar[_slots(wall_clock, len(calendar) // 7) % len(calendar)]


def _slots(wall_clock: Array, n_daily: int) -> Array:
    return np.rint(wall_clock * (n_daily / _DAY)).astype(np.int64)


def fit_calendar(readings: Array, wall_clock: Array, step: int) -> tuple[Array, Array] | None:
    """The median of (channels, time) by time of day or of week, for each channel that it predicts.

    Returns the calendar, and what it would expect at each step had it not seen that step's cycle.
    """
    n_daily = min(round(_DAY * 1e9 / step), _MOST_SLOTS)
    if n_daily == 0:
        return None
    slots = _slots(wall_clock, n_daily)
    calendar = np.full((7 * n_daily, len(readings)), np.nan)
    expected = np.full(readings.shape[::-1], np.nan)
    least_errors = np.array([_USEFUL * np.abs(line - np.median(line)).mean() for line in readings])
    for period in (n_daily, 7 * n_daily):
        cycles = np.r_[0, np.cumsum(np.diff(slots // period) != 0)]
        cells, shape = cycles * period + slots % period, (cycles[-1] + 1, period)
        counts = np.bincount(cells, minlength=shape[0] * period).reshape(shape)
        n_cycles = np.count_nonzero(counts, axis=0)
        seen = n_cycles[slots % period]
        if seen.mean() < _FEWEST_CYCLES or np.mean(seen < 2) > _MOST_UNSEEN:
            continue
        for channel, line in enumerate(readings):
            totals = np.bincount(cells, line, counts.size).reshape(shape)
            means = totals / np.where(counts, counts, np.nan)
            medians, left_out = _medians(means, n_cycles)
            predicted = left_out.ravel()[cells]
            if (error := np.nanmean(np.abs(line - predicted))) < least_errors[channel]:
                least_errors[channel], expected[:, channel] = error, predicted
                calendar[:, channel] = np.resize(medians, len(calendar))
    return None if np.isnan(calendar).all() else (calendar, expected)


def _medians(table: Array, counts: Array) -> tuple[Array, Array]:
    """Of each column, which has `counts` numbers; and for each entry, of its column's others."""
    ordered, columns = np.sort(table, axis=0), np.arange(table.shape[1])  # NaN goes last

    def of_others(rank: Array) -> Array:
        entries = ordered[rank, columns]
        return np.where(entries < table, entries, ordered[rank + 1, columns])

    medians = (ordered[(counts - 1) // 2, columns] + ordered[counts // 2, columns]) / 2
    left_out = (of_others((counts - 2) // 2) + of_others((counts - 1) // 2)) / 2
    return np.where(counts > 1, medians, np.nan), np.where(counts > 1, left_out, np.nan)
