"""Make long time series small and useful."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tsdistill._kernels import simd_level

if TYPE_CHECKING:  # editors and type checkers cannot read the table below
    from tsdistill import baseline as baseline
    from tsdistill._storage.loading import load as load
    from tsdistill.reduce.compare import Comparison as Comparison
    from tsdistill.reduce.compare import Reduction as Reduction
    from tsdistill.reduce.compare import compare as compare
    from tsdistill.reduce.deadband import deadband as deadband
    from tsdistill.reduce.envelope import m4 as m4
    from tsdistill.reduce.envelope import minmax as minmax
    from tsdistill.reduce.extrema import important_points as important_points
    from tsdistill.reduce.lttb import lttb as lttb
    from tsdistill.reduce.metrics import max_diff as max_diff
    from tsdistill.reduce.metrics import mean_diff as mean_diff
    from tsdistill.reduce.metrics import rms_diff as rms_diff
    from tsdistill.reduce.nth_point import nth_point as nth_point
    from tsdistill.reduce.paa import paa as paa
    from tsdistill.reduce.paa import paa_inverse as paa_inverse
    from tsdistill.reduce.pla import pla as pla
    from tsdistill.reduce.rdp import rdp as rdp
    from tsdistill.reduce.rdp import rdp_importance as rdp_importance
    from tsdistill.reduce.rdp_polyline import rdp_polyline as rdp_polyline
    from tsdistill.reduce.reconstruct import reconstruct as reconstruct
    from tsdistill.reduce.restore import restore as restore
    from tsdistill.reduce.sax import sax as sax
    from tsdistill.reduce.streams import StreamReducer as StreamReducer
    from tsdistill.reduce.swinging_door import SwingingDoor as SwingingDoor
    from tsdistill.reduce.swinging_door import swinging_door as swinging_door
    from tsdistill.reduce.visvalingam import visvalingam as visvalingam
    from tsdistill.reduce.visvalingam import visvalingam_polyline as visvalingam_polyline
    from tsdistill.reduce.zoom import ZoomIndex as ZoomIndex
    from tsdistill.rpfb.bank import FilterBank as FilterBank
    from tsdistill.rpfb.classifier import RPFBClassifier as RPFBClassifier
    from tsdistill.rpfb.detector import DetectorStream as DetectorStream
    from tsdistill.rpfb.detector import RPFBDetector as RPFBDetector
    from tsdistill.rpfb.distillation import distill as distill
    from tsdistill.rpfb.distillation import entropy_score as entropy_score
    from tsdistill.rpfb.distillation import score_filters as score_filters
    from tsdistill.rpfb.features import RPFB as RPFB
    from tsdistill.rpfb.learning.explanation import Explanation as Explanation
    from tsdistill.rpfb.regressor import RPFBRegressor as RPFBRegressor
    from tsdistill.rpfb.stream import FilterStream as FilterStream

__version__ = "0.2.0"

# Each module is imported on first use, so that a program pays only for what it calls.
_NAMES_BY_MODULE = {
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
    "rpfb.bank": ["FilterBank"],
    "rpfb.classifier": ["RPFBClassifier"],
    "rpfb.detector": ["RPFBDetector", "DetectorStream"],
    "rpfb.distillation": ["distill", "entropy_score", "score_filters"],
    "rpfb.learning.explanation": ["Explanation"],
    "rpfb.features": ["RPFB"],
    "_storage.loading": ["load"],
    "rpfb.regressor": ["RPFBRegressor"],
    "rpfb.stream": ["FilterStream"],
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

__all__ = ["simd_level", *sorted(_MODULE_OF)]


def _import_on_first_use(name: str) -> Any:
    if name == "baseline":
        return import_module(f"{__name__}.baseline")
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_MODULE_OF[name]}")
    value = globals()[name] = getattr(module, name)
    return value


if not TYPE_CHECKING:  # which would then accept any misspelt name
    __getattr__ = _import_on_first_use


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
