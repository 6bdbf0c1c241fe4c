"""The base of `StreamReducer` and `SwingingDoor`."""

from __future__ import annotations

import threading
from typing import Any, NoReturn

import numpy as np

from tsdistill._input.arguments import GAP_REMEDY
from tsdistill._input.arrays import Array, as_array, check_finite
from tsdistill._input.integers import low_bits_of, wide_integers
from tsdistill._input.positions import (
    as_span,
    as_stamps,
    as_ticks,
    check_order,
    kind_of_stamps,
    own_or_given,
)
from tsdistill._kernels import kernels
from tsdistill._storage import Record, Stored, arrays_of
from tsdistill.reduce._one_pass import ONE_PASS_METHODS
from tsdistill.reduce._streaming.checkpoints import (
    Checkpoint,
    StreamOptions,
    as_options,
    read_checkpoint,
)
from tsdistill.reduce._streaming.chunks import (
    NO_X,
    ChunkTypes,
    KeptRows,
    SampleColumns,
    cast_stamps,
    pack_stamps,
    unpack_stamps,
)

_ON_MISSING = {
    "raise": kernels.OnMissing.REFUSE_MISSING,
    "omit": kernels.OnMissing.OMIT_MISSING,
    "split": kernels.OnMissing.SPLIT_AT_MISSING,
}


