# From a sample's counts to a model's (see gensim_drs/core/counts.py and background.py).
#
# A row is a word. `topic_sums` has the summed topics of the documents that use it.

from libc.math cimport pow


cdef inline double fixed_point(double count) noexcept nogil:
    """Round down, so that sums stay exact."""
    return <double><int64_t>(count * ONE) / ONE


cdef inline double sum_of(const double* values, Py_ssize_t size) noexcept nogil:
    cdef double sums[4]
    cdef Py_ssize_t k, i
    memset(sums, 0, sizeof(sums))
    for k in range(0, size - 3, 4):
        for i in range(4):
            sums[i] += values[k + i]
    for k in range(size - size % 4, size):
        sums[0] += values[k]
    return sums[0] + sums[1] + sums[2] + sums[3]


def spread_rare_words(
    double[:, ::1] counts,  # in and out
    const double[:, ::1] topic_sums,
    double rare,
):
    cdef Py_ssize_t size = counts.shape[1], word, k
    cdef double total, peak, least, shares, spread, scale, share
    with nogil:
        for word in range(counts.shape[0]):
            total, peak, shares = sum_of(&counts[word, 0], size), 0, 0
            for k in range(size):
                peak = max(peak, topic_sums[word, k])
            # Every document has a trace of every topic, which would fill the table.
            least = <int64_t>peak // 10
            for k in range(size):
                shares += topic_sums[word, k] * (topic_sums[word, k] >= least)
            spread = rare / max(total, rare) if peak else 0
            spread *= spread
            scale = spread * total / max(shares, 1)
            for k in range(size):
                share = topic_sums[word, k] * (topic_sums[word, k] >= least)
                counts[word, k] = fixed_point((1 - spread) * counts[word, k] + scale * share)


def settle_counts(
    double[:, ::1] counts,  # in and out
    const double[:, ::1] topic_sums,
    const double[::1] frequencies,
    double most_returned,
    double least_return,
    double sharpness,
):
    cdef Py_ssize_t size = counts.shape[1], word, k
    cdef double total, returned, share, count
    with nogil:
        for word in range(counts.shape[0]):
            total = max(sum_of(&topic_sums[word, 0], size), 1)
            returned = max(frequencies[word] - sum_of(&counts[word, 0], size), 0)
            returned = min(returned, most_returned)
            for k in range(size):
                share = topic_sums[word, k] / total
                count = share * returned * (share * returned >= least_return)
                if counts[word, k] > 0:
                    count += counts[word, k] * pow(share, sharpness)
                counts[word, k] = fixed_point(count)
