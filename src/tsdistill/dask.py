"""The core functions over Dask arrays. They need the extra ``tsdistill[dask]``.

All are lazy, and take arrays chunked along any axes. Bad arguments are refused at once; bad
values when the result is computed, by their index in the whole array.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np

import tsdistill as td
from tsdistill._extras import needs_extra
from tsdistill._input.arguments import GAP_REMEDY, OMIT_REMEDY, NanPolicy, axis_number, omits_gaps
from tsdistill._input.arrays import Array, as_array, as_series, check_finite, float_type
from tsdistill._input.positions import as_stamps, positions_of
from tsdistill.reduce.paa import count_segments
from tsdistill.reduce.paa_shares import segments_touched, shares_of_means
from tsdistill.reduce.rdp import Distance

with needs_extra("dask"):
    import dask.array as da
    from dask import config
    from dask.base import tokenize
    from dask.highlevelgraph import HighLevelGraph
    from dask.utils import parse_bytes

__all__ = ["filter", "paa", "rdp", "transform"]

_Origin = tuple[int, ...]


def paa(
    y: Any,
    n_segments: int | None = None,
    *,
    level: int | None = None,
    axis: int = -1,
    nan_policy: Literal["raise", "omit"] = "raise",
) -> da.Array:
    """`tsdistill.paa`. Chunks need not line up with segments, and a segment may span many.

    Examples
    --------
    >>> paa(da.arange(6, chunks=4), 2).compute()
    array([1., 4.])
    """
    y, dtype = _as_lazy(y, "y")
    axis = axis_number(axis, y.ndim)
    n = y.shape[axis]
    count = count_segments(n, n_segments, level)
    omits = omits_gaps(nan_policy)
    y = _without_empty_chunks(y, axis)
    touched = [segments_touched(*ends, n, count) for ends in pairwise(_borders(y, axis))]
    # A segment belongs to the chunk in which it ends. Earlier chunks pass their shares along.
    owned = [after.start - before.start for before, after in pairwise([*touched, range(count, 0)])]
    owners = list(accumulate((size > 0 for size in owned), initial=0))

    name = f"tsdistill-paa-{tokenize(y, count, axis, omits)}"
    graph: dict[Any, Any] = {}
    for index, origin in _blocks(y):
        t = index[axis]
        share, carry = (f"share-{name}", *index), (f"carry-{name}", *index)
        graph[share] = partial(_paa_shares, origin, axis, n, count, omits), (y.name, *index)
        goes_on = t > 0 and touched[t - 1].stop > touched[t].start
        earlier = (carry[0], *_replaced(index, axis, t - 1)) if goes_on else None
        graph[carry] = _last_share, share, earlier
        if owned[t]:
            finish = partial(_paa_means, owned[t], axis, dtype)
            graph[name, *_replaced(index, axis, owners[t])] = finish, share, earlier
    chunks = _replaced(y.chunks, axis, tuple(size for size in owned if size))
    return _assemble(name, graph, [y], chunks, dtype)


def rdp(
    y: Any,
    epsilon: float,
    *,
    x: Any = None,
    distance: Distance = "vertical",
    nan_policy: NanPolicy = "raise",
) -> da.Array:
    """`tsdistill.rdp` of each chunk, as indices into the whole series.

    Each chunk keeps its first and last sample, so the error bound holds across borders. The
    indices thus differ from those of one call on the whole, and their number is not known
    until they are computed.

    Examples
    --------
    >>> rdp(da.arange(8, chunks=4), 0.5).compute()
    array([0, 3, 4, 7])
    """
    y, _ = _as_lazy(y, "y")
    as_series(np.broadcast_to(0.0, y.shape))
    select = partial(td.rdp, epsilon=epsilon, distance=distance, nan_policy=nan_policy)
    select([])
    y = _without_empty_chunks(y, 0)
    if x is not None:
        x = x if isinstance(x, da.Array) else da.from_array(as_stamps(x, len(y)), y.chunks)
        as_stamps(np.broadcast_to(np.zeros((), x.dtype), x.shape), len(y))
        x = x.rechunk(y.chunks)

    name = f"tsdistill-rdp-{tokenize(y, x, epsilon, distance, nan_policy)}"
    graph: dict[Any, Any] = {}
    for (t,), (start,) in _blocks(y):
        graph[name, t] = partial(_rdp_chunk, select, nan_policy, start), (y.name, t)
        if x is not None:
            graph[f"last-{name}", t] = _last_stamp, (x.name, t)
            graph[name, t] += (x.name, t), (f"last-{name}", t - 1) if t else None
    chunks = ((np.nan,) * y.numblocks[0],)
    return _assemble(name, graph, [y] if x is None else [y, x], chunks, np.dtype(np.intp))


def filter(bank: td.FilterBank, y: Any, *, output: str = "real") -> da.Array:
    """`FilterBank.filter`, with the state carried from each time chunk to the next.

    The result is the in-memory one within rounding, and all chunks can run in parallel. A chunk
    whose output would exceed Dask's ``array.chunk-size`` is cut smaller first.

    Examples
    --------
    >>> filter(td.FilterBank([0.5]), da.ones(3, chunks=2)).compute().ravel().tolist()
    [1.0, 1.5, 1.75]
    """
    if not isinstance(bank, td.FilterBank):
        raise TypeError(f"bank must be a FilterBank, not a {type(bank).__name__}")
    y, dtype = _as_lazy(y, "y")
    dtype = bank.filter(np.zeros((0,) * y.ndim, dtype), output=output).dtype
    growth = len(bank) * dtype.itemsize / y.dtype.itemsize
    limit = parse_bytes(config.get("array.chunk-size")) / growth
    if np.prod(y.chunksize, dtype=float) * y.dtype.itemsize > limit:
        y = y.rechunk("auto", block_size_limit=max(int(limit), y.dtype.itemsize))

    name = f"tsdistill-filter-{tokenize(y, bank.poles, output)}"
    bank_key = f"bank-{name}"
    graph: dict[Any, Any] = {bank_key: bank}
    for index, origin in _blocks(y):
        chunk, t = (y.name, *index), index[-1]
        state = (f"state-{name}", *index[:-1], t - 1) if t else None
        graph[name, *index, 0] = partial(_filter_chunk, origin, output), bank_key, chunk, state
        # Filters are linear, so each chunk's own part of the state needs no earlier chunk.
        graph[f"own-{name}", *index] = partial(_state_from_rest, origin), bank_key, chunk
        carry = partial(_carry_state, y.chunks[-1][t])
        graph[f"state-{name}", *index] = carry, bank_key, state, (f"own-{name}", *index)
    return _assemble(name, graph, [y], (*y.chunks, (len(bank),)), dtype)


def transform(rpfb: td.RPFB, X: Any) -> da.Array:
    """`RPFB.transform`. Chunks of channels and time are joined, so one case must fit in memory.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(10, 100))
    >>> transform(td.RPFB(4, seed=0).fit(X), da.from_array(X, chunks=(5, 30))).shape
    (10, 32)
    """
    if not isinstance(rpfb, td.RPFB):
        raise TypeError(f"rpfb must be a fitted RPFB, not a {type(rpfb).__name__}")
    X, dtype = _as_lazy(X, "X")
    n_features = rpfb.transform(np.zeros((0, *X.shape[1:]))).shape[1]
    if max(X.numblocks[1:]) > 1:
        X = X.rechunk(("auto", *X.shape[1:]))

    name = f"tsdistill-transform-{tokenize(X, rpfb)}"
    graph: dict[Any, Any] = {f"rpfb-{name}": rpfb}
    for index, origin in _blocks(X):
        graph[name, index[0], 0] = (
            partial(_transform_chunk, origin),
            f"rpfb-{name}",
            (X.name, *index),
        )
    return _assemble(name, graph, [X], (X.chunks[0], (n_features,)), dtype)


def _as_lazy(value: Any, name: str) -> tuple[Any, np.dtype[Any]]:
    """Return a Dask array of known shape, and the dtype of values computed from it."""
    if hasattr(value, "to_dask_array"):
        value = value.to_dask_array(lengths=True)
    elif isinstance(getattr(value, "data", None), da.Array):  # as xarray holds it
        value = value.data
    array = value if isinstance(value, da.Array) else da.from_array(as_array(value, name))
    if np.isnan(array.shape).any():
        raise ValueError(f"{name} has chunks of unknown size: call {name}.compute_chunk_sizes()")
    return array, float_type(as_array(np.zeros(0, array.dtype), name))


def _without_empty_chunks(array: Any, axis: int) -> Any:
    return array.rechunk({axis: tuple(size for size in array.chunks[axis] if size) or (0,)})


def _borders(array: Any, axis: int) -> list[int]:
    return list(accumulate(map(int, array.chunks[axis]), initial=0))


def _blocks(array: Any) -> Iterator[tuple[tuple[int, ...], _Origin]]:
    """Each chunk's number and first index along every axis."""
    borders = [_borders(array, axis) for axis in range(array.ndim)]
    for index in np.ndindex(array.numblocks):
        yield index, tuple(starts[i] for starts, i in zip(borders, index, strict=True))


