# Lay tokens out in blocks of interleaved streams (see guided_topics/tokens.py), and count them.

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
    const int64_t[::1] stream_ends,  # in tokens, were they sorted by word
    int64_t[::1] ranks,  # in: each word's first token in that order; overwritten
    int64_t[::1] streams,  # in: the stream of that token; overwritten
    int64_t[::1] cursors,  # in: where each stream's first token goes; overwritten
    int32_t[::1] token_words,  # out
    int32_t[::1] token_documents,  # out
    uint32_t[::1] token_weights,  # out; empty if all counts are whole
):
    """Expand entries into tokens. A count of 2.5 gives tokens of weight 1, 1 and 0.5."""
    cdef Py_ssize_t document, entry, word
    cdef int64_t token
    cdef double remaining
    with nogil:
        for document in range(offsets.shape[0] - 1):
            for entry in range(offsets[document], offsets[document + 1]):
                word = words[entry]
                remaining = counts[entry]
                while remaining > 0:
                    while ranks[word] >= stream_ends[streams[word]]:
                        streams[word] += 1
                    ranks[word] += 1
                    token = cursors[streams[word]]
                    cursors[streams[word]] += BATCH
                    token_words[token] = <int32_t>word
                    token_documents[token] = <int32_t>document
                    if token_weights.shape[0]:
                        token_weights[token] = <uint32_t>(min(remaining, 1.0) * ONE + 0.5)
                    remaining -= 1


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


def move_counts(
    const int32_t[::1] words,
    const uint32_t[::1] weights,
    const uint16_t[::1] before,
    const uint16_t[::1] after,
    int64_t[:, ::1] word_topic_counts,  # in and out
    int64_t[::1] totals,  # in and out
    int64_t start,
    int64_t stop,
):
    """Move each token's weight from its topic in `before` to its topic in `after`."""
    cdef const uint32_t* token_weights = optional(weights)
    cdef int64_t moved[256]
    cdef int64_t token, weight
    cdef Py_ssize_t count, i
    with nogil:
        while start < stop:
            # Listing the tokens that moved takes no branch, which could not be predicted.
            count = 0
            for token in range(start, min(start + 256, stop)):
                moved[count] = token
                count += before[token] != after[token]
            for i in range(count):
                token = moved[i]
                weight = weight_of(token_weights, token)
                word_topic_counts[words[token], before[token]] -= weight
                word_topic_counts[words[token], after[token]] += weight
                totals[before[token]] -= weight
                totals[after[token]] += weight
            start += 256


def count_document_topics(
    const int32_t[::1] documents,
    const uint32_t[::1] weights,
    const int64_t[::1] block_starts,
    const uint16_t[::1] assignments,
    float[:, ::1] document_topic_counts,  # out, zeroed
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """A row's sums come in the order of its tokens, however the rows are shared out."""
    cdef const uint32_t* token_weights = optional(weights)
    cdef Py_ssize_t block
    cdef int64_t stream, token, first, last, end
    with nogil:
        for block in range(block_starts.shape[0] - 1):
            first = end = block_starts[block + 1]
            last = 0
            for stream in range(block_starts[block], min(block_starts[block] + BATCH, end)):
                first = min(first, seek(&documents[0], start, stream, end))
                last = max(last, seek(&documents[0], stop, stream, end))
            for token in range(first, min(last, end)):
                if start <= documents[token] < stop:
                    document_topic_counts[documents[token], assignments[token]] += (
                        <float>weight_of(token_weights, token) / ONE
                    )


cdef inline int64_t seek(
    const int32_t* documents, Py_ssize_t document, int64_t stream, int64_t end
) noexcept nogil:
    """Bisect the stream that starts at token `stream` for its first token from `document` on."""
    cdef int64_t low = 0, high = (end - stream + BATCH - 1) // BATCH, middle
    while low < high:
        middle = (low + high) // 2
        if documents[stream + middle * BATCH] < document:
            low = middle + 1
        else:
            high = middle
    return stream + low * BATCH
