# Ramer-Douglas-Peucker, for series, channels, polylines and tracks.
#
# The plain algorithm scans every sample of every chord. Here a long chord is searched in a tree
# that rules out most of its samples, and a short one is copied into a buffer, to be scanned
# together with thousands of others.
#
# Each file uses only those above it. To read from the top down, start at splitting.pxi.

# Distances
include "globe.pxi"     # longitude and latitude as places on a sphere
include "geometry.pxi"  # the keys by which a chord compares its samples
include "bounds.pxi"    # the greatest key within a box

# The input
include "curve.pxi"     # every layout as axes, read in place or copied
include "search.pxi"    # the state of one search, and scanning samples for it
include "box_tree.pxi"  # bounding boxes in the samples' order: the usual search
include "prepare.pxi"   # one pass that checks, builds the box tree and chooses scales

# Long chords
include "hulls.pxi"     # convex hulls, for a periodic series on a trend
include "precise.pxi"   # exact products, for samples beside a huge fill value
include "farthest.pxi"  # which search a chord gets, and the limit on the work

# Short chords
include "chord_buffer.pxi"  # where they wait
include "rounds.pxi"        # measuring many of one width
include "short.pxi"         # splitting them, from the widest down

# The algorithm
include "max_interval.pxi"  # the samples that max_interval adds
include "splitting.pxi"     # tolerances, budgets and rankings
include "imprecise.pxi"     # the links whose bound rounded times may break
