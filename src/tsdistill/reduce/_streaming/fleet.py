"""The state of live series, which `StreamReducer` and `SwingingDoor` present."""

from __future__ import annotations

import datetime
import threading
from typing import Any, NoReturn, TypeAlias

import numpy as np

from tsdistill._input.arguments import GAP_REMEDY, NAN_POLICIES, one_of, real_number
from tsdistill._input.arrays import Array, as_array, check_finite
from tsdistill._input.integers import rounding_residuals
from tsdistill._input.positions import (
    as_limit,
    as_stamps,
    as_ticks,
    check_order,
    kind_of_stamps,
    own_or_given,
)
from tsdistill._kernels import kernels
from tsdistill._storage import Record, arrays_of
from tsdistill.reduce._one_pass import ONE_PASS_METHODS
from tsdistill.reduce._streaming.checkpoints import (
    LATE_POLICIES,
    Checkpoint,
    StreamOptions,
    read_checkpoint,
)
from tsdistill.reduce._streaming.chunks import (
    NO_X,
    ChunkTypes,
    cast_stamps,
    exact_integers,
    pack_stamps,
    unpack_stamps,
)

#: The series, x and y of the samples that a call has settled.
Kept: TypeAlias = tuple[Array, Array, Array]

_ON_MISSING = {
    "raise": kernels.OnMissing.REFUSE_MISSING,
    "omit": kernels.OnMissing.OMIT_MISSING,
    "split": kernels.OnMissing.SPLIT_AT_MISSING,
}
_STAMP_KINDS = {
    "f": kernels.StampKind.FLOAT_STAMPS,
    **dict.fromkeys("iu", kernels.StampKind.INTEGER_STAMPS),
    **dict.fromkeys("mM", kernels.StampKind.TIME_STAMPS),
}
_COUNTS = np.dtype(np.int64)
_DEFAULTS = ("None", "raise")


def as_options(
    epsilon: Array, method: str, max_gap: Any, max_interval: Any, nan_policy: str, late: str
) -> StreamOptions:
    """Check a constructor's arguments. The limits are checked again against the first x."""
    options = StreamOptions(
        method=one_of(method, "method", ONE_PASS_METHODS),
        epsilon=epsilon,
        nan_policy=one_of(nan_policy, "nan_policy", NAN_POLICIES),
        late=one_of(late, "late", LATE_POLICIES),
        max_gap=_as_span(max_gap, "max_gap"),
        max_interval=_as_span(max_interval, "max_interval"),
    )
    if len({type(span) for span in (options.max_gap, options.max_interval)} - {type(None)}) > 1:
        raise TypeError("max_gap and max_interval must both be numbers, or both be durations")
    epsilon.flags.writeable = False
    return options


def _as_span(span: Any, name: str) -> Any:
    if not isinstance(span, datetime.timedelta | np.timedelta64):
        return None if span is None else real_number(span, name, 0)
    as_limit(span, name, np.empty(0, "timedelta64[s]"))
    return as_stamps([span], 1, name)[0]


