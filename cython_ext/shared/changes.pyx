# Changes to the counts in whole tokens, which take half the bytes of the counts themselves.


def count_moves(
    const int32_t[::1] words,
    const uint16_t[::1] before,
    const uint16_t[::1] after,
    int32_t[:, ::1] changes,  # in and out
):
    cdef Py_ssize_t token
    with nogil:
        for token in range(words.shape[0]):
            changes[words[token], before[token]] -= 1
            changes[words[token], after[token]] += 1


def add_changes(
    const int64_t[:, ::1] counts,
    const int32_t[:, ::1] changes,
    int64_t[:, ::1] changed,  # out
    int64_t[::1] totals,  # out, zeroed
):
    cdef Py_ssize_t word, k
    with nogil:
        for word in range(counts.shape[0]):
            for k in range(counts.shape[1]):
                changed[word, k] = counts[word, k] + <int64_t>changes[word, k] * ONE
                totals[k] += changed[word, k]
