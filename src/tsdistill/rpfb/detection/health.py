"""What a detector knows of health, and scoring by it. docs/model-format.md has the formulas."""

from __future__ import annotations

from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np

from tsdistill._input.arrays import LARGEST, Array
from tsdistill._kernels import kernels
from tsdistill._storage import Record, arrays_of, floats, integers, stable_poles

N_SYMPTOMS = int(kernels.Symptom.N_SYMPTOMS)
N_RESONATORS = int(kernels.Resonators.N_RESONATORS)
N_BANDS = int(kernels.Resonators.N_BANDS)
BAND_SIZE = int(kernels.Recall.BAND_SIZE)
_MEMORY_TILE = int(kernels.Recall.MEMORY_TILE)
_FORGOTTEN = 1e30  # as a memory's squared norm


class Scales(NamedTuple):
    """A sample is read as ``(y - centre) / spread``, and steps are measured in that unit."""

    centres: Annotated[Array, floats("channels")]
    spreads: Annotated[Array, floats("channels", low=1 / LARGEST)]
    greatest_steps: Annotated[Array, floats("channels", low=0, high=4)]
    mean_steps: Annotated[Array, floats("channels", low=0, high=4)]


class Forecast(NamedTuple):
    """The error in forecasting each channel is a weighted sum of recent readings."""

    weights: Annotated[Array, floats("channels", "lags", "channels", low=-1e9, high=1e9)]
    intercepts: Annotated[Array, floats("channels", low=-1e12, high=1e12)]
    #: The alarm level of each `Symptom`. Here and below, an infinite level is never reached.
    levels: Annotated[Array, floats("channels", N_SYMPTOMS, low=1e-7, high=np.inf)]


class Resonance(NamedTuple):
    """The resonators, and their healthy states in each channel."""

    poles: Annotated[Array, stable_poles(N_RESONATORS, margin=1e-4)]
    tone_rates: Annotated[Array, floats(N_RESONATORS, low=0, high=1)]
    strides: Annotated[Array, integers(N_BANDS, low=1, high=1024)]
    shape_rates: Annotated[Array, floats(N_BANDS, low=0, high=1)]
    gains: Annotated[Array, floats("channels", N_RESONATORS, low=0, high=1e7)]
    peaks: Annotated[Array, floats("channels", N_RESONATORS, low=0, high=1e12)]
    memories: Annotated[
        Array,
        floats("channels", N_BANDS, "memories", BAND_SIZE, low=-1e12, high=1e12, dtype=np.float32),
    ]
    tone_levels: Annotated[Array, floats("channels", N_RESONATORS, low=1e-7, high=np.inf)]
    shape_levels: Annotated[Array, floats("channels", N_BANDS, low=1e-7, high=np.inf)]


class Progress(NamedTuple):
    """All that scoring remembers of earlier steps."""

    n_steps: Annotated[int, integers(high=2**62)]
    forecast_state: Annotated[Array, floats("forecast state", low=-1e40, high=1e40)]
    resonance_state: Annotated[Array, floats("resonance state", low=-1e40, high=1e40)]


class Health:
    """A fitted model. It never changes, so threads and streams may share it."""

    def __init__(self, scales: Scales, forecast: Forecast, resonance: Resonance) -> None:
        self.scales, self.forecast, self.resonance = scales, forecast, resonance
        self.n_channels = len(scales.centres)
        self._scale_rows = np.column_stack(scales)
        self._forecaster = self.forecaster_with(forecast)

    @classmethod
    def read(cls, record: Record) -> Health:
        scales, forecast = record.read(Scales), record.read(Forecast)
        resonance = record.read(Resonance)
        n_memories = record.extents["memories"]
        record.require(
            n_memories <= kernels.Recall.MOST_MEMORIES and n_memories % _MEMORY_TILE == 0,
            f"it has {n_memories} 'memories'",
        )
        record.require(resonance.poles.all(), "one of the 'poles' is 0")
        return cls(scales, forecast, resonance)

    def arrays(self) -> dict[str, Any]:
        return arrays_of(self.scales) | arrays_of(self.forecast) | arrays_of(self.resonance)

    def start(self) -> Progress:
        return Progress(
            0, np.zeros(self._forecaster.state_size), np.zeros(self._listener.state_size)
        )

    def score(self, y: Array, past: Progress) -> tuple[Array, Progress]:
        """Score (channels, time), which may have NaN. `past` is left as it was."""
        n_steps, scores = y.shape[1], np.empty(y.shape[1])
        now = Progress(
            past.n_steps + n_steps, past.forecast_state.copy(), past.resonance_state.copy()
        )
        self._forecaster.run(y, now.forecast_state, scores)
        self._listener.run(y, past.n_steps, now.resonance_state, scores)
        return scores, now

    def forecaster_with(self, forecast: Forecast) -> Any:
        weights = forecast.weights.reshape(self.n_channels, -1)
        return kernels.Forecaster(self._scale_rows, weights, forecast.intercepts, forecast.levels)

    def listener_without(self, is_forgotten: Array | bool) -> Any:
        """The resonators' kernel, without the memories in a mask of (bands, memories)."""
        tuning, hearings, tiles, squared_norms = self._packed
        squared_norms = np.where(is_forgotten, np.float32(_FORGOTTEN), squared_norms)
        return kernels.Listener(tuning, self._scale_rows, hearings, tiles, squared_norms)

    @cached_property
    def _listener(self) -> Any:
        return self.listener_without(False)

    @cached_property
    def _packed(self) -> tuple[dict[str, list[float]], Array, Array, Array]:
        resonance = self.resonance
        poles, memories = resonance.poles, resonance.memories
        re, im = poles.real, poles.imag
        tuning = {
            "pole_re": re,
            "pole_im": im,
            "radius": np.sqrt(re * re + im * im),
            "leak": np.sqrt((1 - re) * (1 - re) + im * im),
            "tone_rates": resonance.tone_rates,
            "shape_rates": resonance.shape_rates,
            "strides": resonance.strides,
        }
        as_lists = {name: array.tolist() for name, array in tuning.items()}
        hearings = np.hstack(
            [resonance.gains, resonance.peaks, resonance.tone_levels, resonance.shape_levels]
        )
        tiles = memories.reshape(self.n_channels, N_BANDS, -1, _MEMORY_TILE, BAND_SIZE)
        tiles = np.ascontiguousarray(tiles.swapaxes(3, 4))
        squared_norms = np.square(tiles).sum(axis=3).reshape(memories.shape[:3])
        return as_lists, hearings, tiles.reshape(self.n_channels, N_BANDS, -1), squared_norms
