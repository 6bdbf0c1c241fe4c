import os

# Peers get one thread, like tsdistill. They read these when they are imported.
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


def pytest_benchmark_update_machine_info(machine_info):
    import tsdistill as td

    machine_info["tsdistill"] = {"version": td.__version__, "level": td.simd_level()}
