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
    const uint8_t[::1] is_gone,
    const double[::1] penalties,
    Py_ssize_t cluster,
    double[:, ::1] losses,  # out: this cluster's row and column
):
    """By how much the lengths of two sums exceed the length of their sum, plus the penalty."""
    cdef double own = products[cluster, cluster], square, loss
    cdef Py_ssize_t other
    for other in range(products.shape[0]):
        loss = INFINITY
        if other != cluster and not is_gone[other]:
            square = products[other, other]
            loss = sqrt(square) + sqrt(own) - sqrt(max(square + own + 2 * products[cluster, other], 0))
            loss += penalties[other]
        losses[cluster, other] = losses[other, cluster] = loss
