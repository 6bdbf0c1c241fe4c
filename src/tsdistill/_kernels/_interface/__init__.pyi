"""What each of the ``simd_*`` extension modules holds, with a stub for each folder."""

from tsdistill._kernels._interface.average import *  # noqa: F403
from tsdistill._kernels._interface.compress import *  # noqa: F403
from tsdistill._kernels._interface.core import *  # noqa: F403
from tsdistill._kernels._interface.detect import *  # noqa: F403
from tsdistill._kernels._interface.downsample import *  # noqa: F403
from tsdistill._kernels._interface.extrema import *  # noqa: F403
from tsdistill._kernels._interface.filters import *  # noqa: F403
from tsdistill._kernels._interface.keys import *  # noqa: F403
from tsdistill._kernels._interface.measure import *  # noqa: F403
from tsdistill._kernels._interface.online import *  # noqa: F403
from tsdistill._kernels._interface.pla import *  # noqa: F403
from tsdistill._kernels._interface.rdp import *  # noqa: F403
from tsdistill._kernels._interface.select import *  # noqa: F403
