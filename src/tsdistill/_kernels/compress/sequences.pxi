# Sequences of unsigned 64-bit numbers. Each number is a token, coded by rANS, and extra bits.

cdef enum:
    MOST_CLASSES = 1024
    MOST_LISTED = 8192  # the encoder lists no number from here on
    LEAST_STRANDED = 1 << 14  # shorter sequences have one strand, which saves some 25 bytes


cdef struct SequenceSpace:
    # Room for coding up to n pairs.
    TokenModel* model
    uint8_t* tokens
    uint64_t* pairs  # a sparse sequence's gaps and numbers
    uint32_t* intervals  # this and the rest are for the encoder
    uint8_t* words
    uint32_t* tallies  # of small numbers, and then of classes
    uint8_t* token_of  # in the same order


cdef void carve_sequences(
    SequenceSpace* space, char** memory, Py_ssize_t n, bint is_encoder
) noexcept nogil:
    space.model = <TokenModel*>carve(memory, sizeof(TokenModel), 1)
    space.tokens = <uint8_t*>carve(memory, 2 * n, 1)
    space.pairs = <uint64_t*>carve(memory, 2 * n, 8)
    if is_encoder:
        space.intervals = <uint32_t*>carve(memory, 2 * n, 4)
        space.words = <uint8_t*>carve(memory, 2 * n + 64, 2)
        space.tallies = <uint32_t*>carve(memory, MOST_LISTED + MOST_CLASSES, 4)
        space.token_of = <uint8_t*>carve(memory, MOST_LISTED + MOST_CLASSES, 1)


cdef inline int class_of(uint64_t number, int precision) noexcept nogil:
    """A class fixes the leading 1, the `precision` bits after it, and the lowest bit."""
    cdef int n_extra = top_bit((number >> 1) | (1 << precision)) - precision
    return 2 * ((n_extra << precision) + <int>(number >> 1 >> n_extra)) + <int>(number & 1)


cdef inline int n_extra_of(int number_class, int precision) noexcept nogil:
    return max((number_class >> 1 >> precision) - 1, 0)


cdef void add_class(TokenModel* model, int number_class, int precision) noexcept nogil:
    cdef int n_extra = n_extra_of(number_class, precision)
    cdef uint64_t leading = (number_class >> 1) - (n_extra << precision)
    add_token(model, (leading << n_extra << 1) + (number_class & 1), n_extra)


