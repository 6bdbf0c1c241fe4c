# Encoding blocks.
#
# A block's values become integer units, with a tolerance in those units. Each mode's bits are
# estimated from pieces of the block, and the likeliest modes are written in full. What would come
# back is then compared with the input, so that no promise rests on the analysis of rounding. If no
# mode keeps them all, the block is tried again with half the tolerance, and at last exactly.

from cpython.pyport cimport PY_SSIZE_T_MAX


cdef struct Encoder:
    SequenceSpace sequences
    Palette palette
    int64_t* loaded  # the block's codes
    int64_t* codes  # without the exceptions
    int64_t* items
    int64_t* levels
    int64_t* places  # of the levels in the palette
    int64_t* spare[2]
    uint64_t* residuals
    uint64_t* numbers
    int64_t* sample
    uint32_t* history
    uint8_t* draft
    uint8_t* best  # the shortest valid draft so far
    Py_ssize_t n_best
    double epsilon


cdef size_t carve_encoder(Encoder* encoder, size_t memory, Py_ssize_t n):
    """Lay out the arrays for blocks of n samples, and return their end."""
    cdef Py_ssize_t i
    carve_sequences(&encoder.sequences, &memory, n)
    encoder.palette.levels = <int64_t*>carve(&memory, min(n, LONGEST_PALETTE), 8)
    encoder.palette.table = <int32_t*>carve(&memory, 4 * min(n, LONGEST_PALETTE), 4)
    encoder.loaded = <int64_t*>carve(&memory, n, 8)
    encoder.codes = <int64_t*>carve(&memory, n, 8)
    encoder.items = <int64_t*>carve(&memory, n, 8)
    encoder.levels = <int64_t*>carve(&memory, n, 8)
    encoder.places = <int64_t*>carve(&memory, n, 8)
    for i in range(2):
        encoder.spare[i] = <int64_t*>carve(&memory, n, 8)
    encoder.residuals = <uint64_t*>carve(&memory, n, 8)
    encoder.numbers = <uint64_t*>carve(&memory, 2 * n, 8)
    encoder.sample = <int64_t*>carve(&memory, 3 * min(n, MOST_SAMPLED), 8)
    encoder.history = <uint32_t*>carve(&memory, n + FARTHEST_TAP, 4)
    # A number takes at most 10 bytes, a sample at most 3 numbers, and an alphabet under 2 kB.
    encoder.draft = <uint8_t*>carve(&memory, 30 * n + 16384, 1)
    encoder.best = <uint8_t*>carve(&memory, 30 * n + 16384, 1)
    return memory


cdef void write_exceptions(
    BitWriter* writer, Encoder* encoder, Py_ssize_t n, CodeRange inside, Units* units
) noexcept nogil:
    """Write the runs of codes outside the range, and give `units` the other codes."""
    cdef int64_t* loaded = encoder.loaded
    cdef uint64_t* runs = encoder.numbers
    cdef Py_ssize_t n_runs = 0, n_kept = 0, end = 0, i
    cdef int64_t last = 0
    for i in range(n if inside.n_outside else 0):
        if inside.least <= loaded[i] <= inside.greatest:
            encoder.codes[n_kept] = loaded[i]
            n_kept += 1
            continue
        if n_runs and i == end and loaded[i] == last:
            runs[2 * n_runs - 1] += 1
        else:
            runs[2 * n_runs], runs[2 * n_runs + 1] = i - end, 0
            encoder.residuals[n_runs] = loaded[i] ^ last
            n_runs += 1
        end, last = i + 1, loaded[i]
    units.codes = units.items = encoder.codes if n_runs else loaded
    units.n = n - inside.n_outside
    put_number(writer, n_runs)
    if n_runs:
        write_sequence(writer, &encoder.sequences, runs, 2 * n_runs, True)
        write_list(writer, &encoder.sequences, encoder.residuals, n_runs)


