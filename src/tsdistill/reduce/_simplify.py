"""What RDP's public functions share: their text, and running the kernel on a batch."""

from __future__ import annotations

import numpy as np

from tsdistill._docstrings import documented
from tsdistill._input.arrays import Indices
from tsdistill._kernels import kernels
from tsdistill._threads import count_workers, run_parts
from tsdistill.reduce._harness.batch import Batch, merge
from tsdistill.reduce._harness.parameters import SHARED_PARAMETERS
from tsdistill.reduce._harness.running import run_kernel
from tsdistill.reduce._harness.selection import where_affordable

DISTANCES = {
    "vertical": kernels.Distance.VERTICAL,
    "perpendicular": kernels.Distance.PERPENDICULAR,
    "segment": kernels.Distance.SEGMENT,
}

with_rdp_text = documented(
    **SHARED_PARAMETERS,
    budget="""
n_points : int, optional
    A budget of at least 2 for each series. The worst chord is split first, the leftmost of
    equals. Given `epsilon` too, whichever is reached first ends the splitting.
""",
    distance="""
distance : {"vertical", "perpendicular", "segment"}
    Along y, to the endless line through the chord, or to the chord itself. Only the vertical
    distance bounds the error of `reconstruct`.
""",
    interval_rule="""
`max_interval` adds samples only to chords that are too long, each as late as it can, and the
tolerance still holds. A budget is never exceeded: those samples come out of it first, and if it is
too small for them, `max_interval` is ignored.
""",
    papers="""
U. Ramer, "An iterative procedure for the polygonal approximation of plane curves", Computer
Graphics and Image Processing 1, 1972.

D. H. Douglas and T. K. Peucker, "Algorithms for the reduction of the number of points required
to represent a digitized line or its caricature", The Canadian Cartographer 10, 1973.
""",
)

_WORTH_SHARING = 1 << 17  # samples
_NANOSECONDS_TO_PREPARE = 0.5
_NANOSECONDS_TO_SPLIT = 3


def simplify(distance: kernels.Distance, lonlat: bool, batch: Batch) -> Indices:
    """The rows that RDP keeps of a batch without gaps.

    The kernel's positions are floats, from a series' first stamp. A link whose bound their
    rounding may break (see imprecise.pxi) is simplified again, from its own first stamp.
    """
    if batch.workers != 1 and batch.n_points is None and _is_one_long_series(batch):
        kept = _share_series(distance, lonlat, batch)
    else:
        kept = run_kernel(kernels.Rdp, (distance, lonlat), batch)
    if batch.x is None or batch.x.dtype.kind == "f" or batch.epsilon is None:
        return kept
    links = kernels.find_imprecise_links(batch, kept, distance, lonlat)
    if len(links) == 0:
        return kept
    if batch.n_points is not None:
        bounded = simplify(distance, lonlat, batch.replace(n_points=None, pinned=None))
        return where_affordable(batch, bounded, kept)
    again = simplify(distance, lonlat, batch.in_pieces(kept[links], kept[links + 1] + 1))
    added = again[kept.take(np.searchsorted(kept, again), mode="clip") != again]
    return merge(kept, added) if len(added) else kept


def _is_one_long_series(batch: Batch) -> bool:
    starts, stops = batch.ranges()
    return len(starts) == 1 and stops[0] - starts[0] >= _WORTH_SHARING


def _share_series(distance: kernels.Distance, lonlat: bool, batch: Batch) -> Indices:
    """Each thread starts from the whole chord, and follows only the halves in its share."""
    start, stop = (ends.item() for ends in batch.ranges())
    n = stop - start
    prepared = kernels.SharedCurve(batch, distance, lonlat)
    run_parts(prepared.enclose, n, batch.y.size * _NANOSECONDS_TO_PREPARE, batch.workers)
    prepared.finish()
    n_shares = count_workers(batch.workers)  # no more, since each repeats the widest chords

    def split(first: int, stop: int) -> Indices:
        share = n * first // n_shares, n * stop // n_shares
        return kernels.Rdp(distance, lonlat, prepared=prepared).run(batch, share=share)

    cost = batch.y.size * _NANOSECONDS_TO_SPLIT
    return np.concatenate(run_parts(split, n_shares, cost, batch.workers))
