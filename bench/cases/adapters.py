"""The scikit-learn and Dask adapters, which may take 1.2 times as long as the core call."""

from functools import partial

import dask.array as da
import numpy as np

import tsdistill as td
import tsdistill.dask
from harness import Calls, case
from inputs import machine_signal
from tsdistill.sklearn import PAATransformer, RDPTransformer, RPFBTransformer

NEAR_THE_CORE = {"against": ["core"], "target": 1 / 1.2}


def cases_of_500(size):
    return machine_signal(size).reshape(-1, 500)


def quarters(array):
    return da.from_array(array, (len(array) // 4, *array.shape[1:]), name=False)


def on_one_thread(lazy, core):
    return Calls(partial(lazy.persist, scheduler="sync"), peers={"core": core})


@case(sizes=[10**7], **NEAR_THE_CORE)
def paa_transformer(size):
    X = cases_of_500(size)
    ours = partial(PAATransformer(50).fit(X).transform, X)
    return Calls(ours, peers={"core": partial(td.paa, X, 50)})


@case(sizes=[10**7], **NEAR_THE_CORE)
def rdp_transformer(size):
    X = cases_of_500(size)
    core = partial(td.rdp, X.ravel(), n_points=20, offsets=np.arange(0, size + 1, 500))
    return Calls(partial(RDPTransformer(20).fit(X).transform, X), peers={"core": core})


@case(sizes=[2 * 10**6], **NEAR_THE_CORE)
def rpfb_transformer(size):
    X = cases_of_500(size)
    fitted = RPFBTransformer(random_state=0).fit(X)
    return Calls(partial(fitted.transform, X), peers={"core": partial(fitted.rpfb_.transform, X)})


@case(sizes=[4 * 10**7], nan_policy=["raise", "omit"], **NEAR_THE_CORE)
def dask_paa(size, nan_policy):
    y, options = machine_signal(size), {"n_segments": 99_999, "nan_policy": nan_policy}
    return on_one_thread(tsdistill.dask.paa(quarters(y), **options), partial(td.paa, y, **options))


@case(sizes=[4 * 10**7], **NEAR_THE_CORE)
def dask_rdp(size):
    y = machine_signal(size)
    return on_one_thread(tsdistill.dask.rdp(quarters(y), 300), partial(td.rdp, y, 300))


@case(sizes=[10**7], **NEAR_THE_CORE)
def dask_filter(size):
    y, bank = machine_signal(size), td.FilterBank.random(7, seed=1)
    return on_one_thread(tsdistill.dask.filter(bank, quarters(y)), partial(bank.filter, y))


@case(sizes=[2 * 10**6], **NEAR_THE_CORE)
def dask_transform(size):
    X = cases_of_500(size)
    rpfb = td.RPFB(seed=0).fit(X)
    return on_one_thread(tsdistill.dask.transform(rpfb, quarters(X)), partial(rpfb.transform, X))
