"""The exported C on a Cortex-M4 under QEMU: its size, and whether it gives Python's answers.

Usage: python bench/device.py
Needs Debian's gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm, and TSDISTILL_DATA.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

import tsdistill as td
from accuracy import cut_recordings, read_ucr
from inputs import data_folder

CPU = ["-mcpu=cortex-m4", "-mthumb", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"]
GCC = ["arm-none-eabi-gcc", *CPU, "-std=c99", "-Os", "-Wall", "-Wextra", "-Werror"]
QEMU = ["qemu-system-arm", "-M", "mps2-an386", "-nographic", "-semihosting", "-kernel"]

# Reads cases from the host's file "in". Writes their scores, and the stack's depth, to "out".
FIRMWARE = """
#include <stdio.h>
extern void _start(void), model_scores(const float *, float *);
static void reset(void) {
    *(volatile unsigned *)0xE000ED88 |= 0xF << 20; /* turn the FPU on */
    _start();
}
__attribute__((section(".vectors")))
void (*const vectors[])(void) = {(void (*)(void))0x20400000, reset};
static float x[N_SAMPLES], out[N_OUTPUTS];
int main(void) {
    FILE *cases = fopen("in", "rb"), *scores = fopen("out", "wb");
    unsigned *top, depth = 0;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    while (fread(x, sizeof x, 1, cases)) {
        for (volatile unsigned *word = top - 1024; word < top; word++) *word = 0xDEADBEEF;
        model_scores(x, out);
        for (unsigned k = depth + 1; k <= 1024; k++) if (*(top - k) != 0xDEADBEEF) depth = k;
        fwrite(out, sizeof out, 1, scores);
    }
    fwrite(&(float){4.0f * depth}, 4, 1, scores);
    return fclose(scores);
}
"""


def run_on_device(model, X: np.ndarray, n_outputs: int) -> tuple[np.ndarray, int, int]:
    """The scores; the bytes of flash, with what the C library adds; and those of stack."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(*command: str) -> str:
            return subprocess.check_output(command, cwd=folder, text=True, timeout=900)

        (folder / "model.c").write_text(td.export.to_c(model, X.shape[-1]))
        (folder / "main.c").write_text(FIRMWARE)
        X.astype("<f4").tofile(folder / "in")
        run(*GCC, "model.c", "-lm", "--specs=nano.specs", "-nostartfiles", "-Wl,-e,model_scores")
        code, data = map(int, run("arm-none-eabi-size", "a.out").splitlines()[1].split()[:2])
        sizes = f"-DN_SAMPLES={X[0].size}", f"-DN_OUTPUTS={n_outputs}"
        layout = "--specs=rdimon.specs", "-Wl,--section-start=.vectors=0"
        run(*GCC, *sizes, "main.c", "model.c", "-lm", *layout)
        run(*QEMU, "a.out")
        written = np.fromfile(folder / "out", "<f4")
    return written[:-1].reshape(len(X), n_outputs), code + data, int(written[-1])


def main() -> None:
    data = data_folder()
    if data is None:
        raise SystemExit("set TSDISTILL_DATA")
    bearings = data / "paper/cwru_12k_load0.npz"
    X, y = cut_recordings(bearings, sorted(set(np.load(bearings)) - {"normal"}), 256, 400)
    tasks = {"CWRU": (X[::4], y[::4], X[1::2], y[1::2])}
    for name in ("ItalyPowerDemand", "CBF", "FaceAll", "WordSynonyms"):
        tasks[name] = read_ucr(data / "ucr" / name)
    print("| Model | Outputs | Steps | Flash | Stack | Against Python |\n" + "| --- " * 6 + "|")
    for name, (X, y, later, _) in tasks.items():
        model = td.RPFBClassifier(keep=32, seed=0).fit(X, y)
        scores, flash, stack = run_on_device(model, later, len(model.classes_))
        n_same = (model.classes_[scores.argmax(axis=1)] == model.predict(later)).sum()
        verdict = f"the same label on {n_same:,} of {len(later):,} cases"
        print(f"| {name} | {scores.shape[1]} | {X.shape[-1]} | {flash:,} | {stack} | {verdict} |")

    oil = np.load(data / "forecasting/etth1.npz")["oil_temperature"]
    windows = np.lib.stride_tricks.sliding_window_view(oil, 168 + 24)
    X, y, later = windows[:10_000, :168], windows[:10_000, -1], windows[-1000:, :168]
    model = td.RPFBRegressor(keep=32, seed=0).fit(X, y)
    predicted, flash, stack = run_on_device(model, later, 1)
    error = np.abs(predicted[:, 0] - model.predict(later)).max() / y.std()
    verdict = f"within {error:.0e} of the target's standard deviation"
    print(f"| ETTh1, a regressor | 1 | 168 | {flash:,} | {stack} | {verdict} |")


if __name__ == "__main__":
    main()
