# Collapsed Gibbs sampling with each document's topic mixture held fixed (DRS, Equation 10):
#
#     p(topic k) ∝ mixture[k] * (count[word, k] + prior[word, k]) / total[k]
#
# where the counts leave out the token itself.


cdef struct Sweep:
    const int32_t* words
    const int32_t* documents
    const uint32_t* weights
    uint16_t* assignments
    const float* mixtures
    float* table  # counts plus prior, from `first_word` on
    float* sums
    Py_ssize_t first_word
    Py_ssize_t width
    Py_ssize_t num_columns
    float least_prior
    uint64_t key
    int64_t first_place


cdef inline Py_ssize_t take_out(const Sweep* sweep, int64_t token, int64_t weight) noexcept nogil:
    """Remove a token from the counts, and return where its word's row starts."""
    cdef Py_ssize_t row = (sweep.words[token] - sweep.first_word) * sweep.width
    cdef Py_ssize_t cell = row + sweep.assignments[token]
    # Subtraction can cancel a prior that is tiny beside the count.
    sweep.table[cell] = max(sweep.table[cell] - <float>weight / ONE, sweep.least_prior)
    return row


cdef inline void put_in(
    const Sweep* sweep, int64_t token, int64_t weight, Py_ssize_t row, Py_ssize_t topic
) noexcept nogil:
    if topic >= sweep.num_columns:
        topic = sweep.assignments[token]
    sweep.assignments[token] = <uint16_t>topic
    sweep.table[row + topic] += <float>weight / ONE


cdef inline double sweep_batches(
    Sweep sweep, const uint32_t* weights, Py_ssize_t width, int count, int64_t start, int64_t stop
) noexcept nogil:
    """Resample `count` tokens at a time. Constant `weights`, `width` and `count` compile away."""
    cdef Draws draws
    cdef Py_ssize_t rows[BATCH]
    cdef float sizes[BATCH]
    cdef double log_likelihood = 0
    cdef vec logs
    cdef int i

    draws.sums, sweep.width = sweep.sums, width
    for i in range(BATCH):
        sizes[i] = i < count
    while start < stop:
        for i in range(count):
            rows[i] = take_out(&sweep, start + i, weight_of(weights, start + i))
            draws.word_rows[i] = sweep.table + rows[i]
            draws.mixtures[i] = sweep.mixtures + sweep.documents[start + i] * sweep.width
        draw(&draws, count, sweep.width, sweep.key, sweep.first_place + start)
        for i in range(count):
            put_in(&sweep, start + i, weight_of(weights, start + i), rows[i], draws.columns[i])
            if weights != NULL:
                sizes[i] = <float>weights[start + i] / ONE
        logs = v_splat(0)
        for i in range(0, count, 8):
            logs = v_add(logs, v_mul(v_log(v_load(draws.totals + i)), v_load(sizes + i)))
        log_likelihood += v_sum(logs)
        start += count
    return log_likelihood


cdef double sweep_side_by_side(const Sweep* sweep, int64_t start, int64_t stop) noexcept nogil:
    """Draw a batch at a time, against the topic totals that the mixtures were divided by."""
    cdef int64_t last = stop - (stop - start) % BATCH
    cdef double log_likelihood
    if sweep.weights != NULL:
        log_likelihood = sweep_batches(sweep[0], sweep.weights, sweep.width, BATCH, start, last)
    elif sweep.width == 16:  # short rows gain a tenth from loops that are unrolled
        log_likelihood = sweep_batches(sweep[0], NULL, 16, BATCH, start, last)
    elif sweep.width == 24:
        log_likelihood = sweep_batches(sweep[0], NULL, 24, BATCH, start, last)
    elif sweep.width == 32:
        log_likelihood = sweep_batches(sweep[0], NULL, 32, BATCH, start, last)
    else:
        log_likelihood = sweep_batches(sweep[0], NULL, sweep.width, BATCH, start, last)
    return log_likelihood + sweep_batches(sweep[0], sweep.weights, sweep.width, 1, last, stop)


