# Sequences and lists of unsigned 64-bit numbers. Each number is a token and extra bits.

cdef enum:
    IN_FIXED_WIDTHS, ADAPTIVELY, BY_TABLES

cdef enum:
    LONG_BLOCK = 1 << 14  # from this length on, the encoder gives up a few bytes for speed


cdef struct SequenceSpace:
    # Room for coding up to n pairs.
    Alphabet alphabet
    AdaptiveModel* model
    AnsTables* tables
    Tallies* tallies
    uint8_t* tokens
    uint64_t* pairs  # a sparse list's gaps and numbers
    uint32_t* spare  # one for each token


cdef void carve_sequences(SequenceSpace* space, size_t* memory, Py_ssize_t n) noexcept nogil:
    space.model = <AdaptiveModel*>carve(memory, sizeof(AdaptiveModel), 1)
    space.tables = <AnsTables*>carve(memory, sizeof(AnsTables), 1)
    space.tallies = <Tallies*>carve(memory, sizeof(Tallies), 1)
    space.tokens = <uint8_t*>carve(memory, 2 * n, 1)
    space.pairs = <uint64_t*>carve(memory, 2 * n, 8)
    space.spare = <uint32_t*>carve(memory, 2 * n, 4)


cdef int choose_trust(const Alphabet* alphabet, const uint8_t* tokens, Py_ssize_t n) noexcept nogil:
    """Trust the shared counts more, the less a token's size and kind tell of the next one's.

    That is measured by Pearson's chi-squared, whose mean is 25 for independent tokens.
    """
    cdef uint32_t[6][6] table
    cdef uint32_t[6] totals, firsts
    cdef uint8_t[MOST_TOKENS] group
    cdef double chi_squared = 0, expected
    cdef Py_ssize_t total = 0, i, j
    cdef Py_ssize_t stride = max((n - 1) // 2048, 1)
    if alphabet.n < 8:  # contexts are then cheap to learn
        return 0
    n = (n - 1) // stride + 1
    for i in range(n):
        total += tokens[i * stride]
    for i in range(alphabet.n):
        group[i] = 2 * ((2 * i * n > total) + (2 * i * n > 3 * total)) + (alphabet.kind[i] & 1)
    memset(table, 0, sizeof(table))
    memset(totals, 0, sizeof(totals))
    memset(firsts, 0, sizeof(totals))
    for i in range(1, n):
        table[group[tokens[i * stride - 1]]][group[tokens[i * stride]]] += 1
        totals[group[tokens[i * stride]]] += 1
        firsts[group[tokens[i * stride - 1]]] += 1
    for i in range(6):
        for j in range(6):
            expected = <double>firsts[i] * totals[j] / n + 1e-9
            chi_squared += (table[i][j] - expected) * (table[i][j] - expected) / (expected + 1)
    return (chi_squared < 35) + (chi_squared < 45) + (chi_squared < 45 + 0.05 * n)


cdef void write_tokens(
    BitWriter* writer, SequenceSpace* space, const uint64_t* numbers, Py_ssize_t n, bint is_paired
) noexcept nogil:
    cdef Alphabet* alphabet = &space.alphabet
    cdef bint has_tables = n >= LONG_BLOCK and not is_paired
    cdef int trust
    put_few_bits(writer, BY_TABLES if has_tables else ADAPTIVELY, 2)
    write_alphabet(writer, numbers, n, space.tallies, alphabet, space.tokens)
    if has_tables:
        write_by_tables(writer, space.tables, alphabet, space.tokens, n, <uint16_t*>space.spare)
    else:
        trust = 0 if is_paired else choose_trust(alphabet, space.tokens, n)
        put_few_bits(writer, trust, 2)
        start_model(space.model, alphabet, trust)
        write_adaptively(writer, space.model, space.tokens, n, is_paired, <Interval*>space.spare)
    write_extra_bits(writer, alphabet, space.tokens, numbers, n)


cdef void write_sequence(
    BitWriter* writer, SequenceSpace* space, const uint64_t* numbers, Py_ssize_t n, bint is_paired
) noexcept nogil:
    """Write the numbers as tokens, or in fixed widths if that is shorter."""
    cdef BitWriter start = writer[0]
    cdef uint64_t even = 0, odd = 0
    cdef int[2] widths
    cdef Py_ssize_t i
    if n == 0:
        return
    for i in range(n // 2):
        even, odd = even | numbers[2 * i], odd | numbers[2 * i + 1]
    if not is_paired:
        even = odd = even | odd | numbers[n - 1]
    widths[0], widths[1] = n_bits_in(even), n_bits_in(odd)
    if n > 4:
        write_tokens(writer, space, numbers, n, is_paired)
        if 8 * (writer.at - start.at) < n * (widths[0] + widths[1]) // 2 + 8:
            return
    writer[0] = start
    put_few_bits(writer, IN_FIXED_WIDTHS, 2)
    for i in range(1 + is_paired):
        put_number(writer, widths[i])
    for i in range(n):
        put_bits(writer, numbers[i], widths[i & 1])


cdef int read_sequence(
    BitReader* reader, SequenceSpace* space, uint64_t* numbers, Py_ssize_t n, bint is_paired
) except -1 nogil:
    cdef Alphabet* alphabet = &space.alphabet
    cdef int[2] widths
    cdef Py_ssize_t i
    if n == 0:
        return 0
    cdef int coder = take_few_bits(reader, 2)
    if coder == IN_FIXED_WIDTHS:
        widths[0] = take_count(reader, 64)
        widths[1] = take_count(reader, 64) if is_paired else widths[0]
        for i in range(n):
            numbers[i] = take_bits(reader, widths[i & 1])
        return 0
    read_alphabet(reader, alphabet)
    if coder == BY_TABLES and not is_paired:
        read_by_tables(reader, space.tables, alphabet, space.tokens, n)
    elif coder == ADAPTIVELY:
        start_model(space.model, alphabet, take_few_bits(reader, 2))
        read_adaptively(reader, space.model, space.tokens, n, is_paired)
    else:
        refuse_block()
    read_extra_bits(reader, alphabet, space.tokens, numbers, n)
    return 0


cdef Py_ssize_t pair_if_sparse(
    const uint64_t* numbers, Py_ssize_t n, uint64_t* pairs
) noexcept nogil:
    """If few numbers are above 0, store the gap before each and its value less 1.

    Return how many they are, or -1 if they are too many.
    """
    cdef Py_ssize_t n_pairs = 0, start, i, last = -1
    cdef uint64_t any_bits
    for i in range(n):
        n_pairs += numbers[i] != 0
    if 12 * n_pairs > n:
        return -1
    n_pairs = 0
    for start in range(0, n, 8):
        any_bits = 0
        for i in range(8):
            any_bits |= numbers[start + i] if start + 8 <= n else 1
        if any_bits:
            for i in range(start, min(start + 8, n)):
                pairs[2 * n_pairs], pairs[2 * n_pairs + 1] = i - last - 1, numbers[i] - 1
                last = pick(numbers[i] != 0, i, last)
                n_pairs += numbers[i] != 0
    return n_pairs


cdef void write_list(
    BitWriter* writer, SequenceSpace* space, const uint64_t* numbers, Py_ssize_t n
) noexcept nogil:
    """A list is a plain sequence, or a sparse one."""
    cdef Py_ssize_t n_pairs = pair_if_sparse(numbers, n, space.pairs)
    put_number(writer, n_pairs + 1)
    if n_pairs < 0:
        write_sequence(writer, space, numbers, n, False)
    else:
        write_sequence(writer, space, space.pairs, 2 * n_pairs, True)


cdef int read_list(
    BitReader* reader, SequenceSpace* space, uint64_t* numbers, Py_ssize_t n
) except -1 nogil:
    cdef Py_ssize_t n_pairs = take_count(reader, n + 1) - 1, place = 0, i
    if n_pairs < 0:
        return read_sequence(reader, space, numbers, n, False)
    read_sequence(reader, space, space.pairs, 2 * n_pairs, True)
    memset(numbers, 0, n * sizeof(uint64_t))
    for i in range(n_pairs):
        if space.pairs[2 * i] >= <uint64_t>(n - place):
            refuse_block()
        place += space.pairs[2 * i] + 1
        numbers[place - 1] = space.pairs[2 * i + 1] + 1
    return 0
