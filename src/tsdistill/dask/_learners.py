"""Fitting and predicting on lazy cases.

`fit` runs the estimator's own `fit`, on cases that send each computation to their chunks.
"""

from __future__ import annotations

import copy
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from tsdistill._input.arguments import one_of
from tsdistill._input.arrays import Array, Indices
from tsdistill._input.cases import Cases, as_cases, training_cases
from tsdistill._input.channels import InputFormat
from tsdistill.dask._filters import checked_cases, lazy_cases, map_cases
from tsdistill.dask._graphs import chunk_borders
from tsdistill.rpfb._estimator import remember_columns
from tsdistill.rpfb._learner import Learner
from tsdistill.rpfb._pooling import N_STATISTICS
from tsdistill.rpfb.features import RPFB

Model = TypeVar("Model", bound="Learner | RPFB")

_MOST_JOINED_BYTES = 1 << 26


def fit(
    model: Model, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None
) -> Model:
    """Fit a model to more cases than fit in memory. Unlike the other functions, it runs at once.

    The workers turn their own chunks into features and sums. The result is that of ``model.fit``
    with the same seed, within rounding. `X` is computed several times, so it must give the same
    values each time.

    Parameters
    ----------
    model : RPFBClassifier, RPFBRegressor or RPFB
    X : dask array or frame, or xarray
        With cases along the first axis. Chunks of channels and time are joined.
    y : array_like or dask collection, shape (cases,) or (cases, targets)
        It is loaded, as are the next two. An `RPFB` ignores all three.
    sample_weight, groups : array_like or dask collection, shape (cases,), optional
        As for `tsdistill.RPFBClassifier.fit`.

    Returns
    -------
    The fitted `model`. If fitting fails, it stays as it was.

    See Also
    --------
    predict

    Examples
    --------
    >>> import dask.array as da
    >>> X = da.random.default_rng(0).normal(size=(40, 100), chunks=(10, 100))
    >>> fit(td.RPFBClassifier(8), X, ["a", "b"] * 20).classes_.tolist()
    ['a', 'b']
    """
    if not isinstance(model, Learner | RPFB):
        kind = type(model).__name__
        raise TypeError(f"model must be an RPFBClassifier, RPFBRegressor or RPFB, not a {kind}")
    cases: Any = _LazyCases(X, model)
    if isinstance(model, RPFB):
        model.fit(cases)
    else:
        model.fit(cases, *dask.compute(y, sample_weight, groups, traverse=False))
    remember_columns(model, X)
    return model


def predict(model: Learner, X: Any, *, method: str = "predict") -> da.Array:
    """Predict for a lazy collection of cases.

    Parameters
    ----------
    model : RPFBClassifier or RPFBRegressor
        Fitted. The result uses it as it is now, even if it is fitted again later.
    X : dask array or frame, or xarray
        The cases, laid out as they were for `fit`. Chunks of channels and time are joined.
    method : {"predict", "predict_proba", "decision_function"}
        Which of the model's methods to call. A regressor has only the first.

    Returns
    -------
    dask array
        What that method returns.

    See Also
    --------
    fit

    Examples
    --------
    >>> import dask.array as da
    >>> model = td.RPFBClassifier(seed=0).fit([[1, 2, 3], [3, 2, 1]], ["up", "down"])
    >>> predict(model, da.from_array([[1, 2, 3]])).compute().tolist()
    ['up']
    """
    if not isinstance(model, Learner):
        kind = type(model).__name__
        raise TypeError(f"model must be a fitted RPFBClassifier or RPFBRegressor, not a {kind}")
    methods = ("predict", "predict_proba", "decision_function")
    one_of(method, "method", [name for name in methods if hasattr(model, name)])
    return map_cases(model, method, X, model._model[0].rpfb._model.format)


