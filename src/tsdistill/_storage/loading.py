"""Rebuilding a saved model. docs/model-format.md defines the arrays and their ranges."""

from __future__ import annotations

import os

import numpy as np

from tsdistill._input.arrays import LARGEST, Array
from tsdistill._storage.archive import Archive, open_model
from tsdistill.rpfb.bank import FilterBank
from tsdistill.rpfb.cases import LONGEST
from tsdistill.rpfb.classifier import Fitted, RPFBClassifier
from tsdistill.rpfb.features import FEATURES, MOST_FILTERS, RPFB
from tsdistill.rpfb.linear import LinearFilters
from tsdistill.rpfb.pooling import ROOT_SLOPE, PooledFilters
from tsdistill.rpfb.ridge import Ridge


def load(path: str | os.PathLike[str]) -> RPFB | RPFBClassifier:
    """Read a model written by `RPFB.save` or `RPFBClassifier.save`. No code in the file is run.

    Raises
    ------
    ValueError
        If the file is cut short or damaged, not a model, inconsistent, oversized or of a newer
        format. The message says which.

    Examples
    --------
    >>> import pathlib, tempfile, tsdistill as td
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "filters.npz")
    ...     td.RPFB(8, seed=0).fit([[1, 3, 2, 5]]).save(path)
    ...     td.load(path)
    RPFB(8, features='pooled')
    """
    with open_model(path) as archive:
        kind, features = archive.text("kind"), archive.text("features")
        if features not in {"RPFB": FEATURES, "RPFBClassifier": ("pooled",)}.get(kind, ()):
            raise archive.inconsistent(f"there is no {kind!r:.60} with {features!r:.60} features")
        poles = _complex(archive, "poles", 1, None)
        if len(poles) > MOST_FILTERS:
            raise archive.inconsistent(f"it is oversized, with {len(poles)} filters")
        if features == "pooled":
            rpfb = RPFB._of(_pooled_filters(archive, poles))
        else:
            rpfb = RPFB._of(_linear_filters(archive, poles, features))
        return rpfb if kind == "RPFB" else _classifier(archive, rpfb)


def _linear_filters(archive: Archive, poles: Array, features: str) -> LinearFilters:
    n_channels = int(_integers(archive, "n_channels", 1, LONGEST))
    length = int(
        _integers(archive, "length", *((1, LONGEST) if features == "sequence" else (0, 0)))
    )
    return LinearFilters(FilterBank(poles), n_channels, length or None)


def _pooled_filters(archive: Archive, poles: Array) -> PooledFilters:
    n_filters = len(poles)
    centres = _floats(archive, "centres", -LARGEST, LARGEST, None)
    mixes = _floats(archive, "mixes", -1, 1, None, len(centres))
    if len(mixes) > n_filters:
        raise archive.inconsistent(f"it has {len(mixes)} sources for {n_filters} filters")
    if np.abs(poles).max() > 1 - 1e-6:
        raise archive.inconsistent("'poles' has a value too near the unit circle for float32")
    windows = _floats(archive, "windows", 0, 1, n_filters, 2)
    if (windows[:, 0] > windows[:, 1]).any():
        raise archive.inconsistent("one of the 'windows' ends before it starts")
    return PooledFilters(
        stride=int(_integers(archive, "stride", 1, 2)),
        centres=centres,
        spreads=_floats(archive, "spreads", 1e-300, 2 * LARGEST, len(centres)),
        mixes=mixes,
        lags=_integers(archive, "lags", 1, 8, len(mixes)),
        transforms=_integers(archive, "transforms", 0, ROOT_SLOPE, len(mixes)),
        backward=archive.take("backward", "b", len(mixes)),
        sources=_integers(archive, "sources", 0, len(mixes) - 1, n_filters),
        poles=poles,
        tilts=_floats(archive, "tilts", -100, 100, n_filters),
        reaches=_floats(archive, "reaches", 1e-30, 1e37, n_filters),
        thresholds=_floats(archive, "thresholds", -1e38, 1e38, n_filters, 3),
        windows=windows,
    )


def _classifier(archive: Archive, rpfb: RPFB) -> RPFBClassifier:
    classes = archive.take("classes", "biufUS", None)
    if len(classes) < 2 or not (classes[:-1] < classes[1:]).all():
        raise archive.inconsistent("'classes' is not two or more labels in increasing order")
    n_features = rpfb.n_filters * rpfb.n_features_per_filter
    ridge = Ridge(
        lower=_floats(archive, "lower", -1e100, 1e100, n_features),
        upper=_floats(archive, "upper", -1e100, 1e100, n_features),
        weights=_floats(archive, "weights", -1e100, 1e100, n_features, len(classes)),
        intercepts=_floats(archive, "intercepts", -1e100, 1e100, len(classes)),
    )
    if (ridge.lower > ridge.upper).any():
        raise archive.inconsistent("'lower' is above 'upper'")
    model = RPFBClassifier(rpfb.n_filters)
    model._fitted = Fitted(rpfb, classes, ridge)
    return model


def _floats(archive: Archive, key: str, low: float, high: float, *shape: int | None) -> Array:
    return _within(archive, key, archive.take(key, "f", *shape), low, high).astype(np.float64)


def _integers(archive: Archive, key: str, low: int, high: int, *shape: int | None) -> Array:
    return _within(archive, key, archive.take(key, "iu", *shape), low, high).astype(np.int64)


def _complex(archive: Archive, key: str, radius: float, *shape: int | None) -> Array:
    values = archive.take(key, "c", *shape)
    _within(archive, key, np.stack([values.real, values.imag]), -radius, radius)
    values = values.astype(np.complex128)
    if np.abs(values).max() >= radius:
        raise archive.inconsistent(f"{key!r} has a magnitude that is not below {radius}")
    return values


def _within(archive: Archive, key: str, values: Array, low: float, high: float) -> Array:
    if not low <= float(values.min()) <= float(values.max()) <= high:  # NaN fails too
        raise archive.inconsistent(f"{key!r} has a value outside the range from {low} to {high}")
    return values
