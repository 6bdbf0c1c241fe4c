"""The arrays of a fitted detector, and scoring by them. docs/model-format.md has the formulas."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from tsdistill._input.arrays import LARGEST, Array
from tsdistill._input.recordings import Clock, Recording, place_rows, with_absent_rows
from tsdistill._kernels import kernels
from tsdistill._storage import Record, arrays_of, flags, floats, integers, stable_poles, values

N_RESONATORS, N_BANDS = kernels.N_RESONATORS, kernels.N_BANDS
N_PROTOTYPES, BAND_SIZE = kernels.N_PROTOTYPES, kernels.BAND_SIZE

#: Those of the residual, a tone for each resonator, and a shape for each band.
N_SYMPTOMS = kernels.N_RESIDUAL_SYMPTOMS + N_RESONATORS + N_BANDS
OF_RESIDUALS = slice(kernels.N_RESIDUAL_SYMPTOMS)
OF_RESONATORS = slice(kernels.N_RESIDUAL_SYMPTOMS, None)

DAY = 86_400  # seconds

#: Its start, stop, peak, score, channel and symptom, as numbers.
Event: TypeAlias = dict[str, float]

# For all but a spike, so that an alarm ends soon after its cause. The slow shift falls slowly.
_MOST_SEVERE = np.where(np.arange(N_SYMPTOMS) == kernels.SLOW_SHIFT, 4, 8)
_NEVER_NEAREST = 1e30  # as a prototype's squared norm
_VALUES_PER_PASS = 1 << 13  # so that the kernels' workspace stays in the cache
_FEWEST_PER_PASS = 256  # steps, since each pass reads all prototypes
_LONGEST_GAP = 2 * kernels.LONGEST_BRIDGED + 2  # steps, after which no state changes any more


class Scales(NamedTuple):
    """A sample is read as ``(y - centre) / spread``, and steps are measured in that unit."""

    centres: Annotated[Array, floats("channels")]
    spreads: Annotated[Array, floats("channels", low=1 / LARGEST)]
    greatest_steps: Annotated[Array, floats("channels", low=0, high=4)]
    mean_steps: Annotated[Array, floats("channels", low=0, high=4)]
    departure_variances: Annotated[Array, floats("channels", low=0, high=64)]
    is_constant: Annotated[Array, flags("channels")]  # if so, it is left out of the model
    is_counter: Annotated[Array, flags("channels")]  # if so, `y` stands for its increments


class Forecast(NamedTuple):
    """The error in forecasting each channel is a weighted sum of recent readings."""

    weights: Annotated[Array, floats("channels", "lags", "channels", low=-1e9, high=1e9)]
    intercepts: Annotated[Array, floats("channels", low=-1e12, high=1e12)]


class Resonance(NamedTuple):
    """The resonators, and their healthy states in each channel."""

    poles: Annotated[Array, stable_poles(N_RESONATORS, margin=1e-4)]
    rates: Annotated[Array, floats(N_RESONATORS + N_BANDS, low=0, high=1)]
    strides: Annotated[Array, integers(N_BANDS, low=1, high=1024)]
    gains: Annotated[Array, floats("channels", N_RESONATORS, low=0, high=1e7)]
    peaks: Annotated[Array, floats("channels", N_RESONATORS, low=0, high=1e12)]
    memories: Annotated[
        Array,
        floats(
            "channels", N_BANDS, N_PROTOTYPES, BAND_SIZE, low=-1e12, high=1e12, dtype=np.float32
        ),
    ]


class Limits(NamedTuple):
    """A symptom alone is an alarm above its usual value plus its tolerance, if that is finite."""

    usual: Annotated[Array, floats("channels", N_SYMPTOMS, low=0)]
    tolerances: Annotated[Array, floats("channels", N_SYMPTOMS, low=1e-9, high=np.inf)]
    joint_usual: Annotated[float, floats(low=0)]
    joint_tolerance: Annotated[float, floats(low=1e-9, high=np.inf)]

    def as_rows(self, symptoms: slice) -> Array:
        """For the kernels, with the value at which each symptom is held."""
        usual, tolerances = self.usual[:, symptoms], self.tolerances[:, symptoms]
        return np.hstack([usual, 1 / tolerances, usual + _MOST_SEVERE[symptoms] * tolerances])


class Timing(NamedTuple):
    """What the healthy data's time index showed, if it had one."""

    usual_step: Annotated[int | None, integers(low=1)] = None  # in nanoseconds
    #: The usual readings through the week, from Thursday at 0:00, or NaN.
    calendar: Annotated[Array | None, values("f", "slots", "channels")] = None


