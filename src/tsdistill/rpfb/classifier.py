"""RPFBClassifier: a ridge for each class against the rest, with calibrated probabilities."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arrays import Array, Indices
from tsdistill._input.cases import Cases
from tsdistill._input.labels import as_labels, check_comparable, class_targets, encode_classes
from tsdistill._input.weights import case_weights, weigh_classes
from tsdistill._storage import Record, floats, values
from tsdistill._storage.old_formats import Fitted  # noqa: F401  (pickles of format 1 name it here)
from tsdistill.rpfb._estimator import Seed, with_parameters
from tsdistill.rpfb._learner import Learner, validation_groups
from tsdistill.rpfb._ridge import HeldOut, Targets
from tsdistill.rpfb._ridge.calibration import calibrate, probabilities
from tsdistill.rpfb._selection import can_be_scored
from tsdistill.rpfb._training import Model, Trainer

_ENOUGH_CASES = 2048  # with this many real ones, synthetic ones add little
_MOST_COPIES = 64  # of each case
_MOST_SAMPLES = 1 << 23  # in all synthetic cases
_OF_ANY_CLASS = 0.3  # the share of partners that come from any class
_SHIFT = 0.008  # of the length, as a standard deviation


class _Classes(NamedTuple):
    classes: Annotated[Array, values("biufUS", "targets")]
    # The inverse temperature: probabilities are softmax(sharpness * scores). Format 1 has none.
    sharpness: Annotated[float | None, floats(low=0, high=1e100)] = None


@with_parameters
class RPFBClassifier(Learner):
    """Classify series by a ridge on the pooled features of a random filter bank.

    It is a scikit-learn estimator, but does not need scikit-learn. As there, the arguments are
    checked by `fit`.

    Parameters
    ----------
    {n_filters}
    {keep}
    {method}
    class_weight : "balanced" or dict, optional
        A factor on the weight of each class's cases. ``"balanced"`` makes the classes count
        equally: a rare one is then found more often, at the price of more false alarms.
        Probabilities are those of a world in which the classes are as common as they count.
    {spectrum}
    {axis}
    {nan_policy}
    {seed}
    {progress}

    See Also
    --------
    RPFBRegressor : Predict numbers.
    RPFB : The features, for any other model.

    References
    ----------
    {rpfb_paper}

    Examples
    --------
    >>> import numpy as np, tsdistill as td
    >>> noise = np.random.default_rng(0).normal(size=(40, 100))
    >>> X, y = np.r_[noise[:20], noise[20:].cumsum(axis=1)], ["noise"] * 20 + ["walk"] * 20
    >>> model = td.RPFBClassifier(seed=0).fit(X[::2], y[::2])
    >>> model.predict(X[[1, 39]]).tolist()
    ['noise', 'walk']
    """

    _task = "classifier"
    class_weight: str | Mapping[Any, float] | None = None

    def __init__(
        self,
        n_filters: int | None = None,
        *,
        keep: float = 1.0,
        method: str = "entropy",
        class_weight: str | Mapping[Any, float] | None = None,
        spectrum: bool = False,
        axis: int | None = None,
        nan_policy: str = "raise",
        seed: Seed = None,
        progress: bool = False,
    ) -> None:
        super().__init__(
            n_filters, keep=keep, method=method, spectrum=spectrum, axis=axis,
            nan_policy=nan_policy, seed=seed, progress=progress,
        )  # fmt: skip
        self.class_weight = class_weight

    @property
    def classes_(self) -> Array:
        """The sorted labels, in the order of the columns of `predict_proba`."""
        return self._model[1].classes.copy()

    @with_parameters
    def predict(self, X: ArrayLike, *, workers: int = 1) -> Array:
        """Return the most probable class of each case, the first of ties.

        Parameters
        ----------
        {X}
        {workers}

        Returns
        -------
        ndarray, shape (cases,)
            Labels from `classes_`. No cases give an empty array.
        """
        return self._model[1].classes[self._scores(X, workers).argmax(axis=1)]

    @with_parameters
    def predict_proba(self, X: ArrayLike, *, workers: int = 1) -> Array:
        """Return the probability of each class, for cases like those that were fitted on.

        Parameters
        ----------
        {X}
        {workers}

        Returns
        -------
        ndarray of float64, shape (cases, classes)
            Each row adds up to 1. The columns are in the order of `classes_`.

        Raises
        ------
        ValueError
            If the model was stored in format version 1, which has no calibration.
        """
        inverse_temperature = self._model[1].sharpness
        if inverse_temperature is None:
            raise ValueError(
                "this model was stored in format version 1, which has no calibration: fit again "
                "to get probabilities"
            )
        return probabilities(inverse_temperature * self._scores(X, workers))

    @with_parameters
    def decision_function(self, X: ArrayLike, *, workers: int = 1) -> Array:
        """Score each case for each class. The greater the score, the more probable the class.

        Parameters
        ----------
        {X}
        {workers}

        Returns
        -------
        ndarray of float64, shape (cases, classes)
            With two classes, as in scikit-learn, shape (cases,): above 0 for ``classes_[1]``.
        """
        scores = self._scores(X, workers)
        return (scores[:, 1] - scores[:, 0]) / 2 if scores.shape[1] == 2 else scores

    @with_parameters
    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        workers: int = 1,
    ) -> float:
        """Return the share of cases that `predict` labels as `y` does.

        Parameters
        ----------
        {X}
        y : array_like, shape (cases,)
            The true labels, of at least one case.
        {sample_weight}
        {workers}

        Returns
        -------
        float
        """
        predicted = self.predict(X, workers=workers)
        labels = as_labels(y, "y", len(predicted))
        weights = case_weights(sample_weight, len(predicted))
        check_comparable(labels, "y", predicted, "the fitted classes")
        return float(np.average(predicted == labels, weights=weights))

    def _read(self, y: Any, weights: Array) -> tuple[Array, Array]:
        classes, codes = encode_classes(y, len(weights))
        return classes[codes], weigh_classes(self.class_weight, classes, codes, weights)

    def _learn(
        self, trainer: Trainer, cases: Cases, y: Array, weights: Array, groups: Indices | None
    ) -> tuple[Model, _Classes]:
        classes, codes = encode_classes(y, len(cases))  # a class may have been given no weight
        groups = validation_groups(cases, groups, codes)
        targets = Targets(class_targets(codes), weights, groups, strata=codes)
        if not trainer.distils:
            model, held_out = trainer.fit(trainer.drawn, cases, targets)
        elif len(cases) < _ENOUGH_CASES:
            model, held_out = _fit_student(trainer, cases, targets)
        else:
            model, _ = trainer.fit(trainer.distil(cases, targets), cases, targets)
            held_out = _cross_validate(trainer, cases, targets)
        inverse_temperature, offsets = calibrate(held_out, targets.priors)
        ridge = model.ridge._replace(intercepts=model.ridge.intercepts + offsets)
        return model._replace(ridge=ridge), _Classes(classes, inverse_temperature)

    def _restore(self, record: Record) -> None:
        outputs = record.read(_Classes)
        record.require(
            len(outputs.classes) >= 2 and (outputs.classes[:-1] < outputs.classes[1:]).all(),
            "'classes' is not two or more labels in increasing order",
        )
        self._restore_as(RPFBClassifier, record, outputs)


def _cross_validate(trainer: Trainer, cases: Cases, targets: Targets) -> HeldOut:
    """Score cases by filters that were chosen, and a ridge that was fitted, without their fold.

    The ridge's own held-out cases helped to choose its filters, so their scores are too good.
    """
    folds, n_validated = targets.draw_folds(trainer.rng)
    is_validated = targets.can_be_held_out(folds) & (folds < n_validated)
    scores = np.zeros(targets.values.shape, np.float32)
    for fold in np.unique(folds[is_validated]).tolist():
        trainer.report("calibrating on fold", fold + 1, n_validated)
        rows, others = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        if trainer.method == "entropy" and not can_be_scored(targets.strata[others]):
            is_validated[rows] = False
            continue
        rest = cases[others], targets.sample(others)
        model, _ = trainer.fit(trainer.distil(*rest), *rest)
        scores[rows] = model.scores(cases[rows], trainer.workers)
    return HeldOut(
        scores[is_validated], targets.values[is_validated], targets.weights[is_validated]
    )


def _fit_student(trainer: Trainer, cases: Cases, targets: Targets) -> tuple[Model, HeldOut]:
    """Return the student, and its held-out scores with the teacher's probabilities as targets.

    A few labelled cases leave a ridge on few filters (the student) uncertain. The ridge on all
    filters (the teacher) is surer, and can score any number of synthetic cases, to which the
    student is then fitted. Those need only resemble real cases: their class is never assumed.
    """
    kept = trainer.distil(cases, targets)
    teacher, held_out = trainer.fit(trainer.drawn, cases, targets)
    inverse_temperature, offsets = calibrate(held_out, targets.priors)

    affordable = int(_MOST_SAMPLES / (cases.n_channels * cases.lengths.mean()))
    n_synthetic = min(_ENOUGH_CASES, _MOST_COPIES * len(cases), affordable)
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
