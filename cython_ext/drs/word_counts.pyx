# Passes over a corpus whose documents have their topics.


def add_word_ratios(
    const int64_t[::1] offsets,
    const int32_t[::1] words,
    const float[::1] counts,
    const float[:, ::1] word_topics,
    const float[:, ::1] topics,  # without padding
    double[:, ::1] ratios,  # out, zeroed: times `word_topics`, each word's count in each topic
):
    cdef Py_ssize_t size = topics.shape[1], last = words.shape[0] - 1, row, entry, ahead, k, i
    cdef double[::1] scratch = np.empty(size)
    cdef double* shares = &scratch[0]
    cdef const float* chances
    cdef double* own
    cdef double sums[4]
    cdef double ratio
    with nogil:
        for row in range(topics.shape[0]):
            for k in range(size):
                shares[k] = topics[row, k]
            for entry in range(offsets[row], offsets[row + 1]):
                ahead = words[min(entry + 4, last)]
                for k in range(0, min(size, 32), 8):
                    prefetch(&word_topics[ahead, k])
                    prefetch(&ratios[ahead, k])
                chances, own = &word_topics[words[entry], 0], &ratios[words[entry], 0]
                memset(sums, 0, sizeof(sums))
                for k in range(size // 4):
                    for i in range(4):
                        sums[i] += shares[4 * k + i] * chances[4 * k + i]
                for k in range(size - size % 4, size):
                    sums[0] += shares[k] * chances[k]
                ratio = counts[entry] / (sums[0] + sums[1] + sums[2] + sums[3])
                for k in range(size):
                    own[k] += ratio * shares[k]


def measure_closeness(
    const int64_t[::1] offsets,
    const int32_t[::1] words,
    const float[::1] values,
    const float[::1] word_weights,
    const float[:, ::1] centres,  # rows of length 1
    const int64_t[::1] chosen,  # a centre for each document
    double[::1] cosines,  # out
):
    cdef Py_ssize_t row, entry
    cdef double product, squares
    cdef float weight
    with nogil:
        for row in range(cosines.shape[0]):
            product, squares = 0, 0
            for entry in range(offsets[row], offsets[row + 1]):
                weight = values[entry] * word_weights[words[entry]]
                product += weight * centres[chosen[row], words[entry]]
                squares += weight * weight
            cosines[row] = product / sqrt(squares + 1e-20)
