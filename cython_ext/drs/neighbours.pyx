# Each document's nearest neighbours.


cdef inline void keep_best(
    const float* scores, Py_ssize_t width, Py_ssize_t count, int32_t* rows, float* best  # out
) noexcept nogil:
    """Insert in falling order. Of equal scores the earlier row stays."""
    cdef Py_ssize_t first, last, row, place
    cdef vec peaks
    # Few scores are among the best, so one test passes over several vectors of them.
    for first in range(0, width, 32):
        last, peaks = min(first + 32, width), v_load(scores + first)
        for row in range(first + 8, last, 8):
            peaks = v_max(peaks, v_load(scores + row))
        if v_largest(peaks) <= best[count - 1]:
            continue
        for row in range(first, last):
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
    float[::1] scores,  # scratch, with a padded place for each document
    int32_t[:, ::1] neighbours,  # in and out: zeros stay where too few documents score above 0
    float[:, ::1] similarities,  # likewise
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """The other documents whose weights have the largest dot product with each document's."""
    cdef Py_ssize_t width = scores.shape[0], document, entry, posting
    cdef float weight
    with nogil:
        for document in range(start, stop):
            memset(&scores[0], 0, width * sizeof(float))
            for entry in range(offsets[document], offsets[document + 1]):
                weight = weights[entry]
                for posting in range(word_offsets[words[entry]], word_offsets[words[entry] + 1]):
                    scores[word_documents[posting]] += weight * word_weights[posting]
            scores[document] = 0
            keep_best(
                &scores[0], width, neighbours.shape[1],
                &neighbours[document, 0], &similarities[document, 0],
            )


def find_neighbours_among(
    const int64_t[::1] offsets,
    const int32_t[::1] words,
    const float[::1] weights,
    const int64_t[::1] word_offsets,
    const int32_t[::1] word_documents,
    const float[::1] word_weights,
    const int32_t[::1] candidates,
    Py_ssize_t first,
    float[:, ::1] head_starts,  # overwritten: candidates from `first` on × all, with room to spare
    int32_t[:, ::1] neighbours,
    float[:, ::1] similarities,
):
    """`find_neighbours` for some of the candidates, with head starts added to the dot products."""
    cdef Py_ssize_t size = candidates.shape[0], width = head_starts.shape[1]
    cdef Py_ssize_t count = neighbours.shape[1], row, document, entry, posting, i
    # Other documents' scores go to spare columns: several, so that no sum waits for the last.
    cdef int32_t[::1] columns = np.empty(neighbours.shape[0], np.int32)
    cdef float* scores
    cdef float weight
    with nogil:
        for i in range(columns.shape[0]):
            columns[i] = <int32_t>(size + (i & (LANES - 1)))
        for i in range(size):
            columns[candidates[i]] = <int32_t>i
        for row in range(head_starts.shape[0]):
            document, scores = candidates[first + row], &head_starts[row, 0]
            for entry in range(offsets[document], offsets[document + 1]):
                weight = weights[entry]
                for posting in range(word_offsets[words[entry]], word_offsets[words[entry] + 1]):
                    scores[columns[word_documents[posting]]] += weight * word_weights[posting]
            scores[first + row] = 0
            memset(scores + size, 0, (width - size) * sizeof(float))
            keep_best(scores, width, count, &neighbours[document, 0], &similarities[document, 0])
            for i in range(count):
                neighbours[document, i] = candidates[neighbours[document, i]]
