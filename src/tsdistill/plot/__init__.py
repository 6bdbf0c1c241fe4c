"""Plots of reductions, filter banks and alarms. They need the extra ``tsdistill[plot]``.

Each function draws on `ax`, or on a new figure.
"""

from tsdistill._extras import needs_extra

with needs_extra("plot"):
    from tsdistill.plot._alarms import alarms
    from tsdistill.plot._filters import importance, poles
    from tsdistill.plot._line import line
    from tsdistill.plot._reductions import comparison, selection

__all__ = ["alarms", "comparison", "importance", "line", "poles", "selection"]
