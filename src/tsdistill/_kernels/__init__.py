"""Choose, at import, the build of the kernels that suits this CPU."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from tsdistill._kernels.cpu import best_level

__all__ = ["LEVELS", "kernels", "simd_level"]

LEVELS = ("baseline", "avx2", "avx512")


def _choose_level() -> str:
    ceiling = os.environ.get("TSDISTILL_SIMD") or LEVELS[-1]
    if ceiling not in LEVELS:
        raise ValueError(f"TSDISTILL_SIMD is {ceiling!r}: unset it or use one of {LEVELS}")
    return LEVELS[min(best_level(), LEVELS.index(ceiling))]


_LEVEL = _choose_level()

if TYPE_CHECKING:
    from tsdistill._kernels import _interface as kernels
else:
    kernels = import_module(f"{__name__}.simd_{_LEVEL}")


def simd_level() -> str:
    """Name the instruction set in use. Every level gives the same bits.

    Returns
    -------
    {"baseline", "avx2", "avx512"}
        The best that the CPU has, unless the variable ``TSDISTILL_SIMD`` named a lower one when
        tsdistill was imported.

    See Also
    --------
    numpy.show_runtime : What NumPy found on this CPU.

    Examples
    --------
    >>> td.simd_level() in ("baseline", "avx2", "avx512")
    True
    """
    return _LEVEL
