"""The core functions over Dask arrays and frames. They need the extra ``tsdistill[dask]``.

All but `fit` and `write_table` are lazy, and arrays may be chunked along any axes. Bad arguments
are refused at once; bad values when the result is computed, by their index in the whole array.
"""

from tsdistill._extras import needs_extra

with needs_extra("dask"):
    from tsdistill.dask._files import read_table, write_table
    from tsdistill.dask._filters import filter, transform
    from tsdistill.dask._learners import fit, predict
    from tsdistill.dask._paa import paa
    from tsdistill.dask._rdp import rdp
    from tsdistill.dask._tables import reduce_table

__all__ = [
    "filter",
    "fit",
    "paa",
    "predict",
    "rdp",
    "read_table",
    "reduce_table",
    "transform",
    "write_table",
]
