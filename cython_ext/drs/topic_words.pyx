# Topics' distributions over words, from their counts and priors.

from cython cimport floating


def word_probabilities(
    const double[:, ::1] counts,
    const double[:, ::1] priors,  # a row for each topic, or one for all
    double least,
    floating[:, ::1] probabilities,  # out
):
    """Each row is read from memory once, where NumPy would make three more tables."""
    cdef Py_ssize_t size = counts.shape[1], whole = size - size % LANES, topic, word, i
    cdef double sums[LANES]
    cdef double total, scale
    cdef const double* row
    cdef const double* prior
    with nogil:
        for topic in range(counts.shape[0]):
            row, prior, total = &counts[topic, 0], &priors[topic % priors.shape[0], 0], 0
            memset(sums, 0, sizeof(sums))
            for word in range(0, whole, 8):
                for i in range(LANES):
                    sums[i] += max(row[word + i] + prior[word + i], least)
            for word in range(whole, size):
                total += max(row[word] + prior[word], least)
            for i in range(LANES):
                total += sums[i]
            scale = 1 / total
            for word in range(size):
                probabilities[topic, word] = <floating>(max(row[word] + prior[word], least) * scale)
