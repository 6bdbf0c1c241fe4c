# The tokens that stand for a sequence's numbers: each for one listed number, or for a class.

cdef enum:
    MOST_TOKENS = 256
    MOST_CLASSES = 1024
    MOST_LISTED = 8192  # the encoder lists no number from here on


cdef struct Alphabet:
    # A token stands for the numbers base + 2 * extra, where `extra` has n_extra bits.
    int n
    uint64_t[MOST_TOKENS] base
    uint8_t[MOST_TOKENS] n_extra
    # What contexts are made of.
    uint8_t[MOST_TOKENS] kind  # 0 for zero, 1 for odd, 2 for even
    uint8_t[2][MOST_TOKENS] size  # as the first of a pair, and as the second, which is signed


cdef void add_token(Alphabet* alphabet, uint64_t base, int n_extra) noexcept nogil:
    expect(alphabet.n < MOST_TOKENS)
    alphabet.base[alphabet.n], alphabet.n_extra[alphabet.n] = base, n_extra
    alphabet.kind[alphabet.n] = 2 - (base & 1) if base else 0
    alphabet.size[0][alphabet.n] = min(n_bits_in(base), 10)
    alphabet.size[1][alphabet.n] = min(2 * n_bits_in(base - base // 2) - <int>(base & 1), 10)
    alphabet.n += 1


cdef inline int class_of(uint64_t number, int precision) noexcept nogil:
    """A class fixes the leading 1, the `precision` bits after it, and the lowest bit."""
    cdef int n_extra = top_bit((number >> 1) | (1 << precision)) - precision
    return 2 * ((n_extra << precision) + <int>(number >> 1 >> n_extra)) + <int>(number & 1)


cdef inline int n_extra_of(int number_class, int precision) noexcept nogil:
    return max((number_class >> 1 >> precision) - 1, 0)


cdef inline uint64_t base_of(int number_class, int precision) noexcept nogil:
    cdef int n_extra = n_extra_of(number_class, precision)
    cdef uint64_t leading = (number_class >> 1) - (n_extra << precision)
    return (leading << n_extra << 1) + (number_class & 1)


cdef int read_alphabet(BitReader* reader, Alphabet* alphabet) except -1 nogil:
    cdef int precision = take_few_bits(reader, 2), c
    cdef uint64_t number = 0
    alphabet.n = 0
    for c in range(take_count(reader, MOST_TOKENS)):
        number += take_number(reader)
        add_token(alphabet, number, 0)
        number += 1
    number = 0
    for _ in range(take_count(reader, MOST_TOKENS - alphabet.n)):
        number += take_count(reader, MOST_CLASSES)
        if number >= <uint64_t>(64 - precision) << precision << 1:
            refuse_block()
        add_token(alphabet, base_of(number, precision), n_extra_of(number, precision))
        number += 1
    return 0 if alphabet.n else refuse_block()


cdef inline double rough_log2(double value) noexcept nogil:
    """To within 0.001, and 0 at 1. Unlike libm's, it gives the same bits everywhere."""
    cdef int64_t bits = bits_of(value)
    cdef double x = (bits & ((<int64_t>1 << 52) - 1)) * 2.0**-52
    return (bits >> 52) - 1023 + x + x * (1 - x) * (0.4427 - x * (0.2522 - 0.0882 * x))


cdef double bits_for_counts(const uint32_t* counts, int n, double bits_per_token) noexcept nogil:
    """The entropy of tokens with these counts, and a price for each token that occurs."""
    cdef uint32_t total = 0
    cdef double bits = 0
    cdef int i
    for i in range(n):
        total += counts[i]
    for i in range(n if total else 0):
        if counts[i]:
            bits += counts[i] * rough_log2(<double>total / counts[i]) + bits_per_token
    return bits


cdef int choose_precision(uint32_t* in_class, int n_classes, Py_ssize_t n) noexcept nogil:
    """Merge the tallies of classes, from a precision of 3 down, while that saves bits.

    Finer classes fit the numbers better, but each has to be learnt in several contexts.
    """
    cdef uint32_t[MOST_CLASSES] merged
    cdef double loss, cost_of_class = rough_log2(n)
    cdef int precision, n_used, c, into
    for precision in range(3, 0, -1):
        memset(merged, 0, n_classes * sizeof(uint32_t))
        for c in range(n_classes):
            if in_class[c]:  # an empty one may not exist at this precision
                merged[class_of(base_of(c, precision), precision - 1)] += in_class[c]
        loss, n_used = 0, 0
        for c in range(n_classes):
            n_used += in_class[c] > 0
            loss += cost_of_class * ((merged[c] > 0) - (in_class[c] > 0))
            if in_class[c] and c >= 2 << precision:
                into = class_of(base_of(c, precision), precision - 1)
                loss += in_class[c] * rough_log2(2.0 * in_class[c] / merged[into])
        if loss > 0 and n_used <= 64:  # which leaves room for listed numbers
            return precision
        memcpy(in_class, merged, n_classes * sizeof(uint32_t))
    return 0


cdef inline double listing_gain(
    const uint32_t* tallies, const uint32_t* in_class, Py_ssize_t number, int precision
) noexcept nogil:
    """The bits that listing a number would save, at least."""
    cdef int c
    cdef double ratio
    if tallies[number] < 4:
        return 0
    c = class_of(number, precision)
    ratio = <double>(<uint64_t>tallies[number] << n_extra_of(c, precision)) / in_class[c]
    return tallies[number] * (rough_log2(ratio) - 0.5) if ratio > 1.5 else 0


cdef struct Tallies:
    # Of the numbers under n_small, and then of the classes.
    uint32_t[MOST_LISTED + MOST_CLASSES] counts
    uint8_t[MOST_LISTED + MOST_CLASSES] tokens


cdef inline uint64_t tally_place(uint64_t number, uint64_t n_small, int precision) noexcept nogil:
    return number if number < n_small else n_small + class_of(number, precision)


cdef void write_alphabet(
    BitWriter* writer, const uint64_t* numbers, Py_ssize_t n, Tallies* tallies, Alphabet* alphabet,
    uint8_t* tokens,
) noexcept nogil:
    """Choose and write the alphabet, and store each number's token.

    A number is listed if it is much commoner than its class suggests.
    """
    cdef uint32_t* counts = tallies.counts
    cdef uint32_t* in_class
    cdef uint32_t[MOST_CLASSES] listed_in_class
    cdef uint64_t greatest = 0, last = 0
    cdef int precision, n_classes, n_used = 0, n_listed, c
    cdef double least_gain = 20.0
    cdef Py_ssize_t n_small, i
    for i in range(n):
        greatest |= numbers[i]
    n_classes = class_of(greatest | 1, 3) + 1
    n_small = min(greatest, <uint64_t>min(4 * n, MOST_LISTED - 1)) + 1
    in_class = counts + n_small
    memset(counts, 0, (n_small + n_classes) * sizeof(uint32_t))
    for i in range(n):
        counts[tally_place(numbers[i], n_small, 3)] += 1
    for i in range(n_small):
        in_class[class_of(i, 3)] += counts[i]
    precision = choose_precision(in_class, n_classes, n)
    n_classes = class_of(greatest | 1, precision) + 1
    for c in range(n_classes):
        n_used += in_class[c] > 0
    while True:
        n_listed = 0
        for i in range(4 << precision, n_small):
            n_listed += listing_gain(counts, in_class, i, precision) > least_gain
        if n_used + n_listed <= MOST_TOKENS:
            break
        least_gain *= 1.5

    put_few_bits(writer, precision, 2)
    put_number(writer, n_listed)
    alphabet.n = 0
    memset(listed_in_class, 0, n_classes * sizeof(uint32_t))
    for i in range(n_small if n_listed else 0):
        if listing_gain(counts, in_class, i, precision) > least_gain:
            put_number(writer, i - last)
            listed_in_class[class_of(i, precision)] += counts[i]
            last, counts[i], tallies.tokens[i] = i + 1, 0, alphabet.n
            add_token(alphabet, i, 0)
    n_used = last = 0
    for c in range(n_classes):
        n_used += in_class[c] > listed_in_class[c]
    put_number(writer, n_used)
    for c in range(n_classes):
        if in_class[c] > listed_in_class[c]:
            put_number(writer, c - last)
            last = c + 1
            tallies.tokens[n_small + c] = alphabet.n
            add_token(alphabet, base_of(c, precision), n_extra_of(c, precision))
    for i in range(n_small):
        if counts[i]:
            tallies.tokens[i] = tallies.tokens[n_small + class_of(i, precision)]
    for i in range(n):
        tokens[i] = tallies.tokens[tally_place(numbers[i], n_small, precision)]


cdef int n_plain_tokens(const Alphabet* alphabet) noexcept nogil:
    """How many of the first tokens stand for their own index alone."""
    cdef int n = 0
    while n < alphabet.n and alphabet.base[n] == <uint64_t>n and not alphabet.n_extra[n]:
        n += 1
    return n


cdef inline bint are_plain(const uint8_t* tokens, int n_plain) noexcept nogil:
    """Of the next 32 tokens."""
    cdef uint8_t greatest = 0
    cdef int i
    for i in range(32):
        greatest = max(greatest, tokens[i])
    return greatest < n_plain


cdef void write_extra_bits(
    BitWriter* writer, const Alphabet* alphabet, const uint8_t* tokens, const uint64_t* numbers,
    Py_ssize_t n,
) noexcept nogil:
    cdef BitWriter local = writer[0]
    cdef int n_plain = n_plain_tokens(alphabet)
    cdef Py_ssize_t start, i
    for start in range(0, n, 32):
        if not are_plain(tokens + start, n_plain):
            for i in range(start, min(start + 32, n)):
                put_bits(&local, numbers[i] >> 1, alphabet.n_extra[tokens[i]])
    writer[0] = local


cdef void read_extra_bits(
    BitReader* reader, const Alphabet* alphabet, const uint8_t* tokens, uint64_t* numbers,
    Py_ssize_t n,
) noexcept nogil:
    """Turn the tokens into numbers."""
    cdef BitReader local = reader[0]
    cdef int n_plain = n_plain_tokens(alphabet)
    cdef Py_ssize_t start, i
    for start in range(0, n, 32):
        if are_plain(tokens + start, n_plain):
            for i in range(32):
                numbers[start + i] = tokens[start + i]
        else:
            for i in range(start, min(start + 32, n)):
                numbers[i] = alphabet.base[tokens[i]] + 2 * take_bits(
                    &local, alphabet.n_extra[tokens[i]]
                )
    reader[0] = local
