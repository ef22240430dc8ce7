# Lay tokens out in blocks of words (see guided_topics/core/tokens.py), and count them.

cdef enum:
    # Token weights are fixed-point integers, so that sums of them are exact in any order.
    ONE = 1 << 24

TOKEN_WEIGHT = ONE


cdef inline int64_t weight_of(const uint32_t* weights, int64_t token) noexcept nogil:
    return ONE if weights == NULL else weights[token]


cdef inline const uint32_t* optional(const uint32_t[::1] weights) noexcept nogil:
    return &weights[0] if weights.shape[0] else NULL


def count_tokens(
    const int32_t[::1] words,
    const float[::1] counts,
    int64_t[::1] tokens_per_word,  # out, zeroed
):
    """Give each entry ceil(count) tokens, and return whether any count is fractional."""
    cdef Py_ssize_t entry
    cdef int64_t whole
    cdef bint fractional = False
    with nogil:
        for entry in range(words.shape[0]):
            whole = <int64_t>counts[entry]
            tokens_per_word[words[entry]] += whole + (whole < counts[entry])
            fractional |= whole < counts[entry]
    return fractional


def lay_out_tokens(
    const int64_t[::1] offsets,
    const int32_t[::1] words,
    const float[::1] counts,
    const int32_t[::1] blocks,  # of each word
    int64_t[::1] cursors,  # in: where each block's first token goes; overwritten
    int32_t[::1] token_words,  # out
    int32_t[::1] token_documents,  # out
    uint32_t[::1] token_weights,  # out; empty if all counts are whole
):
    """Expand entries into tokens, and return how many the longest document has.

    A count of 2.5 gives tokens of weight 1, 1 and 0.5.
    """
    cdef Py_ssize_t document, entry, word, length, longest = 0
    cdef int64_t token
    cdef double remaining
    with nogil:
        for document in range(offsets.shape[0] - 1):
            length = 0
            for entry in range(offsets[document], offsets[document + 1]):
                word = words[entry]
                remaining = counts[entry]
                while remaining > 0:
                    token = cursors[blocks[word]]
                    cursors[blocks[word]] += 1
                    token_words[token] = <int32_t>word
                    token_documents[token] = <int32_t>document
                    if token_weights.shape[0]:
                        token_weights[token] = <uint32_t>(min(remaining, 1.0) * ONE + 0.5)
                    remaining -= 1
                    length += 1
            longest = max(longest, length)
    return longest


def count_word_topics(
    const int32_t[::1] words,
    const uint32_t[::1] weights,
    const uint16_t[::1] assignments,
    int64_t[:, ::1] word_topic_counts,  # out, zeroed
):
    cdef const uint32_t* token_weights = optional(weights)
    cdef Py_ssize_t token
    with nogil:
        for token in range(words.shape[0]):
            word_topic_counts[words[token], assignments[token]] += weight_of(token_weights, token)


def add_rows(
    const int32_t[::1] words,
    const int32_t[::1] documents,
    const uint32_t[::1] weights,
    const float[:, ::1] table,
    float[:, ::1] sums,  # in and out
    int64_t start,
    int64_t stop,
):
    """Add each token's document's row of `table` to its word's row of `sums`."""
    cdef const uint32_t* token_weights = optional(weights)
    cdef int64_t token
    with nogil:
        for token in range(start, stop):
            add_scaled(
                &sums[words[token], 0], &table[documents[token], 0],
                <float>weight_of(token_weights, token) / ONE, table.shape[1],
            )


def move_counts(
    const int32_t[::1] words,
    const uint32_t[::1] weights,
    const uint16_t[::1] before,
    const uint16_t[::1] after,
    int64_t[:, ::1] word_topic_counts,  # in and out
    uint64_t[:, ::1] counted,  # in and out: a bit for each count that is not zero; or None
    int64_t[::1] totals,  # in and out
    int64_t start,
    int64_t stop,
):
    """Move each token's weight from its topic in `before` to its topic in `after`."""
    cdef const uint32_t* token_weights = optional(weights)
    cdef Py_ssize_t width = word_topic_counts.shape[1], size, count, i
    cdef bint marks = counted is not None
    cdef uint8_t has_moved[256]
    cdef uint8_t moved[256]
    cdef int64_t token, weight
    cdef int64_t* row
    cdef uint64_t* bits
    cdef size_t old, new
    with nogil:
        while start < stop:
            size, count = min(stop - start, <int64_t>256), 0
            for i in range(size):
                has_moved[i] = before[start + i] != after[start + i]
            # Listing the tokens that moved takes no branch, which could not be predicted.
            for i in range(size):
                moved[count] = <uint8_t>i
                count += has_moved[i]
            for i in range(count):
                token = start + moved[i]
                row = &word_topic_counts[0, 0] + words[token] * width
                prefetch_for_later(row + before[token])
                prefetch_for_later(row + after[token])
            for i in range(count):
                token = start + moved[i]
                old, new, weight = before[token], after[token], weight_of(token_weights, token)
                row = &word_topic_counts[0, 0] + words[token] * width
                row[old] -= weight
                row[new] += weight
                totals[old] -= weight
                totals[new] += weight
                if marks:
                    bits = &counted[words[token], 0]
                    bits[old // 64] &= ~(<uint64_t>(row[old] == 0) << old % 64)
                    bits[new // 64] |= <uint64_t>(weight != 0) << new % 64
            start += size


def count_document_topics(
    const int32_t[::1] documents,
    const uint32_t[::1] weights,
    const int64_t[::1] block_starts,
    const uint16_t[::1] assignments,
    float[:, ::1] document_topic_counts,  # out, zeroed: the rows from `start` to `stop`
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """A row's sums come in the order of its tokens, however the rows are shared out."""
    cdef const uint32_t* token_weights = optional(weights)
    cdef Py_ssize_t block
    cdef int64_t token, first, last
    with nogil:
        for block in range(block_starts.shape[0] - 1):
            first = seek(documents, start, block_starts[block], block_starts[block + 1])
            last = seek(documents, stop, first, block_starts[block + 1])
            for token in range(first, last):
                document_topic_counts[documents[token] - start, assignments[token]] += (
                    <float>weight_of(token_weights, token) / ONE
                )


cdef inline int64_t seek(
    const int32_t[::1] documents, Py_ssize_t document, int64_t low, int64_t high
) noexcept nogil:
    """Bisect part of a block for its first token from `document` on."""
    cdef int64_t middle
    while low < high:
        middle = (low + high) // 2
        if documents[middle] < document:
            low = middle + 1
        else:
            high = middle
    return low
