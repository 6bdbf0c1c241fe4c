"""The commands pack, unpack and info."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tsdistill._command.sources import Source
from tsdistill._storage.atomic import replacing
from tsdistill.tables._arrow import convert, plain_field, plain_type
from tsdistill.tables._file.columns import value_type
from tsdistill.tables._file.folders import list_files
from tsdistill.tables._file.times import duration_text, nanoseconds, tick_of
from tsdistill.tables._file.writing import write
from tsdistill.tables._files import describe, scan

_SUFFIXES = (".tsd", ".parquet", ".pq", ".arrow", ".feather", ".ipc", ".csv", ".tsv", ".json")


def pack(options: Namespace) -> None:
    bounds: dict[str, Any] = {}
    for name, text in _pairs(options.within, "--within", str.rpartition):
        if name in bounds:
            raise ValueError(f"--within names {name!r} twice")
        bounds[name] = text
        with suppress(ValueError):
            bounds[name] = float(text)
    source = Source(options.source)
    _check_target(options, source.files, (".tsd",))
    stream = source.stream()
    with _progress(source.n_rows) as show:
        settings = bounds, options.time, options.by, options.workers
        errors = write(stream, options.target, *settings, verify=True, progress=show)
    facts = describe(options.target)
    worst = [_error_text(errors[field.name], plain_type(field.type)) for field in stream.schema]
    _report(options.target, facts, worst)
    before = sum(map(os.path.getsize, source.files))
    print(f"\nThe source has {before:,} bytes: {before / facts['bytes']:,.1f} times as many.")


def unpack(options: Namespace) -> None:
    _check_target(options, list_files(options.source), (".parquet", ".pq"))
    selection = {"start": options.start, "stop": options.stop, "where": _where(options)}
    stream = scan(options.source, columns=options.columns, workers=options.workers, **selection)
    # Parquet has no views or runs, but its Arrow metadata keeps extension types.
    fields = (f if hasattr(f.type, "storage_type") else plain_field(f) for f in stream.schema)
    schema, n_rows = pa.schema(fields, stream.schema.metadata), 0
    with (
        _progress(None) as show,
        replacing(options.target) as file,
        pq.ParquetWriter(file, schema, compression="zstd") as writer,
    ):
        for batch in stream:
            columns = list(map(convert, batch.columns, schema.types))
            writer.write_batch(pa.record_batch(columns, schema=schema))
            show(n_rows := n_rows + len(batch))
    print(f"{options.target}: {n_rows:,} rows in {os.path.getsize(options.target):,} bytes")


def info(options: Namespace) -> None:
    _report(" ".join(options.source), describe(options.source), None)


def _pairs(
    words: list[str] | None, flag: str, split: Callable[[str, str], tuple[str, str, str]]
) -> Iterator[tuple[str, str]]:
    for word in words or ():
        name, equals, text = split(word, "=")
        if not equals:
            raise ValueError(f"{flag} takes pairs such as name=1, not {word!r}")
        yield name, text


def _where(options: Namespace) -> dict[str, list[Any]]:
    """The values of --where, each in the type of its column."""
    where: dict[str, list[Any]] = {}
    for name, text in _pairs(options.where, "--where", str.partition):
        if name not in where:
            kind = value_type(plain_type(scan(options.source, columns=name).schema.field(0).type))
            where[name] = [pa.nulls(0, kind)]
        where[name].append(pa.array([text]).cast(where[name][0].type))
    return {name: pa.concat_arrays(values) for name, values in where.items()}


def _check_target(options: Namespace, sources: list[str], suffixes: tuple[str, ...]) -> None:
    """If the target was forgotten, the last source stands in its place."""
    if (name := options.target.lower()).endswith(_SUFFIXES) and not name.endswith(suffixes):
        raise ValueError(
            f"{options.target} has the suffix of another format: name a {suffixes[0]} file to write"
        )
    if not os.path.exists(options.target):
        return
    if any(os.path.samefile(options.target, source) for source in sources):
        raise ValueError(f"{options.target} is also a source: name another target")
    if not options.force:
        raise FileExistsError(f"{options.target} exists: pass --force to replace it")


@contextmanager
def _progress(total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield a function that shows the rows so far, on a terminal only."""
    is_terminal = sys.stderr.isatty()

    def show(n_rows: int) -> None:
        if is_terminal:
            share = f" of {total:,} ({n_rows / total:.0%})" if total else ""
            print(f"\r{n_rows:,} rows{share}", end="", file=sys.stderr, flush=True)

    show(0)
    try:
        yield show
    finally:
        if is_terminal:
            print(f"\r{'':60}\r", end="", file=sys.stderr, flush=True)


def _error_text(ticks: float, kind: Any) -> str:
    if tick := tick_of(kind):
        return duration_text(int(ticks) * tick) if ticks else "0"
    return f"{ticks / 10 ** getattr(kind, 'scale', 0):.6g}"


def _report(name: str, facts: dict[str, Any], errors: list[str] | None) -> None:
    print(f"{name}: {facts['rows']:,} rows in {facts['bytes']:,} bytes")
    if facts["time"] is not None:
        span = "" if facts["start"] is None else f", from {facts['start']} to {facts['stop']}"
        print(f"time: {_printable(facts['time'])}{span}")
    if facts["by"]:
        print(f"by: {_printable(', '.join(facts['by']))}")
    rows = [["column", "type", "bound", "bytes"]]
    for column, own in facts["columns"].items():
        duration = nanoseconds(own["bound"])
        bound = f"{own['bound']:.12g}" if duration is None else duration_text(duration)
        kind = own["type"] if len(own["type"]) <= 40 else own["type"][:37] + "..."
        texts = [column, kind, bound if own["bound"] else "exact", f"{own['bytes']:,}"]
        rows.append(list(map(_printable, texts)))
    if errors is not None:
        rows = [[*row, error] for row, error in zip(rows, ["worst error", *errors], strict=True)]
    widths = [max(map(len, texts)) for texts in zip(*rows, strict=True)]
    print()
    for row in rows:
        padded = [f"{text:{'<' if i < 2 else '>'}{widths[i]}}" for i, text in enumerate(row)]
        print("  ".join(padded))


def _printable(text: str) -> str:
    """A name from a file may hold line breaks or terminal codes, or lie outside the encoding."""
    encoding = sys.stdout.encoding or "ascii"
    shown = text if text.isprintable() else repr(text)
    return shown.encode(encoding, "backslashreplace").decode(encoding)
