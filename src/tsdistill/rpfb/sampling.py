"""Only until the detector imports from the new place."""

from tsdistill.rpfb._sampling import *  # noqa: F403
