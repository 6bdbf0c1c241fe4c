# The adaptive model of a sequence's tokens, and the rANS coder that uses it.
#
# Each context counts its tokens, and turns the counts into frequencies at growing intervals. A
# long sequence is cut into strands with a state each, so that the CPU can overlap their work.

cdef enum:
    MOST_TOKENS = 256
    N_CONTEXTS = 242
    N_STRANDS = 8
    FREQUENCY_BITS = 15


cdef struct Token:
    # It stands for the numbers base + 2 * extra, where `extra` has n_extra bits.
    uint64_t base
    uint8_t n_extra
    uint8_t kind  # 0 for zero, 1 for odd, 2 for even
    uint8_t[2] size  # its class as the first of a pair, and as the second


cdef struct Interval:
    uint16_t start
    uint16_t frequency
    uint32_t n_fresh  # occurrences since the context's last refresh


cdef struct Context:
    uint8_t[1024 + 32] first_token  # of the intervals that meet each equal part of the slots
    Interval[MOST_TOKENS] intervals
    uint32_t[MOST_TOKENS] counts


cdef struct TokenModel:
    Token[MOST_TOKENS] tokens
    int n_tokens
    int32_t[N_CONTEXTS] n_left  # tokens until the next refresh
    uint8_t[N_CONTEXTS] is_started
    uint32_t[2][MOST_TOKENS] shared  # counts over all contexts, for each member of a pair
    Context[N_CONTEXTS] contexts


cdef struct Strand:
    uint64_t state
    uint64_t history  # 32 times a running mean, or in pairs the last token's class
    uint8_t* words  # the next to read, or the last written
    uint8_t* end
    Py_ssize_t context


cdef void add_token(TokenModel* model, uint64_t base, int n_extra) noexcept nogil:
    cdef Token* token = &model.tokens[model.n_tokens]
    cdef int octave = n_bits_in((base >> 1) + (base & 1))
    expect(model.n_tokens < MOST_TOKENS)
    model.n_tokens += 1
    token.base, token.n_extra = base, n_extra
    token.kind = 2 - (base & 1) if base else 0
    token.size[0] = min(n_bits_in(base), 10)
    token.size[1] = min(2 * octave - <int>(base & 1), 10)


cdef void start_model(TokenModel* model) noexcept nogil:
    cdef int i
    memset(model.n_left, 0, sizeof(model.n_left))
    memset(model.is_started, 0, sizeof(model.is_started))
    for i in range(model.n_tokens):
        model.shared[0][i] = model.shared[1][i] = 1


