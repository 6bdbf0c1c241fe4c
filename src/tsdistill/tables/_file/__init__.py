"""Table files, as docs/table-format.md specifies them. Only this package imports PyArrow."""