class Adapting(NamedTuple):
    """The parameter `adapt`, and what it needs to know of the fit."""

    adapt: Annotated[int | None, integers(low=1)] = None
    n_healthy: Annotated[int, integers()] = 0  # steps


class StreamState(NamedTuple):
    """All that scoring remembers of earlier steps."""

    n_steps: Annotated[int, integers(high=2**62)]
    forecast_state: Annotated[Array, floats("forecast state", low=-1e40, high=1e40)]
    resonance_state: Annotated[Array, floats("resonance state", low=-1e40, high=1e40)]
    alarm_state: Annotated[Array, floats("alarm state", low=-1, high=1e60)]
    last_samples: Annotated[Array, values("f", "channels")]  # if any channel is a counter
    # The fields of a `Clock`.
    last_time: Annotated[int | None, integers(low=-(2**63))] = None
    first_intervals: Annotated[Array, floats("intervals", low=0, may_be_empty=True)] = np.zeros(0)


class DetectorModel:
    """A fitted model. It never changes, so threads and streams may share it."""

    def __init__(
        self,
        scales: Scales,
        forecast: Forecast,
        resonance: Resonance,
        limits: Limits,
        timing: Timing,
        adapting: Adapting,
    ) -> None:
        self.n_channels, self.adapt = len(scales.centres), adapting.adapt
        self._parts = scales, forecast, resonance, limits, timing, adapting
        self._timing, self._counters = timing, np.flatnonzero(scales.is_counter)
        self._forecaster = forecaster_of(scales, forecast, limits, self.adapt)
        self._resonators = resonators_of(resonance, limits)
        self._alarms = kernels.Alarms(
            self.n_channels,
            limits.joint_usual,
            limits.joint_tolerance,
            self.adapt or 0,
            adapting.n_healthy,
        )

    @classmethod
    def read(cls, record: Record) -> DetectorModel:
        resonance, timing = record.read(Resonance), record.read(Timing)
        record.require(resonance.poles.all(), "one of the 'poles' is 0")
        if (calendar := timing.calendar) is not None:
            record.require(len(calendar) % 7 == 0, "the 'calendar' does not have 7 equal days")
            record.require(not (np.abs(calendar) > 2).any(), "the 'calendar' is out of range")
            timing = timing._replace(calendar=calendar.astype(np.float64))
        scales, forecast, limits = record.read(Scales), record.read(Forecast), record.read(Limits)
        return cls(scales, forecast, resonance, limits, timing, record.read(Adapting))

    def arrays(self) -> dict[str, Any]:
        return {name: array for part in self._parts for name, array in arrays_of(part).items()}

    def start(self) -> StreamState:
        stages = self._forecaster, self._resonators, self._alarms
        forecast, resonance, alarm = (np.zeros(stage.state_size) for stage in stages)
        return StreamState(0, forecast, resonance, alarm, np.full(self.n_channels, np.nan))

    def score(
        self, recording: Recording, name: str, past: StreamState, ended: list[Event] | None = None
    ) -> tuple[Array, StreamState]:
        """Return the scores and the new state, and add the events that are over to `ended`.

        The values may have NaN. `past` is left as it was.
        """
        (step, calendar), y = self._timing, recording.values
        places, clock = place_rows(recording, name, step, Clock(*past[5:]), _LONGEST_GAP)
        wall_clock = None if calendar is None else recording.wall_clock()
        scores = np.empty(y.shape[1])
        now = StreamState._make(
            [past.n_steps + len(scores), *map(np.ndarray.copy, past[1:5]), *clock]
        )
        n_steps = len(scores) if places is None else int(places[-1]) + 1
        n_per_pass = max(_VALUES_PER_PASS // self.n_channels, _FEWEST_PER_PASS)
        for start in range(0, n_steps, n_per_pass):
            count, rows = min(n_per_pass, n_steps - start), slice(start, start + n_per_pass)
            if places is not None:
                rows = slice(*np.searchsorted(places, [start, start + count]).tolist())
            samples, expected, is_absent = y[:, rows], None, None
            if step and calendar is not None and wall_clock is not None:
                slots = slots_of(wall_clock[rows], len(calendar) // 7, step)
                expected = calendar[slots % len(calendar)]
            if places is not None:
                own = places[rows] - start
                samples, is_absent = with_absent_rows(samples, own, count), np.ones(count)
                is_absent[own] = 0
                if expected is not None:
                    expected = with_absent_rows(expected.T, own, count).T
            if len(self._counters):
                samples = self._with_increments(samples, now.last_samples)
            workspace, joint = np.empty(samples.size * kernels.CHANNEL_STEP_SIZE), np.empty(count)
            expected = None if expected is None else expected.ravel()
            self._forecaster.run(samples, expected, now.forecast_state, workspace, joint)
            self._resonators.run(now.resonance_state, workspace)
            n_earlier = past.n_steps + rows.start
            self._alarms.run(
                now.alarm_state, workspace, joint, is_absent, scores[rows], n_earlier, ended
            )
        return scores, now

    def latest_events(self, state: StreamState) -> list[Event]:
        """The latest event, which may not be over, if there has been one."""
        event = self._alarms.latest_event(state.alarm_state)
        return [] if event is None else [event]

    def _with_increments(self, samples: Array, last_samples: Array) -> Array:
        """A copy with each counter's increments. `last_samples` is advanced."""
        joined = np.empty((len(samples), 1 + samples.shape[1]))
        joined[:, 0], joined[:, 1:] = last_samples, samples
        last_samples[:] = joined[:, -1]
        counts = joined[self._counters]
        joined[self._counters, 1:] = counts[:, 1:] - counts[:, :-1]
        return joined[:, 1:]


def slots_of(wall_clock: Array, n_daily: int, step: int) -> Array:
    """Numbered from 1970. A slot begins half a step early, so that jitter leaves a row in it."""
    return ((wall_clock + step / 2e9) * n_daily // DAY).astype(np.int64)


def forecaster_of(scales: Scales, forecast: Forecast, limits: Limits, adapt: int | None) -> Any:
    return kernels.Forecaster(
        np.column_stack(scales[:-1]),
        forecast.weights.reshape(len(forecast.weights), -1),
        forecast.intercepts,
        limits.as_rows(OF_RESIDUALS),
        adapt or 0,
    )


def resonators_of(resonance: Resonance, limits: Limits, is_left_out: Array | None = None) -> Any:
    """The resonators' kernel, without the prototypes in a mask of (channels, bands, prototypes)."""
    re, im = resonance.poles.real, resonance.poles.imag
    tuning = {
        "pole_re": re,
        "pole_im": im,
        "radius": np.sqrt(re * re + im * im),
        "leak": np.sqrt((1 - re) * (1 - re) + im * im),
        "rates": resonance.rates,
        "strides": resonance.strides,
    }
    by_tile = resonance.memories.reshape(-1, kernels.PROTOTYPE_TILE, BAND_SIZE)
    tiles = np.empty((len(by_tile), BAND_SIZE + 1, kernels.PROTOTYPE_TILE), np.float32)
    tiles[:, :-1] = by_tile.swapaxes(1, 2)
    tiles[:, -1] = np.square(tiles[:, :-1]).sum(axis=1)
    if is_left_out is not None:
        tiles[:, -1][is_left_out.reshape(len(tiles), -1)] = _NEVER_NEAREST
    return kernels.ResonatorBank(
        {name: array.tolist() for name, array in tuning.items()},
        np.hstack([resonance.gains, resonance.peaks, limits.as_rows(OF_RESONATORS)]),
        tiles.reshape(len(resonance.gains), -1),
    )
