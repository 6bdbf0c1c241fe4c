"""Filter banks and their features across chunks."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask import config
from dask.base import tokenize
from dask.utils import parse_bytes

from tsdistill._input.arguments import OMIT_REMEDY
from tsdistill._input.arrays import Array
from tsdistill._input.axes import time_axis
from tsdistill._input.channels import InputFormat, without_dataset
from tsdistill.dask._graphs import Origin, as_lazy, assemble, checked, each_chunk, replaced
from tsdistill.rpfb._estimator import check_column_order
from tsdistill.rpfb.bank import FilterBank
from tsdistill.rpfb.features import RPFB


def filter(bank: FilterBank, y: Any, *, axis: int | None = None, output: str = "real") -> da.Array:
    """Filter a lazy array, with the state carried from each chunk of time to the next.

    The result is the in-memory one within rounding, and all chunks can run in parallel. A chunk
    whose output would exceed Dask's ``array.chunk-size`` is cut smaller first.

    Parameters
    ----------
    bank : FilterBank
    y : dask array, series or frame, or xarray
        One series or many. A missing or infinite value is a ValueError.
    axis : int, optional
        The time axis: by default the last, unless that is in doubt.
    output : {"real", "complex"}
        The real part of each state, or the whole of it.

    Returns
    -------
    dask array, shape ``y.shape + (n_filters,)``

    See Also
    --------
    tsdistill.FilterBank.filter

    Examples
    --------
    >>> import dask.array as da
    >>> filter(td.FilterBank([0.5]), da.ones(3, chunks=2)).compute().ravel().tolist()
    [1.0, 1.5, 1.75]
    """
    if not isinstance(bank, FilterBank):
        raise TypeError(f"bank must be a FilterBank, not a {type(bank).__name__}")
    given, (y, dtype) = y, as_lazy(y, "y")
    axis = time_axis(given, y.shape, axis, "y")
    dtype = bank.filter(np.zeros(0, dtype), output=output).dtype
    growth = len(bank) * dtype.itemsize / y.dtype.itemsize
    limit = parse_bytes(config.get("array.chunk-size")) / growth
    if np.prod(y.chunksize, dtype=float) * y.dtype.itemsize > limit:
        y = y.rechunk("auto", block_size_limit=max(int(limit), y.dtype.itemsize))

    name = f"tsdistill-filter-{tokenize(y, bank.poles, axis, output)}"
    bank_key = f"bank-{name}"
    graph: dict[Any, Any] = {bank_key: bank}
    for index, origin in each_chunk(y):
        chunk, t = (y.name, *index), index[axis]
        state = (f"state-{name}", *replaced(index, axis, t - 1)) if t else None
        finish = partial(_filter_chunk, origin, axis, output)
        graph[name, *index, 0] = finish, bank_key, chunk, state
        # Filters are linear, so each chunk's own part of the state needs no earlier chunk.
        graph[f"own-{name}", *index] = partial(_state_from_rest, origin, axis), bank_key, chunk
        carry = partial(_carry_state, y.chunks[axis][t])
        graph[f"state-{name}", *index] = carry, bank_key, state, (f"own-{name}", *index)
    return assemble(name, graph, [y], (*y.chunks, (len(bank),)), dtype)


def transform(rpfb: RPFB, X: Any) -> da.Array:
    """Compute the features of a lazy collection of cases.

    Chunks of channels and time are joined, so one case must fit in memory.

    Parameters
    ----------
    rpfb : RPFB
        Fitted. The result has the filters that it holds now, even if it is fitted again later.
    X : dask array or frame, or xarray
        The cases, laid out as they were for `fit`.

    Returns
    -------
    dask array, shape (cases, features)

    See Also
    --------
    tsdistill.RPFB.transform

    Examples
    --------
    >>> import dask.array as da
    >>> X = np.random.default_rng(0).normal(size=(10, 100))
    >>> transform(td.RPFB(4, seed=0).fit(X), da.from_array(X, chunks=(5, 30))).shape
    (10, 32)
    """
    if not isinstance(rpfb, RPFB):
        raise TypeError(f"rpfb must be a fitted RPFB, not a {type(rpfb).__name__}")
    return map_cases(rpfb, "transform", X, rpfb._model.format)


def map_cases(model: Any, method: str, X: Any, form: InputFormat) -> da.Array:
    """Call a fitted model's method on each chunk of whole cases."""
    check_column_order(model, X)
    model = copy.copy(model)  # `fit` replaces a fit, and never alters it
    X, dtype, label = lazy_cases(X, form.axis)
    empty = getattr(model, method)(label(np.zeros((0, *X.shape[1:]), dtype)))

    name = f"tsdistill-{method}-{tokenize(X, model, label)}"
    graph: dict[Any, Any] = {f"model-{name}": getattr(model, method)}
    for index, (start, *_) in each_chunk(X):
        place = slice(start, start + X.chunks[0][index[0]])
        task = partial(call_on_cases, place, label, form.nan_policy)
        graph[name, index[0], *[0] * (empty.ndim - 1)] = task, f"model-{name}", (X.name, *index)
    chunks = X.chunks[0], *((extent,) for extent in empty.shape[1:])
    return assemble(name, graph, [X], chunks, empty.dtype)


