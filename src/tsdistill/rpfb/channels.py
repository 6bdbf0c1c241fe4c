"""Only until the detector imports from the new place."""

from tsdistill._input.channels import *  # noqa: F403