cdef void refresh_context(
    TokenModel* model, Py_ssize_t number, int member, int part_bits
) noexcept nogil:
    """Set a context's frequencies from its own counts and, with a weight of 16, from all.

    The decoder also needs `first_token`, for parts of 2**part_bits slots. The encoder passes 0.
    """
    cdef Context* context = &model.contexts[number]
    cdef Interval* intervals = context.intervals
    cdef uint32_t* shared = model.shared[member]
    cdef uint32_t n_own = 0, n_shared = 0, start = 0, frequency, part = 0, stop
    cdef uint64_t own_weight, shared_weight
    cdef int n = model.n_tokens, i
    if not model.is_started[number]:
        model.is_started[number] = True
        memset(intervals, 0, n * sizeof(Interval))
        memset(context.counts, 0, n * sizeof(uint32_t))
    for i in range(n):
        context.counts[i] += intervals[i].n_fresh
        shared[i] += 8 * intervals[i].n_fresh
        n_own += context.counts[i]
        n_shared += shared[i]
    own_weight = (<uint64_t>((1 << FREQUENCY_BITS) - n) << 32) // (n_own + 16)
    shared_weight = 16 * own_weight // n_shared
    for i in range(n):
        frequency = 1 + ((context.counts[i] * own_weight + shared[i] * shared_weight) >> 32)
        intervals[i] = Interval(start, frequency, 0)
        start += frequency
    intervals[n - 1].frequency += (1 << FREQUENCY_BITS) - start
    model.n_left[number] = min(2 + n_own // 3, 4096)
    if part_bits:
        for i in range(n):
            stop = ((intervals[i].start + intervals[i].frequency - 1) >> part_bits) + 1
            memset(context.first_token + part, i, 32)  # the next tokens overwrite the excess
            if stop - part > 32:
                memset(context.first_token + part, i, stop - part)
            part = stop


cdef inline Context* context_for(
    TokenModel* model, const Strand* strand, int member, int part_bits
) noexcept nogil:
    cdef Py_ssize_t number = strand.context
    expect(0 <= number < N_CONTEXTS)
    if model.n_left[number] == 0:
        refresh_context(model, number, member, part_bits)
    model.n_left[number] -= 1
    return &model.contexts[number]


cdef inline void follow_token(
    Strand* strand, const Token* token, bint is_paired, int member
) noexcept nogil:
    """Choose the context of the strand's next token."""
    cdef uint64_t history = strand.history
    if is_paired:
        strand.history = token.size[member]
        strand.context = 121 * (1 - member) + 11 * history + token.size[member]
    else:
        history += 8 * token.base - (history >> 2)
        strand.history = history
        strand.context = 3 * (top_bit(history | 2) - 1) + token.kind


cdef inline void model_tokens(
    TokenModel* model, const uint8_t* tokens, Py_ssize_t n_rows, int n_strands, bint is_paired,
    uint32_t* intervals,
) noexcept nogil:
    """The encoder's forward pass: store each token's start and frequency, row by row."""
    cdef Strand[N_STRANDS] strands
    cdef Interval* interval
    cdef Py_ssize_t row, s, token
    cdef int member
    memset(strands, 0, sizeof(strands))
    for row in range(n_rows):
        member = row & is_paired
        for s in range(n_strands):
            token = tokens[s * n_rows + row]
            interval = &context_for(model, &strands[s], member, 0).intervals[token]
            memcpy(intervals + row * n_strands + s, interval, 4)
            interval.n_fresh += 1
            follow_token(&strands[s], &model.tokens[token], is_paired, member)


cdef void encode_strands(
    Strand* strands, int n_strands, const uint32_t* intervals, Py_ssize_t n_rows
) noexcept nogil:
    """The encoder's backward pass. Each strand's bytes end up from its `words` to its `end`."""
    cdef Strand* strand
    cdef uint64_t state, start, frequency
    cdef uint32_t word
    cdef Py_ssize_t row, s
    cdef int64_t is_full
    for row in range(n_rows - 1, -1, -1):
        for s in range(n_strands):
            strand, state = &strands[s], strands[s].state
            start, frequency = intervals[row * n_strands + s] & 0xFFFF, intervals[
                row * n_strands + s
            ] >> 16
            word, is_full = <uint32_t>state, state >> (64 - FREQUENCY_BITS) >= frequency
            memcpy(strand.words - 4, &word, 4)
            strand.words -= 4 * is_full
            state >>= 32 * is_full
            strand.state = ((state // frequency) << FREQUENCY_BITS) + state % frequency + start
    for s in range(n_strands):
        strand = &strands[s]
        while strand.state:
            start = min((n_bits_in(strand.state) + 7) // 8, 4)
            strand.words -= start
            memcpy(strand.words, &strand.state, start)
            strand.state >>= 32


cdef inline uint64_t refilled(Strand* strand, uint64_t state) noexcept nogil:
    cdef uint32_t word
    cdef uint64_t is_low = (state >> 32 == 0) & (strand.words < strand.end)
    memcpy(&word, strand.words, 4)
    strand.words += 4 * is_low
    return pick(is_low, (state << 32) | word, state)


cdef inline void decode_strands(
    TokenModel* model, Strand* given, Py_ssize_t n_rows, int n_strands, bint is_paired,
    uint8_t* tokens,
) noexcept nogil:
    cdef Strand[N_STRANDS] strands  # a copy, which no store of a token can alias
    cdef Context* context
    cdef Interval* interval
    cdef Py_ssize_t row, s, token
    cdef uint64_t state, slot
    cdef int member, part_bits = 5 if n_strands > 1 else 7
    memcpy(strands, given, n_strands * sizeof(Strand))
    for row in range(n_rows):
        member = row & is_paired
        for s in range(n_strands):
            context = context_for(model, &strands[s], member, part_bits)
            state = strands[s].state
            slot = state & ((1 << FREQUENCY_BITS) - 1)
            token = context.first_token[slot >> part_bits]
            while slot - context.intervals[token].start >= context.intervals[token].frequency:
                token += 1
            expect(token < model.n_tokens)
            interval = &context.intervals[token]
            state = interval.frequency * (state >> FREQUENCY_BITS) + slot - interval.start
            strands[s].state = refilled(&strands[s], state)
            interval.n_fresh += 1
            follow_token(&strands[s], &model.tokens[token], is_paired, member)
            tokens[s * n_rows + row] = token
    memcpy(given, strands, n_strands * sizeof(Strand))
