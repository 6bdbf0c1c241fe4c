"""A distilled classifier that learns from the whole bank's scores, and not only from the labels.

A few labelled cases leave a ridge on few filters uncertain. The ridge on all filters is surer, and
can score any number of made-up cases, which the small one is then fitted to. Those need only
resemble real cases: their class is never assumed.
"""

from __future__ import annotations

import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill._input.cases import Cases
from tsdistill.rpfb.learning.training import Model, Trainer
from tsdistill.rpfb.ridge import HeldOut, Supervision
from tsdistill.rpfb.ridge.calibration import calibrate, probabilities

ENOUGH_CASES = 2048  # with this many real ones, made-up ones add little
_MOST_COPIES = 64  # of each case
_MOST_SAMPLES = 1 << 23  # in all made-up cases
_STRANGERS = 0.3  # the share of partners that come from any class
_SHIFT = 0.008  # of the length, as a standard deviation


def imitate(trainer: Trainer, cases: Cases, supervision: Supervision) -> tuple[Model, HeldOut]:
    """Return the small model, and its held-out scores with the whole one's beliefs as targets."""
    kept = trainer.distil(cases, supervision)
    whole, held_out = trainer.fit(trainer.drawn, cases, supervision)
    sharpness, offsets = calibrate(held_out, supervision.priors)

    affordable = int(_MOST_SAMPLES / (cases.n_channels * cases.lengths.mean()))
    n_made_up = min(ENOUGH_CASES, _MOST_COPIES * len(cases), affordable)
    rows = np.arange(len(cases))
    rows = np.append(rows, np.resize(trainer.rng.permutation(rows), n_made_up))
    made_up = _splices(cases, rows[len(cases) :], supervision.strata, trainer.rng)
    lessons = Cases([*cases.items, *made_up], cases.format)
    scores, groups = whole.scores(lessons, trainer.workers), np.arange(len(rows))
    known = supervision.sample(rows)
    taught = Supervision(scores, known.weights, groups, known.strata)
    small, held_out = trainer.fit(kept, lessons, taught)
    beliefs = probabilities(sharpness * (held_out.targets + offsets))
    return small, held_out._replace(targets=2 * beliefs - 1)


def _splices(cases: Cases, rows: Indices, codes: Indices, rng: np.random.Generator) -> list[Array]:
    """Each of `rows`, faded into a partner and back, and moved a little in time."""
    sizes = np.bincount(codes)
    places = (sizes.cumsum() - sizes)[codes[rows]] + rng.integers(sizes[codes[rows]])
    partners = np.argsort(codes, kind="stable")[places]
    is_stranger = rng.random(len(rows)) < _STRANGERS
    partners[is_stranger] = rng.integers(len(cases), size=is_stranger.sum())
    lengths = cases.lengths[rows]
    shifts = np.rint(rng.normal(0, _SHIFT * lengths)).astype(int)
    cycles, phases = rng.uniform([0.5, 0], [1.5, 1], (len(rows), 2)).T

    spliced = []
    for row, partner, length, shift, n_cycles, phase in zip(
        rows, partners, lengths, shifts, cycles, phases, strict=True
    ):
        steps = np.arange(length)
        wave = np.cos(2 * np.pi * (steps * (n_cycles / length) + phase))
        fade = np.minimum(np.maximum(0.5 + 3 * wave, 0), 1)
        steps = length - 1 - np.abs(length - 1 - np.abs(steps + shift))  # mirrored at both ends
        own, other = (cases.items[i].take(steps, 1, mode="wrap") for i in (row, partner))
        spliced.append((1 - fade) * own + fade * other)
    return spliced
