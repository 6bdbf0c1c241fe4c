"""A small table of several devices, for the tests of tables and Dask."""

import numpy as np
import pandas as pd


def fleet(order, seed=0, lengths=(300, 1, 2, 150, 40, 200)):
    """Uneven steps, a null key, and nulls in both columns. `order` is that of the rows."""
    rng = np.random.default_rng(seed)
    number = np.repeat(np.arange(len(lengths)), lengths)
    seconds = np.concatenate([rng.integers(1, 5, length).cumsum() for length in lengths])
    frame = pd.DataFrame(
        {
            "device": [None if i == 3 else f"pump {9 - i}" for i in number],
            "site": number % 2,
            "ts": pd.Timestamp("2024-03-31", tz="UTC") + pd.to_timedelta(seconds, "s"),
            "temp": rng.normal(size=len(number)).cumsum(),
            "volt": rng.normal(size=len(number)).cumsum().astype(np.float32),
            "limit": 1.0 + number,
            "note": [f"row {row}" for row in range(len(number))],
        }
    )
    for column in ("temp", "volt"):
        frame.loc[rng.random(len(frame)) < 0.02, column] = np.nan
    if order == "interleaved":
        frame = frame.sort_values("ts", kind="stable")
    elif order == "shuffled":
        frame = frame.sample(frac=1, random_state=seed)
    return frame.reset_index(drop=True)
