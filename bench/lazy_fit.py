"""`tsdistill.dask.fit` on four times the workers' memory, with one worker and with two.

    python bench/lazy_fit.py [--megabytes PER_WORKER] [--filters N] [--in-memory]

Half of the cases hide a weak tone in noise. --in-memory adds a plain fit, which loads them all.
"""

import argparse
import time
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import tsdistill as td
import tsdistill.dask

LENGTH, CHUNK = 4000, 500  # 16 MB


def chunk_of_cases(block_id: tuple[int, int]) -> np.ndarray:
    rng = np.random.default_rng(block_id[0])
    X = rng.random((CHUNK, LENGTH))
    turns = 0.1 * np.arange(LENGTH)
    X[1::2] += 0.02 * rng.choice([-1, 1], (CHUNK // 2, 1)) * np.sin(2 * np.pi * turns)
    return X


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--filters", type=int, default=512)
    parser.add_argument("--in-memory", action="store_true")
    options = parser.parse_args()
    n_chunks = -(-4 * 2 * options.megabytes * 10**6 // (8 * CHUNK * LENGTH))
    chunks = (CHUNK,) * (n_chunks + 8), (LENGTH,)
    cases = da.map_blocks(chunk_of_cases, chunks=chunks, meta=np.empty((0, 0)))
    X, X_test = cases[: n_chunks * CHUNK], cases[n_chunks * CHUNK :].compute()
    y = np.arange(len(X)) % 2
    print(f"{len(X)} cases, {X.nbytes / 1e9:.1f} GB")

    def rate(label: str, fit: Any, X: Any) -> None:
        start = time.perf_counter()
        model = fit(td.RPFBClassifier(options.filters, seed=0), X, y)
        seconds = time.perf_counter() - start
        print(f"{label:10}{seconds:7.1f} s, accuracy {model.score(X_test, y[: len(X_test)]):.4f}")

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    for n_workers in (1, 2):
        cluster = LocalCluster(n_workers=n_workers, memory_limit=options.megabytes * 10**6, **local)
        with cluster, Client(cluster):
            rate(f"{n_workers} worker(s)", tsdistill.dask.fit, X)
    if options.in_memory:
        loaded = np.empty(X.shape)
        X.store(loaded)
        rate("in memory", td.RPFBClassifier.fit, loaded)


if __name__ == "__main__":
    main()
