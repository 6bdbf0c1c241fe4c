"""The detector's score, a step at a time. docs/model-format.md has the formulas."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._storage import arrays_of


def anomaly_score(detector: Any, y: Array) -> Array:
    """The twin of `RPFBDetector.anomaly_score`, for (time,) or (channels, time) without gaps.

    An array has no time index, so the calendar plays no part. Give a counter as its increments.
    """
    model = SimpleNamespace(**{"adapt": 0} | arrays_of(detector))
    model.limits = model.usual + np.where(np.arange(31) == 3, 4, 8) * model.tolerances
    readings = (np.atleast_2d(y).T - model.centres) / model.spreads
    differs = model.is_constant & (np.abs(readings) > 1)
    readings[:, model.is_constant] = 0
    steps = np.diff(readings, axis=0, prepend=readings[:1])
    is_long_tailed = model.greatest_steps > 8 * model.mean_steps
    model.jumps = np.where(is_long_tailed, 1.15, 1.5) * model.greatest_steps
    displaced, returns = _displaced(model, readings, steps)
    restarts = returns | (np.abs(steps) > model.jumps)
    of_residuals, accepted = _residual_symptoms(model, readings, steps, restarts)
    symptoms = np.concatenate([of_residuals, _tones_and_shapes(model, steps, restarts)], axis=2)
    powers = (np.maximum(symptoms - model.usual, 0) / model.tolerances) ** 4
    kinds = np.add.reduceat(powers, [0, 1, 2, 4, 5, 6, 7, 25], axis=2)
    kinds[:, :, 6] = powers[:, :, 7:25].max(axis=2)
    kinds[:, model.is_constant] = 0
    kinds[..., 4] = np.maximum(kinds[..., 4], 2**4 * (differs | displaced))
    severities, over_records = kinds**0.25, np.zeros(len(kinds))
    if model.adapt:
        severities, over_records = _adapted(model, readings, severities, accepted)
    joint = (
        np.maximum(_joint_departures(model, steps) - model.joint_usual, 0) / model.joint_tolerance
    )
    scores = ((severities**4).sum(axis=2).max(axis=1) + joint**4) ** 0.25
    return np.asarray(np.maximum(scores, over_records))


def _displaced(model: Any, readings: Array, steps: Array) -> tuple[Array, Array]:
    """Where a channel stays away after a jump out of its healthy range, and where it returns."""
    is_outside, (displaced, returns) = np.abs(readings) > 1, np.zeros((2, *readings.shape), bool)
    jumps = is_outside & (np.abs(steps) > 1 + model.jumps)
    origins = np.full(readings.shape[1], np.nan)
    for t, reading in enumerate(readings):
        displaced[t] = is_outside[t] & (np.abs(reading - origins) > 1)
        begins, returns[t] = jumps[t] & np.isnan(origins), ~displaced[t] & ~np.isnan(origins)
        origins = np.where(displaced[t], origins, np.where(begins, readings[t - 1], np.nan))
    return displaced, returns


def _residual_symptoms(
    model: Any, readings: Array, steps: Array, restarts: Array
) -> tuple[Array, Array]:
    """Also say where a shift is accepted, and add the end of each fault to the `restarts`."""
    n_steps, n_channels = readings.shape
    lags, limits = np.arange(model.weights.shape[1]), model.limits.T
    errors = np.r_[np.zeros(readings.shape), np.full((len(lags), n_channels), 3)]  # before step 0
    means, biases = np.zeros((3, n_channels)), np.zeros(n_channels)  # roughness and the shifts
    (n_shifted, n_recovered), was_faulty = np.zeros((2, n_channels)), np.zeros(n_channels, bool)
    raw, accepted = np.zeros(readings.shape), np.zeros(readings.shape, bool)
    restarts[:1] = True
    motion, symptoms = model.mean_steps, np.zeros((n_steps, n_channels, 7))
    for t in range(n_steps):
        raw[t] = np.tensordot(model.weights, readings[np.maximum(t - lags, 0)]) + model.intercepts
        residual = raw[t]
        if model.adapt:
            is_shifted = np.abs(means[1]) > model.usual[:, 2] + model.tolerances[:, 2]
            n_shifted = (n_shifted + 1) * is_shifted
            accepted[t] = now = n_shifted >= model.adapt
            biases[now], means[:, now] = raw[max(t - model.adapt // 2, 0) : t + 1].mean(0)[now], 0
            is_biased = np.abs(residual - biases) < np.abs(residual)
            residual, n_recovered = residual - is_biased * biases, (n_recovered + 1) * ~is_biased
            biases[n_recovered >= model.adapt] = 0
        bound = np.tensordot(np.abs(model.weights), errors[t - lags])
        residual = residual - np.clip(residual, -bound, bound)
        most = 8 * model.tolerances[:, 1:3].min(axis=1)
        limited = np.clip(residual, -most, most)
        means += ([np.abs(limited), limited, limited] - means) / [[16], [16], [64]]
        means = np.clip(means, -limits[1:4], limits[1:4])
        if t:
            motion = (
                motion + (np.minimum(np.abs(steps[t]), 1.5 * model.greatest_steps) - motion) / 8
            )
        stillness = np.log1p(model.mean_steps / (motion + 2e-100))
        excursion = np.abs(readings[t - 1 : t + 1]).min(axis=0) if t else np.zeros(n_channels)
        held = np.minimum([stillness, excursion], limits[4:6])
        symptoms[t, :, :6] = np.abs([residual, *means, *held]).T
        severities = np.maximum(symptoms[t] - model.usual[:, :7], 0) / model.tolerances[:, :7]
        lasting = (severities[:, 1:3] ** 4).sum(axis=1)
        is_over = was_faulty & (lasting < 0.5**4)
        was_faulty, restarts[t] = (was_faulty | (lasting > 1)) & ~is_over, restarts[t] | is_over
        errors[t] = 1.001 * np.abs(residual) * restarts[t] * (severities[:, 0] > 1)
    return symptoms, accepted


def _joint_departures(model: Any, steps: Array) -> Array:
    departures, variances = np.zeros(steps.shape[1]), model.departure_variances + 1e-15
    joint = np.zeros(len(steps))
    for t in range(1, len(steps)):
        departures = np.clip(departures * 3 / 4 + steps[t], -6, 6)
        squares = departures**2 / variances
        variances = variances * (1 + (np.minimum(squares, 10**2) - 1) / 1000)
        joint[t] = np.sqrt(np.sort(squares)[:-1].sum() / len(squares))
    return joint


def _adapted(
    model: Any, readings: Array, severities: Array, accepted: Array
) -> tuple[Array, Array]:
    """The (time, channels, kinds) over their offsets and levels, and each step over the records."""
    offsets, peaks, last_peaks, logs = state = np.zeros((4, *severities.shape[1:]))
    records, highest, last_highest, gain = np.zeros((4, 8))
    outside = np.zeros((2, readings.shape[1]))  # how far the readings have been above and below
    adapted, over_records = np.empty(severities.shape), np.zeros(len(severities))
    for t, now in enumerate(severities):
        state[:, accepted[t], :3] = 0
        excess, most = np.maximum(now - offsets, 0), 3 * np.exp(logs)
        adapted[t] = excess / np.exp(logs)
        offsets += min(3 / model.adapt, 1) * np.clip(now * (now > 1) - offsets, -most, most)
        peaks[:] = np.maximum(peaks, np.minimum(excess, most))

        width, beyond = 2 + outside.sum(axis=0), [readings[t], -readings[t]] - outside - 1
        outside += np.clip(beyond, 0, 3 * width)
        worst = adapted[t].max(axis=0)
        if t >= model.n_healthy:
            margins = 0.05 * len(width) * (1 + 2000 / (t + 1)) * width
            over_records[t] = max((worst * gain).max(), (beyond / margins).max())
        is_broken, worst = worst * gain > 1, np.minimum(worst, 1)
        highest, records = np.maximum(highest, worst), np.maximum(records, worst * is_broken)
        gain[is_broken] = 1 / (1.3 * worst[is_broken])

        if (t + 1) % ((model.adapt + 1) // 2) == 0:
            learnt = np.log(np.where(last_peaks > 1, 1.3 * last_peaks, 1))
            logs[:], last_peaks[:], peaks[:] = np.maximum(logs * 79 / 80, learnt), peaks, 0
            outside, records = 0.995 * outside, np.maximum(0.995 * records, last_highest)
            last_highest, highest = highest, np.zeros(8)
            if t + 1 >= model.n_healthy:
                margin = 1 + (model.n_healthy / (t + 1)) ** 0.5 / 2
                gain = (np.arange(8) != 4) / (margin * np.maximum(1.3 * records, 0.25))
    return adapted, over_records


def _tones_and_shapes(model: Any, steps: Array, restarts: Array) -> Array:
    n_tones = len(model.poles)
    symptoms = np.zeros((*steps.shape, len(model.rates)))
    for channel in np.flatnonzero(~model.is_constant):
        gains, most_step = model.gains[channel], 2 * model.greatest_steps[channel]
        for t, step in enumerate(steps[:, channel]):
            if restarts[t, channel]:
                states, own, age = np.zeros(n_tones, complex), np.zeros(len(model.rates)), 1
                bounds = model.peaks[channel] + gains * min(abs(step), most_step)
            else:
                states, bounds = model.poles * states + gains * step, np.abs(model.poles) * bounds
                age += 1
            values = np.r_[np.maximum(np.abs(states) - bounds, 0), own[n_tones:]]
            for band in np.flatnonzero(age % model.strides == 0):
                members = slice(2 * band, 2 * band + 8)
                state = states[members].view(float)
                distance = _distance_to_chord(state, model.memories[channel, band])
                excess = max(distance - float(np.linalg.norm(bounds[members])), 0)
                values[n_tones + band] = excess / (np.linalg.norm(state) + 0.6)
            own = np.minimum(own + model.rates * (values - own), model.limits[channel, 7:])
            symptoms[t, channel] = own
    return symptoms


def _distance_to_chord(state: Array, prototypes: Array) -> float:
    """To the chord between the two nearest prototypes."""
    offsets = state - prototypes
    nearest, second = offsets[np.argpartition(np.einsum("ij,ij->i", offsets, offsets), 1)[:2]]
    chord = nearest - second
    share = np.clip(nearest @ chord / (chord @ chord + 1e-15), 0, 1)
    return float(np.linalg.norm(nearest - share * chord))