class Fleet:
    """Each call either changes the series and returns what they settled, or changes nothing."""

    def __init__(self, options: StreamOptions, state: Checkpoint | None = None) -> None:
        self.options = options
        self._lock = threading.Lock()
        self._types = ChunkTypes() if state is None else state.types()
        self._kernel = None if state is None else self._resumed(state)  # made for one kind of x

    @classmethod
    def from_record(cls, record: Record) -> Fleet:
        options = record.read(StreamOptions)
        record.require(options.epsilon.ndim <= 1, "'epsilon' has several axes")
        state = read_checkpoint(record, options) if "series" in record else None
        return cls(as_options(**options._asdict()), state)

    def arrays(self) -> dict[str, Any]:
        with self._lock:
            state = {} if self._kernel is None else arrays_of(self._checkpoint(self._kernel))
        return arrays_of(self.options) | state

    def numbers(self) -> Array:
        """Of the series that have had a row, rising."""
        with self._lock:
            return np.sort([] if self._kernel is None else self._kernel.gather("series")).astype(
                np.int64
            )

    def count_late(self) -> int:
        return 0 if self._kernel is None else self._kernel.n_late

    def describe(self) -> str:
        """The options that are not at their defaults, for a repr."""
        method, epsilon, nan_policy, late, max_gap, max_interval = self.options
        named = dict(max_gap=max_gap, max_interval=max_interval, nan_policy=nan_policy, late=late)
        bound = "each series' epsilon" if epsilon.ndim else f"{epsilon:g}"
        given = [f"{name}={value}" for name, value in named.items() if str(value) not in _DEFAULTS]
        return ", ".join([f"{method} within {bound}", *given])

    def update(self, series: Array | None, y: Any, x: Any) -> Kept:
        """Take rows, all of series 0 if `series` is None."""
        values = as_array(y, "y")
        if values.ndim != 1:
            raise ValueError(
                f"y has shape {values.shape}, but a chunk has one axis: pass vectors, such as "
                "[value] for a single sample"
            )
        if series is not None and series.shape != values.shape:
            raise ValueError(
                f"series has shape {series.shape}, but y has {len(values)} samples: pass a series "
                "number for each"
            )
        residuals = rounding_residuals(y, values)
        if (x := own_or_given(y, x)) is None:
            stamps, types = None, ChunkTypes(NO_X, _COUNTS, values.dtype, residuals is not None)
        else:
            stamps = as_stamps(x, len(values))
            dtype = stamps.dtype if stamps.dtype.isnative else stamps.dtype.newbyteorder()
            kind = kind_of_stamps(x, stamps)
            types = ChunkTypes(kind, dtype, values.dtype, residuals is not None)
        with self._lock:
            kernel = self._kernel
            if len(values) == 0:  # of the dtypes to come, so that all results can be joined
                return _as_they_came(_nothing(), types if kernel is None else self._types)
            if kernel is None:
                kernel = self._new_kernel(types)
            else:
                types = self._types.followed_by(types)
                if types.x_dtype != self._types.x_dtype:
                    kernel = self._resumed(self._checkpoint(kernel).with_x_as(types.x_dtype))
            if stamps is not None and stamps.dtype != types.x_dtype:
                stamps = cast_stamps(stamps, types.x_dtype)
            packed = None if stamps is None else pack_stamps(stamps)
            try:
                columns = kernel.take(series, values, residuals, packed, types.has_wide_integers)
                kept = _as_they_came(columns, types)
            except BaseException as error:
                kernel.undo()
                if isinstance(error, FloatingPointError):
                    self._refuse_row(kernel, series, values, stamps)
                raise
            self._kernel, self._types = kernel, types
            kernel.commit()
            return kept

    def flush(self, numbers: Array) -> Kept:
        with self._lock:
            kernel, types = self._kernel, self._types
            if kernel is None:
                return _as_they_came(_nothing(), types)
            try:
                kept = _as_they_came(kernel.flush(numbers, types.has_wide_integers), types)
            except BaseException:
                kernel.undo()
                raise
            kernel.commit()
            return kept

    def check_numbers(self, series: Array) -> None:
        """Name the first of these that cannot be a series."""
        epsilon = self.options.epsilon
        stop = min(len(epsilon), kernels.MOST_SERIES) if epsilon.ndim else kernels.MOST_SERIES
        is_bad = ~((series >= 0) & (series < float(stop)) & (np.floor(series) == series))
        if is_bad.any():
            index = is_bad.argmax()
            remedy = (
                f"epsilon has {len(epsilon)} values, so pass whole numbers from 0 to {stop - 1}"
                if epsilon.ndim
                else f"number the series from 0, with whole numbers below {stop:,}"
            )
            raise ValueError(f"series is {series[index]} at index {index}: {remedy}") from None

    def _refuse_row(
        self, kernel: kernels.Fleet, series: Array | None, values: Array, stamps: Array | None
    ) -> NoReturn:
        if series is not None:
            self.check_numbers(series)
        remedy = f"when making the stream, {GAP_REMEDY}"
        check_finite(values, "y", allow_nan=self.options.nan_policy != "raise", remedy=remedy)
        assert stamps is not None
        check_order(stamps, offsets=np.arange(len(stamps) + 1))  # each alone: none is missing
        row = kernel.late_row
        latest = unpack_stamps(np.array([kernel.latest_before_late]), stamps.dtype)[0]
        of_series = "" if series is None else f" in series {int(series[row])}"
        raise ValueError(
            f"x steps back at index {row}, from {latest} to {stamps[row]}{of_series}: pass the "
            "samples in order, or make the stream with late='drop' to skip such samples"
        ) from None

    def _new_kernel(self, types: ChunkTypes) -> kernels.Fleet:
        options, stamps, kind = self.options, np.empty(0, types.x_dtype), types.x_dtype.kind
        multiplier, divisor = (1, 1) if kind == "f" else as_ticks(stamps)[1:]
        rules: dict[str, Any] = {
            "method": ONE_PASS_METHODS[options.method],
            "on_missing": _ON_MISSING[options.nan_policy],
            "drops_late": options.late == "drop",
            "stamp_kind": kernels.StampKind.COUNTED if types.x_kind == NO_X else _STAMP_KINDS[kind],
            "multiplier": multiplier,
            "divisor": divisor,
        }
        for name, limit in (("max_gap", options.max_gap), ("max_interval", options.max_interval)):
            span, rounding = (np.inf, 0) if limit is None else as_limit(limit, name, stamps)
            rules[name] = {"span": span, "rounding": rounding}
        return kernels.Fleet(rules, options.epsilon)

    def _resumed(self, state: Checkpoint) -> kernels.Fleet:
        kernel = self._new_kernel(state.types())
        ends = {"first_x": pack_stamps(state.first_x), "latest_x": pack_stamps(state.latest_x)}
        held = pack_stamps(state.held_x), state.held_y, state.held_residual
        kernel.resume(
            state._asdict() | ends, np.column_stack([part.view(np.int64) for part in held])
        )
        kernel.n_late = state.n_late
        return kernel

    def _checkpoint(self, kernel: kernels.Fleet) -> Checkpoint:
        types = self._types
        fields, held = kernel.export()
        fields["held_x"] = held[:, 0]
        for name in ("first_x", "latest_x", "held_x"):
            fields[name] = unpack_stamps(fields[name], types.x_dtype)
        return Checkpoint(
            x_kind=types.x_kind,
            y_like=np.empty(0, types.y_dtype),
            has_wide_integers=types.has_wide_integers,
            n_late=kernel.n_late,
            held_y=held[:, 1].view(np.float64),
            held_residual=held[:, 2].view(np.float64),
            **fields,
        )


def _nothing() -> tuple[Any, ...]:
    return np.empty(0, np.intp), np.empty(0, np.int64), np.empty(0), np.empty(0)


def _as_they_came(columns: tuple[Any, ...], types: ChunkTypes) -> Kept:
    series, stamps, values, residuals = columns
    if types.has_wide_integers:
        values = exact_integers(values, residuals, types.y_dtype)
    elif types.y_dtype.char == "f":
        values = values.astype(np.float32)
    return series, unpack_stamps(stamps, types.x_dtype), values
