"""Make long time series small and useful."""

from importlib import import_module
from typing import Any

from tsdistill._kernels import simd_level

__version__ = "0.3.0"

# Each module is imported on first use, so that a program pays only for what it calls.
_NAMES_BY_MODULE = {
    "compression": ["compress", "decompress"],
    "reduce.compare": ["Comparison", "Reduction", "compare"],
    "reduce.deadband": ["deadband"],
    "reduce.envelope": ["m4", "minmax"],
    "reduce.extrema": ["important_points"],
    "reduce.lttb": ["lttb"],
    "reduce.metrics": ["max_diff", "mean_diff", "rms_diff"],
    "reduce.nth_point": ["nth_point"],
    "reduce.paa": ["paa", "paa_inverse"],
    "reduce.pla": ["pla"],
    "reduce.rdp": ["rdp", "rdp_importance"],
    "reduce.rdp_polyline": ["rdp_polyline"],
    "reduce.reconstruct": ["reconstruct"],
    "reduce.restore": ["restore"],
    "reduce.sax": ["sax"],
    "reduce.streams": ["StreamReducer"],
    "reduce.swinging_door": ["SwingingDoor", "swinging_door"],
    "reduce.visvalingam": ["visvalingam", "visvalingam_polyline"],
    "reduce.zoom": ["ZoomIndex"],
    "rpfb._estimator": ["NotFittedError"],
    "rpfb.bank": ["FilterBank", "FilterStream"],
    "rpfb.classifier": ["RPFBClassifier"],
    "rpfb.detector": ["RPFBDetector", "DetectorStream"],
    "rpfb.distillation": ["distill", "entropy_score", "score_filters"],
    "rpfb._learner": ["Explanation"],
    "rpfb.features": ["RPFB"],
    "_storage.loading": ["load"],
    "rpfb.regressor": ["RPFBRegressor"],
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
_SUBMODULES = ("baseline", "dask", "export", "plot", "plotly", "sklearn", "tables")

__all__ = ["simd_level", *sorted(_MODULE_OF)]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_MODULE_OF[name]}")
    value = globals()[name] = getattr(module, name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
