# Which tokens the sampler never sees (see gensim_drs/core/background.py).

from libc.math cimport pow

cdef enum:
    TABLED_COUNTS = 64


cdef inline double due_of(double count, double power) noexcept nogil:
    return count if count <= 1 else min(count, 1 + (pow(count, power) - 1) / power)


def thin_counts(
    const int64_t[::1] offsets,
    const float[::1] counts,
    double power,
    double longest,
    float[::1] kept,  # out
):
    cdef double table[TABLED_COUNTS]
    cdef double length, shrinkage, owed = 0
    cdef int64_t paid = 0, left_out
    cdef Py_ssize_t document, entry, whole
    with nogil:
        for whole in range(TABLED_COUNTS):
            table[whole] = due_of(whole, power)
        for document in range(offsets.shape[0] - 1):
            length = 0
            for entry in range(offsets[document], offsets[document + 1]):
                whole = <Py_ssize_t>min(counts[entry], <float>TABLED_COUNTS - 1)
                kept[entry] = table[whole] if whole == counts[entry] else due_of(counts[entry], power)
                length += kept[entry]
            shrinkage = longest / length if length > longest else 1
            for entry in range(offsets[document], offsets[document + 1]):
                owed += max(counts[entry] - kept[entry] * shrinkage, 0.0)
                left_out, paid = <int64_t>owed - paid, <int64_t>owed
                kept[entry] = counts[entry] - min(left_out, <int64_t>counts[entry])
