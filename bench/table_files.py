"""Table files against Parquet.

python bench/table_files.py                 sizes and CPU times on the recorded tables
python bench/table_files.py FOLDER [ROWS]   pack, and reads of one device or hour, on 10**8 rows
"""

import os

os.environ.setdefault("POLARS_MAX_THREADS", "1")

import datetime as dt
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pcodec import ChunkConfig, standalone
from pysz import sz, szConfig, szErrorBoundMode

from tsdistill import tables

RECORDED = {
    "room_climate": (["room", "node"], dict(temp=0.1, rh=0.5, l1=20, l2=50)),
    "aircraft": (
        ["icao24"],
        dict(altitude=50, groundspeed=2, latitude=3e-4, longitude=5e-4, track=1, vertical_rate=128),
    ),
    "weather": (
        ["origin"],
        dict(temp=1, dewp=1, humid=3, wind_dir=20, wind_speed=2, wind_gust=2, precip=0.01)
        | dict(pressure=0.5, visib=0.5),
    ),
}
N_DEVICES, SECONDS_PER_STEP, FIRST = 1000, 10, dt.datetime(2026, 1, 1)
BOUNDS = {"temp": 0.1, "volt": 0.01}


def best_seconds(*calls, rounds=5, clock=time.perf_counter):
    """The calls take turns, so that a busy moment does not favour one."""
    times = np.empty((rounds, len(calls)))
    for place in np.ndindex(times.shape):
        start = clock()
        calls[place[1]]()
        times[place] = clock() - start
    return times.min(axis=0)


