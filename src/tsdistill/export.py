"""Fitted models as source code for devices."""

from __future__ import annotations

import re
import string
from collections.abc import Iterable
from importlib.resources import files
from types import SimpleNamespace
from typing import Any

import numpy as np

from tsdistill._input.arguments import whole_number
from tsdistill._input.arrays import Array, Indices
from tsdistill._storage import arrays_of
from tsdistill.rpfb.classifier import RPFBClassifier
from tsdistill.rpfb.regressor import RPFBRegressor

__all__ = ["to_c"]

_MOST_SAMPLES = 1 << 24  # in a case: float32 counts exactly up to here
_MOST_CLASSES_IN_FLOAT = 8  # with more, the weights are most of the flash, and take 16 bits each


def to_c(model: RPFBClassifier | RPFBRegressor, length: int, name: str = "model") -> str:
    """Write a fitted classifier or regressor as one C99 file, which needs only ``math.h``.

    ``void NAME_scores(const float *x, float *out)`` takes one case as ``(channels, length)``,
    whatever the model's `axis`. It writes a classifier's score for each class, or a regressor's
    predictions. A classifier adds ``int NAME_predict(const float *x)``, the place in `classes_`,
    and the labels as text in ``NAME_classes``. Gaps are not bridged: a sample that is NaN or
    infinite gives scores of NaN, and the place -1.

    Parameters
    ----------
    model : RPFBClassifier or RPFBRegressor
        Distil it with `keep`: the file's size and time grow with the number of filters.
    length : int
        The steps in a case, which should be as many as at `fit`. A case has at most 2^24 samples.
    name : str
        The start of the C names: a letter, then letters, digits and underscores.

    Returns
    -------
    str
        The source, in ASCII.

    Raises
    ------
    ValueError
        If the model has ``spectrum=True``, was stored in format version 1, or has constants
        that float32 cannot hold.

    See Also
    --------
    tsdistill.RPFBClassifier.save : Keep a model for Python.

    Examples
    --------
    >>> import numpy as np, tsdistill as td
    >>> noise = np.random.default_rng(0).normal(size=(40, 100))
    >>> X, y = np.r_[noise[:20], noise[20:].cumsum(axis=1)], ["noise"] * 20 + ["walk"] * 20
    >>> model = td.RPFBClassifier(64, keep=8, seed=0).fit(X, y)
    >>> "int pump_predict(const float *x)" in td.export.to_c(model, 100, name="pump")
    True
    """
    stored = _exportable_arrays(model)
    length, n_channels = whole_number(length, "length", 1), len(stored.centres)
    if length * n_channels > _MOST_SAMPLES:
        raise ValueError(
            f"length is {length}, but a case of {n_channels} channel(s) may have at most "
            f"{_MOST_SAMPLES // n_channels} steps"
        )
    if length != getattr(stored, "window_length", length):
        raise ValueError(
            f"length is {length}, but the model was fitted on windows of {stored.window_length}, "
            "and its linear part weighs each lag: pass that length"
        )
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(
            f"name is {name!r:.60}, which C cannot use: pass a letter, then letters, digits and "
            "underscores"
        )

    is_classifier = isinstance(model, RPFBClassifier)
    is_term = stored.mixes != 0
    is_term[~is_term.any(axis=1), 0] = True  # C has no empty arrays
    is_read = is_term.any(axis=0)
    if not is_classifier:
        is_read |= stored.trend_weights.any(axis=(1, 2))
    read = np.flatnonzero(is_read)
    with np.errstate(over="ignore", under="ignore"):  # _floats refuses what is out of range
        fields = _source_tables(stored, is_term, read, length) | _filter_table(stored, length)
        fields |= _classifier_tables(stored) if is_classifier else _regressor_tables(stored, read)
    template = files("tsdistill").joinpath("export.c.in").read_text(encoding="ascii")
    return string.Template(template).substitute(
        dict.fromkeys(["classes", "summaries", "units", "linear_weights"], "{0}") | fields,
        name=name,
        index_type="short" if max(length * n_channels, is_term.size) < 2**15 else "long",
        is_classifier=int(is_classifier),
        n_filters=len(stored.poles),
        n_channels=n_channels,
        length=length,
        n_outputs=len(stored.intercepts),
        stride=stored.stride,
    )


def _exportable_arrays(model: Any) -> SimpleNamespace:
    """The model's arrays, by their names in docs/model-format.md."""
    if not isinstance(model, RPFBClassifier | RPFBRegressor):
        raise TypeError(
            f"model must be an RPFBClassifier or an RPFBRegressor, not {type(model).__name__}"
        )
    arrays = arrays_of(model)
    if "spectrum_segment" in arrays:
        raise ValueError("a model with spectrum=True cannot be exported: fit one without it")
    if "spans" not in arrays:
        raise ValueError("a model of format version 1 cannot be exported: fit it again")
    return SimpleNamespace(**arrays)


