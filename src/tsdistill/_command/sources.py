"""Parquet and Arrow files, and folders of them, as one stream of rows."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from tsdistill.tables._arrow import convert, plain_type
from tsdistill.tables._file.folders import common_schema, files_under
from tsdistill.tables._file.reading import as_batch
from tsdistill.tables._file.source import settle_range_index

_READ_AT_ONCE = 2**16  # rows of a Parquet file, and bytes of each of its columns
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class Source:
    """Files are read in turn, and not ahead, so that memory does not grow with them."""

    def __init__(self, paths: list[str]) -> None:
        found = [pair for path in paths for pair in _files_and_keys(path)]
        if not found:
            raise ValueError(f"there is no file in {' or '.join(paths)}")
        self.files, self._keys = [file for file, _ in found], [keys for _, keys in found]
        schemas, counts = [], []
        for file in self.files:
            with _opened(file) as (schema, _, n_rows):
                schemas.append(schema)
                counts.append(n_rows)
        #: None if a file does not say.
        self.n_rows = None if None in counts else sum(counts)
        self._schema = common_schema(schemas)
        for name in dict.fromkeys(name for keys in self._keys for name in keys):
            if name not in self._schema.names:
                texts = [keys.get(name) or "0" for keys in self._keys]
                is_number = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in texts)
                kind = pa.int64() if is_number else pa.string()
                self._schema = self._schema.append(pa.field(name, kind))

    def stream(self) -> Any:
        return pa.RecordBatchReader.from_batches(self._schema, self._batches())

    def _batches(self) -> Iterator[Any]:
        for file, keys in zip(self.files, self._keys, strict=True):
            with _opened(file) as (schema, batches, _):
                for batch in batches:
                    if schema.equals(self._schema):
                        yield batch
                        continue
                    columns = {name: pa.repeat(text, len(batch)) for name, text in keys.items()}
                    for field, column in zip(schema, batch.columns, strict=True):
                        columns[field.name] = convert(column, plain_type(field.type))
                    yield as_batch(columns, len(batch), self._schema)


def _files_and_keys(path: str) -> Iterator[tuple[str, dict[str, str | None]]]:
    """Each file, with the columns that folders such as ``site=north`` give its rows."""
    if not os.path.isdir(path):
        yield path, {}
        return
    for file in files_under(path, "*"):
        if file.endswith(".tsd"):  # such as an earlier target
            continue
        pairs = (
            name.split("=", 1) for name in Path(file).parent.relative_to(path).parts if "=" in name
        )
        yield file, {unquote(k): None if v == _HIVE_NULL else unquote(v) for k, v in pairs}


@contextmanager
def _opened(path: str) -> Iterator[tuple[Any, Iterator[Any], Any]]:
    """A file's schema, its batches, and its number of rows if it says."""
    with pa.OSFile(path) as file:
        magic = file.read(6)
        file.seek(0)
        try:
            if magic.startswith(b"PAR1"):
                parquet = _open_parquet(file)
                batches = parquet.iter_batches(_READ_AT_ONCE, use_threads=False)
                n_rows = parquet.metadata.num_rows
                yield *settle_range_index(parquet.schema_arrow, batches, n_rows), n_rows
            elif magic == b"ARROW1":
                arrow = pa.ipc.open_file(file)
                batches = map(arrow.get_batch, range(arrow.num_record_batches))
                n_rows = ds.IpcFileFormat().make_fragment(file).count_rows()
                yield *settle_range_index(arrow.schema, map(_validated, batches), n_rows), n_rows
            elif magic.startswith(b"\xff\xff\xff\xff"):
                arrow = pa.ipc.open_stream(file)
                yield arrow.schema, map(_validated, arrow), None
            else:
                raise ValueError(
                    "it is neither a Parquet nor an Arrow file. CSV is not read, since its types "
                    "would have to be guessed. Convert it first, and check the types, for example "
                    "with polars.read_csv('in.csv', try_parse_dates=True)"
                    ".write_parquet('in.parquet')"
                )
        except (OSError, ValueError) as error:
            raise ValueError(f"cannot read {path}: {error}") from error


def _open_parquet(file: Any) -> Any:
    """Spark's INT96 times are read in microseconds if nanoseconds would overflow, as in 9999."""
    options = {"buffer_size": _READ_AT_ONCE, "pre_buffer": False}
    fine = pq.ParquetFile(file, **options)
    coarse = pq.ParquetFile(file, coerce_int96_timestamp_unit="us", **options)
    pairs = zip(fine.schema_arrow, coarse.schema_arrow, strict=True)
    times = pa.schema(field for field, other in pairs if field != other)
    try:
        for batch in coarse.iter_batches(columns=times.names) if times.names else ():
            batch.cast(times)
    except pa.ArrowInvalid:
        return coarse
    return fine


def _validated(batch: Any) -> Any:
    """Arrow trusts the offsets in its own files, and a damaged one would crash it."""
    batch.validate(full=True)
    return batch
