"""What a detector knows of health, and scoring by it. docs/model-format.md has the formulas."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

import numpy as np

from tsdistill._input.arrays import LARGEST, Array
from tsdistill._kernels import kernels
from tsdistill._storage import Record, arrays_of, floats, integers, stable_poles

N_RESONATORS, N_BANDS = kernels.N_RESONATORS, kernels.N_BANDS
N_PROTOTYPES, BAND_SIZE = kernels.N_PROTOTYPES, kernels.BAND_SIZE

#: Those of the residual, a tone for each resonator, and a shape for each band.
N_SYMPTOMS = kernels.N_RESIDUAL_SYMPTOMS + N_RESONATORS + N_BANDS
OF_RESIDUALS, OF_RESONATORS = (
    slice(kernels.N_RESIDUAL_SYMPTOMS),
    slice(kernels.N_RESIDUAL_SYMPTOMS, None),
)

_NEVER_NEAREST = 1e30  # as a prototype's squared norm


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


class Resonance(NamedTuple):
    """The resonators, and their healthy states in each channel."""

    poles: Annotated[Array, stable_poles(N_RESONATORS, margin=1e-4)]
    rates: Annotated[Array, floats(N_RESONATORS + N_BANDS, low=0, high=1)]
    strides: Annotated[Array, integers(N_BANDS, low=1, high=1024)]
    quiet_norms: Annotated[Array, floats(N_BANDS, low=1e-3, high=1e3)]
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

    def as_rows(self, symptoms: slice) -> Array:
        """For the kernels."""
        return np.hstack([self.usual[:, symptoms], 1 / self.tolerances[:, symptoms]])


class StreamState(NamedTuple):
    """All that scoring remembers of earlier steps."""

    n_steps: Annotated[int, integers(high=2**62)]
    forecast_state: Annotated[Array, floats("forecast state", low=-1e40, high=1e40)]
    resonance_state: Annotated[Array, floats("resonance state", low=-1e40, high=1e40)]


class DetectorModel:
    """A fitted model. It never changes, so threads and streams may share it."""

    def __init__(
        self, scales: Scales, forecast: Forecast, resonance: Resonance, limits: Limits
    ) -> None:
        self.n_channels = len(scales.centres)
        self._parts = scales, forecast, resonance, limits
        self._forecaster = forecaster_of(scales, forecast, limits)
        self._resonators = resonators_of(scales, resonance, limits)

    @classmethod
    def read(cls, record: Record) -> DetectorModel:
        resonance = record.read(Resonance)
        record.require(resonance.poles.all(), "one of the 'poles' is 0")
        return cls(record.read(Scales), record.read(Forecast), resonance, record.read(Limits))

    def arrays(self) -> dict[str, Any]:
        return {name: array for part in self._parts for name, array in arrays_of(part).items()}

    def start(self) -> StreamState:
        return StreamState(
            0, np.zeros(self._forecaster.state_size), np.zeros(self._resonators.state_size)
        )

    def score(self, y: Array, past: StreamState) -> tuple[Array, StreamState]:
        """Score (channels, time), which may have NaN. `past` is left as it was."""
        n_steps, scores = y.shape[1], np.zeros(y.shape[1])
        now = StreamState(
            past.n_steps + n_steps, past.forecast_state.copy(), past.resonance_state.copy()
        )
        self._resonators.run(y, past.n_steps, now.resonance_state, scores)
        self._forecaster.run(y, now.forecast_state, scores)
        return scores, now


def forecaster_of(scales: Scales, forecast: Forecast, limits: Limits) -> Any:
    weights = forecast.weights.reshape(len(forecast.weights), -1)
    return kernels.Forecaster(
        np.column_stack(scales), weights, forecast.intercepts, limits.as_rows(OF_RESIDUALS)
    )


def resonators_of(
    scales: Scales, resonance: Resonance, limits: Limits, is_left_out: Array | None = None
) -> Any:
    """The resonators' kernel, without the prototypes in a mask of (channels, bands, prototypes)."""
    re, im = resonance.poles.real, resonance.poles.imag
    tuning = {
        "pole_re": re,
        "pole_im": im,
        "radius": np.sqrt(re * re + im * im),
        "leak": np.sqrt((1 - re) * (1 - re) + im * im),
        "rates": resonance.rates,
        "strides": resonance.strides,
        "quiet_norms": resonance.quiet_norms,
    }
    by_tile = resonance.memories.reshape(-1, kernels.PROTOTYPE_TILE, BAND_SIZE)
    tiles = np.empty((len(by_tile), BAND_SIZE + 1, kernels.PROTOTYPE_TILE), np.float32)
    tiles[:, :-1] = by_tile.swapaxes(1, 2)
    tiles[:, -1] = np.square(tiles[:, :-1]).sum(axis=1)
    if is_left_out is not None:
        tiles[:, -1][is_left_out.reshape(len(tiles), -1)] = _NEVER_NEAREST
    return kernels.ResonatorBank(
        {name: array.tolist() for name, array in tuning.items()},
        np.column_stack(scales),
        np.hstack([resonance.gains, resonance.peaks, limits.as_rows(OF_RESONATORS)]),
        tiles.reshape(len(resonance.gains), -1),
    )