def _source_tables(
    stored: SimpleNamespace, is_term: Array, read: Indices, length: int
) -> dict[str, Any]:
    centres = stored.centres[read]
    rests = centres - _floats(centres)
    channels, ends = np.nonzero(is_term)[1], is_term.sum(axis=1).cumsum()
    gains = _gains(stored.mixes[is_term], stored.spreads[channels])
    return {
        "channels": _table(read * length, centres, rests),
        "terms": _table(np.searchsorted(read, channels), gains),
        "sources": _table(
            np.append(0, ends[:-1]), ends, stored.lags, stored.transforms, stored.backward
        ),
    }


def _filter_table(stored: SimpleNamespace, length: int) -> dict[str, Any]:
    """Windows and spans are rounded in float32, as in the kernels."""
    n_sampled, half = np.float32(-(-length // stored.stride)), np.float32(0.5)
    windows = (_floats(stored.windows) * n_sampled + half).astype(np.int64)
    spans = (_floats(stored.spans) * np.float32(n_sampled - 1) + half).astype(np.int64)
    real, imaginary = stored.poles.real, stored.poles.imag
    damping, stiffness = 2 * real - 1, (1 - real) * (1 - real) + imaginary * imaginary
    floats = damping, stiffness, stored.tilts, stored.reaches, *stored.thresholds.T
    integers = *windows.T, spans[:, 0], spans[:, 1] + 1, stored.delays, stored.sources
    return {"filters": _table(*floats, *integers)}


def _ridge_tables(
    stored: SimpleNamespace, weights: Array, intercepts: Array, *, in_16_bits: bool = False
) -> dict[str, Any]:
    """Features count from their lower limit, so that float32 loses nothing to their means."""
    lower, upper = _floats(stored.lower), _floats(stored.upper)
    intercepts, weights = intercepts + lower @ weights, weights * (upper - lower)[:, np.newaxis]
    unit: Any = np.float32(1)
    if in_16_bits:
        unit = _floats(np.abs(weights).max() / 32_000 + 1e-30)
        rounded = np.rint(weights / unit).astype(np.int16)
        intercepts += (weights - rounded * unit).sum(axis=0) / 2  # exact for a case in mid-range
        weights = rounded
    return {
        "weight_type": "short" if in_16_bits else "float",
        "weight_unit": _literal(unit),
        "features": _table(lower, upper, weights),
        "intercepts": _literal(_floats(intercepts)),
    }


def _classifier_tables(stored: SimpleNamespace) -> dict[str, Any]:
    is_large = len(stored.classes) > _MOST_CLASSES_IN_FLOAT
    return _ridge_tables(stored, stored.weights, stored.intercepts, in_16_bits=is_large) | {
        "kind": "classifier",
        "outputs": "a score for each class, the greatest for the most probable",
        "n_segments": 0,
        "classes": _lines(map(_string_literal, stored.classes.tolist())),
    }


def _regressor_tables(stored: SimpleNamespace, read: Indices) -> dict[str, Any]:
    means, deviations = stored.target_means, stored.target_deviations
    weights, intercepts = stored.weights * deviations, means + stored.intercepts * deviations
    unit_weights = stored.trend_weights[read]
    centres = stored.trend_centres[read] - np.outer(stored.centres[read], [1, 0, 1])
    gains = _gains(unit_weights.any(axis=2), stored.trend_spreads[read])
    no_linear_part = np.zeros((len(stored.centres), 1, len(means)))  # as in format version 2
    linear = getattr(stored, "linear_weights", no_linear_part)[read] * deviations
    return _ridge_tables(stored, weights, intercepts) | {
        "kind": "regressor",
        "outputs": "the predicted targets",
        "n_segments": linear.shape[1],
        "summaries": _lines(map(_literal, _floats(np.stack([centres, gains], axis=-1)))),
        "units": _table(stored.trend_offsets, unit_weights.transpose(2, 0, 1)),
        "linear_weights": _lines(map(_literal, _floats(linear / stored.spreads[read, None, None]))),
    }


def _gains(weights: Array, spreads: Array) -> Array:
    _floats(spreads[weights != 0])  # or the gain would round to 0
    return weights / spreads


def _floats(values: Array) -> Array:
    rounded = values.astype(np.float32)
    if not np.isfinite(rounded).all():
        raise ValueError(
            "the model has constants that float32 cannot hold: scale the samples and the targets "
            "to sizes between 1e-30 and 1e30, and fit it again"
        )
    return rounded


def _table(*columns: Array) -> str:
    """The initialiser of an array of structs, with a member from each column."""
    typed = [_floats(column) if column.dtype.kind == "f" else column for column in columns]
    return _lines(map(_literal, zip(*typed, strict=True)))


def _lines(rows: Iterable[str]) -> str:
    return "{\n" + "".join(f"    {row},\n" for row in rows) + "}"


def _literal(value: Any) -> str:
    if isinstance(value, np.ndarray | tuple):
        return "{" + ", ".join(map(_literal, value)) + "}"
    if isinstance(value, np.float32):
        return np.format_float_scientific(value, trim="-") + "f"
    return str(int(value))


def _string_literal(label: Any) -> str:
    """Escape each byte that could end the string, or begin a trigraph or a comment."""
    data = label if isinstance(label, bytes) else str(label).encode(errors="surrogatepass")
    escaped = re.sub(rb"[^\w .,:;=+()-]", lambda found: b"\\%03o" % found[0][0], data)
    return f'"{escaped.decode()}"'
