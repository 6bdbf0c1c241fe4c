# Where a chord splits: which search it gets, and which channel decides.
#
# Boxes suit ordinary data, but prune nothing when a periodic signal rides on a trend, or a path
# retraces itself. So each chord carries a *debt*: how often its samples were, in effect, scanned
# on the way to it. Past the price of hulls or cells it turns to them, which bounds the total work.
# Hulls round in their own way. The debt therefore depends on the chord's ancestors alone, so that
# a tolerance, a budget, a ranking and each of several threads all choose alike.

cdef enum:
    PRICE_OF_TREES = 12  # in scans of every sample


cdef struct Split:
    # A chord, and once it is searched, its farthest sample.
    Py_ssize_t first
    Py_ssize_t last
    double debt
    double priority  # that sample's distance in its channel's unit; before, the parent's
    Py_ssize_t place


cdef struct Finder:
    # One thread's means of searching a surveyed curve.
    const Survey* survey
    Py_ssize_t* work
    int x_rises                # 1 if x never falls, -1 if it does, 0 until it matters
    Py_ssize_t n_steps         # in all searches of boxes
    double n_searched          # the widths of their chords
    Py_ssize_t price_of_cells  # the steps after which cells get their turn
    Scratch hulls              # for each channel: over x, and over positions
    Py_ssize_t n_hulls
    Cells cells


cdef int begin_finding(Finder* finder, const Survey* survey) noexcept nogil:
    cdef Py_ssize_t i
    finder.survey, finder.x_rises = survey, not survey.is_polyline
    finder.n_steps = finder.n_searched = finder.cells.n_cells = 0
    finder.price_of_cells = PRICE_OF_TREES * survey.curve.n // SCAN_BLOCK
    for i in range(finder.n_hulls):
        (<Hulls*>finder.hulls.data)[i].is_current = False
    return 0


cdef void free_finder(Finder* finder) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(finder.n_hulls):
        free_hulls(<Hulls*>finder.hulls.data + i)
    free(finder.hulls.data)
    free_cells(&finder.cells)


cdef inline Split new_chord(Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    return Split(first, last, 0, INFINITY, first)


cdef inline Split left_of(const Split* chord) noexcept nogil:
    return Split(chord.first, chord.place, chord.debt, chord.priority, chord.first)


cdef inline Split right_of(const Split* chord) noexcept nogil:
    return Split(chord.place, chord.last, chord.debt, chord.priority, chord.place)


cdef int find_split(Finder* finder, Split* chord) except -1 nogil:
    """Return whether any channel strays beyond its tolerance, and note the worst one's sample."""
    cdef const Curve* curve = &finder.survey.curve
    cdef const Boxes* boxes = &finder.survey.boxes
    cdef bint is_surplus = chord.priority == 0  # a budget goes on splitting what is exact already
    cdef Py_ssize_t width = chord.last - chord.first, n_steps = 0, channel
    cdef double distance
    cdef const Gauge* gauge
    cdef ChordSearch search
    chord.priority = -1
    for channel in range(curve.n_channels):
        gauge = finder.survey.gauges + channel
        if gauge.epsilon == INFINITY:
            continue
        begin_search(&search, curve, channel, chord.first, chord.last, finder.work)
        if curve.n_channels > 1:
            distance = larger(gauge.epsilon, chord.priority * gauge.unit) - gauge.blur
            ignore_nearer_than(&search, distance / gauge.unscale)
        if width <= curve.short_width:
            scan_chord(&search)
        elif chord.debt <= PRICE_OF_TREES or not search_trees(finder, &search):
            search_boxes(&search, boxes, False)
            n_steps, finder.n_searched = n_steps + search.n_steps, finder.n_searched + width
        if is_surplus:
            distance = distance_found(&search) * gauge.unscale
        else:
            distance = settled_distance(&search, boxes, gauge)
        if distance > gauge.epsilon and outdoes(
            distance / gauge.unit, search.farthest, chord.priority, chord.place
        ):
            chord.priority, chord.place = distance / gauge.unit, search.farthest
        poll_interrupt(finder.work, 128 * effort_of(curve.geometry))
    finder.n_steps += n_steps
    chord.debt += <double>n_steps * SCAN_BLOCK / (width * curve.n_channels)
    return chord.priority >= 0


cdef int search_trees(Finder* finder, ChordSearch* search) except -1 nogil:
    """Search hulls or cells, and return whether either suits the chord."""
    cdef const Curve* curve = search.curve
    cdef const Chord* chord = &search.chord
    cdef double width = search.last - search.first
    if curve.geometry.n_axes == 2 and finder.x_rises == 0:
        finder.x_rises = 1 if find_step_back(&curve.x, finder.work) < 0 else -1
    if curve.geometry.n_axes == 2 and finder.x_rises > 0 and chord.dx > 0 and (
        curve.geometry.distance == VERTICAL or chord.length_squared > 0
    ):
        search_hulls(search, hulls_for(finder, search), &finder.survey.boxes)
        return True
    # Cells cover the whole curve: it must have paid for them, and the chord be no thin slice of it.
    if not finder.survey.is_polyline or finder.n_steps <= finder.price_of_cells or (
        width * width <= curve.n
    ):
        return False
    search_cells(search, &finder.cells)
    if search.n_steps / width > finder.n_steps / finder.n_searched:  # boxes did better
        finder.price_of_cells = finder.n_steps + 8 * search.n_steps
    return True


cdef Hulls* hulls_for(Finder* finder, const ChordSearch* search) except NULL nogil:
    cdef Py_ssize_t n_hulls = 2 * search.curve.n_channels
    if finder.n_hulls == 0:
        memset(reserve(&finder.hulls, n_hulls * sizeof(Hulls)), 0, n_hulls * sizeof(Hulls))
        finder.n_hulls = n_hulls
    expect(finder.n_hulls == n_hulls)
    return <Hulls*>finder.hulls.data + 2 * search.channel + search.by_position