def _replaced(items: tuple[Any, ...], axis: int, item: Any) -> tuple[Any, ...]:
    return (*items[:axis], item, *items[axis + 1 :])


def _assemble(name: str, graph: Any, inputs: list[Any], chunks: Any, dtype: Any) -> da.Array:
    layers = HighLevelGraph.from_collections(name, graph, dependencies=inputs)
    return da.Array(layers, name, chunks, meta=np.empty((0,) * len(chunks), dtype))


@contextmanager
def _checked(chunk: Any, name: str, origin: _Origin, **options: Any) -> Iterator[Array]:
    """Yield the chunk as an array. If a bad value stops the work, say where in the whole it is."""
    array = as_array(chunk, name)
    try:
        yield array
    except (ValueError, FloatingPointError):
        check_finite(array, name, start=origin, **options)
        raise


def _paa_shares(origin: _Origin, axis: int, n: int, count: int, omits: bool, chunk: Any) -> Array:
    """With time last. When omitting gaps, a second layer holds the shares of what is present."""
    with _checked(chunk, "y", origin, allow_nan=omits, remedy=OMIT_REMEDY) as array:
        part = np.moveaxis(array, axis, -1)
        layers = [part]
        if omits:
            present = ~np.isnan(part)
            layers = [np.where(present, part, 0), present.view("u1")]
        return np.stack([shares_of_means(layer, origin[axis], n, count) for layer in layers])


