"""Long tables of many devices and columns. They need the extra ``tsdistill[tables]``.

`write`, `read`, `scan` and `describe` keep every row in a small file. `reduce`, `restore` and
`cases` take a pandas, Polars or PyArrow table, and return the same kind.
"""

from tsdistill._extras import needs_extra

with needs_extra("tables"):
    from tsdistill.tables._cases import cases
    from tsdistill.tables._files import describe, read, scan, write
    from tsdistill.tables._reduce import reduce
    from tsdistill.tables._restore import restore

__all__ = ["cases", "describe", "read", "reduce", "restore", "scan", "write"]