cdef inline Py_ssize_t n_rows_of(Py_ssize_t n, int n_strands, bint is_paired) noexcept nogil:
    return (((n >> is_paired) + n_strands - 1) // n_strands) << is_paired


cdef inline uint64_t tally_place(uint64_t number, uint64_t n_small, int precision) noexcept nogil:
    return number if number < n_small else n_small + class_of(number, precision)


cdef int write_alphabet(
    BitWriter* writer, SequenceSpace* space, const uint64_t* numbers, Py_ssize_t n
) noexcept nogil:
    """Choose and write the tokens, and fill `space.tokens`. Return whether any has extra bits.

    A number is listed, with a token of its own, if it is much commoner than its class suggests.
    """
    cdef TokenModel* model = space.model
    cdef uint32_t* tallies = space.tallies
    cdef uint32_t* in_class
    cdef uint8_t* token_of = space.token_of
    cdef uint8_t* tokens = space.tokens
    cdef uint64_t greatest = 0, n_small, last = 0
    cdef int precision, n_classes, n_used = 0, n_listed, c
    cdef uint32_t[MOST_CLASSES] listed_in_class
    cdef double least_gain = 20.0
    cdef Py_ssize_t i
    for i in range(n):
        greatest |= numbers[i]
    precision = 1 + (n >= 2048 and greatest >> 32 == 0)
    n_classes = class_of(greatest | 1, precision) + 1
    n_small = min(greatest, <uint64_t>min(4 * n, MOST_LISTED - 1)) + 1
    in_class = tallies + n_small
    memset(tallies, 0, (n_small + n_classes) * sizeof(uint32_t))
    for i in range(n):
        tallies[tally_place(numbers[i], n_small, precision)] += 1
    for i in range(<Py_ssize_t>n_small):
        in_class[class_of(i, precision)] += tallies[i]
    for c in range(n_classes):
        n_used += in_class[c] > 0
    while True:
        n_listed = 0
        for i in range(4 << precision, <Py_ssize_t>n_small):
            n_listed += listing_gain(tallies, in_class, i, precision) > least_gain
        if n_used + n_listed <= MOST_TOKENS:
            break
        least_gain *= 1.5

    put_few_bits(writer, precision, 2)
    put_number(writer, n_listed)
    model.n_tokens = 0
    memset(listed_in_class, 0, n_classes * sizeof(uint32_t))
    for i in range(<Py_ssize_t>n_small if n_listed else 0):
        if listing_gain(tallies, in_class, i, precision) > least_gain:
            put_number(writer, i - last)
            listed_in_class[class_of(i, precision)] += tallies[i]
            last, tallies[i], token_of[i] = i + 1, 0, model.n_tokens
            add_token(model, i, 0)
    while n_classes and in_class[n_classes - 1] == listed_in_class[n_classes - 1]:
        n_classes -= 1
    put_number(writer, n_classes)
    for c in range(n_classes):
        put_few_bits(writer, in_class[c] > listed_in_class[c], 1)
        if in_class[c] > listed_in_class[c]:
            token_of[n_small + c] = model.n_tokens
            add_class(model, c, precision)
    for i in range(<Py_ssize_t>n_small):
        if tallies[i]:
            token_of[i] = token_of[n_small + class_of(i, precision)]
    for i in range(n):
        tokens[i] = token_of[tally_place(numbers[i], n_small, precision)]
    return model.tokens[model.n_tokens - 1].n_extra > 0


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


cdef inline double rough_log2(double value) noexcept nogil:
    """To within 0.01, and 0 at 1. Unlike libm's, it gives the same bits everywhere."""
    cdef int64_t bits = bits_of(value)
    cdef double fraction = (bits & ((<int64_t>1 << 52) - 1)) * 2.0**-52
    return (bits >> 52) - 1023 + fraction + 0.3466 * fraction * (1 - fraction)


cdef void write_sequence(
    BitWriter* writer, SequenceSpace* space, const uint64_t* numbers, Py_ssize_t n, bint is_paired
) noexcept nogil:
    cdef TokenModel* model = space.model
    cdef const uint8_t* tokens = space.tokens
    cdef int n_strands = N_STRANDS if n >= LEAST_STRANDED else 1
    cdef Py_ssize_t n_rows = n_rows_of(n, n_strands, is_paired), i, s
    cdef Strand[N_STRANDS] strands
    cdef BitWriter local
    cdef bint has_extra
    if n == 0:
        return
    has_extra = write_alphabet(writer, space, numbers, n)
    memset(space.tokens + n, 0, 2 * N_STRANDS)
    start_model(model)
    if n_strands == 1:
        model_tokens(model, tokens, n_rows, 1, is_paired, space.intervals)
    elif is_paired:
        model_tokens(model, tokens, n_rows, N_STRANDS, True, space.intervals)
    else:
        model_tokens(model, tokens, n_rows, N_STRANDS, False, space.intervals)
    for s in range(n_strands):
        strands[s].state = 0
        strands[s].words = strands[s].end = space.words + (s + 1) * (2 * n_rows + 16)
    encode_strands(strands, n_strands, space.intervals, n_rows)
    put_few_bits(writer, n_strands > 1, 1)
    for s in range(n_strands):
        put_number(writer, strands[s].end - strands[s].words)
    local = BitWriter(end_of_bytes(writer), 0, 0)
    for s in range(n_strands):
        memcpy(local.at, strands[s].words, strands[s].end - strands[s].words)
        local.at += strands[s].end - strands[s].words
    for i in range(n if has_extra else 0):
        put_bits(&local, numbers[i] >> 1, model.tokens[tokens[i]].n_extra)
    writer[0] = local


cdef int read_alphabet(BitReader* reader, TokenModel* model) except -1 nogil:
    cdef int precision = take_few_bits(reader, 2), c
    cdef uint64_t number = 0
    model.n_tokens = 0
    for c in range(take_count(reader, MOST_TOKENS)):
        number += take_number(reader)
        add_token(model, number, 0)
        number += 1
    for c in range(take_count(reader, (64 - precision) << precision << 1)):
        if take_few_bits(reader, 1):
            if model.n_tokens == MOST_TOKENS:
                refuse_block()
            add_class(model, c, precision)
    return 0 if model.n_tokens else refuse_block()


cdef int read_sequence(
    BitReader* reader, SequenceSpace* space, uint64_t* numbers, Py_ssize_t n, bint is_paired
) except -1 nogil:
    cdef TokenModel* model = space.model
    cdef uint8_t* tokens = space.tokens
    cdef Strand[N_STRANDS] strands
    cdef Py_ssize_t[N_STRANDS] sizes
    cdef Py_ssize_t n_rows, i, s
    cdef const Token* token
    cdef BitReader local
    cdef int n_strands
    if n == 0:
        return 0
    read_alphabet(reader, model)
    n_strands = N_STRANDS if take_few_bits(reader, 1) else 1
    n_rows = n_rows_of(n, n_strands, is_paired)
    for s in range(n_strands):
        sizes[s] = take_count(reader, reader.n_bytes)
    memset(strands, 0, sizeof(strands))
    reader.position = (reader.position + 7) // 8 * 8
    for s in range(n_strands):
        if reader.position // 8 + sizes[s] > reader.n_bytes:
            refuse_block()
        strands[s].words = <uint8_t*>reader.data + reader.position // 8
        strands[s].end = strands[s].words + sizes[s]
        memcpy(&strands[s].state, strands[s].words, sizes[s] % 4)
        strands[s].words += sizes[s] % 4
        strands[s].state = refilled(&strands[s], refilled(&strands[s], strands[s].state))
        reader.position += 8 * sizes[s]
    start_model(model)
    if n_strands == 1:
        decode_strands(model, strands, n_rows, 1, is_paired, tokens)
    elif is_paired:
        decode_strands(model, strands, n_rows, N_STRANDS, True, tokens)
    else:
        decode_strands(model, strands, n_rows, N_STRANDS, False, tokens)
    for s in range(n_strands):
        if strands[s].state or strands[s].words != strands[s].end:
            refuse_block()
    local = reader[0]
    if model.tokens[model.n_tokens - 1].n_extra:
        for i in range(n):
            token = &model.tokens[tokens[i]]
            numbers[i] = token.base + 2 * take_bits(&local, token.n_extra)
    else:
        for i in range(n):
            numbers[i] = model.tokens[tokens[i]].base
    reader[0] = local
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
    if 8 * n_pairs > n:
        return -1
    n_pairs = 0
    for start in range(0, n if n else 0, 8):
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
