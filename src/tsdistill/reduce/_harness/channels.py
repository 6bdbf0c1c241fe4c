"""Channels for the methods that treat each on its own."""

from __future__ import annotations

from tsdistill._input.arrays import Indices
from tsdistill.reduce._harness.batch import CHANNELS, Batch, merge
from tsdistill.reduce._harness.selection import Method


def union_over_channels(select_series: Method, batch: Batch) -> Indices:
    """The rows that any channel keeps. Each has the whole budget, and its own gaps."""
    if batch.layout is not CHANNELS:
        return select_series(batch)
    try:
        return merge(*(select_series(batch.channel(c)) for c in range(batch.y.shape[1])))
    except ValueError:
        batch.check_values()  # which names the channel too
        raise
