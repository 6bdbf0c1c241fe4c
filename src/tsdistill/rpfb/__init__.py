"""Random projection filter banks: filtering, features, distillation and classification."""

from tsdistill._storage.old_formats import stand_in_for_old_modules

stand_in_for_old_modules()
