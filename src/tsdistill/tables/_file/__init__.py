"""Table files, as docs/table-format.md specifies them."""
