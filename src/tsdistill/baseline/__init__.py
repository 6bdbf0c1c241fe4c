"""Plain NumPy twins of the kernels: the oracle for tests and the yardstick for benchmarks.

They take clean input, check nothing, and are never used as a fallback.
"""

from tsdistill.baseline.averages import (
    max_diff,
    mean_diff,
    paa,
    paa_inverse,
    reconstruct,
    restore,
    rms_diff,
    sax,
)
from tsdistill.baseline.compression import decompress
from tsdistill.baseline.detection import anomaly_score
from tsdistill.baseline.distillation import score_filters
from tsdistill.baseline.douglas_peucker import rdp, rdp_importance, rdp_polyline
from tsdistill.baseline.downsample import lttb, m4, minmax, visvalingam, visvalingam_polyline
from tsdistill.baseline.filters import filter, transform
from tsdistill.baseline.free_knots import pla
from tsdistill.baseline.online import deadband, swinging_door
from tsdistill.baseline.selectors import important_points, nth_point

__all__ = [
    "anomaly_score",
    "deadband",
    "decompress",
    "filter",
    "important_points",
    "lttb",
    "m4",
    "max_diff",
    "mean_diff",
    "minmax",
    "nth_point",
    "paa",
    "paa_inverse",
    "pla",
    "rdp",
    "rdp_importance",
    "rdp_polyline",
    "reconstruct",
    "restore",
    "rms_diff",
    "sax",
    "score_filters",
    "swinging_door",
    "transform",
    "visvalingam",
    "visvalingam_polyline",
]
