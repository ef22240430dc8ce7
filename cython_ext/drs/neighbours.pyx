# Each document's nearest neighbours.


cdef inline float least_of_best(
    const float* scores, Py_ssize_t width, Py_ssize_t count
) noexcept nogil:
    """A score that `count` of them exceed, or 0. It is close, since 32 parts give their peaks."""
    cdef vec parts[4]
    cdef float peaks[4 * LANES]
    cdef float least = 0
    cdef Py_ssize_t first, part, higher, i
    for i in range(4):
        parts[i] = v_splat(0)
    for first in range(0, width - 31, 32):
        for i in range(4):
            parts[i] = v_max(parts[i], v_load(scores + first + i * LANES))
    for i in range(4):
        v_store(peaks + i * LANES, parts[i])
    for part in range(4 * LANES):
        higher = 0
        for i in range(4):
            higher += v_count_at_most(v_splat(peaks[part]), parts[i])
        least = max(least, peaks[part] * (higher >= count))
    return least * <float>0.9999


cdef inline void keep_best(
    float* scores, Py_ssize_t width, Py_ssize_t count, int32_t* rows, float* best  # out
) noexcept nogil:
    """Insert in falling order, and leave zeros in `scores`. Of equal ones the earlier row stays."""
    cdef float least = least_of_best(scores, width, count)
    cdef Py_ssize_t whole = width - width % 32, first, i
    cdef vec peaks
    # Few scores are among the best, so one test passes over several vectors of them.
    for first in range(0, whole, 32):
        peaks = v_splat(0)
        for i in range(4):
            peaks = v_max(peaks, v_load(scores + first + i * LANES))
        if v_count_at_most(peaks, v_splat(least)) < LANES:
            least = insert_best(scores, first, first + 32, least, count, rows, best)
        for i in range(4):
            v_store(scores + first + i * LANES, v_splat(0))
    insert_best(scores, whole, width, least, count, rows, best)
    memset(scores + whole, 0, (width - whole) * sizeof(float))


cdef inline float insert_best(
    const float* scores, Py_ssize_t start, Py_ssize_t stop, float least,
    Py_ssize_t count, int32_t* rows, float* best,  # in and out
) noexcept nogil:
    """Insert those of up to 32 scores that exceed `least`, and return the score to beat next."""
    cdef uint32_t higher = 0
    cdef Py_ssize_t row, place
    for row in range(start, stop):
        higher |= <uint32_t>(scores[row] > least) << (row - start)
    while higher:
        row, place = start + lowest_bit(higher), count - 1
        higher &= higher - 1
        if scores[row] > best[place]:
            while place and scores[row] > best[place - 1]:
                rows[place], best[place] = rows[place - 1], best[place - 1]
                place -= 1
            rows[place], best[place] = row, scores[row]
    return max(least, best[count - 1])


def keep_heavy_entries(
    const int64_t[::1] offsets,
    const int32_t[::1] words,
    const float[::1] weights,
    const uint8_t[::1] is_wanted,  # for each word
    const double[::1] least,  # for each row
    int64_t[::1] kept_offsets,  # out, zeroed
    int32_t[::1] kept_words,  # out, with room for all
    float[::1] kept_weights,  # likewise
):
    cdef Py_ssize_t size = 0, row, entry
    with nogil:
        for row in range(least.shape[0]):
            for entry in range(offsets[row], offsets[row + 1]):
                # Writing every entry spares a branch that could not be predicted.
                kept_words[size], kept_weights[size] = words[entry], weights[entry]
                size += is_wanted[words[entry]] & (weights[entry] >= least[row])
            kept_offsets[row + 1] = size


def find_neighbours(
    const int64_t[::1] offsets,
    const int32_t[::1] words,
    const float[::1] weights,
    const int64_t[::1] word_offsets,  # these three are the transpose of the three above
    const int32_t[::1] word_documents,
    const float[::1] word_weights,
    float[::1] scores,  # zeroed scratch, with a padded place for each document
    int32_t[:, ::1] neighbours,  # in and out: zeros stay where too few documents score above 0
    float[:, ::1] similarities,  # likewise
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """The other documents whose weights have the largest dot product with each document's."""
    cdef Py_ssize_t width = scores.shape[0], document, entry, posting, ahead
    cdef float weight
    with nogil:
        for document in range(start, stop):
            for entry in range(offsets[document], offsets[document + 1]):
                ahead = word_offsets[words[min(entry + 2, words.shape[0] - 1)]]
                prefetch(&word_documents[ahead])
                prefetch(&word_weights[ahead])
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
