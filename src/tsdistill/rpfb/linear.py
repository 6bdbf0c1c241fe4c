"""The paper's features, which are linear in the input: every step of each filter, or the last."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill._input.cases import LONGEST, Cases
from tsdistill._storage import Record, arrays_of, integers, read_stored
from tsdistill._threads import run_parts
from tsdistill.rpfb.bank import FilterBank
from tsdistill.rpfb.filtering import Filters

_VALUES_PER_PART = 1 << 18  # of filter output that is transposed while still in the cache


class _Sizes(NamedTuple):
    n_channels: Annotated[int, integers(low=1, high=LONGEST)]
    length: Annotated[int, integers(high=LONGEST)]  # 0 for the last step alone


class LinearFilters(NamedTuple):
    """Every filter runs on every channel. Columns go by filter, then channel, then step."""

    bank: FilterBank
    n_channels: int
    length: int | None  # None keeps the last step alone, of a series of any length

    @classmethod
    def read(cls, record: Record, features: str) -> LinearFilters:
        bank, (n_channels, length) = read_stored(FilterBank, record), record.read(_Sizes)
        is_sequence = features == "sequence"
        record.require(is_sequence == (length > 0), f"'length' is {length} for {features!r}")
        return cls(bank, n_channels, length or None)

    @property
    def poles(self) -> Array:
        return self.bank.poles

    @property
    def n_columns(self) -> int:
        return self.n_channels * (self.length or 1)

    @property
    def channel_shares(self) -> Array:
        return np.full((len(self.bank), self.n_channels), 1 / self.n_channels)

    @property
    def used_channels(self) -> Indices:
        return np.arange(self.n_channels)

    def arrays(self) -> dict[str, Any]:
        return arrays_of(self.bank) | arrays_of(_Sizes(self.n_channels, self.length or 0))

    def select(self, chosen: Indices) -> LinearFilters:
        return self._replace(bank=self.bank[chosen])

    def transform(self, cases: Cases, out: Array, workers: int) -> None:
        by_filter = out.reshape(len(cases), len(self.bank), self.n_channels, self.length or 1)
        longest = int(cases.lengths.max())
        step = max(1, _VALUES_PER_PART // (len(self.bank) * (self.length or longest // 64 + 1)))

        def run(start: int, stop: int) -> None:
            for first in range(start, stop, step):
                row = first
                for stack in cases.stacks(first, min(first + step, stop)):
                    self._fill(stack, by_filter[row : row + len(stack)])
                    row += len(stack)

        nanoseconds = 0.3 * len(self.bank) * self.n_channels * float(cases.lengths.sum())
        run_parts(run, len(cases), nanoseconds, workers)

    def _fill(self, stack: Array, by_filter: Array) -> None:
        for channel in range(self.n_channels):
            rows = stack[:, channel]
            if self.length is None:
                by_filter[:, :, channel, 0] = Filters(self.poles).last_steps(rows)
                continue
            stream = self.bank.stream()
            step = max(1, _VALUES_PER_PART // (len(rows) * len(self.bank)))
            for start in range(0, self.length, step):
                steps = slice(start, start + step)
                by_filter[:, :, channel, steps] = stream.update(rows[:, steps]).transpose(0, 2, 1)
