from tsdistill._input.arrays import Array

def paa(
    y: Array, n: int, m: int, lead: int, per_line: int, out: Array, first: int, stop: int
) -> None: ...
def paa_inverse(means: Array, length: int, linear: bool, out: Array) -> None: ...
def find_uneven_series(x: Array, offsets: Array | None, out: Array) -> None: ...
def paa_of_batch(
    y: Array,
    x: Array | None,
    offsets: Array | None,
    is_uneven: Array | None,
    m: int,
    out: Array,
    first: int,
    stop: int,
) -> None: ...
def sax(
    y: Array,
    x: Array | None,
    offsets: Array | None,
    is_uneven: Array | None,
    m: int,
    means: Array,
    breakpoints: Array,
    out: Array,
    first: int,
    stop: int,
) -> None: ...