cdef void set_exact_range(Units* units) noexcept nogil:
    cdef CodeRange found = range_within(units.items, units.n, INT64_MIN, INT64_MAX)
    units.least, units.greatest, units.tolerance = found.least, found.greatest, 0
    units.lattice = lattice_of(units.items, units.n, units.least)


cdef void start_integers(
    BitWriter* writer, Encoder* encoder, Py_ssize_t n, double epsilon, bint is_time, Units* units
) noexcept nogil:
    """Write a block's fields up to its grid, and set its units. So do the next two functions.

    NaT is an exception, and under a tolerance so are the limits of a dtype of 16 bits or more.
    """
    cdef Dtype dtype = units.scale.dtype
    cdef int n_bits = 8 * itemsize_of(dtype)
    cdef int64_t lowest = INT64_MIN + is_time, highest = INT64_MAX
    cdef CodeRange inside
    if epsilon >= 1 and n_bits > 8 and not is_time:
        highest = (INT64_MAX >> (64 - n_bits - (UINT8 <= dtype < UINT64))) - 1
        lowest = INT64_MIN if dtype >= UINT8 else ~highest
    inside = range_within(encoder.loaded, n, lowest, highest)
    if epsilon >= 1 and not is_time:
        inside = without_fill_values(encoder.loaded, n, inside, dtype)
    write_exceptions(writer, encoder, n, inside, units)
    units.least, units.greatest = inside.least, inside.greatest
    units.lattice = lattice_of(units.items, units.n, units.least)
    if max(units.greatest, ~units.least) >> 62 == 0 or dtype == UINT64:
        units.tolerance = min(<uint64_t>smaller(epsilon, 2.0**53), span_of(units))
    if span_of(units) >> 62:
        units.tolerance = 0


cdef void start_exact_floats(
    BitWriter* writer, Encoder* encoder, Py_ssize_t n, Units* units
) noexcept nogil:
    cdef Scale scale = exact_scale(encoder.loaded, n, units.scale.dtype)
    cdef double limit = 2.0**50 / scale.power if scale.is_decimal else INFINITY
    cdef CodeRange inside = range_up_to(encoder.loaded, n, limit, scale.dtype)
    cdef int64_t* corrections = encoder.levels
    cdef int64_t any_bits = 0
    cdef Py_ssize_t i
    if not are_fill_values(encoder.loaded, n, inside, scale.dtype):
        scale.is_decimal, inside = False, range_up_to(encoder.loaded, n, INFINITY, scale.dtype)
    write_exceptions(writer, encoder, n, inside, units)
    n = units.n
    if n == 0:
        return
    codes_to_units(units.codes, n, &scale, encoder.items)
    units.items, units.scale = encoder.items, scale
    set_exact_range(units)
    put_few_bits(writer, scale.is_decimal, 1)
    put_number(writer, zigzag(scale.exponent) if scale.is_decimal else scale.exponent)
    if scale.is_decimal:
        memcpy(corrections, units.items, n * sizeof(int64_t))
        units_to_codes(corrections, n, scale)
        for i in range(n):
            corrections[i] = zigzag(minus(units.codes[i], corrections[i]))
            any_bits |= corrections[i]
        put_few_bits(writer, any_bits != 0, 1)
    if any_bits:
        write_list(writer, &encoder.sequences, <uint64_t*>corrections, n)