class StreamSet(Stored):
    """Numbered live series. A call that raises an error has changed none of them."""

    def _start(self, options: StreamOptions, state: Checkpoint | None = None) -> None:
        self._options = options
        self._lock = threading.Lock()
        self._types = ChunkTypes() if state is None else state.types()
        self._kernel = None if state is None else self._resumed(state)  # made for one dtype of x

    @property
    def n_late(self) -> int:
        """The number of samples that ``late="drop"`` has skipped."""
        return 0 if self._kernel is None else self._kernel.n_late

    def _restore(self, record: Record) -> None:
        options = record.read(StreamOptions)
        record.require(options.epsilon.ndim <= 1, "'epsilon' has several axes")
        state = read_checkpoint(record, options) if "series" in record else None
        self._start(as_options(*options), state)

    def _arrays(self) -> dict[str, Any]:
        with self._lock:
            state = {} if self._kernel is None else arrays_of(self._checkpoint(self._kernel))
            return arrays_of(self._options) | state

    def _numbers(self) -> Array:
        """Of the series that have a state, rising. The caller holds the lock."""
        numbers: Any = [] if self._kernel is None else self._kernel.states()["series"]
        return np.sort(np.array(numbers, np.int64))

    def _describe(self) -> str:
        """The options that are not at their defaults, for a repr."""
        method, epsilon, *_ = self._options
        given = [
            f"{name}={value}"
            for name in ("max_gap", "max_interval", "nan_policy", "late")
            if str(value := getattr(self._options, name)) not in ("None", "raise")
        ]
        bound = "each series' epsilon" if epsilon.ndim else f"{epsilon:g}"
        return ", ".join([f"{method} within {bound}", *given])

    def _update(self, series: Array | None, y: Any, x: Any) -> KeptRows:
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
        low_bits, is_empty = low_bits_of(y, values), len(values) == 0
        if (x := own_or_given(y, x)) is None:
            stamps, kind, dtype = None, NO_X, np.dtype(np.int64)
        else:
            stamps = as_stamps(x, len(values))
            kind, dtype = kind_of_stamps(x, stamps), stamps.dtype.newbyteorder("=")
            if self._options.nan_policy == "omit" and dtype.kind == "f":
                is_empty = bool(np.isnan(stamps).all())  # then it is not known what x would hold
                if wide_integers(x, stamps) is not None:  # which their nulls have made floats of
                    check_finite(stamps, "x", remedy="pass such stamps as times, or drop the row")
        types = ChunkTypes(kind, dtype, values.dtype, low_bits is not None)
        with self._lock:
            kernel = self._kernel
            if is_empty:  # in the dtypes to come, so that all results can be joined
                return (types if kernel is None else self._types).unpack(_no_samples())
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
                kept = types.unpack(
                    kernel.take(series, values, low_bits, packed, types.has_wide_integers)
                )
            except BaseException as error:
                kernel.undo()
                if isinstance(error, FloatingPointError):
                    self._refuse_row(kernel, series, values, stamps)
                raise
            self._kernel, self._types = kernel, types
            kernel.commit()
            return kept

    def _flush(self, numbers: Array | None) -> KeptRows:
        """Settle some series, or all."""
        with self._lock:
            kernel, types = self._kernel, self._types
            if kernel is None:
                return types.unpack(_no_samples())
            numbers = self._numbers() if numbers is None else numbers
            try:
                kept = types.unpack(kernel.flush(numbers, types.has_wide_integers))
            except BaseException:
                kernel.undo()
                raise
            kernel.commit()
            return kept

    def _forget(self, numbers: Array) -> None:
        with self._lock:
            if self._kernel is not None and self._kernel.forget(numbers):  # mostly empty now
                self._kernel = self._resumed(self._checkpoint(self._kernel))

    def _check_numbers(self, series: Array) -> None:
        """Name the first of these that cannot be a series."""
        epsilon = self._options.epsilon
        stop = min(len(epsilon), kernels.MOST_SERIES) if epsilon.ndim else kernels.MOST_SERIES
        is_bad = ~((series >= 0) & (series < float(stop)) & (np.floor(series) == series))
        if is_bad.any():
            index = is_bad.argmax()
            remedy = (
                f"epsilon has {len(epsilon)} values, so pass whole numbers from 0 to {stop - 1}, "
                "or assign a longer epsilon first"
                if epsilon.ndim
                else f"number the series from 0, with whole numbers below {stop:,}"
            )
            raise ValueError(f"series is {series[index]} at index {index}: {remedy}") from None

    def _refuse_row(
        self, kernel: kernels.StreamSet, series: Array | None, values: Array, stamps: Array | None
    ) -> NoReturn:
        """Name the row at which the kernel stopped."""
        if series is not None:
            self._check_numbers(series)
        policy, remedy = self._options.nan_policy, f"when making the stream, {GAP_REMEDY}"
        check_finite(values, "y", allow_nan=policy != "raise", remedy=remedy)
        assert stamps is not None
        if policy == "omit":
            check_finite(stamps, "x", allow_nan=True)
        else:
            check_order(stamps, offsets=np.arange(len(stamps) + 1))  # each alone: none is missing
        row = kernel.late_row
        latest = unpack_stamps(np.array([kernel.latest_before_late]), stamps.dtype)[0]
        of_series = "" if series is None else f" in series {int(series[row])}"
        raise ValueError(
            f"x steps back at index {row}, from {latest} to {stamps[row]}{of_series}: pass the "
            "samples in order, or make the stream with late='drop' to skip such samples. If the "
            "earlier stamp was the wrong one, call forget"
        ) from None

    def _new_kernel(self, types: ChunkTypes) -> kernels.StreamSet:
        options, stamps, kind = self._options, np.empty(0, types.x_dtype), types.x_dtype.kind
        multiplier, divisor = (1, 1) if kind == "f" else as_ticks(stamps)[1:]
        return kernels.StreamSet(
            method=ONE_PASS_METHODS[options.method],
            epsilon=options.epsilon,
            on_missing=_ON_MISSING[options.nan_policy],
            drops_late=options.late == "drop",
            unit={"is_ticks": kind != "f", "multiplier": multiplier, "divisor": divisor},
            has_times=kind in "mM",
            max_gap=as_span(options.max_gap, "max_gap", stamps),
            max_interval=as_span(options.max_interval, "max_interval", stamps),
        )

    def _resumed(self, state: Checkpoint) -> kernels.StreamSet:
        kernel = self._new_kernel(state.types())
        kernel.resume(*state.pack())
        kernel.n_late = state.n_late
        return kernel

    def _checkpoint(self, kernel: kernels.StreamSet) -> Checkpoint:
        return Checkpoint.unpack(kernel.states(), kernel.held_samples(), self._types, kernel.n_late)


def _no_samples() -> SampleColumns:
    return np.empty(0, np.intp), np.empty(0, np.int64), np.empty(0), np.empty(0)
