"""Reading Dask's collections, and building graphs over their chunks."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from tsdistill._input.arrays import Array, as_array, check_finite, float_type
from tsdistill._input.frames import time_index
from tsdistill._input.positions import as_stamps

#: Where a chunk starts along each axis.
Origin: TypeAlias = tuple[int, ...]


def is_partitioned(value: object) -> bool:
    """Whether it is a Dask frame, series or index."""
    return hasattr(type(value), "to_dask_array")


def check_frame(frame: Any, in_memory: str) -> None:
    if not is_partitioned(frame) or frame.ndim != 2:
        raise TypeError(
            f"frame must be a Dask DataFrame, not a {type(frame).__name__}: "
            f"use tsdistill.tables.{in_memory} for a table in memory"
        )


def lazy_time_index(value: Any, axis: int = 0) -> Any:
    """`time_index`, of a Dask frame or series too."""
    if not is_partitioned(value):
        return time_index(value, axis)
    return value.index if axis == 0 and time_index(value._meta) is not None else None


def partitions_of(value: Any, convert: Callable[[Any], Any], meta: Array) -> da.Array:
    """An array of unknown chunks, which are `convert` of each partition. Nothing is computed.

    Dask's full optimisation would fuse Parquet files by the share of columns that is read, so that
    two columns of one frame could differ in their partitions. `simplify` only drops columns.
    """
    parts = value.simplify().to_delayed(optimize_graph=False)
    name, rest = f"tsdistill-partitions-{tokenize(value, convert)}", meta.shape[1:]
    graph = {(name, i, *[0] * len(rest)): (convert, part.key) for i, part in enumerate(parts)}
    chunks = ((np.nan,) * len(parts), *((n,) for n in rest))
    return assemble(name, graph, parts, chunks, meta.dtype)


def lazy_stamps(x: Any, with_lengths: bool = True) -> Any:
    """`as_stamps`, partition by partition for a Dask series or index."""
    if not is_partitioned(x):
        return x if isinstance(x, da.Array) else as_stamps(x, None)
    stamps = partitions_of(x, partial(as_stamps, n=None), as_stamps(x._meta, None))
    return stamps.compute_chunk_sizes() if with_lengths else stamps


def as_lazy(value: Any, name: str) -> tuple[Any, np.dtype[Any]]:
    """Return a Dask array of known shape, and the dtype of values computed from it."""
    if is_partitioned(value):
        convert = partial(as_array, name=name)
        value = partitions_of(value, convert, convert(value._meta)).compute_chunk_sizes()
    elif isinstance(getattr(value, "data", None), da.Array):  # as xarray holds it
        value = value.data
    array = value if isinstance(value, da.Array) else da.from_array(as_array(value, name))
    if np.isnan(array.shape).any():
        raise ValueError(f"{name} has chunks of unknown size: call {name}.compute_chunk_sizes()")
    return array, float_type(as_array(np.zeros(0, array.dtype), name))


def without_empty_chunks(array: Any, axis: int) -> Any:
    return array.rechunk({axis: tuple(size for size in array.chunks[axis] if size) or (0,)})


def chunk_borders(array: Any, axis: int) -> list[int]:
    return list(accumulate(map(int, array.chunks[axis]), initial=0))


def each_chunk(array: Any) -> Iterator[tuple[tuple[int, ...], Origin]]:
    """Each chunk's number and first index along every axis."""
    borders = [chunk_borders(array, axis) for axis in range(array.ndim)]
    for index in np.ndindex(array.numblocks):
        yield index, tuple(starts[i] for starts, i in zip(borders, index, strict=True))


def replaced(items: tuple[Any, ...], axis: int, item: Any) -> tuple[Any, ...]:
    return (*items[:axis], item, *items[axis + 1 :])


def assemble(name: str, graph: Any, inputs: list[Any], chunks: Any, dtype: Any) -> da.Array:
    layers = HighLevelGraph.from_collections(name, graph, dependencies=inputs)
    return da.Array(layers, name, chunks, meta=np.empty((0,) * len(chunks), dtype))


@contextmanager
def checked(chunk: Any, name: str, origin: Origin, **options: Any) -> Iterator[Array]:
    """Yield the chunk as an array. If a bad value stops the work, say where in the whole it is."""
    array = as_array(chunk, name)
    try:
        yield array
    except (ValueError, FloatingPointError):
        check_finite(array, name, start=origin, **options)
        raise
