"""Where detector.py finds its seed."""

from tsdistill.rpfb._estimator import Seed as Seed
from tsdistill.rpfb._estimator import generator_of as generator_of
