# Decoding blocks. No input makes it leave its arrays, or take more than linear time.

cdef enum:
    LONGEST_BLOCK = 1 << 18


cdef struct Blocks:
    # An array folded to (outer, time, inner), with each series cut into n_parts blocks.
    Py_ssize_t n_parts
    Py_ssize_t n_blocks
    Py_ssize_t longest


cdef Blocks blocks_of(View view, Py_ssize_t n_parts, Py_ssize_t start, Py_ssize_t stop) except *:
    cdef const Py_ssize_t* shape = view.buffer.shape
    if not (1 <= n_parts <= shape[1] <= LONGEST_BLOCK * n_parts):
        raise ValueError("the blocks must hold from 1 to 2**18 samples")
    if not 0 <= start <= stop <= shape[0] * shape[2] * n_parts:
        raise ValueError("the range of blocks lies outside the array")
    return Blocks(n_parts, shape[0] * shape[2] * n_parts, (shape[1] - 1) // n_parts + 1)


cdef Samples block_at(View view, const Blocks* blocks, Py_ssize_t number) noexcept nogil:
    cdef Py_ssize_t series = number // blocks.n_parts, part = number % blocks.n_parts
    cdef Samples line = view.line(series // view.buffer.shape[2], series % view.buffer.shape[2])
    cdef Py_ssize_t length = line.n // blocks.n_parts, n_longer = line.n % blocks.n_parts
    cdef Py_ssize_t start = part * length + min(part, n_longer)
    return part_of(line, start, start + length + (part < n_longer))


cdef struct Decoder:
    SequenceSpace sequences
    uint64_t* runs  # of exceptions: the gap before each, and its length less 1
    uint64_t* run_codes
    uint64_t* corrections
    uint64_t* numbers
    int64_t* levels
    int64_t* spare
    uint32_t* history
    uint8_t* data


cdef size_t carve_decoder(Decoder* decoder, size_t memory, Py_ssize_t n, Py_ssize_t n_bytes):
    """Lay out the arrays for blocks of n samples and n_bytes, and return their end."""
    carve_sequences(&decoder.sequences, &memory, n)
    decoder.runs = <uint64_t*>carve(&memory, 2 * n, 8)
    decoder.run_codes = <uint64_t*>carve(&memory, n, 8)
    decoder.corrections = <uint64_t*>carve(&memory, n, 8)
    decoder.numbers = <uint64_t*>carve(&memory, 2 * n, 8)
    decoder.levels = <int64_t*>carve(&memory, n, 8)
    decoder.spare = <int64_t*>carve(&memory, n, 8)
    decoder.history = <uint32_t*>carve(&memory, n + N_STRANDS * (MOST_TAPS + 8), 4)
    decoder.data = <uint8_t*>carve(&memory, n_bytes, 1)
    return memory


cdef int read_levels(
    BitReader* reader, Decoder* decoder, CodingMode mode, int64_t step, Py_ssize_t n
) except -1 nogil:
    cdef SequenceSpace* space = &decoder.sequences
    cdef int64_t* levels = decoder.levels
    cdef int64_t* palette = decoder.spare
    cdef Py_ssize_t count, i
    cdef Forecast forecast
    if mode == AS_CONSTANT:
        memset(levels, 0, n * sizeof(int64_t))
    elif mode == AS_LINES:
        count = take_count(reader, n)
        read_sequence(reader, space, decoder.numbers, 2 * count, True)
        if not draw_links(decoder.numbers, count, step, levels, n):
            refuse_block()
    elif mode == BY_INTERPOLATION:
        read_list(reader, space, decoder.numbers, n)
        interpolate_levels(decoder.numbers, n, step, levels, decoder.spare, NULL, 0, 0)
    else:
        count = take_count(reader, n)
        if count:
            palette[0] = unzigzag(take_number(reader))
            read_list(reader, space, <uint64_t*>palette + 1, count - 1)
        for i in range(1, count):
            palette[i] = plus(palette[i - 1], plus(palette[i], 1))
        read_forecast(reader, n, &forecast)
        read_list(reader, space, <uint64_t*>levels, n)
        undo_forecast(levels, n, &forecast, decoder.history)
        for i in range(n if count else 0):
            if <uint64_t>levels[i] >= <uint64_t>count:
                refuse_block()
            levels[i] = palette[levels[i]]
    return 0


cdef int decode_block(BitReader* reader, Decoder* decoder, Samples block) except -1 nogil:
    cdef SequenceSpace* space = &decoder.sequences
    cdef Py_ssize_t n_runs = take_count(reader, block.n), n = block.n, n_after = block.n
    cdef Py_ssize_t done = 0, place = 0, run, stop, count, i
    cdef Scale scale = Scale(block.dtype, False, 0, 1.0)
    cdef Grid grid = Grid(0, 0, 1, 0)
    cdef bint is_corrected = False
    cdef const uint64_t* runs = decoder.runs
    cdef int64_t[BLOCK] codes
    cdef int64_t run_code = 0, step
    cdef CodingMode mode

    if n_runs:
        read_sequence(reader, space, decoder.runs, 2 * n_runs, True)
        read_list(reader, space, decoder.run_codes, n_runs)
    for run in range(n_runs):
        if runs[2 * run] >= <uint64_t>n_after or runs[2 * run + 1] >= n_after - runs[2 * run]:
            refuse_block()
        n_after -= runs[2 * run] + runs[2 * run + 1] + 1
        n -= runs[2 * run + 1] + 1
    if n:
        if is_float(block.dtype) and take_few_bits(reader, 1):
            scale = decimal_scale(block.dtype, unzigzag(take_count(reader, 600)))
            is_corrected = take_few_bits(reader, 1)
        elif is_float(block.dtype):
            scale.exponent = take_count(reader, 63)
        if is_corrected:
            read_list(reader, space, decoder.corrections, n)
        grid.origin = unzigzag(take_number(reader))
        grid.span = take_count(reader, INT64_MAX)
        if grid.span:
            grid.offset = unzigzag(take_number(reader))
        mode = <CodingMode>take_few_bits(reader, 2)
        step = take_number(reader) if mode != AS_CONSTANT else 0
        grid.step = step if mode == BY_FORECAST else 1  # the other modes apply it themselves
        read_levels(reader, decoder, mode, step, n)
    if (reader.position + 7) // 8 != reader.n_bytes:
        refuse_block()

    for run in range(n_runs + 1):
        stop = place + runs[2 * run] if run < n_runs else block.n
        while place < stop:
            count = min(stop - place, BLOCK)
            levels_to_codes(decoder.levels + done, count, grid, scale, codes)
            for i in range(count if is_corrected else 0):
                codes[i] = plus(codes[i], unzigzag(decoder.corrections[done + i]))
            transfer_codes(part_of(block, place, place + count), codes, True)
            place, done = place + count, done + count
        if run < n_runs:
            stop, run_code = place + runs[2 * run + 1] + 1, run_code ^ decoder.run_codes[run]
        while place < stop:
            count = min(stop - place, BLOCK)
            for i in range(count):
                codes[i] = run_code
            transfer_codes(part_of(block, place, place + count), codes, True)
            place += count
    return 0


def locate_blocks(const uint8_t[::1] data, Py_ssize_t n_blocks):
    """Return where each block starts and stops, as int64 of shape (n_blocks, 2).

    Each block but the last follows its size in bytes, in LEB128.
    """
    cdef Py_ssize_t place = 0, n_bytes = data.shape[0], size, block
    cdef int64_t[:, ::1] bounds
    cdef uint8_t byte
    cdef int shift
    if not 0 <= n_blocks <= n_bytes:
        refuse_block()
    bounds = result = empty((n_blocks, 2), "i8")
    for block in range(n_blocks):
        size, shift, byte = 0, 0, 128
        while byte >= 128 and block < n_blocks - 1:
            if place == n_bytes or shift > 21:
                refuse_block()
            byte = data[place]
            size, shift, place = size | (byte & 127) << shift, shift + 7, place + 1
        if block == n_blocks - 1:
            size = n_bytes - place
        if not 0 < size <= n_bytes - place:
            refuse_block()
        bounds[block, 0], bounds[block, 1] = place, place + size
        place += size
    return result


def decompress_blocks(
    const uint8_t[::1] data, const int64_t[:, ::1] bounds, out, Py_ssize_t n_parts,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Decode the blocks from `start` to `stop` into `out`, which is (outer, time, inner).

    `bounds` comes from `locate_blocks`. A block that does not decode is a ValueError.
    """
    cdef View view = view_of(out, 3, True)
    cdef Blocks blocks = blocks_of(view, n_parts, start, stop)
    cdef Scratch scratch = Scratch(NULL, 0)
    cdef Py_ssize_t n_bytes = 0, work = 0, block
    cdef Decoder decoder
    cdef BitReader reader
    if bounds.shape[0] != blocks.n_blocks or bounds.shape[1] != 2:
        raise ValueError("the bounds are not those of the array's blocks")
    for block in range(start, stop):
        if not 0 <= bounds[block, 0] <= bounds[block, 1] <= data.shape[0]:
            raise ValueError("a block lies outside the data")
        n_bytes = max(n_bytes, bounds[block, 1] - bounds[block, 0])
    reserve(&scratch, carve_decoder(&decoder, 0, blocks.longest, n_bytes) + 64)
    carve_decoder(&decoder, <size_t>scratch.data, blocks.longest, n_bytes)
    try:
        with nogil:
            for block in range(start, stop):
                reader = BitReader(decoder.data, bounds[block, 1] - bounds[block, 0], 0)
                memcpy(decoder.data, &data[0] + bounds[block, 0], reader.n_bytes)
                memset(decoder.data + reader.n_bytes, 0, 8)
                decode_block(&reader, &decoder, block_at(view, &blocks, block))
                poll_interrupt(&work, 8 * blocks.longest + 200)
    finally:
        free(scratch.data)