def lazy_cases(X: Any, axis: int | None) -> tuple[da.Array, np.dtype[Any], Callable[[Array], Any]]:
    """Return an array in chunks of whole cases, `as_lazy`'s dtype, and a function for its chunks.

    That gives a chunk the labels of an xarray's channels and times, by which a model goes. Chunks
    of unknown size are measured, as a frame's are.
    """
    X = without_dataset(X)
    label: Callable[[Array], Any] = np.asarray
    if hasattr(type(X), "coords"):
        labels = {name: c.variable for name, c in X.coords.items() if X.dims[0] not in c.dims}
        label = partial(X.__class__, dims=X.dims, coords=labels)
    elif isinstance(X, da.Array) and np.isnan(X.shape).any():
        X = X.copy().compute_chunk_sizes()
    array, dtype = as_lazy(X, "X")
    if array.ndim > 1 and axis in (0, -array.ndim):
        raise ValueError(
            f"the model's axis is {axis}, but a lazy X must have its cases first: fit it to X.T"
        )
    if max(array.numblocks[1:], default=1) > 1:
        array = array.rechunk(("auto", *array.shape[1:]))
    return array, dtype, label


def call_on_cases(
    place: slice, label: Callable[[Array], Any], nan_policy: str, function: Any, chunk: Any
) -> Any:
    """Return ``function(label(chunk))`` for the cases at `place` in X. Errors say where that is."""
    if len(chunk) != place.stop - place.start:  # or labels would go with the wrong cases
        raise ValueError(
            f"the chunk of X from case {place.start} has {len(chunk)} cases, but X.chunks gives it "
            f"{place.stop - place.start}: call X.compute_chunk_sizes()"
        )
    origin = (place.start, *[0] * (np.ndim(chunk) - 1))
    with checked(chunk, "X", origin, allow_nan=nan_policy == "omit", remedy=OMIT_REMEDY) as cases:
        try:
            return function(label(cases))
        except ValueError as error:
            error.add_note(f"Cases are counted from {place.start}, where this chunk of X begins.")
            raise


def _filter_chunk(
    origin: Origin, axis: int, output: str, bank: FilterBank, chunk: Any, state: Array | None
) -> Array:
    with checked(chunk, "y", origin) as y:
        filtered = bank.stream(output=output, state=state).update(np.moveaxis(y, axis, -1))
        return np.moveaxis(filtered, -2, axis)


def _state_from_rest(origin: Origin, axis: int, bank: FilterBank, chunk: Any) -> Array:
    memory = int(700 / (1 - np.abs(bank.poles).max()))  # older samples have faded by 1e-300
    stream = bank.stream()
    with checked(chunk, "y", origin) as y:
        recent = np.moveaxis(y, axis, -1)[..., -memory:]
        stream.update(recent)
        return np.broadcast_to(stream.state, (*recent.shape[:-1], len(bank)))


def _carry_state(n_steps: int, bank: FilterBank, earlier: Array | None, own: Array) -> Array:
    return own if earlier is None else own + bank.poles**n_steps * earlier
