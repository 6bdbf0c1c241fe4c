# Ramer-Douglas-Peucker, for series, channels, polylines and tracks.
#
# The plain algorithm scans every sample of every chord. This one keeps the same samples, but finds
# them in two quicker ways. A long chord is *searched*, in trees that rule out most of its samples.
# A short chord is *staged*, and scanned together with thousands of others.
#
# Each file uses only those above it. To read from the top down, start at splitting.pxi.

# Distances
include "globe.pxi"       # longitude and latitude as places on a sphere
include "geometry.pxi"    # the keys by which a chord compares its samples
include "bounds.pxi"      # the greatest key within a box

# The input
include "curve.pxi"       # every layout as axes, read in place or copied
include "search.pxi"      # the state of one search, and scanning samples for it
include "boxes.pxi"       # a tree of boxes, in the samples' order: the usual search
include "survey.pxi"      # one pass that checks, builds the boxes and chooses scales

# Long chords
include "hulls.pxi"       # convex hulls, for a periodic series on a trend
include "precise.pxi"     # exact products, for samples beside a huge fill value
include "farthest.pxi"    # which of these a chord gets

# Short chords
include "stage.pxi"       # where they wait
include "rounds.pxi"      # measuring many of one width
include "short.pxi"       # splitting them, from the widest down

# The algorithm
include "heartbeats.pxi"  # the samples that max_interval adds
include "splitting.pxi"   # tolerances, budgets and rankings
