"""`compress` and `decompress` on long series. compressed_arrays.py has sizes and recorded data."""

from functools import partial

import tsdistill as td
from compressed_arrays import SHARES, rounding_and_pcodec, sz3
from harness import Calls, case
from inputs import machine_signal

FLOATS = ("float64", "float32")


def peers_of(y, epsilon):
    return {"SZ3": sz3(y, epsilon), "rounding, pcodec": rounding_and_pcodec(y, epsilon)}


@case(sizes=[10**6], against=["SZ3", "rounding, pcodec"], form=FLOATS, share=SHARES)
def compress(size, form, share):
    y = machine_signal(size, form)
    epsilon = share * float(y.max() - y.min())
    peers = {name: encode for name, (encode, _) in peers_of(y, epsilon).items()}
    ours = partial(td.compress, y, epsilon)
    return Calls(ours, peers=peers, n_samples=size, figures=lambda: {"bytes": len(ours())})


@case(sizes=[10**6], against=["SZ3", "rounding, pcodec"], form=FLOATS, share=SHARES)
def decompress(size, form, share):
    y = machine_signal(size, form)
    epsilon = share * float(y.max() - y.min())
    codecs = peers_of(y, epsilon).items()
    peers = {name: partial(decode, encode()) for name, (encode, decode) in codecs}
    return Calls(partial(td.decompress, td.compress(y, epsilon)), peers=peers, n_samples=size)
