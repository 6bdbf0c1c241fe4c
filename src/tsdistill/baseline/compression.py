"""A decoder in plain Python that follows docs/compression-format.md, section by section."""

from __future__ import annotations

import bisect
import io
import itertools
from collections import defaultdict

import numpy as np

from tsdistill._input.arrays import Array

_DTYPES = "f8 f4 f2 i1 i2 i4 i8 u1 u2 u4 u8 b1 M8 m8"
_UNITS = "generic Y M W D h m s ms us ns ps fs as"


def decompress(data: bytes) -> Array:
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
    lengths *= int(np.prod(shape)) if n else 0
    codes = []
    for place, length in enumerate(lengths, 1):
        bits = _Bits(stream.read(varint() if place < len(lengths) else -1))
        codes += _block(bits, length, name)
    values = _values(np.array(codes, np.int64), name).view(name + unit).reshape(*shape, n)
    return np.moveaxis(values, -1, axis).astype("<>"[kind // 16] + name + unit)


def _values(codes: Array, name: str) -> Array:
    """The bits of the values."""
    if name[0] == "f":
        codes = np.where(codes < 0, codes ^ (2**63 - 1 if name == "f8" else 2**31 - 1), codes)
    if name == "f2":
        singles = codes.astype("u4").view("f4")
        nans = codes >> 16 & 0x8000 | 0x7C00 | codes >> 13 & 0x3FF
        halves = np.where(np.isnan(singles), 0, singles).astype("f2").view("u2")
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
    precision, alphabet, last = bits.take(2), [], -1
    for _ in range(bits.number()):
        last += bits.number() + 1
        alphabet.append((last, 0))
    for c in range(bits.number()):
        if bits.take(1):
            n_extra = max((c >> precision + 1) - 1, 0)
            alphabet.append(((c // 2 - (n_extra << precision) << n_extra + 1) + c % 2, n_extra))
    sizes = [bits.number() for _ in range(8 if bits.take(1) else 1)]
    bits.take(-bits.position % 8)
    states, words = [], []
    for size in sizes:
        states.append(bits.take(8 * (size % 4)))
        words.append([bits.take(32) for _ in range(size // 4)][::-1])

    model = _Model(len(alphabet))
    contexts, histories = [0] * len(sizes), [0] * len(sizes)
    strands: list[list[int]] = [[] for _ in sizes]
    for row in range(-(-(n >> is_paired) // len(sizes)) << is_paired):
        member = row & is_paired
        for s, strand in enumerate(strands):
            while states[s] < 2**32 and words[s]:
                states[s] = states[s] << 32 | words[s].pop()
            token, states[s] = model.decode(states[s], contexts[s], member)
            strand.append(token)
            base = alphabet[token][0]
            if is_paired:
                octave = 2 * ((base + 1) // 2).bit_length() - base % 2
                size = min(octave if member else base.bit_length(), 10)
                contexts[s], histories[s] = 121 * (1 - member) + 11 * histories[s] + size, size
            else:
                histories[s] = (histories[s] - histories[s] // 4 + 8 * base) % 2**64
                contexts[s] = 3 * (histories[s] // 4).bit_length() + (base and 2 - base % 2)
    tokens = list(itertools.chain(*strands))[:n]
    return [alphabet[token][0] + 2 * bits.take(alphabet[token][1]) for token in tokens]


class _Model:
    def __init__(self, n_tokens: int) -> None:
        self.shared = [[1] * n_tokens, [1] * n_tokens]
        self.counts: dict[int, list[int]] = defaultdict(lambda: [0] * n_tokens)
        self.fresh: dict[int, list[int]] = defaultdict(list)
        self.intervals: dict[int, int] = defaultdict(int)
        self.starts: dict[int, list[int]] = {}

    def decode(self, state: int, context: int, member: int) -> tuple[int, int]:
        if len(self.fresh[context]) == self.intervals[context]:
            counts, shared = self.counts[context], self.shared[member]
            for token in self.fresh.pop(context):
                counts[token] += 1
                shared[token] += 8
            a = (2**15 - len(counts) << 32) // (sum(counts) + 16)
            b = 16 * a // sum(shared)
            sizes = [1 + (a * c + b * s >> 32) for c, s in zip(counts, shared, strict=True)]
            self.starts[context] = [0, *itertools.accumulate(sizes[:-1]), 2**15]
            self.intervals[context] = min(2 + sum(counts) // 3, 4096)
        starts, slot = self.starts[context], state % 2**15
        token = bisect.bisect(starts, slot) - 1
        self.fresh[context].append(token)
        return token, (starts[token + 1] - starts[token]) * (state >> 15) + slot - starts[token]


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
        power = 1.0
        for _ in range(abs(_signed(exponent))):
            power *= 10
        units = np.array([_wrapped(unit, 52) for unit in codes], float)
        values = units / power if _signed(exponent) < 0 else units * power
        size = 8 if name == "f8" else 4
        signed = values.astype(f"f{size}").view(f"i{size}").tolist()
        codes = [code if code >= 0 else code ^ (1 << 8 * size - 1) - 1 for code in signed]
    elif name[0] == "f":
        codes = [unit % 2**64 >> 1 << exponent ^ -(unit & 1) for unit in codes]
    return [_wrapped(code + _signed(c)) for code, c in zip(codes, corrections, strict=True)]


def _by_forecast(bits: _Bits, n: int) -> list[int]:
    palette = []
    if n_colours := bits.number():
        first = _signed(bits.number())
        steps = [gap + 1 for gap in _list(bits, n_colours - 1)]
        palette = list(itertools.accumulate(steps, initial=first))
    period, n_differences, drift = bits.number(), bits.number(), _signed(bits.number())
    lags = list(range(1, bits.number() + 1))
    if season := bits.number():
        lags += range(season, season + 5)
    shift, n_strands = (bits.take(4) + 1, 8 if bits.take(1) else 1) if lags else (1, 1)
    taps = [(lag, _signed(bits.number())) for lag in lags]
    x = [_signed(number) for number in _list(bits, n)]
    for i in range(n):
        n_before = i % -(-n // n_strands)
        total = sum(weight * x[i - lag] for lag, weight in taps if lag <= n_before)
        total = _wrapped(total + (1 << shift - 1), 32) if taps else 0
        x[i] = (total >> shift) + (-x[i] if total >> shift - 1 & 1 else x[i])
    x = [value + drift for value in x]
    for lag in [1] * n_differences + [period] * (period > 0):
        for i in range(lag, n):
            x[i] = _wrapped(x[i] + x[i - lag])
    return [palette[place] for place in x] if palette else x


def _as_lines(bits: _Bits, _: int, step: int) -> list[int]:
    heights, height, direction = [], 0, 1
    for n_between, number in _pairs(bits, bits.number()):
        n_steps = direction * _signed(number)
        direction = (n_steps > 0) - (n_steps < 0) or direction
        slope = float(n_steps * step) / (n_between + 1)
        heights += [height + round(j * slope) for j in range(1, n_between + 1)]
        height += n_steps * step
        heights.append(height)
    return heights


def _by_interpolation(bits: _Bits, n: int, step: int) -> list[int]:
    residuals = (step * _signed(number) for number in _list(bits, n))
    heights = [next(residuals)] * n
    for stride in [1 << k for k in range((n - 1).bit_length())][::-1]:
        last = n - 1 - (n - 1) % (2 * stride)
        for i in range(stride, n, 2 * stride):
            a, b, c, d = (heights[min(max(i + k * stride, 0), last)] for k in (-3, -1, 1, 3))
            heights[i] = (9 * (b + c) - a - d + 8 >> 4) + next(residuals)
    return heights
