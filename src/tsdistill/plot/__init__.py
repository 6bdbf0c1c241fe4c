"""Pictures of reductions and filter banks. They need the extra ``tsdistill[plot]``.

Each function draws on `ax`, or on a new figure.
"""

from tsdistill._extras import needs_extra

with needs_extra("plot"):
    from tsdistill.plot._alarms import *  # noqa: F403
    from tsdistill.plot._filters import *  # noqa: F403
    from tsdistill.plot._line import *  # noqa: F403
    from tsdistill.plot._reductions import *  # noqa: F403

__all__ = ["alarms", "comparison", "importance", "line", "poles", "selection"]  # noqa: F405
