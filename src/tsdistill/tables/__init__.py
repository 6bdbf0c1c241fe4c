"""Long tables of many devices and columns. They need the extra ``tsdistill[tables]``.

Each function takes a pandas, Polars or PyArrow table, and returns the same kind.
"""

from tsdistill._extras import needs_extra

with needs_extra("tables"):
    from tsdistill.tables._cases import cases
    from tsdistill.tables._reduce import reduce
    from tsdistill.tables._restore import restore

__all__ = ["cases", "reduce", "restore"]