def parquet_bytes(table, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", compression_level=9, **options)
    return sink.tell()


def column_bytes(column):
    """What a column adds to a Parquet file: by differences or a dictionary, whichever is less."""
    table = pa.table({"": column})
    sizes = [parquet_bytes(table)]
    if column.type == pa.int64() or pa.types.is_timestamp(column.type):
        delta = {"use_dictionary": False, "column_encoding": "DELTA_BINARY_PACKED"}
        sizes.append(parquet_bytes(table, **delta))
    return min(sizes) - parquet_bytes(table.slice(0, 0))


def peer_bytes(table, bounds):
    """Rounded Parquet; that with pcodec for integers and times; that with SZ3 where bounded."""
    totals = np.full(3, parquet_bytes(table.slice(0, 0)))
    for name, column in zip(table.column_names, table.columns, strict=True):
        nulls = column_bytes(column.is_null()) if column.null_count else 0
        exact = column
        if name in bounds:
            exact = pc.round(pc.divide(column.cast("double"), 2 * bounds[name])).cast("int64")
        sizes = [column_bytes(exact)] * 3
        if exact.type == pa.int64() or pa.types.is_timestamp(exact.type):
            steps = exact.drop_null().cast("int64").to_numpy()
            sizes[1:] = [nulls + len(standalone.simple_compress(steps, ChunkConfig()))] * 2
        if name in bounds:
            config = szConfig()
            config.errorBoundMode, config.absErrorBound = szErrorBoundMode.ABS, bounds[name]
            values = column.drop_null().to_numpy().astype(float)
            sizes[2] = nulls + len(sz.compress(values, config)[0])
        totals += sizes
    return totals


def recorded(folder):
    names = ("lossless", "rounded", "pcodec", "SZ3", "ours", "ours, exact")
    print(f"{'table':14}", *(f"{name:>11}" for name in names), "  write  Polars    read  Polars")
    ours, theirs, ratios = folder / "a.tsd", folder / "a.parquet", []
    for name, (by, bounds) in RECORDED.items():
        frame = pl.read_parquet(Path(os.environ["TSDISTILL_DATA"], f"tables/{name}.parquet"))
        in_order = frame.sort(*by, "ts", maintain_order=True).to_arrow()

        def size_within(bounds, frame=frame, by=by):
            tables.write(frame, ours, bounds, time="ts", by=by)
            return ours.stat().st_size

        milliseconds = 1e3 * best_seconds(
            partial(size_within, bounds),
            lambda frame=frame, by=by: frame.sort(*by, "ts").write_parquet(theirs),
            partial(tables.read, ours, backend="polars"),
            partial(pl.read_parquet, theirs),
            rounds=9,
            clock=time.process_time,
        )
        lossless = min(parquet_bytes(in_order), parquet_bytes(frame.to_arrow()))
        peers = lossless, *peer_bytes(in_order, bounds)
        sizes = *peers, size_within(bounds), size_within({})
        ratios.append(sizes[1] / sizes[4])
        print(f"{name:14}", *(f"{size:11,}" for size in sizes), end=" ")
        print(*(f"{own:7.1f}" for own in milliseconds), "ms")
        if name == "room_climate":
            print(f"{'  time within 1 s':62} {size_within(bounds | {'ts': '1s'}):11,}")
    print("rounded / ours:", *np.round(ratios, 2), f"geometric mean {geometric_mean(ratios):.2f}")


def fleet(n_rows, is_interleaved):
    """A stream of devices that report every ten seconds, with one voltage in 10,000 missing."""
    rng = np.random.default_rng(0)
    names = pa.array([f"pump {number:04}" for number in range(N_DEVICES)])

    def batch(start):
        rows = np.arange(start, min(start + 2**20, n_rows))
        step, pump = np.divmod(rows, N_DEVICES)
        if not is_interleaved:
            pump, step = np.divmod(rows, n_rows // N_DEVICES)
        return pa.record_batch(
            {
                "device": names.take(pump),
                "ts": np.datetime64(FIRST, "ms") + (SECONDS_PER_STEP * step).astype("m8[s]"),
                "temp": 60 + 5 * np.sin(step / 300 + pump) + rng.normal(0, 0.02, len(rows)),
                "volt": pa.array(230.0 + step // 1000, mask=rng.random(len(rows)) < 1e-4),
            }
        )

    return pa.RecordBatchReader.from_batches(batch(0).schema, map(batch, range(0, n_rows, 2**20)))


def large(folder, n_rows):
    folder.mkdir(parents=True, exist_ok=True)
    source, stream = folder / "fleet.parquet", fleet(n_rows, is_interleaved=True)
    with pq.ParquetWriter(source, stream.schema, use_dictionary=["device", "volt"]) as writer:
        for batch in stream:
            writer.write_batch(batch)
    # A process inherits its parent's ru_maxrss, but not this mark. Linux only.
    code = "from tsdistill._command import main; main(); print(open('/proc/self/status').read())"
    options = ["--force", "--time", "ts", "--by", "device", "--within", "temp=0.1", "volt=0.01"]
    command = [sys.executable, "-c", code, "pack", source, folder / "time.tsd", *options]
    start = time.perf_counter()
    report, _, status = subprocess.check_output(command, text=True).partition("Name:")
    peak = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9
    print(f"{report}pack: {time.perf_counter() - start:.1f} s, at most {peak:.2f} GB\n")

    tables.write(fleet(n_rows, False), folder / "device.tsd", BOUNDS, time="ts", by="device")
    rng, n_seconds = np.random.default_rng(1), n_rows // N_DEVICES * SECONDS_PER_STEP
    hours = [FIRST + dt.timedelta(seconds=int(s)) for s in rng.integers(n_seconds - 3600, size=9)]
    selections = {
        "one device": [{"where": {"device": f"pump {n:04}"}} for n in rng.choice(N_DEVICES, 9)],
        "one hour": [{"start": hour, "stop": hour + dt.timedelta(hours=1)} for hour in hours],
    }
    for order in ("time", "device"):
        path = folder / f"{order}.tsd"
        (whole,) = best_seconds(lambda path=path: sum(map(len, tables.scan(path))), rounds=1)
        print(f"came sorted by {order}: {path.stat().st_size:,} bytes, scanned in {whole:.2f} s")
        for name, asked in selections.items():
            times = best_seconds(*(partial(tables.read, path, **own) for own in asked), rounds=1)
            middle = np.median(times)
            print(f"  {name}: {1e3 * middle:.0f} ms, 1/{whole / middle:.0f} of that;", end=" ")
            print(f"the slowest of nine 1/{whole / times.max():.0f}")


if __name__ == "__main__":
    if not sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            recorded(Path(scratch))
    else:
        large(Path(sys.argv[1]), int(float(sys.argv[2])) if sys.argv[2:] else 10**8)
