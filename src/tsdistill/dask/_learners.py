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
from tsdistill._input.cases import CASES_PER_BLOCK, Cases, as_cases, training_cases
from tsdistill._input.channels import InputFormat
from tsdistill.dask._filters import call_on_cases, lazy_cases, map_cases
from tsdistill.dask._graphs import chunk_borders
from tsdistill.rpfb._estimator import remember_columns
from tsdistill.rpfb._learner import Learner
from tsdistill.rpfb.features import RPFB

Model = TypeVar("Model", bound="Learner | RPFB")
Key = tuple[str, int]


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
        With cases along the first axis. Chunks of channels and time are joined. Chunks of unknown
        size, as a frame's are, cost one more pass.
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
        The cases, laid out as they were for `fit`. Chunks of channels and time are joined. Chunks
        of unknown size, as a frame's are, are computed at once to count their cases.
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
    """Some rows of a lazy array. Each sum over them is a pass over the chunks that hold any."""

    def __init__(self, X: Any, model: Learner | RPFB) -> None:
        array, self.dtype, self._label = lazy_cases(X, model.axis)
        stand_in = self._label(np.broadcast_to(np.int8(0), array.shape))  # to check the shape
        checked = training_cases(stand_in, model.axis, model.nan_policy)
        self.format, self.n_channels = checked.format, checked.n_channels
        self.lengths = checked.lengths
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
        def put(parts: dict[int, Any], cases: Cases, rows: Indices, places: Indices) -> None:
            parts[int(places[0])] = places, function(cases[rows])

        parts: dict[int, Any] = {}
        self.add_up(put, parts, np.arange(len(self)), np.arange(len(self)))
        _, first = next(iter(parts.values()))
        result = np.empty((len(self), *first.shape[1:]), first.dtype)
        while parts:
            _, (places, found) = parts.popitem()
            result[places] = found
        return result

    def add_up(
        self, add: Callable[..., None], totals: dict[Any, Array], rows: Indices, *columns: Array
    ) -> None:
        graph = _Graph(self._array, partial(_totals_of, add))
        graph.add_results(totals, self._call_on_chunks(graph, rows, *columns))

    def add_blocks(
        self,
        describe: Callable[[Cases], Array],
        add: Callable[..., None],
        totals: dict[Any, Array],
        rows: Indices,
        *columns: Array,
    ) -> None:
        """Features are gathered from several chunks, since each sum is as large as a block's."""

        def add_block(known: list[Array], *parts: Array) -> dict[Any, Array]:
            return _totals_of(add, np.concatenate(parts) if len(parts) > 1 else parts[0], *known)

        graph, keys = _Graph(self._array, lambda cases, own: describe(cases[own])), []
        in_order = np.argsort(self._rows[rows], kind="stable")
        for block in np.split(in_order, range(CASES_PER_BLOCK, len(rows), CASES_PER_BLOCK)):
            parts = self._call_on_chunks(graph, rows[block])
            keys.append(graph.add(partial(add_block, [c[block] for c in columns]), *parts))
        graph.add_results(totals, keys)

    def _call_on_chunks(self, graph: _Graph, rows: Indices, *columns: Array) -> list[Key]:
        """Add ``graph.function(cases, rows, *columns)`` for each chunk that holds any of `rows`."""
        rows, keys = self._rows[rows], []
        chunks = np.searchsorted(self._borders, rows, "right") - 1
        by_chunk = np.argsort(chunks, kind="stable")
        for own in np.split(by_chunk, np.flatnonzero(np.diff(chunks[by_chunk])) + 1):
            chunk = int(chunks[own[0]])
            start = int(self._borders[chunk])
            arguments = rows[own] - start, *(column[own] for column in columns)
            if chunk == len(self._borders) - 1:
                keys.append(graph.hold(graph.function(Cases(self._more), *arguments)))
            else:
                place = slice(start, int(self._borders[chunk + 1]))
                call = partial(_call_on_chunk, self._label, self.format, place, arguments)
                source = self._array.name, chunk, *[0] * (self._array.ndim - 1)
                keys.append(graph.add(call, graph.function_key, source))
        return keys


class _Graph:
    """The tasks of one pass over an array, which call one function on its chunks."""

    def __init__(self, array: da.Array, function: Callable[..., Any]) -> None:
        self._array, self._name = array, f"tsdistill-fit-{uuid.uuid4().hex}"
        self._tasks: dict[Key, Any] = {}
        self.function, self.function_key = function, self.hold(function)

    def add(self, *task: Any) -> Key:
        key = self._name, len(self._tasks)
        self._tasks[key] = task
        return key

    def hold(self, value: Any) -> Key:
        """Wrapped in a task, so that Dask stores the value once and does not look into it."""
        return self.add(lambda: value)

    def add_results(self, totals: dict[Any, Array], keys: list[Key]) -> None:
        """Compute the dicts of `keys`, merge them in pairs, and add the result to `totals`."""
        while len(keys) > 1:
            pairs = zip(keys[::2], keys[1::2], strict=False)
            keys = [self.add(_merged, *pair) for pair in pairs] + keys[len(keys) // 2 * 2 :]
        layers = HighLevelGraph.from_collections(self._name, self._tasks, [self._array])
        # The graph holds a few numbers for each case, which is as small as it can be. The setting
        # exists once `distributed` is imported. Set earlier, its removal would take the rest too.
        limit = "distributed.admin.large-graph-warning-threshold"
        with dask.config.set({limit: "1 TB"} if dask.config.get(limit, None) else {}):
            found = Delayed(keys[0], layers, layer=self._name).compute()
        for key, value in found.items():
            if key in totals:
                totals[key] += value
            else:
                totals[key] = value


def _call_on_chunk(
    label: Callable[[Array], Any],
    form: InputFormat,
    place: slice,
    arguments: tuple[Array, ...],
    function: Callable[..., Any],
    chunk: Any,
) -> Any:
    cases = call_on_cases(place, label, form.nan_policy, partial(as_cases, form=form), chunk)
    return function(cases, *arguments)


def _totals_of(add: Callable[..., None], *arguments: Any) -> dict[Any, Any]:
    totals: dict[Any, Any] = {}
    add(totals, *arguments)
    return totals


def _merged(one: dict[Any, Any], other: dict[Any, Any]) -> dict[Any, Any]:
    return one | other | {key: one[key] + other[key] for key in one.keys() & other.keys()}
