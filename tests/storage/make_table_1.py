"""Made table_1.json, which must never change. Run it in tests/ as python -m storage.make_table_1"""

import base64
import json
import tempfile
from pathlib import Path

import pyarrow as pa
import pytest

from table_files import BOUNDS, WHERE, digests, every_type, fleet, in_order, shrink
from tsdistill import tables

FILES = {
    "types": (pa.table({"t": range(4), **every_type()}), {}, {"time": "t"}),
    "fleet": (in_order(fleet(2, 240)), BOUNDS | {"ts": "2s"}, WHERE),
    "empty": (fleet().slice(0, 0), BOUNDS, WHERE),
}

if __name__ == "__main__":
    stored = {}
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        shrink(patch, block_rows=300)
        patch.setattr("tsdistill.tables._file.blocks.LEAST_RUN", 120)
        for name, (table, bounds, options) in FILES.items():
            tables.write(table, path := Path(folder, name), bounds, **options)
            data = base64.b64encode(path.read_bytes()).decode()
            stored[name] = {"base64": data, "digests": digests(tables.read(path))}
    Path(__file__).with_name("table_1.json").write_text(json.dumps(stored, indent=1) + "\n")
