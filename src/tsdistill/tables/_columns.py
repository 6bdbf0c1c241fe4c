"""One column of a pandas, Polars or PyArrow table: what it holds, and picking its rows."""

from __future__ import annotations

import datetime
from importlib import import_module
from numbers import Number
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np

from tsdistill._input.arrays import Array, Indices, is_null

Column: TypeAlias = "nw.Series[Any]"

_TIME_TYPES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


def arrow() -> Any:
    """The helpers for Arrow's data, imported late because the other libraries need no PyArrow."""
    return import_module("tsdistill.tables._arrow")


def wrap(native: Any) -> Column:
    return nw.from_native(native, series_only=True)


def in_native_order(frame: Any) -> Any:
    """A pandas frame with any big-endian columns turned, since pandas cannot pick their rows."""
    swapped = {k: d for k, d in frame.dtypes.items() if isinstance(d, np.dtype) and not d.isnative}
    return frame.astype({k: d.newbyteorder() for k, d in swapped.items()}) if swapped else frame


def in_own_library(column: Column) -> Column:
    """Arrow's array in place of a pandas column that only wraps it."""
    native = column.to_native()
    if column.implementation.is_pandas() and getattr(native.dtype, "storage", "") == "pyarrow":
        return wrap(native.array.__arrow_array__())
    return column


def decoded(column: Column) -> Column:
    """The same values, with any categories looked up."""
    column = in_own_library(column)
    native = column.to_native()
    if column.implementation.is_pyarrow():
        plain = arrow().decoded(native)
        return column if plain.type == native.type else wrap(plain)
    if not is_categorical(column):
        return column
    if column.implementation.is_polars():
        return column.cast(nw.String)
    return take(wrap(native.cat.categories.to_series()), native.cat.codes.to_numpy())


def is_categorical(column: Column) -> bool:
    return column.dtype in (nw.Categorical, nw.Enum)


def holds_objects(column: Column) -> bool:
    return column.implementation.is_pandas() and column.to_native().dtype == object


def missing_mask(column: Column) -> Array:
    """Whether each value is null or NaN."""
    column = decoded(column) if in_own_library(column).implementation.is_pyarrow() else column
    is_missing = column.is_null()
    if column.dtype.is_float() and not column.implementation.is_pandas():
        is_missing = column.is_nan().fill_null(True)
    return np.asarray(is_missing.to_numpy(), bool)


def first_value(column: Column) -> Any:
    """The first that is not missing, as a Python object, or None."""
    for part in (column[:1], column):
        if not (is_missing := missing_mask(part)).all():
            row = int(is_missing.argmin())
            return part[row : row + 1].to_list()[0]
    return None


def holds_numbers(column: Column) -> bool:
    """Whether a line can join its values. Booleans and categories are states instead."""
    if not holds_objects(column) and column.dtype not in (nw.Object, nw.Unknown):
        return column.dtype.is_numeric()
    if not _is_real(first_value(column)):
        return False
    items = column.to_list() if holds_objects(column) else []
    one_of_each_type = dict(zip(map(type, items), items, strict=True)).values()
    return all(_is_real(item) or is_null(item) for item in one_of_each_type)


def _is_real(item: object) -> bool:
    return isinstance(item, Number) and not isinstance(item, bool | complex | np.timedelta64)


def holds_times(column: Column) -> bool:
    """Whether its values are times, dates, periods or durations."""
    if holds_objects(column) or column.dtype in (nw.Object, nw.Unknown) or is_categorical(column):
        item = first_value(column)
        return isinstance(item, _TIME_TYPES) or hasattr(item, "start_time")
    return column.dtype.is_temporal()


def take(column: Column, rows: Indices) -> Column:
    """Rows in the column's own dtype. The row -1 is a null, which makes pandas' dtype nullable."""
    native, library = column.to_native(), nw.get_native_namespace(column)
    if column.implementation.is_pyarrow():
        return wrap(arrow().take(native, rows))
    if column.implementation.is_polars():
        if len(nulls := np.flatnonzero(rows < 0)):
            return wrap(native.gather(library.Series(rows).scatter(nulls, None)))
        return column[rows]
    array, dtype = native.array, native.dtype
    if isinstance(dtype, library.ArrowDtype):
        array = type(array)(arrow().take(array.__arrow_array__(), rows))
        return wrap(library.Series(array))
    is_plain = isinstance(dtype, np.dtype | library.SparseDtype)
    if is_plain and dtype.kind in "iub" and (rows < 0).any():
        array = library.array(native.to_numpy())
        dtype = array.dtype
    return wrap(library.Series(array.take(rows, allow_fill=True), dtype=dtype, copy=False))


def without_nulls(column: Column, is_missing: Array) -> Column:
    """The column with its first value in place of its nulls, which turn integers into floats."""
    return take(column, np.where(is_missing, is_missing.argmin(), np.arange(len(column))))


def in_library(column: Column, library: nw.Implementation) -> Column:
    """The column as another library holds it."""
    if column.implementation is library:
        return column
    column = column.alias("values")
    if library.is_pyarrow():
        return wrap(library.to_native_namespace().chunked_array(column.to_arrow()))
    return wrap(column.to_pandas() if library.is_pandas() else column.to_polars())


def new_table(columns: dict[Any, Column], library: nw.Implementation, index: Any = None) -> Any:
    """A native table of the columns as they are. `index` is for pandas."""
    natives = {label: nw.maybe_reset_index(c).to_native() for label, c in columns.items()}
    module = library.to_native_namespace()
    if not library.is_pandas():
        return (module.table if library.is_pyarrow() else module.DataFrame)(natives)
    if index is None:
        return module.DataFrame(natives)
    return module.DataFrame(natives, range(len(index)), copy=False).set_axis(index)