cdef double sweep_in_turn(
    const Sweep* sweep, int64_t start, int64_t stop, double* totals, float* mixture
) noexcept nogil:
    """Draw one token at a time, against topic totals that follow every draw."""
    cdef Py_ssize_t width = sweep.width, topic, row, k
    cdef float* inverse_totals = mixture + width
    cdef const float* own_mixture
    cdef double log_likelihood = 0
    cdef int64_t token, weight
    cdef Draws draws

    draws.sums = sweep.sums
    draws.mixtures[0] = mixture
    for k in range(width):
        inverse_totals[k] = 1 / totals[k]
    for token in range(start, stop):
        weight = weight_of(sweep.weights, token)
        row = take_out(sweep, token, weight)
        topic = sweep.assignments[token]
        totals[topic] = max(totals[topic] - <double>weight / ONE, sweep.least_prior)
        inverse_totals[topic] = 1 / totals[topic]

        own_mixture = sweep.mixtures + sweep.documents[token] * width
        for k in range(0, width, 8):
            v_store(mixture + k, v_mul(v_load(own_mixture + k), v_load(inverse_totals + k)))
        draws.word_rows[0] = sweep.table + row
        draw(&draws, 1, width, sweep.key, sweep.first_place + token)
        log_likelihood += log(draws.totals[0]) * weight / ONE

        put_in(sweep, token, weight, row, draws.columns[0])
        topic = sweep.assignments[token]
        totals[topic] += <double>weight / ONE
        inverse_totals[topic] = 1 / totals[topic]
    return log_likelihood


def sweep_block(
    const int32_t[::1] words,
    const int32_t[::1] documents,
    const uint32_t[::1] weights,
    int64_t start,
    int64_t stop,
    Py_ssize_t first_word,
    const int64_t[:, ::1] counts,  # this block's rows, as is `prior`
    const float[:, ::1] prior,
    const float[:, ::1] mixtures,
    double[::1] live_totals,  # in and out; None if `mixtures` is already divided by the totals
    uint16_t[::1] assignments,  # in and out
    Py_ssize_t num_columns,
    float least_prior,
    uint64_t key,
    int64_t first_place,
):
    """Resample one block of words, and return its tokens' leave-one-out log likelihood."""
    if start == stop:  # a very frequent word leaves the blocks after it empty
        return 0.0
    cdef Py_ssize_t width = counts.shape[1]
    cdef float[:, ::1] table = empty_table(counts.shape[0], width)
    cdef float[:, ::1] sums = zero_table(BATCH, width)
    cdef float[::1] mixture = np.empty(2 * width, np.float32)
    cdef bint live = live_totals is not None
    cdef double log_likelihood
    cdef Sweep sweep = Sweep(
        &words[0], &documents[0], optional(weights), &assignments[0], &mixtures[0, 0],
        &table[0, 0], &sums[0, 0],
        first_word, width, num_columns, least_prior, key, first_place,
    )
    with nogil:
        fill_table(sweep.table, &counts[0, 0], &prior[0, 0], counts.shape[0] * width)
        if live:
            log_likelihood = sweep_in_turn(&sweep, start, stop, &live_totals[0], &mixture[0])
        else:
            log_likelihood = sweep_side_by_side(&sweep, start, stop)
    return log_likelihood


cdef void fill_table(
    float* table, const int64_t* counts, const float* prior, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t cell
    cdef uint64_t count
    for cell in range(size):
        # Only 32-bit integers convert to floats in vectors, so convert the count in two parts.
        count = counts[cell]
        table[cell] = (
            <float><int32_t>(count >> 31) * <float>(2147483648.0 / ONE)
            + <float><int32_t>(count & 0x7FFFFFFF) / ONE
            + prior[cell]
        )