cdef bint start_rounded_floats(
    BitWriter* writer, Encoder* encoder, Py_ssize_t n, double epsilon, Units* units
) noexcept nogil:
    """Return False, having written nothing, if the floats are better coded exactly.

    The unit is a power of ten from 100 to 1,000 times under the tolerance. Data that was rounded
    to decimals then shows as a lattice.
    """
    cdef Dtype dtype = units.scale.dtype
    cdef bint is_single = dtype == FLOAT32
    cdef CodeRange inside = range_up_to(encoder.loaded, n, epsilon * 2.0**40, dtype)
    cdef double low, high, magnitude, spacing, in_units, error
    cdef int64_t[2] ends
    cdef Scale scale
    if inside.least >= inside.greatest or not are_fill_values(encoder.loaded, n, inside, dtype):
        return False
    inside = without_fill_values(encoder.loaded, n, inside, dtype)
    low, high = value_of_code(inside.least, dtype), value_of_code(inside.greatest, dtype)
    magnitude = larger(-low, high)
    epsilon = smaller(epsilon, larger(2 * (high - low), magnitude * 2.0**-40))
    if not (1e-30 if is_single else 1e-290) < epsilon < 1e300:
        return False
    spacing = magnitude * (2.0**-23 if is_single else 2.0**-50)  # covers the rounding of results
    if is_single and 1000 * spacing > epsilon:
        scale = exact_scale(encoder.loaded, n, dtype)
        if (0.5 / scale.power if scale.is_decimal else 0.25 * spacing) > epsilon:
            return False
    scale = decimal_scale(dtype, <int>(rough_log2(epsilon) * 0.30103 + 998.01) - 1000)
    if scaled_to_units(epsilon, scale.exponent, scale.power) < 99.9:
        scale = decimal_scale(dtype, scale.exponent - 1)
    ends[0] = nearest_integer(scaled_to_units(low, scale.exponent, scale.power))
    ends[1] = nearest_integer(scaled_to_units(high, scale.exponent, scale.power))
    units.least, units.greatest = ends[0], ends[1]
    units_to_codes(ends, 2, scale)
    if units.greatest - units.least < 3:
        return False

    write_exceptions(writer, encoder, n, inside, units)
    put_few_bits(writer, True, 1)
    put_number(writer, zigzag(scale.exponent))
    put_few_bits(writer, False, 1)
    error = codes_to_units(units.codes, units.n, &scale, encoder.items)
    units.items, units.scale = encoder.items, scale
    units.lattice = lattice_of(units.items, units.n, units.least)
    units.least += value_of_code(ends[0], dtype) < low
    units.greatest -= value_of_code(ends[1], dtype) > high
    # Errors of just epsilon are safe only where arithmetic is exact: in halves, on whole numbers.
    if not (
        error == 0 and nearest_whole(2 * epsilon) == 2 * epsilon and nearest_whole(low) == low
        and spacing < 0.25 and (scale.exponent >= 0 or units.lattice % <uint64_t>scale.power == 0)
    ):
        epsilon = larger(epsilon - spacing, 0.5 * epsilon) * (1 - 2.0**-20)
    in_units = scaled_to_units(epsilon, scale.exponent, scale.power)
    units.tolerance = <int64_t>(in_units - error)
    return True


cdef bint keeps_promises(
    const Units* units, const int64_t* levels, Grid grid, double epsilon
) noexcept nogil:
    """Whether the levels give values within epsilon, without bias, and in order if need be."""
    cdef int64_t[BLOCK + 1] back
    cdef double[BLOCK] errors
    cdef const int64_t* codes
    cdef const int64_t* items
    cdef int64_t n_faults = 0, bias = 0
    cdef Py_ssize_t start = 0, count, i
    cdef double in_parts = 1024 / epsilon
    while start < units.n:
        count, codes, items = min(BLOCK, units.n - start), units.codes + start, units.items + start
        levels_to_codes(levels + start, count, grid, units.scale, back + 1)
        if units.scale.dtype == FLOAT64:
            for i in range(count):
                errors[i] = float_of_code(back[i + 1], False) - float_of_code(codes[i], False)
        elif units.scale.dtype == FLOAT32:
            for i in range(count):
                errors[i] = float_of_code(back[i + 1], True) - float_of_code(codes[i], True)
        else:
            for i in range(count):
                errors[i] = <double>minus(back[i + 1], codes[i])
        for i in range(count):
            n_faults += not fabs(errors[i]) <= epsilon
            bias = plus(bias, nearest_integer(errors[i] * in_parts))
        for i in range(start == 0, count if units.keeps_order else 0):
            n_faults += (items[i - 1] <= items[i]) & (back[i] > back[i + 1])
        back[0], start = back[count], start + count
    return n_faults == 0 and fabs(<double>bias) <= 340.0 * units.n


