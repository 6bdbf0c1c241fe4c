"""Plain NumPy twins of the kernels: the oracle for tests and the yardstick for benchmarks.

They take clean input, check nothing, and are never used as a fallback.
"""

from tsdistill.baseline.averages import *  # noqa: F403
from tsdistill.baseline.detection import *  # noqa: F403
from tsdistill.baseline.douglas_peucker import *  # noqa: F403
from tsdistill.baseline.filters import *  # noqa: F403
from tsdistill.baseline.free_knots import *  # noqa: F403
from tsdistill.baseline.online import *  # noqa: F403
from tsdistill.baseline.pictures import *  # noqa: F403
from tsdistill.baseline.selectors import *  # noqa: F403
