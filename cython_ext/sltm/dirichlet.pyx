# Topics under a Dirichlet prior on each document's mixture: sampled to fit, estimated afterwards.
#
#     p(topic k) ∝ (count[document, k] + prior) * (count[word, k] + prior) / total[k]
#
# where both counts leave out the token itself. The documents' counts and the totals stand as they
# did before the sweep, so blocks of words can run side by side.

from libc.stdlib cimport free, malloc


cdef inline void sweep_collapsed_batches(
    const Sweep* sweep,
    const float* inverse_totals,
    float* own_mixtures,  # scratch, a row for each token of a batch
    int count,
    int hands,
    int64_t start,
    int64_t stop,
) noexcept nogil:
    cdef Py_ssize_t width = sweep.width, topic, hand, at, i, k
    cdef const float* shared
    cdef float* own
    cdef int64_t weight
    cdef Window window
    cdef Draws draws

    begin_draws(&draws, sweep.sums)
    while start < stop:
        open_window(sweep, <uint32_t>width, start, hands * count, &window)
        for hand in range(hands):
            for i in range(count):
                at = hand + i * hands
                topic, weight = sweep.assignments[start + at], weight_of(sweep.weights, start + at)
                shared, own = window.mixtures[at], own_mixtures + i * width
                for k in range(0, width, 8):
                    v_store(own + k, v_mul(v_load(shared + k), v_load(inverse_totals + k)))
                # Subtraction can cancel a prior that is tiny beside the count.
                own[topic] = max(shared[topic] - <float>weight / ONE, <float>1e-9)
                own[topic] *= inverse_totals[topic]
                window.mixtures[at] = own
                take_out(sweep, window.cells[at], weight)
            draw(
                &draws, <const float**>window.rows + hand, window.mixtures + hand, hands, count,
                width, sweep.key, sweep.first_place + start + hand,
            )
            for i in range(count):
                at = hand + i * hands
                weight = weight_of(sweep.weights, start + at)
                put_in(sweep, start + at, weight, window.rows[at], draws.columns[i])
        start += hands * count


def sweep_collapsed_block(
    const int32_t[::1] words,
    const int32_t[::1] documents,
    const uint32_t[::1] weights,
    int64_t start,
    int64_t stop,
    int32_t first_word,
    const int64_t[:, ::1] counts,  # this block's rows, as is `prior`
    const float[:, ::1] prior,
    const float[:, ::1] mixtures,  # each document's counts plus its prior
    const float[::1] inverse_totals,
    uint16_t[::1] assignments,  # in and out
    Py_ssize_t num_columns,
    float least_prior,
    uint64_t key,
    int64_t first_place,
):
    """Resample one block of words."""
    if start == stop:  # a very frequent word can leave the next block empty
        return
    cdef Py_ssize_t width = counts.shape[1]
    cdef float[:, ::1] table = empty_table(counts.shape[0], width)
    cdef float[:, ::1] scratch = zero_table(2 * BATCH, width)
    cdef float* own = &scratch[BATCH, 0]
    cdef int64_t last = stop - (stop - start) % WINDOW
    cdef Sweep sweep = Sweep(
        &words[0], &documents[0], optional(weights), &assignments[0], &mixtures[0, 0],
        &table[0, 0], &scratch[0, 0],
        first_word, width, num_columns, least_prior, key, first_place,
    )
    with nogil:
        fill_table(sweep.table, &counts[0, 0], &prior[0, 0], counts.shape[0] * width)
        sweep_collapsed_batches(&sweep, &inverse_totals[0], own, BATCH, HANDS, start, last)
        sweep_collapsed_batches(&sweep, &inverse_totals[0], own, 1, 1, last, stop)


cdef struct Kept:
    # Room for one document's entries, in one allocation that begins at `features`.
    int32_t* features
    float* counts


cdef Kept new_kept(const int64_t[::1] offsets, Py_ssize_t start, Py_ssize_t stop) except *:
    cdef Py_ssize_t longest = 1, document
    for document in range(start, stop):
        longest = max(longest, offsets[document + 1] - offsets[document])
    cdef int32_t* room = <int32_t*>malloc(longest * (sizeof(int32_t) + sizeof(float)))
    if not room:
        raise MemoryError
    return Kept(room, <float*>(room + longest))


cdef inline Py_ssize_t keep_weighted(
    const int64_t[::1] offsets,
    const int32_t[::1] features,
    const float[::1] counts,
    Py_ssize_t document,
    const float[::1] weights,
    Kept kept,  # out
) noexcept nogil:
    """Copy the document's entries that have a positive weight, and return how many there are."""
    cdef Py_ssize_t entry, size = 0
    for entry in range(offsets[document], offsets[document + 1]):
        if features[entry] >= weights.shape[0]:
            break  # the ids rise
        kept.features[size], kept.counts[size] = features[entry], counts[entry]
        size += weights[features[entry]] > 0
    return size


cpdef estimate_mixtures(
    const int64_t[::1] offsets,
    const int32_t[::1] words,
    const float[::1] counts,
    const float[:, ::1] word_topics,
    const float[::1] largest,  # of each of its rows. A word for which that is 0 is skipped.
    const float[:, ::1] priors,  # two padded rows: one for the steps, and one for the result
    int steps,
    float[:, ::1] mixtures,  # out, not padded
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """Share each document's words among fixed topics, by `steps` rounds of EM."""
    cdef Py_ssize_t width = priors.shape[1], document, entry, size, k
    cdef float[::1] scratch = np.empty(2 * width, np.float32)
    cdef float* mixture = &scratch[0]
    cdef float* totals = mixture + width
    cdef const float* row
    cdef float total
    cdef int _
    cdef Kept kept = new_kept(offsets, start, stop)
    with nogil:
        for document in range(start, stop):
            size = keep_weighted(offsets, words, counts, document, largest, kept)
            memset(totals, 0, width * sizeof(float))
            for _ in range(steps):
                for k in range(width):
                    mixture[k] = totals[k] + priors[0, k]
                    totals[k] = 0
                for entry in range(size):
                    row = &word_topics[kept.features[entry], 0]
                    add_scaled(totals, row, kept.counts[entry] / dot(row, mixture, width), width)
                for k in range(width):
                    totals[k] *= mixture[k]
            total = 0
            for k in range(mixtures.shape[1]):
                totals[k] += priors[1, k]
                total += totals[k]
            for k in range(mixtures.shape[1]):
                mixtures[document, k] = totals[k] / total
    free(kept.features)
