"""A ridge regression of a matrix of targets on features, apart from filters and labels.

`supervision` holds what is known of the cases, `scaling` prepares the features, `solvers` has the
two linear systems over `algebra`, and `model` puts them together. `calibration` turns held-out
scores into probabilities.
"""

from tsdistill.rpfb.ridge.model import HeldOut, Ridge, fit_ridge
from tsdistill.rpfb.ridge.scaling import Columns
from tsdistill.rpfb.ridge.supervision import Supervision

__all__ = ["Columns", "HeldOut", "Ridge", "Supervision", "fit_ridge"]