cdef void write_grid(BitWriter* writer, Grid grid, CodingMode mode, int64_t step) noexcept nogil:
    put_number(writer, zigzag(grid.origin))
    put_number(writer, grid.span)
    if grid.span:
        put_number(writer, zigzag(grid.offset))
    put_few_bits(writer, mode, 2)
    if mode != AS_CONSTANT:
        put_number(writer, step)


cdef inline bint has_draft(const Encoder* encoder) noexcept nogil:
    return encoder.n_best < PY_SSIZE_T_MAX


cdef void keep_if_shorter(Encoder* encoder, const BitWriter* writer) noexcept nogil:
    cdef Py_ssize_t n_bytes = end_of_bytes(writer) - encoder.draft
    if n_bytes < encoder.n_best:
        encoder.n_best = n_bytes
        memcpy(encoder.best, encoder.draft, n_bytes)


cdef inline int64_t step_of_lines(const Units* units) noexcept nogil:
    """The tolerance, less what doubles may round off."""
    return units.tolerance - (span_of(units) >> 49)


cdef LinkSearch link_search_of(Encoder* encoder, const Units* units, int64_t anchor) noexcept nogil:
    """Rounding a line's points to units lets it pass nearly half a unit farther from a value."""
    cdef double inverse = 1.0 / step_of_lines(units)
    cdef double reach = 1 + 0.49 * inverse
    return LinkSearch(
        units.items, units.n, anchor, inverse, reach, 0.02 * units.n, units.keeps_order,
        <double*>encoder.spare[0], encoder.spare[1],
    )


cdef double estimate_lines(
    Encoder* encoder, const Units* units, int64_t anchor, const Pieces* pieces
) noexcept nogil:
    cdef LinkSearch search = link_search_of(encoder, units, anchor)
    cdef Py_ssize_t n_links = 0, piece
    search.n = pieces.length
    for piece in range(pieces.count):
        search.items = units.items + piece * pieces.stride
        n_links += search_links(
            search, nearest_whole(minus(search.items[0], anchor) * search.inverse),
            encoder.numbers + 2 * n_links,
        )
    # A link takes as long as a dozen samples of another mode, which a long block is charged for.
    return estimate_sequence(&encoder.sequences, encoder.numbers, 2 * n_links, True) * (
        1 + (0.7 * n_links / pieces.n if units.n >= LONG_BLOCK else 0)
    )


cdef void try_lines(
    BitWriter writer, Encoder* encoder, const Units* units, int64_t anchor
) noexcept nogil:
    cdef Grid grid = grid_around(units, anchor, 1)
    cdef LinkSearch search = link_search_of(encoder, units, anchor)
    cdef Py_ssize_t n_links = search_links(search, 0, encoder.numbers)
    if draw_links(encoder.numbers, n_links, step_of_lines(units), encoder.spare[0], units.n):
        if keeps_promises(units, encoder.spare[0], grid, encoder.epsilon):
            write_grid(&writer, grid, AS_LINES, step_of_lines(units))
            put_number(&writer, n_links)
            write_sequence(&writer, &encoder.sequences, encoder.numbers, 2 * n_links, True)
            keep_if_shorter(encoder, &writer)


