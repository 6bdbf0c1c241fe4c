"""What pandas, Polars, Arrow and xarray objects carry besides their values.

None of those libraries is imported: their objects are known by their attributes.
"""

from __future__ import annotations

from typing import Any

import numpy as np

_TIME_TYPES = ("date", "datetime", "datetime64", "period", "time", "timedelta", "timedelta64")


def is_frame(value: object) -> bool:
    return hasattr(type(value), "columns")


def column_names(frame: Any) -> list[Any]:
    return list(frame.column_names if hasattr(type(frame), "column_names") else frame.columns)


def columns_of(frame: Any) -> list[Any]:
    """Each column by its place, since names may repeat."""
    if hasattr(type(frame), "iloc"):
        return [column for _, column in frame.items()]
    return list(frame.get_columns() if hasattr(frame, "get_columns") else frame.columns)


def channel_names(value: Any, time_axis: int) -> list[Any] | None:
    """The columns of a frame that has time down its rows."""
    return column_names(value) if time_axis == 0 and is_frame(value) else None


def to_numpy(value: Any) -> np.ndarray[Any, Any]:
    """np.asarray, without its probing for other protocols: pandas and Polars fail those slowly."""
    if type(value).__module__.startswith("polars.series") and value.dtype.is_integer():
        value = _within_numpy_types(value)
    return np.asarray(value.__array__() if hasattr(type(value), "__array__") else value)


def _within_numpy_types(integers: Any) -> Any:
    """Polars would turn small integers with nulls into float32, and cannot convert 128 bits."""
    if str(integers.dtype).endswith("128"):
        narrow = integers.cast(int, strict=False)
        return integers.cast(float) if narrow.null_count() else narrow
    return integers.cast(float) if integers.null_count() else integers


def unwrap_arrow(value: Any) -> Any:
    """Arrow's own array for a column that Arrow holds, with any dictionary looked up.

    pandas boxes each of such a column's times, and Arrow loses a chunked dictionary's nulls.
    """
    if hasattr(getattr(value, "dtype", None), "pyarrow_dtype") and value.ndim == 1:
        value = getattr(value, "array", value).__arrow_array__()
    if hasattr(type(value), "to_pylist") and hasattr(getattr(value, "type", None), "index_type"):
        return value.cast(value.type.value_type)
    return value


def time_index(value: Any, axis: int = 0) -> Any:
    """The times or spans of time that label an axis of a pandas or xarray object, or None."""
    if hasattr(type(value), "iloc") and hasattr(type(value), "axes"):
        index = value.axes[axis]
        levels = map(index.get_level_values, range(index.nlevels)) if index.nlevels > 1 else [index]
        times = [(level.name, level) for level in levels if _holds_times(level)]
    elif hasattr(type(value), "coords"):
        coordinates = _time_coordinates(value, value.dims[axis])
        if value.dims[axis] in coordinates:
            return coordinates[value.dims[axis]]
        times = list(coordinates.items())
    else:
        return None
    if len(times) > 1:
        names = " and ".join(repr(name) for name, _ in times)
        raise ValueError(f"both {names} label the samples with times: drop one of them")
    return times[0][1] if times else None


def time_dimensions(value: Any) -> list[int]:
    """The axes of an xarray that are named time, or along which a coordinate holds times."""
    if not hasattr(type(value), "coords"):
        return []
    dims = enumerate(value.dims)
    return [axis for axis, name in dims if name == "time" or _time_coordinates(value, name)]


def _time_coordinates(array: Any, dimension: Any) -> dict[Any, Any]:
    """Each as a pandas index, whatever index xarray keeps for it."""
    indexes = {
        name: coordinate.variable.to_index()
        for name, coordinate in array.coords.items()
        if coordinate.dims == (dimension,) and coordinate.dtype.kind in "mMO"
    }
    return {name: index for name, index in indexes.items() if _holds_times(index)}


def _holds_times(index: Any) -> bool:
    index = getattr(index, "categories", index)
    index = getattr(index, "left", index)  # of intervals
    if index.dtype.kind == "O":
        return index.inferred_type in _TIME_TYPES or calendar_of(index[:1]) is not None
    return index.dtype.kind in "mM"


def calendar_of(times: Any) -> str | None:
    """The calendar of cftime's dates, which climate models use."""
    return getattr(_first_of(times), "calendar", None)


def has_zone(times: Any) -> bool:
    """Whether a vector of times, or one time, comes with a time zone."""
    if isinstance(times, np.ndarray | np.generic) and times.dtype != object:
        return False
    times = unwrap_arrow(times)
    dtype = getattr(times, "dtype", None) or getattr(times, "type", None)
    if getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None):
        return True
    first = _first_of(times)
    return getattr(getattr(first, "left", first), "tzinfo", None) is not None


def _first_of(times: Any) -> Any:
    items = np.ravel(times[:1] if isinstance(times, list | tuple) else times)
    return items[0] if len(items) else None
