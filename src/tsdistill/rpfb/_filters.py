"""The fitted filters of an `RPFB`, pooled or linear. docs/features.md has the formulas."""

from __future__ import annotations

from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np

from tsdistill._input.arrays import LARGEST, Array, Indices
from tsdistill._input.cases import LONGEST, Cases
from tsdistill._input.weights import ranks_within
from tsdistill._kernels import kernels
from tsdistill._storage import Record, arrays_of, flags, floats, integers, stable_poles
from tsdistill._threads import run_parts
from tsdistill.rpfb.bank import FilterBank, Poles

N_STATISTICS = kernels.N_STATISTICS
LONGEST_DELAY = kernels.WORD - 1
_GROUP = kernels.GROUP
_VALUES_PER_PART = 1 << 18  # of filter output that is transposed while still in the cache
_OF_EACH_SOURCE = ("mixes", "lags", "transforms", "backward")
_OF_EACH_FILTER = ("poles", "tilts", "reaches", "thresholds", "windows", "spans", "delays")


class _Definition(NamedTuple):
    """Everything that pooled features depend on."""

    stride: Annotated[int, integers(low=1, high=kernels.LONGEST_STRIDE)]  # between sampled steps
    centres: Annotated[Array, floats("channels")]
    spreads: Annotated[Array, floats("channels", low=1e-300, high=2 * LARGEST)]
    # A source is a signal that drives some of the filters.
    mixes: Annotated[Array, floats("sources", "channels", low=-1, high=1)]
    lags: Annotated[Array, integers("sources", low=1, high=kernels.LONGEST_LAG)]
    transforms: Annotated[Array, integers("sources", high=int(max(kernels.Transform)))]
    backward: Annotated[Array, flags("sources")]
    sources: Annotated[Array, integers("filters")]
    poles: Annotated[Array, stable_poles("filters", margin=1e-6)]  # stable in float32 too
    tilts: Annotated[Array, floats("filters", low=-100, high=100)]
    reaches: Annotated[Array, floats("filters", low=1e-30, high=1e37)]
    thresholds: Annotated[Array, floats("filters", 3, low=-1e38, high=1e38)]
    windows: Annotated[Array, floats("filters", 2, low=0, high=1)]
    # Without these two, the filters have the columns of format version 1.
    spans: Annotated[Array | None, floats("filters", 2, low=0, high=1)] = None
    delays: Annotated[Array | None, integers("filters", low=1, high=LONGEST_DELAY)] = None


class PooledFilters(_Definition):
    """A definition that can be run."""

    kind = "pooled"
    n_columns = N_STATISTICS

    def __reduce__(self) -> tuple[Any, ...]:
        return PooledFilters, tuple(self)  # for Dask's workers, without the kernel's object

    @classmethod
    def read(cls, record: Record) -> PooledFilters:
        filters = record.read(cls)
        n_sources = len(filters.mixes)
        record.require(n_sources <= len(filters.poles), "it has more sources than filters")
        record.require(filters.sources.max() < n_sources, "one of the 'sources' does not exist")
        is_paired = (filters.spans is None) == (filters.delays is None)
        record.require(is_paired, "it has only one of 'spans' and 'delays'")
        strides = (1, 2) if filters.spans is None else (1, 2, 4)
        record.require(filters.stride in strides, f"its 'stride' is none of {strides}")
        for name, parts in (("windows", filters.windows), ("spans", filters.spans)):
            is_ordered = parts is None or (parts[:, 0] <= parts[:, 1]).all()
            record.require(is_ordered, f"one of the {name!r} ends before it starts")
        return filters

    @property
    def n_channels(self) -> int:
        return len(self.centres)

    @property
    def channel_shares(self) -> Array:
        weights = np.abs(self.mixes)
        weights[~weights.any(axis=1)] = 1  # a source of no channel favours none
        return (weights / weights.sum(axis=1, keepdims=True))[self.sources]

    @cached_property
    def used_channels(self) -> Indices:
        return np.flatnonzero(self.mixes.any(axis=0))

    def arrays(self) -> dict[str, Any]:
        return arrays_of(self)

    def select(self, chosen: Indices) -> PooledFilters:
        """Keep the chosen filters, and only the sources that they need."""
        needed, sources = np.unique(self.sources[chosen], return_inverse=True)
        arrays = self.arrays()
        kept = {name: arrays[name][needed] for name in _OF_EACH_SOURCE}
        kept |= {name: arrays[name][chosen] for name in _OF_EACH_FILTER if name in arrays}
        return self._replace(sources=sources, **kept)

    def transform(self, cases: Cases, out: Array, workers: int) -> None:
        def run(start: int, stop: int) -> None:
            self.pool.transform(cases.stacks(start, stop), out[start:stop])

        nanoseconds = 0.25 * len(self.poles) * float(cases.lengths.sum())
        run_parts(run, len(cases), nanoseconds, workers)

    @cached_property
    def pool(self) -> kernels.Pool:
        """The kernel's object, a filter in each lane. Groups of one source run fastest."""
        order = np.argsort(self.sources, kind="stable")
        sizes = np.bincount(self.sources)
        is_left_over = ranks_within(sizes) >= np.repeat(sizes - sizes % _GROUP, sizes)
        order = np.append(order[~is_left_over], order[is_left_over])
        lanes = np.append(order, np.full(-len(order) % _GROUP, order[-1])).reshape(-1, _GROUP)
        re, im = self.poles.real, self.poles.imag
        rows = [
            2 * re - 1,
            (1 - re) * (1 - re) + im * im,
            self.tilts,
            self.reaches,
            *self.thresholds.T,
            *self.windows.T,
            *(np.ones((3, len(re))) if self.spans is None else (*self.spans.T, self.delays)),
        ]
        repeats = (self.mixes[1:] == self.mixes[:-1]).all(axis=1) & ~np.diff(self.backward)
        return kernels.Pool(
            kernels.Sources(
                centres=self.centres.copy(),  # an unpickled array may be unaligned
                spreads=self.spreads.copy(),
                mixes=self.mixes.copy(),
                lags=self.lags.astype(np.int64),
                transforms=self.transforms.astype(np.int64),
                backward=self.backward.astype(np.int64),
                repeats=np.append(False, repeats).astype(np.int64),
            ),
            stride=self.stride,
            is_version_1=self.spans is None,
            lanes=np.ascontiguousarray(np.array(rows, np.float32)[:, lanes].transpose(1, 0, 2)),
            lane_sources=self.sources[lanes].astype(np.int32),
            lane_filters=lanes.astype(np.int32),
        )


