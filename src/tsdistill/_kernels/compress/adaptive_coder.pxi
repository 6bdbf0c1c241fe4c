# Coding tokens by rANS, with frequencies that are learnt on the way, so that none is stored.
#
# Each context counts its tokens, and turns the counts into frequencies at growing intervals.

cdef enum:
    N_CONTEXTS = 242
    FREQUENCY_BITS = 15


cdef struct Interval:
    uint16_t start
    uint16_t frequency


cdef struct Context:
    uint8_t[256 + 64] first_token  # of the intervals that meet each 256th of the slots
    Interval[MOST_TOKENS] intervals
    uint32_t[MOST_TOKENS] counts


cdef struct AdaptiveModel:
    const Alphabet* alphabet
    uint32_t prior  # the weight of the shared counts in a context, in tokens
    uint32_t[2][MOST_TOKENS] shared  # counts over all contexts, for each member of a pair
    uint32_t[N_CONTEXTS] n_left  # tokens until the next refresh
    uint32_t[N_CONTEXTS] n_by_refresh  # tokens in all by then
    Context[N_CONTEXTS] contexts


cdef void start_model(AdaptiveModel* model, const Alphabet* alphabet, int trust) noexcept nogil:
    cdef int i
    model.alphabet, model.prior = alphabet, 12 << 3 * trust
    memset(model.n_left, 0, sizeof(model.n_left))
    memset(model.n_by_refresh, 0, sizeof(model.n_by_refresh))
    for i in range(MOST_TOKENS):
        model.shared[0][i] = model.shared[1][i] = 1


cdef inline void refresh_context(
    AdaptiveModel* model, Py_ssize_t number, int member, uint32_t n_before, bint is_decoder
) noexcept nogil:
    """Set a context's frequencies. n_before tokens have gone into the member's shared counts."""
    cdef Context* context = &model.contexts[number]
    cdef const uint32_t* shared = model.shared[member]
    cdef uint32_t[MOST_TOKENS] frequencies
    cdef uint32_t n_own = model.n_by_refresh[number], start = 0, part = 0, stop
    cdef int n = model.alphabet.n, first, i
    cdef uint32_t n_free = (1 << FREQUENCY_BITS) - n
    cdef uint32_t own_weight = (n_free << 16) // (n_own + model.prior)
    cdef uint32_t shared_weight = model.prior * own_weight // (n + 2 * n_before)
    model.n_left[number] = 1 + n_own // 4
    model.n_by_refresh[number] += model.n_left[number]
    for first in range(0, n, 16):
        if n_own == 0:
            memset(context.counts + first, 0, 16 * sizeof(uint32_t))
        for i in range(16):
            frequencies[first + i] = 1 + (
                (context.counts[first + i] * own_weight + shared[first + i] * shared_weight) >> 16
            )
    start = 1 << FREQUENCY_BITS
    for i in range(n - 1, 0, -1):
        start -= frequencies[i]
        context.intervals[i] = Interval(start, frequencies[i])
    context.intervals[0] = Interval(0, start)
    for i in range(n if is_decoder else 0):
        stop = (context.intervals[i].start + context.intervals[i].frequency + 127) >> 7
        memset(context.first_token + part, i, 32)  # the next tokens overwrite the excess
        while part + 32 < stop:
            part += 32
            memset(context.first_token + part, i, 32)
        part = stop


cdef inline Py_ssize_t follow_token(
    AdaptiveModel* model, Py_ssize_t number, Py_ssize_t token, uint64_t* past, bint is_paired,
    int member,
) noexcept nogil:
    """Count a token in its context, and return the next context.

    `past` is 32 times a running mean, or in pairs the last token's size.
    """
    model.contexts[number].counts[token] += 1
    model.shared[member][token] += 2
    model.n_left[number] -= 1
    if is_paired:
        number = 121 * (1 - member) + 11 * past[0] + model.alphabet.size[member][token]
        past[0] = model.alphabet.size[member][token]
        return number
    past[0] += 8 * model.alphabet.base[token] - (past[0] >> 2)
    return 3 * top_bit(past[0] >> 1 | 1) + model.alphabet.kind[token]


