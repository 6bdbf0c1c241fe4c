# Coding a long sequence's tokens by tabled ANS, with stored frequencies.
#
# That decodes several times as fast as learning them. The sequence is cut into strands with a
# state each, so that the CPU can overlap their work. A token and its table decide the strand's
# next table, so one look-up gives the token, the next table and the next state.

cdef enum:
    N_TABLES = 48
    MOST_STATE_BITS = 12


cdef struct TokenRule:
    # For the encoder. From a state x it writes (x + bits_offset) >> 16 bits, and then goes to
    # the state at place + what is left of x.
    uint32_t bits_offset
    int32_t place


cdef struct AnsTables:
    # The decoder's entry for a state: bits to read | token << 6 | (next table, state) << 14.
    # The encoder's entries are states, in the order of their tokens.
    uint32_t[N_TABLES << MOST_STATE_BITS] entries
    uint32_t[N_TABLES * MOST_TOKENS] counts
    uint8_t[N_TABLES * MOST_TOKENS] successors
    TokenRule[N_TABLES * MOST_TOKENS] rules


cdef inline int next_table(const Alphabet* alphabet, int table, int token) noexcept nogil:
    """A table stands for a running mean of the tokens' sizes, and for the last token's kind."""
    cdef int level = max((table // 3 + n_bits_in(16 * token * token)) // 2, table // 3 - 1)
    return 3 * min(level, 15) + alphabet.kind[token]


cdef void spread_tokens(
    const uint32_t* roots, int n_tokens, int state_bits, uint32_t* frequencies, uint8_t* spread
) noexcept nogil:
    """Share the states among tokens by the squares of their roots, of which one is above 0."""
    cdef uint32_t n_states = 1 << state_bits, n_free = n_states, n_given = 0, place = 0
    cdef uint64_t total = 0
    cdef int commonest = 0, token
    for token in range(n_tokens):
        total += roots[token] * roots[token]
        n_free -= roots[token] > 0
        commonest = token if roots[token] > roots[commonest] else commonest
    for token in range(n_tokens):
        frequencies[token] = (roots[token] > 0) + (
            <uint64_t>n_free * roots[token] * roots[token] // total
        )
        n_given += frequencies[token]
    frequencies[commonest] += n_states - n_given
    for token in range(n_tokens):
        for _ in range(frequencies[token]):
            spread[place & (n_states - 1)] = token
            place += n_states // 8 * 5 + 3


cdef void write_table(
    BitWriter* writer, AnsTables* tables, int table, int n_tokens, int state_bits
) noexcept nogil:
    """Write the square roots of a table's counts, and set its rules and entries."""
    cdef uint32_t* roots = tables.counts + MOST_TOKENS * table
    cdef uint32_t[MOST_TOKENS] frequencies, places
    cdef uint8_t[1 << MOST_STATE_BITS] spread
    cdef uint32_t place = table << state_bits, state
    cdef int token, n_bits
    while n_tokens and roots[n_tokens - 1] == 0:
        n_tokens -= 1
    put_number(writer, n_tokens)
    if n_tokens == 0:
        return
    for token in range(n_tokens):
        roots[token] = <uint32_t>(sqrt(roots[token]) * 0.7 + 0.5)
        put_number(writer, zigzag(<int64_t>roots[token] - (roots[token - 2] if token > 1 else 0)))
    spread_tokens(roots, n_tokens, state_bits, frequencies, spread)
    for token in range(n_tokens):
        n_bits = state_bits - top_bit(frequencies[token] | 1)
        tables.rules[MOST_TOKENS * table + token] = TokenRule(
            (n_bits << 16) - (frequencies[token] << n_bits), <int32_t>(place - frequencies[token])
        )
        places[token], place = place, place + frequencies[token]
    for state in range(1 << state_bits):
        tables.entries[places[spread[state]]] = state + (1 << state_bits)
        places[spread[state]] += 1


cdef void count_in_tables(
    AnsTables* tables, const Alphabet* alphabet, const uint8_t* tokens, Py_ssize_t n_rows,
    uint16_t* cells,
) noexcept nogil:
    """Count the tokens, and store each one's place in the counts, row by row."""
    cdef size_t[N_STRANDS] current
    cdef size_t cell
    cdef Py_ssize_t row
    cdef int table, token, s
    memset(current, 0, sizeof(current))
    memset(tables.counts, 0, sizeof(tables.counts))
    for table in range(N_TABLES):
        for token in range(alphabet.n):
            tables.successors[MOST_TOKENS * table + token] = next_table(alphabet, table, token)
    for row in range(n_rows):
        for s in range(N_STRANDS):
            cell = MOST_TOKENS * current[s] + tokens[s * n_rows + row]
            cells[N_STRANDS * row + s], current[s] = cell, tables.successors[cell]
            tables.counts[cell] += 1


cdef bint merge_if_shorter(uint32_t* counts, int n_tokens) noexcept nogil:
    """Add all tables' counts to the first, unless they save more bits than they take."""
    cdef uint32_t[MOST_TOKENS] merged
    cdef double bits = 0
    cdef int table, token
    memset(merged, 0, sizeof(merged))
    for table in range(N_TABLES):
        bits += bits_for_counts(counts + MOST_TOKENS * table, n_tokens, 5)
        for token in range(n_tokens):
            merged[token] += counts[MOST_TOKENS * table + token]
    if bits < bits_for_counts(merged, n_tokens, 5):
        return False
    memcpy(counts, merged, sizeof(merged))
    return True


cdef void write_by_tables(
    BitWriter* writer, AnsTables* tables, const Alphabet* alphabet, uint8_t* tokens, Py_ssize_t n,
    uint16_t* cells,
) noexcept nogil:
    """A forward pass counts the tokens in their tables, and a backward pass codes them.

    The coded bits overwrite `cells` from the end.
    """
    cdef int state_bits = 10 + (alphabet.n > 48) + (alphabet.n > 120), table, s
    cdef Py_ssize_t n_rows = (n - 1) // N_STRANDS + 1, row
    cdef uint8_t* end = <uint8_t*>(cells + N_STRANDS * n_rows + 16)
    cdef uint8_t* at = end
    cdef uint64_t[N_STRANDS] states
    cdef uint64_t pending = 0, n_pending = 0, n_bits, top
    cdef const TokenRule* rule
    memset(tokens + n, 0, N_STRANDS)
    count_in_tables(tables, alphabet, tokens, n_rows, cells)
    cdef bint is_single = merge_if_shorter(tables.counts, alphabet.n)
    if is_single:
        state_bits = MOST_STATE_BITS
        for row in range(N_STRANDS * n_rows):
            cells[row] %= MOST_TOKENS
    put_few_bits(writer, state_bits - 9, 2)
    put_few_bits(writer, is_single, 1)
    for table in range(1 if is_single else N_TABLES):
        write_table(writer, tables, table, alphabet.n, state_bits)
    for s in range(N_STRANDS):
        states[s] = 1 << state_bits
    for row in range(n_rows - 1, -1, -1):
        for s in range(N_STRANDS - 1, -1, -1):
            rule = &tables.rules[cells[N_STRANDS * row + s]]
            n_bits = (<uint32_t>states[s] + rule.bits_offset) >> 16
            pending = (pending << n_bits) | (states[s] & ((<uint64_t>1 << n_bits) - 1))
            n_pending += n_bits
            states[s] = tables.entries[rule.place + <int64_t>(states[s] >> n_bits)]
            if s % 4 == 0:
                top = pending << 1 << (63 - n_pending)
                memcpy(at - 8, &top, 8)
                at, n_pending = at - (n_pending >> 3), n_pending & 7
    for s in range(N_STRANDS):
        put_bits(writer, states[s], state_bits)
    put_bits(writer, pending, n_pending)
    while at < end:
        memcpy(&top, at, 8)
        put_bits(writer, top, 8 * min(end - at, 7))
        at += 7


cdef int read_table(
    BitReader* reader, const Alphabet* alphabet, int table, bint is_single, int state_bits,
    uint32_t* entries,
) except -1 nogil:
    cdef int n_tokens = take_count(reader, alphabet.n), token, n_bits
    cdef uint32_t[MOST_TOKENS] roots, ranks
    cdef uint8_t[1 << MOST_STATE_BITS] spread
    cdef uint32_t[MOST_TOKENS] fixed  # the part of an entry that a token decides
    cdef uint32_t n_states = 1 << state_bits, state, rank
    if n_tokens == 0:
        memset(entries, 0, n_states * sizeof(uint32_t))
        return 0
    for token in range(n_tokens):
        roots[token] = unzigzag(take_count(reader, 2048)) + (roots[token - 2] if token > 1 else 0)
        if roots[token] > 1024:
            refuse_block()
        fixed[token] = 0 if is_single else next_table(alphabet, table, token)
        fixed[token] = token << 6 | (fixed[token] - 1) << state_bits << 14
    if roots[n_tokens - 1] == 0:
        refuse_block()
    spread_tokens(roots, n_tokens, state_bits, ranks, spread)
    for state in range(n_states):
        token = spread[state]
        rank, ranks[token] = ranks[token], ranks[token] + 1
        n_bits = state_bits - top_bit(rank)
        entries[state] = fixed[token] + n_bits + (rank << 14 << n_bits)
    return 0


cdef int read_by_tables(
    BitReader* reader, AnsTables* tables, const Alphabet* alphabet, uint8_t* tokens, Py_ssize_t n
) except -1 nogil:
    cdef int state_bits = 9 + take_few_bits(reader, 2), table, s
    cdef Py_ssize_t n_rows = (n - 1) // N_STRANDS + 1, row
    cdef uint64_t[N_STRANDS] states  # as places in `entries`
    cdef uint64_t bits = 0, entry
    cdef uint8_t* out
    cdef BitReader local
    cdef bint is_single = take_few_bits(reader, 1)
    for table in range(1 if is_single else N_TABLES):
        read_table(
            reader, alphabet, table, is_single, state_bits, tables.entries + (table << state_bits)
        )
    for s in range(N_STRANDS):
        states[s] = take_few_bits(reader, state_bits)
    local = reader[0]
    for row in range(n_rows):
        out = tokens + row
        for s in range(N_STRANDS):
            if s % 4 == 0:
                bits = peek_bits(&local)
            entry = tables.entries[states[s]]
            states[s] = (entry >> 14) + (bits & ((<uint64_t>1 << (entry & 63)) - 1))
            bits >>= entry & 63
            local.position += entry & 63
            out[0] = <uint8_t>(entry >> 6)
            out += n_rows
    reader[0] = local
    return 0
