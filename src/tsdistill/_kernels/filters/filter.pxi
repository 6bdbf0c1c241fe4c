# The recurrence s = pole * s + y for a bank of complex poles, with every step written out.
#
# Time cannot be vectorised, so filters are: each sample advances a part of the bank, and a row of
# the result is written front to back. The state is double whatever the dtype of the result, because
# a float32 pole near the unit circle is another filter, and may be an unstable one.

cdef enum:
    BANK_PART = 240  # filters whose poles and states stay in the first-level cache
    NARROW = 2  # so few filters run faster one by one, with their state in registers

# Far below any signal, yet its product with a part of a pole is still a normal number.
cdef double FADED = 1e-280


cdef struct Complex:
    double re
    double im


cdef struct BankPart:
    double[BANK_PART] pole_re
    double[BANK_PART] pole_im
    double[BANK_PART] re
    double[BANK_PART] im


cdef inline Complex filter_step(
    double pole_re, double pole_im, double re, double im, double sample
) noexcept nogil:
    cdef Complex state
    state.re = pole_re * re + (sample - pole_im * im)
    state.im = pole_re * im + pole_im * re
    # In silence a state would sink into subnormal numbers, which are slow, and stay there.
    # The rule looks at this step alone, so the cuts between a stream's chunks cannot affect it.
    if sample == 0:
        state.re = 0 if fabs(state.re) < FADED else state.re
        state.im = 0 if fabs(state.im) < FADED else state.im
    return state


cdef inline void advance_one(
    BankPart* part, Py_ssize_t k, const double* samples, Py_ssize_t n_steps,
    real* out, Py_ssize_t out_step, bint is_complex,
) noexcept nogil:
    cdef double pole_re = part.pole_re[k], pole_im = part.pole_im[k]
    cdef Complex state = Complex(part.re[k], part.im[k])
    cdef Py_ssize_t t
    for t in range(n_steps):
        state = filter_step(pole_re, pole_im, state.re, state.im, samples[t])
        out[t * out_step] = <real>state.re
        if is_complex:
            out[t * out_step + 1] = <real>state.im
    part.re[k] = state.re
    part.im[k] = state.im


cdef inline void advance_all(
    BankPart* part, Py_ssize_t width, double sample, real* row, bint is_complex
) noexcept nogil:
    cdef Complex state
    cdef Py_ssize_t k
    for k in range(width):
        state = filter_step(part.pole_re[k], part.pole_im[k], part.re[k], part.im[k], sample)
        part.re[k] = state.re
        part.im[k] = state.im
        if is_complex:
            row[2 * k] = <real>state.re
            row[2 * k + 1] = <real>state.im
        else:
            row[k] = <real>state.re


cdef int filter_series(
    const Samples* series, const Complex* poles, Complex* states, Py_ssize_t width,
    real* out, Py_ssize_t out_step, bint is_complex, double safe, Py_ssize_t* work,
) except -1 nogil:
    """Run one part of the bank over one series. Return whether every sample was within `safe`."""
    cdef double[4 * BANK_PART + 8] memory
    cdef BankPart* part = <BankPart*>cache_aligned(memory)
    cdef double[BLOCK] spare
    cdef const double* samples
    cdef Py_ssize_t start = 0, count, t, k
    cdef bint is_safe = True
    expect(width <= BANK_PART)
    for k in range(width):
        part.pole_re[k] = poles[k].re
        part.pole_im[k] = poles[k].im
        part.re[k] = states[k].re if states else 0
        part.im[k] = states[k].im if states else 0
    while start < series.n:
        count = min(BLOCK, series.n - start)
        samples = read(series, start, count, spare)
        is_safe &= all_within(samples, count, safe)
        if width <= NARROW:
            for k in range(width):
                advance_one(part, k, samples, count, out + (k << is_complex), out_step, is_complex)
        else:
            for t in range(count):
                advance_all(part, width, samples[t], out + t * out_step, is_complex)
        out += count * out_step
        start += count
        poll_interrupt(work, count * (width + 4))
    if states:
        for k in range(width):
            states[k] = Complex(part.re[k], part.im[k])
    return is_safe


def run_filters(y, poles, states, out, bint is_complex, double safe):
    """Filter the rows of y into out, which is (rows, steps, filters) and may have gaps.

    Complex arrays come as pairs of reals. `states` is None to start from rest, or else holds
    (rows * filters) states, which are advanced in place. Returns whether all samples and starting
    states had magnitudes within `safe`; if not, the caller must look for NaN and overflow.
    """
    cdef View y_view = view_of(y, 2), pole_view = view_of(poles, 1), state_view
    cdef View out_view = view_of(out, 3, True)
    cdef Samples rows = y_view.along(0), series = y_view.along(1), out_rows = out_view.along(0)
    cdef Py_ssize_t n_filters = pole_view.along(0).n // 2, size = out_view.buffer.itemsize
    cdef Py_ssize_t out_step = out_view.along(1).stride // size
    cdef Py_ssize_t work = 0, row, part, first, width
    cdef const Complex* all_poles = <Complex*>pole_view.contiguous(FLOAT64, 2 * n_filters)
    cdef Complex* all_states = NULL
    cdef Complex* part_states = NULL
    cdef char* target
    cdef bint is_safe = True
    if rows.n == 0 or series.n == 0:
        return True
    if (
        out_view.dtype > FLOAT32 or out_rows.n != rows.n or out_view.along(1).n != series.n
        or out_view.along(2).n != n_filters << is_complex
        or (out_view.along(2).n > 1 and out_view.along(2).stride != size)
    ):
        raise ValueError("out does not have the type, shape or layout of the result")
    if states is not None:
        state_view = view_of(states, 1, True)
        all_states = <Complex*>state_view.contiguous(FLOAT64, 2 * rows.n * n_filters)
        is_safe = all_within(<double*>all_states, 2 * rows.n * n_filters, safe)
    with nogil:
        for row in range(rows.n):
            series.data = rows.data + row * rows.stride
            for part in range((n_filters + BANK_PART - 1) // BANK_PART):
                first = part * BANK_PART
                width = min(BANK_PART, n_filters - first)
                target = out_rows.data + row * out_rows.stride + (first << is_complex) * size
                if all_states:
                    part_states = all_states + row * n_filters + first
                if out_view.dtype == FLOAT32:
                    is_safe &= filter_series(
                        &series, all_poles + first, part_states, width,
                        <float*>target, out_step, is_complex, safe, &work,
                    )
                else:
                    is_safe &= filter_series(
                        &series, all_poles + first, part_states, width,
                        <double*>target, out_step, is_complex, safe, &work,
                    )
    return is_safe
