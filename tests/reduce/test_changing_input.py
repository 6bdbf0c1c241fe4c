"""Another thread writes into the input of a reducer's kernel."""

from processes import run_python


def test_a_call_returns_or_raises():
    code = """
        import contextlib, sys, threading, time, numpy as np, tsdistill as td
        n, rng = 20_000, np.random.default_rng(0)
        rows = np.arange(n)
        burst = (3 * rows + (rows > 9) * 2**60).view(float)
        clean = rng.normal(size=n).cumsum(), rows * 1.0, rows % 7.0, burst
        y, x, series, burst = arrays = [array.copy() for array in clean]
        times = burst.view("M8[ns]")
        zoom = td.ZoomIndex(y, x, nan_policy="split")
        calls = [
            lambda: td.swinging_door(y, 1),
            lambda: td.swinging_door(y, 0, x=x, max_interval=50),
            lambda: td.deadband(y, 1, x=x),
            lambda: td.StreamReducer(1, nan_policy="omit", late="drop").update(series, y, x),
            lambda: td.m4(y, 100, x=x),
            lambda: td.minmax(y, 5000, x=x),
            lambda: td.lttb(y, 100, x=x),
            lambda: td.lttb(y, 5000, x=x),
            lambda: td.visvalingam(y, 1, x=x),
            lambda: zoom.select(100),
            lambda: td.rdp(y, 9, x=x, max_interval=50),
            lambda: td.rdp(series, n_points=900, x=x, distance="segment"),
            lambda: td.pla(y, 1, x=x),
            lambda: td.important_points(y, delta=1),
            lambda: td.important_points(y, delta=1, window=99),
            lambda: td.sax(y, 100, 4, x=x),
            lambda: td.rdp(y, 1, x=times, max_interval=np.timedelta64(99, "ns")),
            lambda: td.rdp_importance(y, x=times),
            lambda: td.rdp_polyline(y.reshape(-1, 4), 1, x=times[::4]),
            lambda: td.visvalingam(y, n_points=99, x=times),
            lambda: td.pla(y, 1, x=times),
            lambda: td.lttb(y, 5000, x=times, assume_sorted=True),
            lambda: td.m4(y, 5000, x=times, assume_sorted=True),
            lambda: td.restore(x, y, x, max_gap=9),
            lambda: td.reconstruct(y, rows[::9], x=times),
        ]

        intruders = [np.nan, np.int64(-1).view(float), -np.inf, np.inf, 1e308, 5]

        def spoil():
            while not done.is_set():
                for array, values in zip(arrays, clean):
                    first = rng.integers(n)
                    array[first : first + 2000 : 50] = rng.choice(intruders)
                    time.sleep(0)
                    array[first : first + 2000] = values[first : first + 2000]

        sys.setswitchinterval(1e-5)
        done, n_finished = threading.Event(), 0
        threading.Thread(target=spoil).start()
        for call in calls:
            stop = time.monotonic() + 0.04
            while time.monotonic() < stop:
                with contextlib.suppress(Exception), np.errstate(all="ignore"):
                    call()
            n_finished += 1
        done.set()
        print(n_finished)
    """
    assert run_python(code) == "25"
