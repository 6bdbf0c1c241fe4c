"""Where the package and the plots find `Explanation`."""

from tsdistill.rpfb._learner import Explanation as Explanation
