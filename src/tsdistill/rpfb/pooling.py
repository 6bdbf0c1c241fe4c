"""Pooled filters: what defines them, and running them. docs/model-format.md has the formulas."""

from __future__ import annotations

from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np

from tsdistill._input.arrays import LARGEST, Array, Indices
from tsdistill._kernels import kernels
from tsdistill._storage import Record, arrays_of, flags, floats, integers, stable_poles
from tsdistill._threads import run_parts
from tsdistill.rpfb.cases import Cases
from tsdistill.rpfb.sampling import ranks_within

N_STATISTICS = 8
LEVEL, SLOPE, CURVATURE, ROOT_SLOPE = range(4)
_GROUP = 16


class _Definition(NamedTuple):
    """Everything that pooled features depend on."""

    stride: Annotated[int, integers(low=1, high=2)]  # steps between looks at the filters' states
    centres: Annotated[Array, floats("channels")]
    spreads: Annotated[Array, floats("channels", low=1e-300, high=2 * LARGEST)]
    # A source is a signal that drives some of the filters.
    mixes: Annotated[Array, floats("sources", "channels", low=-1, high=1)]
    lags: Annotated[Array, integers("sources", low=1, high=8)]
    transforms: Annotated[Array, integers("sources", high=ROOT_SLOPE)]
    backward: Annotated[Array, flags("sources")]
    sources: Annotated[Array, integers("filters")]
    poles: Annotated[Array, stable_poles("filters", margin=1e-6)]  # stable in float32 too
    tilts: Annotated[Array, floats("filters", low=-100, high=100)]
    reaches: Annotated[Array, floats("filters", low=1e-30, high=1e37)]
    thresholds: Annotated[Array, floats("filters", 3, low=-1e38, high=1e38)]
    windows: Annotated[Array, floats("filters", 2, low=0, high=1)]


class PooledFilters(_Definition):
    """A definition that can be run."""

    @classmethod
    def read(cls, record: Record) -> PooledFilters:
        filters = record.read(cls)
        n_sources = len(filters.mixes)
        record.require(n_sources <= len(filters.poles), "it has more sources than filters")
        record.require(filters.sources.max() < n_sources, "one of the 'sources' does not exist")
        starts, stops = filters.windows.T
        record.require((starts <= stops).all(), "one of the 'windows' ends before it starts")
        return filters

    @property
    def n_channels(self) -> int:
        return len(self.centres)

    @property
    def n_columns(self) -> int:
        return N_STATISTICS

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
        return self._replace(
            mixes=self.mixes[needed],
            lags=self.lags[needed],
            transforms=self.transforms[needed],
            backward=self.backward[needed],
            sources=sources,
            poles=self.poles[chosen],
            tilts=self.tilts[chosen],
            reaches=self.reaches[chosen],
            thresholds=self.thresholds[chosen],
            windows=self.windows[chosen],
        )

    def transform(self, cases: Cases, out: Array, workers: int) -> None:
        def run(start: int, stop: int) -> None:
            self.pool.transform(cases.stacks(start, stop), out[start:stop])

        nanoseconds = 0.2 * len(self.poles) * float(cases.lengths.sum())
        run_parts(run, len(cases), nanoseconds, workers)

    @cached_property
    def pool(self) -> Any:
        """The filters, packed as the kernel holds them."""
        re, im = self.poles.real, self.poles.imag
        rows = [
            2 * re - 1,
            (1 - re) * (1 - re) + im * im,
            self.tilts,
            self.reaches,
            *self.thresholds.T,
            *self.windows.T,
        ]
        # A group is fastest with one source, so each source fills whole groups first.
        order = np.argsort(self.sources, kind="stable")
        sizes = np.bincount(self.sources)
        is_left_over = ranks_within(sizes) >= np.repeat(sizes - sizes % _GROUP, sizes)
        order = np.append(order[~is_left_over], order[is_left_over])
        lanes = np.append(order, np.full(-len(order) % _GROUP, order[-1])).reshape(-1, _GROUP)
        return kernels.Pool(
            kernels.Sources(
                self.centres.copy(),  # an unpickled array may be unaligned
                self.spreads.copy(),
                self.mixes.copy(),
                self.lags.astype(np.int64),
                self.transforms.astype(np.int64),
                self.backward.astype(np.int64),
            ),
            self.stride,
            np.ascontiguousarray(np.array(rows, np.float32)[:, lanes].transpose(1, 0, 2)),
            self.sources[lanes].astype(np.int32),
            lanes.astype(np.int32),
        )
