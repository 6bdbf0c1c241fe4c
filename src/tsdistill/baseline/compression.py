"""A decoder in plain Python that follows docs/compression-format.md, section by section."""

from __future__ import annotations

import bisect
import io
import itertools
import math
from collections import defaultdict

import numpy as np

from tsdistill._input.arrays import Array

_DTYPES = "f8 f4 f2 i1 i2 i4 i8 u1 u2 u4 u8 b1 M8 m8"
_UNITS = "generic Y M W D h m s ms us ns ps fs as"


def decompress(data: bytes) -> Array:
    """The same bits as `tsdistill.decompress`, for valid data. It checks nothing."""
    stream = io.BytesIO(data[2:-4])

    def varint() -> int:
        byte = stream.read(1)[0]
        return byte if byte < 128 else byte - 128 + 128 * varint()

    ndim, kind = divmod(varint(), 32)
    name, unit = _DTYPES.split()[kind % 16], ""
    if name[0] in "Mm":
        count, number = divmod(varint(), 16)
        unit = f"[{count}{_UNITS.split()[number]}]" if number else ""
    shape = [varint() for _ in range(ndim)]
    axis = varint() if ndim > 1 else 0
    n = shape.pop(axis)
    n_parts = varint() if n > 2**16 else 1
    lengths = [n // n_parts + (part < n % n_parts) for part in range(n_parts)]
    lengths *= math.prod(shape) if n else 0
    codes = []
    for place, length in enumerate(lengths, 1):
        bits = _Bits(stream.read(varint() if place < len(lengths) else -1))
        codes += _block(bits, length, name)
    values = _values(np.array(codes, np.int64), name).reshape(*shape, n)
    order = "<>"[kind // 16]
    return np.moveaxis(values, -1, axis).astype(f"{order}u{name[1]}").view(order + name + unit)


def _values(codes: Array, name: str) -> Array:
    """The bits of the values."""
    if name[0] == "f":
        codes = np.where(codes < 0, codes ^ (2**63 - 1 if name == "f8" else 2**31 - 1), codes)
    if name == "b1":
        codes = codes & 1
    if name == "f2":
        singles = codes.astype("u4").view("f4")
        nans = codes >> 16 & 0x8000 | 0x7C00 | codes >> 13 & 0x3FF
        with np.errstate(all="ignore"):
            halves = singles.astype("f2").view("u2")
        codes = np.where(np.isnan(singles), nans, halves)
    return (codes ^ -(2**63) if name == "u8" else codes).astype(f"u{name[1]}")


def _wrapped(number: int, n_bits: int = 64) -> int:
    return (number + (1 << n_bits - 1)) % (1 << n_bits) - (1 << n_bits - 1)


def _signed(number: int) -> int:
    return number >> 1 ^ -(number & 1)


class _Bits:
    def __init__(self, data: bytes) -> None:
        self.data, self.position = data, 0

    def take(self, n: int) -> int:
        start, skipped = divmod(self.position, 8)
        self.position += n
        return int.from_bytes(self.data[start : start + 9], "little") >> skipped & (1 << n) - 1

    def number(self) -> int:
        n_zeros = 0
        while not self.take(1):
            n_zeros += 1
        length = (1 << n_zeros) + self.take(n_zeros) - 1
        return length and (1 << length - 1) + self.take(length - 1)


def _sequence(bits: _Bits, n: int, is_paired: bool) -> list[int]:
    if n == 0:
        return []
    coder = bits.take(2)
    if coder == 0:
        widths = [bits.number() for _ in range(1 + is_paired)]
        return [bits.take(widths[i & is_paired]) for i in range(n)]
    precision = bits.take(2)
    listed = _rising(bits)
    alphabet = [(number, 0) for number in listed]
    for c in _rising(bits):
        n_extra = max((c >> precision + 1) - 1, 0)
        alphabet.append(((c // 2 - (n_extra << precision) << n_extra + 1) + c % 2, n_extra))
    bases = [base for base, _ in alphabet]
    tokens = _adaptively(bits, n, bases, is_paired) if coder == 1 else _by_tables(bits, n, bases)
    return [bases[token] + 2 * bits.take(alphabet[token][1]) for token in tokens]


def _rising(bits: _Bits) -> list[int]:
    gaps = [bits.number() for _ in range(bits.number())]
    return [place + total for place, total in enumerate(itertools.accumulate(gaps))]


def _kind(base: int) -> int:
    return base and 2 - base % 2


def _adaptively(bits: _Bits, n: int, bases: list[int], is_paired: bool) -> list[int]:
    prior, size = 12 * 8 ** bits.take(2), bits.number()
    bits.take(-bits.position % 8)
    state = bits.take(8 * (size % 4))
    words = [bits.take(32) for _ in range(size // 4)][::-1]
    shared = [[1] * len(bases), [1] * len(bases)]
    counts: dict[int, list[int]] = defaultdict(lambda: [0] * len(bases))
    due: dict[int, int] = defaultdict(int)
    starts, tokens, context, past = {}, [], 0, 0
    for i in range(n):
        member, own = i & is_paired, counts[context]
        if sum(own) == due[context]:
            a = (2**15 - len(bases) << 16) // (sum(own) + prior)
            b = prior * a // sum(shared[member])
            sizes = [1 + (a * c + b * s >> 16) for c, s in zip(own, shared[member], strict=True)]
            starts[context] = [0, *itertools.accumulate(sizes[1:], initial=2**15 - sum(sizes[1:]))]
            due[context] += 1 + sum(own) // 4
        while state < 2**32 and words:
            state = state << 32 | words.pop()
        token = bisect.bisect(starts[context], state % 2**15) - 1
        start, stop = starts[context][token : token + 2]
        state = (stop - start) * (state >> 15) + state % 2**15 - start
        tokens.append(token)
        own[token] += 1
        shared[member][token] += 2
        base = bases[token]
        if is_paired:
            size = 2 * ((base + 1) // 2).bit_length() - base % 2 if member else base.bit_length()
            context, past = 121 * (1 - member) + 11 * past + min(size, 10), min(size, 10)
        else:
            past = (past - past // 4 + 8 * base) % 2**64
            context = 3 * (past // 4).bit_length() + _kind(base)
    return tokens


def _by_tables(bits: _Bits, n: int, bases: list[int]) -> list[int]:
    state_bits, is_single = 9 + bits.take(2), bits.take(1)
    tables = [_table(bits, 2**state_bits) for _ in range(1 if is_single else 48)]
    states, contexts = [bits.take(state_bits) for _ in range(8)], [0] * 8
    strands: list[list[int]] = [[] for _ in range(8)]
    for _, s in itertools.product(range(-(-n // 8)), range(8)):
        token, rank = tables[contexts[s]][states[s]]
        n_bits = state_bits + 1 - rank.bit_length()
        states[s] = (rank << n_bits) + bits.take(n_bits) - 2**state_bits
        if not is_single:
            level = contexts[s] // 3
            level = max((level + (16 * token**2).bit_length()) // 2, level - 1)
            contexts[s] = 3 * min(level, 15) + _kind(bases[token])
        strands[s].append(token)
    return list(itertools.chain(*strands))[:n]


def _table(bits: _Bits, n_states: int) -> list[tuple[int, int]]:
    roots = [0, 0]
    for _ in range(bits.number()):
        roots.append(roots[-2] + _signed(bits.number()))
    weights = [root**2 for root in roots[2:]]
    if not weights:
        return []
    n_free = n_states - sum(map(bool, weights))
    sizes = [weight and 1 + n_free * weight // sum(weights) for weight in weights]
    sizes[weights.index(max(weights))] += n_states - sum(sizes)
    spread = [0] * n_states
    for i, token in enumerate(t for t, size in enumerate(sizes) for _ in range(size)):
        spread[i * (n_states // 8 * 5 + 3) % n_states] = token
    ranks = [itertools.count(size) for size in sizes]
    return [(token, next(ranks[token])) for token in spread]


def _pairs(bits: _Bits, n_pairs: int) -> list[tuple[int, int]]:
    numbers = _sequence(bits, 2 * n_pairs, is_paired=True)
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def _list(bits: _Bits, n: int) -> list[int]:
    n_pairs = bits.number() - 1
    if n_pairs < 0:
        return _sequence(bits, n, is_paired=False)
    numbers = []
    for gap, number in _pairs(bits, n_pairs):
        numbers += [0] * gap + [number + 1]
    return numbers + [0] * (n - len(numbers))


def _block(bits: _Bits, n: int, name: str) -> list[int]:
    runs = _pairs(bits, bits.number())
    changes = _list(bits, len(runs)) if runs else []
    n -= sum(length + 1 for _, length in runs)
    others = iter(_codes(bits, n, name) if n else [])
    codes, code = [], 0
    for (gap, length), change in zip(runs, changes, strict=True):
        code ^= change
        codes += [*itertools.islice(others, gap)] + [_wrapped(code)] * (length + 1)
    return [*codes, *others]


def _codes(bits: _Bits, n: int, name: str) -> list[int]:
    is_decimal = name[0] == "f" and bits.take(1)
    exponent = bits.number() if name[0] == "f" else 0
    corrections = _list(bits, n) if is_decimal and bits.take(1) else [0] * n
    origin, span = _signed(bits.number()), bits.number()
    offset = _signed(bits.number()) if span else 0
    mode = bits.take(2)
    step = bits.number() if mode else 0
    if mode == 1:
        heights = [step * level for level in _by_forecast(bits, n)]
    else:
        heights = (_as_lines, _by_interpolation)[mode - 2](bits, n, step) if mode else [0] * n
    if span:
        heights = [min(max(_wrapped(offset + height), 0), span) for height in heights]
    codes = [_wrapped(origin + height) for height in heights]
    if is_decimal:
        codes = _decimal_codes(codes, _signed(exponent), name)
    elif name[0] == "f":
        magnitude = 2**63 - 1 if name == "f8" else 2**31 - 1
        codes = [(unit % 2**64 >> 1 << exponent & magnitude) ^ -(unit & 1) for unit in codes]
    return [_wrapped(code + _signed(c)) for code, c in zip(codes, corrections, strict=True)]


def _decimal_codes(units: list[int], exponent: int, name: str) -> list[int]:
    power, size = math.prod([10.0] * abs(exponent)), 8 if name == "f8" else 4
    values = np.array([_wrapped(unit, 52) for unit in units], float)
    with np.errstate(all="ignore"):
        values = (values / power if exponent < 0 else values * power).astype(f"f{size}")
    return [b if b >= 0 else b ^ 2 ** (8 * size - 1) - 1 for b in values.view(f"i{size}").tolist()]


def _by_forecast(bits: _Bits, n: int) -> list[int]:
    palette = []
    if n_levels := bits.number():
        first = _signed(bits.number())
        steps = [gap + 1 for gap in _list(bits, n_levels - 1)]
        palette = list(itertools.accumulate(steps, initial=first))
    period, n_differences, drift = bits.number(), bits.number(), _signed(bits.number())
    n_taps = bits.number()
    shift, n_strands = (bits.take(4) + 1, 8 if bits.take(1) else 1) if n_taps else (1, 1)
    weights = [_signed(bits.number()) for _ in range(n_taps)]
    x = [_signed(number) for number in _list(bits, n)]
    for i in range(n if n_taps else 0):
        n_before = i % -(-n // n_strands)
        total = sum(weight * x[i - lag] for lag, weight in enumerate(weights[:n_before], 1))
        total = _wrapped(total + (1 << shift - 1), 32)
        x[i] = _wrapped((total >> shift) + (-x[i] if total >> shift - 1 & 1 else x[i]), 32)
    x = [_wrapped(value + drift) for value in x]
    for lag in [1] * n_differences + [period] * (period > 0):
        for i in range(lag, n):
            x[i] = _wrapped(x[i] + x[i - lag])
    return [palette[place] for place in x] if palette else x


def _as_lines(bits: _Bits, _: int, step: int) -> list[int]:
    heights, height, direction = [], 0, 1
    for n_between, number in _pairs(bits, bits.number()):
        n_steps = _wrapped(direction * _signed(number))
        direction = (n_steps > 0) - (n_steps < 0) or direction
        slope = float(_wrapped(n_steps * step)) / (n_between + 1)
        heights += [height + round(j * slope) for j in range(1, n_between + 1)]
        height += n_steps * step
        heights.append(height)
    return heights


def _by_interpolation(bits: _Bits, n: int, step: int) -> list[int]:
    residuals = (step * _signed(number) for number in _list(bits, n))
    heights = [_wrapped(next(residuals))] * n
    for stride in [1 << k for k in range((n - 1).bit_length())][::-1]:
        known = heights[:: 2 * stride]
        is_curved = len(known) >= 3
        for _ in range(2):
            known.append(3 * (known[-1] - known[-2]) + known[-3] if is_curved else known[-1])
        known.insert(0, 3 * (known[0] - known[1]) + known[2] if is_curved else known[0])
        for k, i in enumerate(range(stride, n, 2 * stride)):
            a, b, c, d = known[k : k + 4]
            heights[i] = (_wrapped(9 * (b + c) - a - d + 8) >> 4) + next(residuals)
    return heights