cdef void write_adaptively(
    BitWriter* writer, AdaptiveModel* model, const uint8_t* tokens, Py_ssize_t n, bint is_paired,
    Interval* intervals,
) noexcept nogil:
    """A forward pass finds each token's interval, and a backward pass codes them.

    The state starts at 0 and is stored without leading zeros, so it wastes about a byte. Its
    words overwrite the intervals from the end.
    """
    cdef uint8_t* end = <uint8_t*>(intervals + n + 4)
    cdef uint8_t* words = end
    cdef uint64_t state = 0, past = 0, is_full
    cdef uint32_t word
    cdef Py_ssize_t number = 0, n_bytes, i
    cdef Interval interval
    for i in range(n):
        if model.n_left[number] == 0:
            refresh_context(model, number, i & is_paired, i >> is_paired, False)
        intervals[i] = model.contexts[number].intervals[tokens[i]]
        number = follow_token(model, number, tokens[i], &past, is_paired, i & is_paired)
    for i in range(n - 1, -1, -1):
        interval, word = intervals[i], <uint32_t>state
        is_full = state >> (64 - FREQUENCY_BITS) >= interval.frequency
        memcpy(words - 4, &word, 4)
        words -= 4 * is_full
        state >>= 32 * is_full
        state += state // interval.frequency * ((1 << FREQUENCY_BITS) - interval.frequency)
        state += interval.start
    while state:
        n_bytes = min((n_bits_in(state) + 7) // 8, 4)
        words -= n_bytes
        memcpy(words, &state, n_bytes)
        state >>= 32
    put_number(writer, end - words)
    memcpy(end_of_bytes(writer), words, end - words)
    writer[0] = BitWriter(end_of_bytes(writer) + (end - words), 0, 0)


cdef inline uint64_t refilled(
    uint64_t state, const uint8_t** words, const uint8_t* end
) noexcept nogil:
    cdef uint64_t shift = 32 * ((state >> 32 == 0) & (words[0] < end))
    cdef uint32_t word
    memcpy(&word, words[0], 4)
    words[0] += shift // 8
    return (state << shift) | (word & ((<uint64_t>1 << shift) - 1))


cdef int read_adaptively(
    BitReader* reader, AdaptiveModel* model, uint8_t* tokens, Py_ssize_t n, bint is_paired
) except -1 nogil:
    cdef Py_ssize_t n_bytes = take_count(reader, reader.n_bytes), number = 0, token, i
    cdef uint64_t first = (reader.position + 7) // 8, state = 0, past = 0, slot
    cdef const Interval* intervals
    cdef const uint8_t* words
    cdef const uint8_t* end
    if first + n_bytes > reader.n_bytes:
        refuse_block()
    reader.position = 8 * first
    state = take_few_bits(reader, n_bytes % 4 * 8)
    words, end = reader.data + first + n_bytes % 4, reader.data + first + n_bytes
    state = refilled(refilled(state, &words, end), &words, end)
    for i in range(n):
        expect(0 <= number < N_CONTEXTS)
        if model.n_left[number] == 0:
            refresh_context(model, number, i & is_paired, i >> is_paired, True)
        slot, intervals = state & ((1 << FREQUENCY_BITS) - 1), model.contexts[number].intervals
        token = model.contexts[number].first_token[slot >> 7]
        slot -= intervals[token].start
        while slot >= intervals[token].frequency:
            slot -= intervals[token].frequency
            token += 1
        expect(token < model.alphabet.n)
        state = refilled(intervals[token].frequency * (state >> FREQUENCY_BITS) + slot, &words, end)
        tokens[i] = token
        number = follow_token(model, number, token, &past, is_paired, i & is_paired)
    reader.position = 8 * (first + n_bytes)
    return refuse_block() if state or words != end else 0
