"""Another thread writes into the input of a reducer's kernel."""

from processes import run_python


def test_a_call_returns_or_raises():
    code = """
        import contextlib, sys, threading, time, numpy as np, tsdistill as td
        n, rng = 20_000, np.random.default_rng(0)
        clean = rng.normal(size=n).cumsum(), np.arange(n, dtype=float), np.arange(n) % 7.0
        y, x, series = arrays = [array.copy() for array in clean]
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
            stop = time.monotonic() + 0.06
            while time.monotonic() < stop:
                with contextlib.suppress(Exception), np.errstate(all="ignore"):
                    call()
            n_finished += 1
        done.set()
        print(n_finished)
    """
    assert run_python(code) == "16"
