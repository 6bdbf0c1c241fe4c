# Where a chord splits: which search it gets, which channel decides, and the limit on the work.
#
# The box tree suits ordinary data, but prunes nothing when a periodic signal rides on a trend, or
# a path retraces itself. Such data also splits near the chord's ends, again and again, so the time
# would be quadratic. Each chord therefore inherits the cost of the searches that led to it, counted
# in scans of the chord, and two limits apply:
#
# - Past HULL_COST, a curve in the plane whose x never falls is searched in convex hulls.
# - Past MOST_WASTE, a chord that would split near an end splits in its middle half instead, as
#   introsort changes course. Whether it splits at all still depends on its farthest sample.
#
# Both costs depend on the chord's ancestors alone, so that a tolerance, a budget, a ranking and
# each of several threads all choose alike.

cdef enum:
    HULL_COST = 12
    MOST_WASTE = 12      # about twice what noise in five dimensions reaches
    HALVING_WORTH = 16   # the cost that is no waste if it halves a chord; past MOST_WASTE, only 1
    CHEAP_SEARCH = 16    # steps; a search that takes no more is never waste
    ALWAYS_PLAIN = 2048  # samples; a curve with no more always splits at its farthest

# What any other search counts for at least, so that a run of 30 lopsided ones reaches MOST_WASTE.
cdef double LEAST_COST = 0.4


cdef struct Split:
    # A chord, and once it is searched, the sample at which it splits.
    Py_ssize_t first
    Py_ssize_t last
    double box_cost  # of all searches of the box tree
    double waste     # the cost of all searches, less the worth of their splits
    double priority  # the greatest distance, in its channel's unit; before the search, the parent's
    Py_ssize_t place


cdef struct SplitFinder:
    # One thread's means of searching a prepared curve.
    const PreparedCurve* prepared
    Py_ssize_t* work
    int x_rises    # 1 if x never falls, -1 if it does, 0 until it matters
    Scratch hulls  # for each channel: over x, and over positions
    Py_ssize_t n_hulls


cdef int begin_finding(SplitFinder* finder, const PreparedCurve* prepared) noexcept nogil:
    cdef Py_ssize_t i
    finder.prepared, finder.x_rises = prepared, not prepared.is_polyline
    for i in range(finder.n_hulls):
        (<Hulls*>finder.hulls.data)[i].is_current = False
    return 0


cdef void free_finder(SplitFinder* finder) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(finder.n_hulls):
        free_hulls(<Hulls*>finder.hulls.data + i)
    free(finder.hulls.data)


cdef inline Split new_chord(Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    return Split(first, last, 0, 0, INFINITY, first)


cdef inline Split half_of(const Split* chord, bint is_right) noexcept nogil:
    cdef Py_ssize_t first = chord.place if is_right else chord.first
    cdef Py_ssize_t last = chord.last if is_right else chord.place
    cdef double worth = <double>(chord.last - chord.first) / (last - first) - 1
    worth *= 1 if chord.waste > MOST_WASTE else HALVING_WORTH
    return Split(first, last, chord.box_cost, larger(chord.waste - worth, 0), chord.priority, first)


cdef int find_split(SplitFinder* finder, Split* chord) except -1 nogil:
    """Return whether any channel is beyond its tolerance, and if so, set the place to split."""
    cdef const Curve* curve = &finder.prepared.curve
    cdef const BoxTree* boxes = &finder.prepared.boxes
    cdef bint is_surplus = chord.priority == 0  # a budget goes on splitting what is exact already
    cdef Py_ssize_t width = chord.last - chord.first, n_box_steps = 0, n_steps = 0
    cdef Py_ssize_t worst_channel = 0, channel
    cdef int64_t least_key
    cdef double distance, cost
    cdef const ChannelTolerance* tolerance
    cdef ChordSearch search
    chord.priority = -1
    for channel in range(curve.n_channels):
        tolerance = finder.prepared.tolerances + channel
        if tolerance.epsilon == INFINITY:
            continue
        poll_interrupt(finder.work, 128 * cost_of_key(curve.geometry))
        begin_search(&search, curve, channel, chord.first, chord.last, finder.work)
        if curve.n_channels > 1:
            distance = larger(tolerance.epsilon, chord.priority * tolerance.unit)
            ignore_nearer_than(&search, (distance - tolerance.rounding) / tolerance.unscale)
        least_key = search.key
        if width <= curve.short_width:
            scan_chord(&search)
        elif chord.box_cost > HULL_COST and suits_hulls(finder, &search):
            search_hulls(&search, hulls_for(finder, &search), boxes)
        else:
            search_boxes(&search, boxes, False)
            n_box_steps += search.n_steps
            if search.n_steps > CHEAP_SEARCH and suits_hulls(finder, &search):
                search.n_steps = 0  # no waste, since HULL_COST limits these
        if search.key == least_key:  # all its samples were ignored
            distance = -1
        elif is_surplus:
            distance = distance_found(&search) * tolerance.unscale
        else:
            distance = reliable_distance(&search, boxes, tolerance)
        n_steps += search.n_steps if search.n_steps > CHEAP_SEARCH else 0
        if distance > tolerance.epsilon and goes_first(
            distance / tolerance.unit, search.farthest, chord.priority, chord.place
        ):
            chord.priority, chord.place = distance / tolerance.unit, search.farthest
            worst_channel = channel
    chord.box_cost += <double>n_box_steps * SCAN_BLOCK / (width * curve.n_channels)
    if n_steps:
        cost = <double>n_steps * SCAN_BLOCK / (width * curve.n_channels)
        chord.waste += larger(cost, LEAST_COST)
    if chord.priority < 0:
        return False
    if chord.waste > MOST_WASTE and n_steps and width > WIDEST_SHORT_CHORD and (
        curve.n > ALWAYS_PLAIN
    ):
        split_in_middle_half(finder, chord, worst_channel)
    return True


cdef int split_in_middle_half(
    SplitFinder* finder, Split* chord, Py_ssize_t channel
) except -1 nogil:
    """Take the farthest sample there, which is as a rule a corner that must be kept anyway."""
    cdef Py_ssize_t quarter = (chord.last - chord.first) // 4
    cdef ChordSearch search
    if not chord.first + quarter < chord.place < chord.last - quarter:
        begin_search(&search, &finder.prepared.curve, channel, chord.first, chord.last, finder.work)
        search.first, search.last = chord.first + quarter, chord.last - quarter
        search.farthest = search.first + 1
        search_boxes(&search, &finder.prepared.boxes, False)
        chord.place = search.farthest
    return 0


cdef int suits_hulls(SplitFinder* finder, const ChordSearch* search) except -1 nogil:
    cdef const Curve* curve = search.curve
    if curve.geometry.n_axes > 2:
        return False
    if finder.x_rises == 0:
        finder.x_rises = 1 if find_step_back(&curve.x, finder.work) < 0 else -1
    return finder.x_rises > 0 and search.chord.dx > 0 and (
        curve.geometry.distance == VERTICAL or search.chord.length_squared > 0
    )


cdef Hulls* hulls_for(SplitFinder* finder, const ChordSearch* search) except NULL nogil:
    cdef Py_ssize_t n_hulls = 2 * search.curve.n_channels
    if finder.n_hulls == 0:
        memset(reserve(&finder.hulls, n_hulls * sizeof(Hulls)), 0, n_hulls * sizeof(Hulls))
        finder.n_hulls = n_hulls
    expect(finder.n_hulls == n_hulls)
    return <Hulls*>finder.hulls.data + 2 * search.channel + search.by_position