class _Sizes(NamedTuple):
    n_channels: Annotated[int, integers(low=1, high=LONGEST)]
    length: Annotated[int, integers(high=LONGEST)]  # 0 for the last step alone


class LinearFilters(NamedTuple):
    """Every filter runs on every channel. Columns go by filter, then channel, then step."""

    poles: Array
    n_channels: int
    length: int | None  # None keeps the last step alone, of a series of any length

    @classmethod
    def read(cls, record: Record, features: str) -> LinearFilters:
        (poles,), (n_channels, length) = record.read(Poles), record.read(_Sizes)
        is_sequence = features == "sequence"
        record.require(is_sequence == (length > 0), f"'length' is {length} for {features!r}")
        return cls(poles, n_channels, length or None)

    @property
    def kind(self) -> str:
        return "last" if self.length is None else "sequence"

    @property
    def n_columns(self) -> int:
        return self.n_channels * (self.length or 1)

    @property
    def channel_shares(self) -> Array:
        return np.full((len(self.poles), self.n_channels), 1 / self.n_channels)

    @property
    def used_channels(self) -> Indices:
        return np.arange(self.n_channels)

    def arrays(self) -> dict[str, Any]:
        return arrays_of(Poles(self.poles)) | arrays_of(_Sizes(self.n_channels, self.length or 0))

    def select(self, chosen: Indices) -> LinearFilters:
        return self._replace(poles=self.poles[chosen])

    def transform(self, cases: Cases, out: Array, workers: int) -> None:
        by_filter = out.reshape(len(cases), len(self.poles), self.n_channels, self.length or 1)
        bank, longest = FilterBank(self.poles), int(cases.lengths.max())
        step = max(1, _VALUES_PER_PART // (len(self.poles) * (self.length or longest // 64 + 1)))

        def run(start: int, stop: int) -> None:
            for first in range(start, stop, step):
                row = first
                for stack in cases.stacks(first, min(first + step, stop)):
                    self._fill(bank, stack, by_filter[row : row + len(stack)])
                    row += len(stack)

        nanoseconds = 0.3 * len(self.poles) * self.n_channels * float(cases.lengths.sum())
        run_parts(run, len(cases), nanoseconds, workers)

    def _fill(self, bank: FilterBank, stack: Array, by_filter: Array) -> None:
        for channel in range(self.n_channels):
            rows = stack[:, channel]
            if self.length is None:
                by_filter[:, :, channel, 0] = bank._last_steps(rows)
                continue
            states = np.zeros(2 * len(rows) * len(self.poles))
            step = max(1, _VALUES_PER_PART // (len(rows) * len(self.poles)))
            for start in range(0, self.length, step):
                steps = slice(start, start + step)
                outputs = bank._apply(rows[:, steps], "X", axis=1, states=states)
                by_filter[:, :, channel, steps] = outputs.transpose(0, 2, 1)