cdef double estimate_interpolation(
    Encoder* encoder, const Units* units, const Pieces* pieces
) noexcept nogil:
    """Like passes of the pieces are put together, as they would be in the block."""
    cdef uint64_t* residuals = <uint64_t*>encoder.sample
    cdef Py_ssize_t n = pieces.length, piece, start, count
    cdef const int64_t* items
    for piece in range(pieces.count):
        items = units.items + piece * pieces.stride
        interpolate_levels(
            residuals, n, 2 * units.tolerance + 1, encoder.spare[0], encoder.spare[1], items,
            items[0],
        )
        start = 0
        while start < n:
            count = min(max(start, 1), n - start)
            memcpy(
                encoder.numbers + start * pieces.count + piece * count, residuals + start, 8 * count
            )
            start += count
    return estimate_list(&encoder.sequences, encoder.numbers, pieces.n)


cdef void try_interpolation(
    BitWriter writer, Encoder* encoder, const Units* units, int64_t anchor
) noexcept nogil:
    cdef Grid grid = grid_around(units, anchor, 1)
    cdef int64_t spacing = 2 * units.tolerance + 1
    interpolate_levels(
        encoder.numbers, units.n, spacing, encoder.spare[0], encoder.spare[1], units.items, anchor
    )
    if keeps_promises(units, encoder.spare[0], grid, encoder.epsilon):
        write_grid(&writer, grid, BY_INTERPOLATION, spacing)
        write_list(&writer, &encoder.sequences, encoder.numbers, units.n)
        keep_if_shorter(encoder, &writer)


cdef void set_palette_gaps(Encoder* encoder) noexcept nogil:
    cdef const int64_t* levels = encoder.palette.levels
    cdef Py_ssize_t i
    for i in range(encoder.palette.n - 1):
        encoder.numbers[i] = minus(minus(levels[i + 1], levels[i]), 1)


cdef struct Plan:
    # To code a block by a forecast.
    const int64_t* values  # its levels, or their places in the palette
    Py_ssize_t n_palette
    Forecast forecast
    double palette_bits  # estimates, on the scale of the pieces
    double bits


cdef Plan plan_differences(
    Encoder* encoder, const int64_t* values, Py_ssize_t period, const Pieces* pieces
) noexcept nogil:
    cdef Plan plan
    memset(&plan, 0, sizeof(Plan))
    plan.values, plan.forecast.period = values, period
    gather_pieces(values, pieces, encoder.sample)
    plan.bits = choose_differences(&encoder.sequences, encoder.sample, pieces, &plan.forecast)
    return plan


cdef void add_palette(
    Encoder* encoder, Plan* plan, Py_ssize_t n, const Pieces* pieces
) noexcept nogil:
    """Code the levels' places in a palette instead, if that helps."""
    cdef Palette* palette = &encoder.palette
    cdef Plan other
    gather_pieces(encoder.levels, pieces, encoder.sample)
    if not has_holes(palette, encoder.sample, pieces.n, encoder.sample + pieces.n):
        return
    if not collect_levels(palette, encoder.levels, n, encoder.places):
        return
    sort_palette(palette, encoder.places, n, encoder.spare[0], encoder.spare[1])
    other = plan_differences(encoder, encoder.places, 0, pieces)
    set_palette_gaps(encoder)
    other.n_palette, other.palette_bits = palette.n, pieces.n * (
        64 + estimate_list(&encoder.sequences, encoder.numbers, palette.n - 1)
    ) / n
    other.bits += other.palette_bits
    if other.bits < plan.bits:
        plan[0] = other


cdef const int64_t* differences_of(
    Encoder* encoder, const int64_t* values, Py_ssize_t n, const Forecast* forecast
) noexcept nogil:
    """Take the forecast's differences at lag 1, and its drift. `values` may be in spare[1]."""
    cdef int n_passes = max(forecast.n_differences, 1), k
    for k in range(n_passes):
        take_differences(
            values, n, 1 if forecast.n_differences else n,
            forecast.drift if k == n_passes - 1 else 0, encoder.spare[k & 1],
        )
        values = encoder.spare[k & 1]
    return values


