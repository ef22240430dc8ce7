# Steps of clustering (see gensim_drs/core/start/clustering.py).

from libc.math cimport INFINITY, sqrt

cdef float[8] LANE_NUMBERS = [0, 1, 2, 3, 4, 5, 6, 7]


cdef inline float peak_of(const float* values, Py_ssize_t size) noexcept nogil:
    """There must be a whole vector of values. The last may overlap the one before it."""
    cdef vec peaks = v_load(values + size - LANES)
    cdef Py_ssize_t k
    for k in range(0, size - LANES, 8):
        peaks = v_max(peaks, v_load(values + k))
    return v_largest(peaks)


cdef inline Py_ssize_t place_of(float peak, const float* values, Py_ssize_t size) noexcept nogil:
    """The first place that holds the peak, found without a branch by its distance from the end."""
    cdef vec farthest = v_splat(1), distances
    cdef Py_ssize_t k, at
    for k in range(0, size, 8):
        at = min(k, size - LANES)
        distances = v_sub(v_splat(size - at), v_load(LANE_NUMBERS))
        farthest = v_max(farthest, v_where_at_most(v_splat(peak), v_load(values + at), distances))
    return size - <Py_ssize_t>v_largest(farthest)


def pick_nearest(
    float[:, ::1] cosines,  # overwritten
    int64_t[::1] labels,  # out
    float[::1] highest,  # out
    float[::1] seconds,  # out: the next highest; or None
):
    cdef Py_ssize_t count = cosines.shape[1], size = max(count, <Py_ssize_t>LANES), row, k
    cdef bint wants_seconds = seconds is not None
    cdef float few[LANES]
    cdef float* values
    with nogil:
        for row in range(cosines.shape[0]):
            values = &cosines[row, 0]
            if count < LANES:
                for k in range(LANES):
                    few[k] = values[k] if k < count else -INFINITY
                values = few
            highest[row] = peak_of(values, size)
            labels[row] = place_of(highest[row], values, size)
            if wants_seconds:
                values[labels[row]] = -INFINITY
                seconds[row] = peak_of(values, size)


def note_join_losses(
    const double[:, ::1] products,  # of the clusters' sums
    const double[::1] lengths,  # of those sums; negative for a cluster that is gone
    const double[::1] penalties,
    Py_ssize_t cluster,
    Py_ssize_t first,  # of the others
    double[:, ::1] losses,  # out: this cluster's cells above the diagonal
    double[::1] bounds,  # in and out: no loss in a row is lower
):
    """By how much the lengths of two sums exceed the length of their sum, plus the penalty."""
    cdef double own = products[cluster, cluster], square, loss
    cdef Py_ssize_t other, row
    for other in range(first, products.shape[0]):
        if other != cluster and lengths[other] >= 0:
            square = max(products[other, other] + own + 2 * products[cluster, other], 0)
            loss = lengths[other] + lengths[cluster] - sqrt(square) + penalties[other]
            row = min(cluster, other)
            losses[row, max(cluster, other)], bounds[row] = loss, min(bounds[row], loss)


cdef inline Py_ssize_t least_alive(
    const double* values, const double[::1] lengths, Py_ssize_t first
) noexcept:
    """The cluster from `first` on whose value is least, or -1 if all are gone."""
    cdef Py_ssize_t best = -1, cluster
    for cluster in range(first, lengths.shape[0]):
        if lengths[cluster] >= 0 and (best < 0 or values[cluster] < values[best]):
            best = cluster
    return best


def join_cheapest(
    double[:, ::1] products,  # in and out
    double[::1] lengths,  # in and out: at least two clusters are not gone
    const double[:, ::1] losses,
    double[::1] bounds,  # in and out
):
    """Add a cluster to the earlier one with which it loses least, and return (kept, gone)."""
    cdef Py_ssize_t kept, gone, other
    while True:
        kept = least_alive(&bounds[0], lengths, 0)
        gone = least_alive(&losses[kept, 0], lengths, kept + 1)
        # A bound that came from a cluster which has since changed is raised only when it is met.
        if gone >= 0 and not losses[kept, gone] > bounds[kept]:
            break
        bounds[kept] = losses[kept, gone] if gone >= 0 else INFINITY
    for other in range(lengths.shape[0]):
        products[kept, other] += products[gone, other]
    # Opposite sums can round to less than 0.
    products[kept, kept] = max(products[kept, kept] + products[kept, gone], 0)
    for other in range(lengths.shape[0]):
        products[other, kept] = products[kept, other]
    lengths[kept], lengths[gone] = sqrt(products[kept, kept]), -1
    return kept, gone
