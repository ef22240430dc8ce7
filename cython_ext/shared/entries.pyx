# Sums, weights and copies of a packed corpus's entries.

from libc.math cimport log1pf


def sum_by_document(
    const int64_t[::1] offsets,
    const float[::1] counts,
    bint rounds_up,
    double[::1] sums,  # out
):
    cdef Py_ssize_t document, entry
    cdef int64_t whole, tokens
    cdef double total
    with nogil:
        for document in range(sums.shape[0]):
            total, tokens = 0, 0
            for entry in range(offsets[document], offsets[document + 1]):
                whole = <int64_t>counts[entry]
                total, tokens = total + counts[entry], tokens + whole + (whole < counts[entry])
            sums[document] = tokens if rounds_up else total


def dot_rows(
    const int64_t[::1] offsets,
    const int32_t[::1] words,
    const float[::1] counts,
    const double[::1] values,  # of each word
    double[::1] sums,  # out
):
    cdef Py_ssize_t document, entry
    cdef double total
    with nogil:
        for document in range(sums.shape[0]):
            total = 0
            for entry in range(offsets[document], offsets[document + 1]):
                total += counts[entry] * values[words[entry]]
            sums[document] = total


def copy_rows(
    const int64_t[::1] starts,
    const int32_t[::1] words,
    const float[::1] counts,
    const int64_t[::1] new_offsets,
    int32_t[::1] new_words,  # out
    float[::1] new_counts,  # out
):
    cdef Py_ssize_t row, size
    with nogil:
        for row in range(starts.shape[0]):
            size = new_offsets[row + 1] - new_offsets[row]
            if size:
                memcpy(&new_words[new_offsets[row]], &words[starts[row]], size * sizeof(int32_t))
                memcpy(&new_counts[new_offsets[row]], &counts[starts[row]], size * sizeof(float))


def sum_by_word(
    const int32_t[::1] words,
    const float[::1] counts,  # or None, for ones
    double[::1] sums,  # out, zeroed
):
    cdef bint has_counts = counts is not None
    cdef Py_ssize_t entry
    with nogil:
        for entry in range(words.shape[0]):
            sums[words[entry]] += counts[entry] if has_counts else 1


def weigh_log_counts(
    const int32_t[::1] words,
    const float[::1] counts,
    const float[::1] word_weights,
    float[::1] values,  # out: log(1 + count) × the word's weight
):
    cdef float logs[64]
    cdef Py_ssize_t entry, whole
    with nogil:
        for whole in range(64):
            logs[whole] = log1pf(whole)
        for entry in range(words.shape[0]):
            whole = <Py_ssize_t>min(counts[entry], <float>63)
            values[entry] = word_weights[words[entry]] * (
                logs[whole] if whole == counts[entry] else log1pf(counts[entry])
            )


def divide_rows(
    const int64_t[::1] offsets,
    const float[::1] divisors,
    float[::1] values,  # in and out
):
    cdef Py_ssize_t row, entry
    cdef float divisor
    with nogil:
        for row in range(divisors.shape[0]):
            divisor = divisors[row]
            for entry in range(offsets[row], offsets[row + 1]):
                values[entry] /= divisor