cdef void add_taps(
    Encoder* encoder, Plan* plan, Py_ssize_t n, const Pieces* pieces, double rival_bits
) noexcept nogil:
    """Add linear prediction to the plan if that helps. If so, the residuals are set."""
    cdef Forecast forecast = plan.forecast
    cdef const int64_t* differences
    cdef double saved, bits
    if n < 64 or plan.bits < 0.3 * pieces.n:
        return
    gather_pieces(plan.values, pieces, encoder.sample)
    saved = choose_input_of_taps(encoder.sample, pieces, &forecast)
    differences = differences_of(encoder, plan.values, n, &forecast)
    saved += fit_taps(differences, n, pieces, <double*>encoder.sample, &forecast)
    if saved < 0.005 * plan.bits or plan.bits - saved > rival_bits:
        return
    if not subtract_predictions(differences, n, &forecast, encoder.history, encoder.residuals):
        return
    gather_pieces(encoder.residuals, pieces, encoder.sample)
    bits = estimate_list(&encoder.sequences, <uint64_t*>encoder.sample, pieces.n)
    bits += plan.palette_bits + (9.0 * n_taps_of(&forecast) + 12) * pieces.n / n
    if bits < plan.bits:
        plan.forecast, plan.bits = forecast, bits


cdef void write_plan(
    BitWriter writer, Encoder* encoder, Py_ssize_t n, Grid grid, const Plan* plan
) noexcept nogil:
    """With taps, the residuals must be set already."""
    cdef uint64_t* residuals = encoder.residuals
    cdef const int64_t* differences
    cdef Py_ssize_t i
    if n_taps_of(&plan.forecast) == 0:
        differences = differences_of(encoder, plan.values, n, &plan.forecast)
        for i in range(n):
            residuals[i] = zigzag(differences[i])
    write_grid(&writer, grid, BY_FORECAST, grid.step)
    put_number(&writer, plan.n_palette)
    if plan.n_palette:
        put_number(&writer, zigzag(encoder.palette.levels[0]))
        set_palette_gaps(encoder)
        write_list(&writer, &encoder.sequences, encoder.numbers, plan.n_palette - 1)
    write_forecast(&writer, &plan.forecast)
    write_list(&writer, &encoder.sequences, residuals, n)
    keep_if_shorter(encoder, &writer)


cdef void try_period(
    BitWriter writer, Encoder* encoder, Py_ssize_t n, Grid grid, Plan plan, Py_ssize_t period
) noexcept nogil:
    cdef Pieces pieces = pieces_of(n)
    cdef Py_ssize_t n_palette = plan.n_palette
    take_differences(plan.values, n, period, 0, encoder.spare[1])
    plan = plan_differences(encoder, encoder.spare[1], period, &pieces)
    plan.n_palette = n_palette
    write_plan(writer, encoder, n, grid, &plan)


cdef void try_modes(BitWriter writer, Encoder* encoder, const Units* units) noexcept nogil:
    """Write the rest of the block in each mode that may be the shortest."""
    cdef Py_ssize_t n = units.n, period
    cdef Pieces pieces = pieces_of(n)
    cdef int64_t median = rough_median(units.items, n)
    cdef double lines = INFINITY, interpolation = INFINITY, limit
    gather_pieces(units.items, &pieces, encoder.sample)
    cdef Grid grid = rounding_grid(units, median, encoder.sample, pieces.n)
    round_to_levels(units, grid, encoder.levels)
    cdef Plan plan = plan_differences(encoder, encoder.levels, 0, &pieces)
    if span_of(units) >> 48 < <uint64_t>units.tolerance:
        if plan.bits < 1.6 * pieces.n:
            lines = estimate_lines(encoder, units, median, &pieces)
        if plan.bits < 2.5 * pieces.n and span_of(units) >> 48 == 0:
            interpolation = estimate_interpolation(encoder, units, &pieces)
    add_palette(encoder, &plan, n, &pieces)
    add_taps(encoder, &plan, n, &pieces, smaller(lines, interpolation))
    # Small estimates are the roughest, and their modes are quick to write.
    limit = smaller(plan.bits, smaller(lines, interpolation)) + 200
    if lines <= limit:
        try_lines(writer, encoder, units, median)
    if interpolation <= limit:
        try_interpolation(writer, encoder, units, median)
    period = find_period(encoder.levels, n)
    if plan.bits <= limit or period or not has_draft(encoder):
        if units.tolerance == 0 or keeps_promises(units, encoder.levels, grid, encoder.epsilon):
            write_plan(writer, encoder, n, grid, &plan)
            if period:
                try_period(writer, encoder, n, grid, plan, period)
    if limit < lines < INFINITY and not has_draft(encoder):
        try_lines(writer, encoder, units, median)


