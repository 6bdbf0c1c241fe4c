"""A Parquet file of 10**8 rows to a reduced one and back: python bench/large_fleet.py FOLDER"""

import sys
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import polars as pl
from distributed import Client, LocalCluster

import tsdistill.dask
from tsdistill import tables

N_DEVICES, STEPS_PER_FILE, N_FILES = 2000, 500, 100
BOUNDS = {"temp": 0.1, "volt": 0.01}
WHERE = {"time": "ts", "by": "device"}


def write_fleet(folder: Path) -> None:
    """Devices that report in turn, with one voltage in 10,000 missing."""
    rng = np.random.default_rng(0)
    names = pl.Series([f"pump {number}" for number in range(N_DEVICES)])
    n_rows = N_DEVICES * STEPS_PER_FILE
    folder.mkdir(parents=True)
    for file in range(N_FILES):
        second, pump = np.divmod(np.arange(file * n_rows, (file + 1) * n_rows), N_DEVICES)
        columns = {
            "device": names.gather(pump),
            "ts": np.datetime64("2026-01-01", "ms") + second.astype("timedelta64[s]"),
            "temp": 60 + 5 * np.sin(second / 300 + pump) + rng.normal(0, 0.02, n_rows),
            "volt": np.where(rng.random(n_rows) < 1e-4, np.nan, 230 + second // 1000),
        }
        pl.DataFrame(columns, nan_to_null=True).write_parquet(folder / f"{file:03}.parquet")


def timed(name, compute):
    start = time.perf_counter()
    result = compute()
    print(f"{name:14}{time.perf_counter() - start:6.1f} s, {len(result):,} rows", flush=True)
    return result


def in_memory(folder: Path) -> pl.DataFrame:
    fleet = timed("read", lambda: pl.read_parquet(folder / "fleet"))
    timed("reduce", lambda: tables.reduce(fleet, BOUNDS, **WHERE)).write_parquet(folder / "small")
    small = pl.read_parquet(folder / "small")
    back = timed("restore", lambda: tables.restore(small, fleet, **WHERE))
    for column, bound in BOUNDS.items():
        error = (back[column] - fleet[column]).abs().max()
        print(f"{column}: greatest error {error:.6g}, bound {bound}")
        assert error <= bound
        assert back[column].is_null().equals(fleet[column].is_null())
    return small


def main(folder: Path) -> None:
    write_fleet(folder / "fleet")
    small = in_memory(folder)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, memory_limit="1.5GB", **options) as cluster, Client(cluster):
        lazy = tsdistill.dask.reduce_table(dd.read_parquet(folder / "fleet"), BOUNDS, **WHERE)
        from_dask = timed("reduce_table", lazy.compute)
    assert pl.from_pandas(from_dask).sort("device", "ts").equals(small.sort("device", "ts"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