def _last_share(shares: Array, earlier: Array | None) -> Array:
    last = shares[..., -1].copy()
    return last + earlier if earlier is not None and shares.shape[-1] == 1 else last


def _paa_means(count: int, axis: int, dtype: Any, shares: Array, earlier: Array | None) -> Array:
    totals = shares[..., :count].copy()
    totals[..., 0] += 0 if earlier is None else earlier
    with np.errstate(invalid="ignore"):
        means = totals[0] / totals[1] if len(totals) == 2 else totals[0]
    return np.moveaxis(np.asarray(means, dtype), -1, axis)


def _last_stamp(x: Any) -> Array:
    return as_stamps(x[-1:], len(x[-1:])).copy()


def _rdp_chunk(
    select: Callable[..., Array],
    nan_policy: str,
    start: int,
    chunk: Any,
    x: Any = None,
    previous: Array | None = None,
) -> Array:
    if x is not None:
        stamps = as_stamps(x, len(chunk))
        if previous is not None:
            positions_of(np.concatenate((previous, stamps[:1])), first_index=start - 1)
        x = positions_of(stamps, first_index=start)
    with _checked(chunk, "y", (start,), allow_nan=nan_policy != "raise", remedy=GAP_REMEDY) as y:
        return start + select(y, x=x)


def _filter_chunk(
    origin: _Origin, output: str, bank: td.FilterBank, chunk: Any, state: Array | None
) -> Array:
    with _checked(chunk, "y", origin) as y:
        return bank.stream(output=output, state=state).update(y)


def _state_from_rest(origin: _Origin, bank: td.FilterBank, chunk: Any) -> Array:
    memory = int(700 / (1 - np.abs(bank.poles).max()))  # older samples have faded by 1e-300
    stream = bank.stream()
    with _checked(chunk, "y", origin) as y:
        stream.update(y[..., -memory:])
        return np.broadcast_to(stream.state, (*y.shape[:-1], len(bank)))


def _carry_state(n_steps: int, bank: td.FilterBank, earlier: Array | None, own: Array) -> Array:
    return own if earlier is None else own + bank.poles**n_steps * earlier


def _transform_chunk(origin: _Origin, rpfb: td.RPFB, chunk: Any) -> Array:
    with _checked(chunk, "X", origin) as cases:
        return rpfb.transform(cases)
