"""Class labels and real targets, as users hold them."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from tsdistill._input.arrays import Array, Indices, as_array, check_finite, is_null

_MOST_CLASSES = 4096  # a ridge's targets take cases x classes values


def as_labels(y: Any, name: str, n_cases: int | None = None) -> Array:
    """Return a vector of numbers, truth values or strings with none missing."""
    if hasattr(type(y), "mask") and isinstance(y, np.ma.MaskedArray):  # np.ma is slow to import
        y = y.tolist()  # None where masked
    # From a list, NumPy would quietly turn the numbers and NaN among strings into strings.
    labels = np.asarray(y, object if isinstance(y, list | tuple) else None)
    _check_given(y, name)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"{name} must hold one label per case, but has shape {labels.shape}")
    if n_cases is not None and len(labels) != n_cases:
        raise ValueError(
            f"{name} has {len(labels)} labels, but there are {n_cases} cases: pass one label "
            "per case, with cases along the first axis of X"
        )
    if labels.dtype.kind in "OT":
        labels = _from_objects(labels.tolist(), name)
    if labels.dtype.kind not in "biufUS":
        raise TypeError(f"{name} must hold integers or strings, not {labels.dtype} values")
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise _missing_label(name, int(np.argmin(np.isfinite(labels))))
    return labels.astype(labels.dtype.newbyteorder("="), copy=False)


def as_targets(y: Any, n_cases: int) -> Array:
    """Return a regressor's `y` as float64, of shape (cases,) or (cases, targets)."""
    _check_given(y, "y")
    targets = as_array(y, "y").astype(np.float64)
    if targets.ndim not in (1, 2) or len(targets) != n_cases or targets.size == 0:
        raise ValueError(
            f"y has shape {targets.shape}, but there are {n_cases} cases: pass ({n_cases},) or "
            f"({n_cases}, targets)"
        )
    if np.isnan(targets).any():
        case = np.argwhere(np.isnan(targets))[0, 0]
        raise ValueError(f"y has a missing value (NaN) for case {case}: drop that case")
    check_finite(targets, "y")
    return targets


def _check_given(y: Any, name: str) -> None:
    if y is None:
        raise ValueError(
            f"this call requires {name} to be passed, but the target {name} is None: pass one "
            "label or value per case"
        )


def _missing_label(name: str, index: int) -> ValueError:
    return ValueError(f"{name} has a missing or infinite label at index {index}: drop that case")


def _from_objects(items: list[Any], name: str) -> Array:
    for index, item in enumerate(items):
        if is_null(item) or (isinstance(item, float) and item != item):
            raise _missing_label(name, index)
    kinds = set(map(type, items))
    if bool not in kinds and all(issubclass(kind, numbers.Integral) for kind in kinds):
        for dtype in (np.int64, np.uint64):  # left to choose, NumPy may round them to floats
            limits = np.iinfo(dtype)
            if limits.min <= min(items, default=0) and max(items, default=0) <= limits.max:
                return np.array(items, dtype)
        raise ValueError(f"{name} has integers that do not fit 64 bits: pass them as strings")
    for family in (str, bytes, (numbers.Real, np.bool_)):
        if all(issubclass(kind, family) for kind in kinds):
            return np.array(items)
    listed = " and ".join(sorted(kind.__name__ for kind in kinds))
    raise TypeError(f"{name} must hold all integers or all strings, but holds {listed}")


def check_comparable(labels: Array, name: str, others: Array, others_name: str) -> None:
    """Refuse to match text against numbers, which would look like a classifier that always errs."""
    kinds = [
        array.dtype.kind if array.dtype.kind in "US" else "number" for array in (labels, others)
    ]
    if kinds[0] != kinds[1]:
        raise TypeError(
            f"{name} holds labels like {labels[0].item()!r}, but {others_name} are like "
            f"{others[0].item()!r}: use one kind of label for both"
        )


def encode_classes(y: Any, n_cases: int) -> tuple[Array, Indices]:
    """Return the sorted classes of training labels, and each case's position among them."""
    classes, codes = np.unique(as_labels(y, "y", n_cases), return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"y has one class, {classes.tolist()}, among the cases that count: it needs at least "
            "two classes"
        )
    if len(classes) > _MOST_CLASSES:
        raise ValueError(f"y has {len(classes)} classes; the limit is {_MOST_CLASSES}: merge some")
    if classes.dtype.kind == "f" and 2 * len(classes) > n_cases and (classes % 1).any():
        raise ValueError(
            f"y has {len(classes)} different fractional values, like a continuous target and "
            "unlike classes: pass integers or strings, or use the regressor, RPFBRegressor"
        )
    return classes, codes


def class_targets(codes: Indices) -> Array:
    """A ridge's targets: for each class, 1 for its own cases and -1 for the rest."""
    targets = np.full((len(codes), codes.max() + 1), -1, np.int8)
    targets[np.arange(len(codes)), codes] = 1
    return targets