cdef bint is_sorted_block(const int64_t* items, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(1, n):
        if items[i] < items[i - 1]:
            return False
    return True


cdef void encode_block(
    Encoder* encoder, Samples block, double epsilon, bint is_time
) noexcept nogil:
    """Leave the block's bytes in `encoder.best`. The samples are read once."""
    cdef BitWriter writer
    cdef Units units
    cdef int attempt = 0
    transfer_codes(block, encoder.loaded, False)
    encoder.epsilon, encoder.n_best = epsilon, PY_SSIZE_T_MAX
    while not has_draft(encoder):
        writer = BitWriter(encoder.draft, 0, 0)
        units.scale, units.tolerance = Scale(block.dtype, False, 0, 1.0), 0
        if not is_float(block.dtype):
            start_integers(&writer, encoder, block.n, epsilon, is_time, &units)
        elif epsilon == 0 or not start_rounded_floats(&writer, encoder, block.n, epsilon, &units):
            start_exact_floats(&writer, encoder, block.n, &units)
        if units.n and units.least < units.greatest:
            units.keeps_order = is_time or is_sorted_block(units.items, units.n)
            try_modes(writer, encoder, &units)
        else:
            if units.n:
                write_grid(&writer, Grid(units.least, 0, 1, 0), AS_CONSTANT, 0)
            keep_if_shorter(encoder, &writer)
        attempt += 1
        epsilon = epsilon / 2 if attempt < 4 else 0


def compress_blocks(
    values, const double[::1] tolerances, bint is_time, Py_ssize_t n_parts, Py_ssize_t start,
    Py_ssize_t stop,
):
    """Encode the blocks from `start` to `stop` of `values`, which is (outer, time, inner).

    Each series has its tolerance, and is cut into n_parts blocks. Times are passed as int64.
    Return uint8: each block after its size in LEB128, which the last of the array goes without.
    """
    cdef View view = view_of(values, 3)
    cdef Blocks blocks = blocks_of(view, n_parts, start, stop)
    cdef GrowingArray out = growing_array("u1")
    cdef Scratch scratch = Scratch(NULL, 0)
    cdef Py_ssize_t work = 0, block, size
    cdef Encoder encoder
    if tolerances.shape[0] * n_parts != blocks.n_blocks:
        raise ValueError("the kernel takes one tolerance for each series")
    reserve(&scratch, carve_encoder(&encoder, 0, blocks.longest) + 64)
    carve_encoder(&encoder, <size_t>scratch.data, blocks.longest)
    try:
        with nogil:
            for block in range(start, stop):
                encode_block(
                    &encoder, block_at(view, &blocks, block), tolerances[block // n_parts], is_time
                )
                size = encoder.n_best if block < blocks.n_blocks - 1 else 0
                while size:
                    (<uint8_t*>out.room_for(1))[0] = size & 127 | (size > 127) << 7
                    out.n, size = out.n + 1, size >> 7
                memcpy(out.room_for(encoder.n_best), encoder.best, encoder.n_best)
                out.n += encoder.n_best
                poll_interrupt(&work, 20 * blocks.longest + 2000)
    finally:
        free(scratch.data)
    return out.release()
