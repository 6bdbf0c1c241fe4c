"""Running a piece of test code in an interpreter of its own, or under a Ctrl-C."""

import os
import signal
import subprocess
import sys
import textwrap
from contextlib import contextmanager

import pytest

IS_RELEASE = os.environ.get("TSDISTILL_BUILD", "release") == "release"
IS_SANITIZED = os.environ.get("TSDISTILL_BUILD") == "sanitized"

measures_memory = pytest.mark.skipif(
    sys.platform != "linux" or IS_SANITIZED, reason="needs Linux's own account of memory"
)

# Resident memory then counts the live arrays alone: glibc gives freed ones back at once, and NumPy
# does not round them up to huge pages.
EXACT_MEMORY = {"MALLOC_MMAP_THRESHOLD_": "65536", "NUMPY_MADVISE_HUGEPAGE": "0"}


@contextmanager
def stopped_by_ctrl_c(seconds):
    """The block is interrupted after this long, and must then raise KeyboardInterrupt."""
    if not hasattr(signal, "setitimer"):
        pytest.skip("needs a timer signal")
    usual = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)


def run_python(code, **variables):
    """Return what the code prints. If it fails or hangs, so does the test."""
    finished = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**os.environ, **EXACT_MEMORY, **variables},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()
