# Topics' distributions over words, from their counts and priors.

from cython cimport floating


cdef inline double parameter(
    const double* counts, const double* prior, bint is_even, double least, Py_ssize_t word
) noexcept nogil:
    return max(counts[word] + prior[0 if is_even else word], least)


cdef inline double total_of(
    const double* counts, const double* prior, bint is_even, double least, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t whole = size - size % LANES, word, i
    cdef double sums[LANES]
    cdef double total = 0
    memset(sums, 0, sizeof(sums))
    for word in range(0, whole, 8):
        for i in range(LANES):
            sums[i] += parameter(counts, prior, is_even, least, word + i)
    for word in range(whole, size):
        total += parameter(counts, prior, is_even, least, word)
    for i in range(LANES):
        total += sums[i]
    return total


cdef inline void normalise(
    const double* counts, const double* prior, bint is_even, double least, Py_ssize_t size,
    floating* probabilities,  # out
) noexcept nogil:
    cdef double scale = 1 / total_of(counts, prior, is_even, least, size)
    cdef Py_ssize_t first, word
    for first in range(0, size, 128):
        for word in range(first, first + 128, 8):
            prefetch_for_later(counts + size + word)  # the next topic's
        for word in range(first, min(first + 128, size)):
            probabilities[word] = <floating>(parameter(counts, prior, is_even, least, word) * scale)


def word_probabilities(
    const double[:, ::1] counts,
    const double[:, ::1] priors,  # a row for each topic or one for all, and likewise for words
    double least,
    floating[:, ::1] probabilities,  # out
):
    """Each row is read from memory once, where NumPy would make three more tables."""
    cdef Py_ssize_t size = counts.shape[1], topic
    cdef const double* prior
    cdef double even
    with nogil:
        for topic in range(counts.shape[0]):
            prior = &priors[topic % priors.shape[0], 0]
            if priors.shape[1] == 1:
                even = prior[0]  # which no store can change
                normalise(&counts[topic, 0], &even, True, least, size, &probabilities[topic, 0])
            else:
                normalise(&counts[topic, 0], prior, False, least, size, &probabilities[topic, 0])


def top_words(
    const double[::1] counts,
    const double[::1] prior,  # for each word, or one for all
    double least,
    int64_t[::1] words,  # out, zeroed: a few, likeliest first, and with ties in order of id
    double[::1] probabilities,  # likewise
):
    cdef Py_ssize_t size = counts.shape[0], last = words.shape[0] - 1, word, place
    cdef bint is_even = prior.shape[0] == 1
    cdef double total, value, to_beat = 0
    if is_even:
        total = total_of(&counts[0], &prior[0], True, least, size)
    else:
        total = total_of(&counts[0], &prior[0], False, least, size)
    for word in range(size):
        value, place = parameter(&counts[0], &prior[0], is_even, least, word), last
        if value > to_beat:
            while place and value > probabilities[place - 1]:
                words[place], probabilities[place] = words[place - 1], probabilities[place - 1]
                place -= 1
            words[place], probabilities[place] = word, value
            to_beat = probabilities[last]
    for place in range(last + 1):
        probabilities[place] *= 1 / total