class _LazyCases(Cases):
    """Some rows of a lazy array. Each call of `add_up` is a pass over the chunks that hold any."""

    def __init__(self, X: Any, model: Learner | RPFB) -> None:
        array, self.dtype, self._label = lazy_cases(X, model.axis)
        stand_in = self._label(np.broadcast_to(np.int8(0), array.shape))  # to check the shape
        checked = training_cases(stand_in, model.axis, model.nan_policy)
        self.format, self.n_channels = checked.format, checked.n_channels
        self.lengths = checked.lengths
        array = _with_enough_cases(array, model.n_filters)
        (self._array,) = dask.optimize(array)
        self._borders = np.array(chunk_borders(array, 0))
        self._rows = np.arange(len(self.lengths))  # in the array, and past its end in `_more`
        self._more: list[Array] = []
        if self.format.nan_policy == "omit":  # which may shorten cases
            self.lengths = self.map(lambda part: part.lengths)

    def __getitem__(self, rows: Indices | slice) -> _LazyCases:
        chosen = copy.copy(self)
        chosen._rows, chosen.lengths = self._rows[rows], self.lengths[rows]
        return chosen

    def extended(self, more: list[Array]) -> _LazyCases:
        longer = copy.copy(self)
        longer._more = self._more + more
        first = self._borders[-1] + len(self._more)
        longer._rows = np.append(self._rows, first + np.arange(len(more)))
        longer.lengths = np.append(self.lengths, [case.shape[1] for case in more]).astype(int)
        return longer

    def map(self, function: Callable[[Cases], Array]) -> Array:
        parts: dict[int, Any] = {}
        rows = np.arange(len(self))
        self.add_up(partial(_map_rows, function), parts, rows, rows)
        _, first = next(iter(parts.values()))
        result = np.empty((len(self), *first.shape[1:]), first.dtype)
        while parts:
            _, (places, found) = parts.popitem()
            result[places] = found
        return result

    def add_up(
        self, add: Callable[..., None], totals: dict[Any, Array], rows: Indices, *columns: Array
    ) -> None:
        rows = self._rows[rows]
        chunks = np.searchsorted(self._borders, rows, "right") - 1
        by_chunk = np.argsort(chunks, kind="stable")
        name = f"tsdistill-fit-{uuid.uuid4().hex}"
        # Wrapped, so that Dask stores `add` once and does not look into it.
        graph: dict[Any, Any] = {(name, "add"): (partial(_same, add),)}
        keys = []
        for own in np.split(by_chunk, np.flatnonzero(np.diff(chunks[by_chunk])) + 1):
            chunk = int(chunks[own[0]])
            start = int(self._borders[chunk])
            arguments = rows[own] - start, *(column[own] for column in columns)
            if chunk == len(self._borders) - 1:
                _merge(totals, _add_chunk(lambda more: more, arguments, add, Cases(self._more)))
                continue
            read = partial(_read_chunk, self._label, self.format, start)
            source = self._array.name, chunk, *[0] * (self._array.ndim - 1)
            keys.append((name, len(graph)))
            graph[keys[-1]] = partial(_add_chunk, read, arguments), (name, "add"), source
        if keys:
            graph[name] = _same, _merging_tree(graph, name, keys)
            layers = HighLevelGraph.from_collections(name, graph, dependencies=[self._array])
            # The graph holds a few numbers for each case, which is as small as it can be.
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
                _merge(totals, Delayed(name, layers).compute())


def _with_enough_cases(X: da.Array, n_filters: Any) -> da.Array:
    """Join small chunks: each returns a Gram matrix, as large as the features of so many cases."""
    n_features = N_STATISTICS * (n_filters if isinstance(n_filters, int) else 512)
    wanted = min(n_features, _MOST_JOINED_BYTES // X[:1].nbytes)
    sizes = [0]
    for size in X.chunks[0]:
        if sizes[-1] and sizes[-1] + size > wanted:
            sizes.append(0)
        sizes[-1] += size
    return X.rechunk({0: tuple(sizes)})


def _read_chunk(label: Callable[[Array], Any], form: InputFormat, start: int, chunk: Any) -> Cases:
    with checked_cases(chunk, start, form.nan_policy) as array:
        return as_cases(label(array), form)


def _add_chunk(
    read: Callable[[Any], Cases], arguments: tuple[Array, ...], add: Callable[..., None], chunk: Any
) -> dict[Any, Any]:
    totals: dict[Any, Any] = {}
    add(totals, read(chunk), *arguments)
    return totals


def _map_rows(
    function: Callable[[Cases], Array], parts: dict[int, Any], cases: Cases, rows: Indices,
    places: Indices,
) -> None:  # fmt: skip
    parts[int(places[0])] = places, function(cases[rows])


def _merging_tree(graph: dict[Any, Any], name: str, keys: list[Any]) -> Any:
    """Add tasks that merge the results of `keys` in pairs, and return the key of the last."""
    if len(keys) == 1:
        return keys[0]
    half = len(keys) // 2
    task = _merged, _merging_tree(graph, name, keys[:half]), _merging_tree(graph, name, keys[half:])
    key = name, len(graph)
    graph[key] = task
    return key


def _merged(one: dict[Any, Any], other: dict[Any, Any]) -> dict[Any, Any]:
    return one | other | {key: one[key] + other[key] for key in one.keys() & other.keys()}


def _merge(totals: dict[Any, Any], more: dict[Any, Any]) -> None:
    for key, value in more.items():
        if key in totals:
            totals[key] += value
        else:
            totals[key] = value


def _same(value: Any) -> Any:
    return value
