"""Knowledge distillation: a classifier on few filters (the student) learns from one on all.

A few labelled cases leave a ridge on few filters uncertain. The ridge on all filters (the teacher)
is surer, and can score any number of synthetic cases, to which the student is then fitted. Those
need only resemble real cases: their class is never assumed.
"""

from __future__ import annotations

import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill._input.cases import Cases
from tsdistill.rpfb._ridge import HeldOut, Targets
from tsdistill.rpfb._ridge.calibration import calibrate, probabilities
from tsdistill.rpfb._training import Model, Trainer

ENOUGH_CASES = 2048  # with this many real ones, synthetic ones add little
_MOST_COPIES = 64  # of each case
_MOST_SAMPLES = 1 << 23  # in all synthetic cases
_OF_ANY_CLASS = 0.3  # the share of partners that come from any class
_SHIFT = 0.008  # of the length, as a standard deviation


def fit_student(trainer: Trainer, cases: Cases, targets: Targets) -> tuple[Model, HeldOut]:
    """Return the student, and its held-out scores with the teacher's probabilities as targets."""
    kept = trainer.distil(cases, targets)
    teacher, held_out = trainer.fit(trainer.drawn, cases, targets)
    inverse_temperature, offsets = calibrate(held_out, targets.priors)

    affordable = int(_MOST_SAMPLES / (cases.n_channels * cases.lengths.mean()))
    n_synthetic = min(ENOUGH_CASES, _MOST_COPIES * len(cases), affordable)
    rows = np.arange(len(cases))
    rows = np.append(rows, np.resize(trainer.rng.permutation(rows), n_synthetic))
    synthetic = _splices(cases, rows[len(cases) :], targets.strata, trainer.rng)
    augmented = cases.extended(synthetic)
    scores, groups = teacher.scores(augmented, trainer.workers), np.arange(len(rows))
    known = targets.sample(rows)
    soft_targets = Targets(scores, known.weights, groups, known.strata)
    student, held_out = trainer.fit(kept, augmented, soft_targets)
    expected = probabilities(inverse_temperature * (held_out.targets + offsets))
    return student, held_out._replace(targets=2 * expected - 1)


def _splices(cases: Cases, rows: Indices, codes: Indices, rng: np.random.Generator) -> list[Array]:
    """Each of `rows`, faded into a partner and back, and moved a little in time."""
    sizes = np.bincount(codes)
    places = (sizes.cumsum() - sizes)[codes[rows]] + rng.integers(sizes[codes[rows]])
    partners = np.argsort(codes, kind="stable")[places]
    is_of_any_class = rng.random(len(rows)) < _OF_ANY_CLASS
    partners[is_of_any_class] = rng.integers(len(cases), size=is_of_any_class.sum())
    lengths = cases.lengths[rows]
    shifts = np.rint(rng.normal(0, _SHIFT * lengths)).astype(int)
    cycles, phases = rng.uniform([0.5, 0], [1.5, 1], (len(rows), 2)).T

    spliced, items = [], cases.loaded(np.append(rows, partners))
    for row, partner, length, shift, n_cycles, phase in zip(
        rows, partners, lengths, shifts, cycles, phases, strict=True
    ):
        steps = np.arange(length)
        wave = np.cos(2 * np.pi * (steps * (n_cycles / length) + phase))
        fade = np.minimum(np.maximum(0.5 + 3 * wave, 0), 1)
        steps = length - 1 - np.abs(length - 1 - np.abs(steps + shift))  # mirrored at both ends
        own, other = (items[i].take(steps, 1, mode="wrap") for i in (row, partner))
        spliced.append((1 - fade) * own + fade * other)
    return spliced
