import os

# Peers get one thread, like tsdistill. They read these when they are imported.
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


def pytest_terminal_summary(terminalreporter):
    from harness import timings
    from report import report

    if timings:
        terminalreporter.write_line(report(timings))
