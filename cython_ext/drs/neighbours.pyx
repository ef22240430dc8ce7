# Each document's nearest neighbours.


cdef inline void keep_best(
    const float* scores, Py_ssize_t width, Py_ssize_t count, int32_t* rows, float* best  # out
) noexcept nogil:
    """Insert in falling order. Of equal scores the earlier row stays."""
    cdef Py_ssize_t first, row, place
    for first in range(0, width, 8):
        if v_largest(v_load(scores + first)) <= best[count - 1]:
            continue
        for row in range(first, first + LANES):
            if scores[row] > best[count - 1]:
                place = count - 1
                while place and scores[row] > best[place - 1]:
                    rows[place], best[place] = rows[place - 1], best[place - 1]
                    place -= 1
                rows[place], best[place] = row, scores[row]


def find_neighbours(
    const int64_t[::1] offsets,
    const int32_t[::1] words,
    const float[::1] weights,
    const int64_t[::1] word_offsets,  # these three are the transpose of the three above
    const int32_t[::1] word_documents,
    const float[::1] word_weights,
    const float[:, ::1] head_starts,  # added to the similarities of rows `start` to `stop`, or None
    float[::1] scores,  # scratch, with a padded place for each document
    int32_t[:, ::1] neighbours,  # in and out: zeros stay where too few documents score above 0
    float[:, ::1] similarities,  # likewise
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """The other documents whose weights have the largest dot product with each document's."""
    cdef bint has_head_start = head_starts is not None
    cdef Py_ssize_t width = scores.shape[0], document, entry, posting
    cdef float weight
    with nogil:
        for document in range(start, stop):
            memset(&scores[0], 0, width * sizeof(float))
            if has_head_start:
                memcpy(&scores[0], &head_starts[document - start, 0], head_starts.shape[1] * sizeof(float))
            for entry in range(offsets[document], offsets[document + 1]):
                weight = weights[entry]
                for posting in range(word_offsets[words[entry]], word_offsets[words[entry] + 1]):
                    scores[word_documents[posting]] += weight * word_weights[posting]
            scores[document] = 0
            keep_best(
                &scores[0], width, neighbours.shape[1],
                &neighbours[document, 0], &similarities[document, 0],
            )
