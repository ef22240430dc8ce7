# Collapsed Gibbs sampling with each document's topic mixture held fixed (DRS, Equation 10):
#
#     p(topic k) ∝ mixture[k] * (count[word, k] + prior[word, k]) / total[k]
#
# where the counts leave out the token itself.

cdef enum:
    # A word's repeats in a document are neighbours, and tokens of one batch cannot see each other's
    # draws. So a window of tokens is dealt out to this many batches, as cards are to players.
    HANDS = 8
    WINDOW = HANDS * BATCH


cdef struct Sweep:
    const int32_t* words
    const int32_t* documents
    const uint32_t* weights
    uint16_t* assignments
    const float* mixtures
    float* table  # counts plus prior, from `first_word` on
    float* sums
    int32_t first_word
    Py_ssize_t width
    Py_ssize_t num_columns
    float least_prior
    uint64_t key
    int64_t first_place


cdef struct Window:
    float* rows[WINDOW]  # of the tokens' words
    float* cells[WINDOW]  # of their topics in those rows
    const float* mixtures[WINDOW]


cdef inline void open_window(
    const Sweep* sweep, uint32_t width, int64_t start, int size, Window* window  # out
) noexcept nogil:
    """Find the tokens' rows, in a loop of its own so that compilers vectorise it."""
    cdef Py_ssize_t i
    cdef uint32_t word
    for i in range(size):
        word = sweep.words[start + i] - sweep.first_word
        window.rows[i] = sweep.table + <size_t>word * width
        window.cells[i] = window.rows[i] + sweep.assignments[start + i]
        window.mixtures[i] = sweep.mixtures + <size_t><uint32_t>sweep.documents[start + i] * width


cdef inline void look_ahead(
    const Sweep* sweep, Draws* draws, int64_t start, int64_t stop
) noexcept nogil:
    """Aim at the mixtures of the window at `start`, which lie together unless texts are short."""
    cdef Py_ssize_t first = sweep.documents[min(start, stop - 1)]
    cdef Py_ssize_t rows = sweep.documents[min(start + WINDOW, stop) - 1] + 1 - first
    draws.ahead = <const char*>(sweep.mixtures + first * sweep.width)
    draws.pace = min(rows * sizeof(vec) // (WINDOW // 4) + 1, <size_t>64)


cdef inline void take_out(const Sweep* sweep, float* cell, int64_t weight) noexcept nogil:
    # Subtraction can cancel a prior that is tiny beside the count.
    cell[0] = max(cell[0] - <float>weight / ONE, sweep.least_prior)


cdef inline void put_in(
    const Sweep* sweep, int64_t token, int64_t weight, float* row, Py_ssize_t topic
) noexcept nogil:
    if topic >= sweep.num_columns:
        topic = sweep.assignments[token]
    sweep.assignments[token] = <uint16_t>topic
    row[topic] += <float>weight / ONE


cdef inline double sweep_windows(
    Sweep sweep, const uint32_t* weights, Py_ssize_t width, int count, int hands,
    int64_t start, int64_t stop,
) noexcept nogil:
    """Resample `hands` batches of `count` tokens at a time. Constant arguments compile away."""
    cdef Draws draws
    cdef Window window
    cdef float sizes[BATCH]
    cdef double log_likelihood = 0
    cdef Py_ssize_t hand, at, i
    cdef vec logs

    begin_draws(&draws, sweep.sums)
    for i in range(BATCH):
        sizes[i] = i < count
    while start < stop:
        open_window(&sweep, <uint32_t>width, start, hands * count, &window)
        if count == BATCH:
            look_ahead(&sweep, &draws, start + WINDOW, stop)
        logs = v_splat(0)
        for hand in range(hands):
            for i in range(count):
                at = hand + i * hands
                take_out(&sweep, window.cells[at], weight_of(weights, start + at))
            draw(
                &draws, <const float**>window.rows + hand, window.mixtures + hand, hands, count,
                width, sweep.key, sweep.first_place + start + hand,
            )
            for i in range(count):
                at = hand + i * hands
                put_in(
                    &sweep, start + at, weight_of(weights, start + at),
                    window.rows[at], draws.columns[i],
                )
                if weights != NULL:
                    sizes[i] = <float>weights[start + at] / ONE
            for i in range(0, count, 8):
                logs = v_add(logs, v_mul(v_log(v_load(draws.totals + i)), v_load(sizes + i)))
        log_likelihood += v_sum(logs)
        start += hands * count
    return log_likelihood


cdef double sweep_side_by_side(const Sweep* sweep, int64_t start, int64_t stop) noexcept nogil:
    """Draw a batch at a time, against the topic totals that the mixtures were divided by."""
    cdef int64_t last = stop - (stop - start) % WINDOW
    cdef double total
    if sweep.weights != NULL:
        total = sweep_windows(sweep[0], sweep.weights, sweep.width, BATCH, HANDS, start, last)
    elif sweep.width == 16:  # short rows gain a tenth from loops that are unrolled
        total = sweep_windows(sweep[0], NULL, 16, BATCH, HANDS, start, last)
    elif sweep.width == 24:
        total = sweep_windows(sweep[0], NULL, 24, BATCH, HANDS, start, last)
    elif sweep.width == 32:
        total = sweep_windows(sweep[0], NULL, 32, BATCH, HANDS, start, last)
    else:
        total = sweep_windows(sweep[0], NULL, sweep.width, BATCH, HANDS, start, last)
    return total + sweep_windows(sweep[0], sweep.weights, sweep.width, 1, 1, last, stop)


cdef double sweep_in_turn(
    const Sweep* sweep, int64_t start, int64_t stop, double* totals, float* mixture
) noexcept nogil:
    """Draw one token at a time, against topic totals that follow every draw."""
    cdef Py_ssize_t width = sweep.width, topic, k
    cdef float* inverse_totals = mixture + width
    cdef const float* scaled = mixture
    cdef double log_likelihood = 0
    cdef int64_t token, weight
    cdef Window window
    cdef Draws draws

    begin_draws(&draws, sweep.sums)
    for k in range(width):
        inverse_totals[k] = 1 / totals[k]
    for token in range(start, stop):
        weight = weight_of(sweep.weights, token)
        open_window(sweep, <uint32_t>width, token, 1, &window)
        take_out(sweep, window.cells[0], weight)
        topic = sweep.assignments[token]
        totals[topic] = max(totals[topic] - <double>weight / ONE, sweep.least_prior)
        inverse_totals[topic] = 1 / totals[topic]

        for k in range(0, width, 8):
            v_store(mixture + k, v_mul(v_load(window.mixtures[0] + k), v_load(inverse_totals + k)))
        draw(
            &draws, <const float**>window.rows, &scaled, 1, 1,
            width, sweep.key, sweep.first_place + token,
        )
        log_likelihood += log(draws.totals[0]) * weight / ONE

        put_in(sweep, token, weight, window.rows[0], draws.columns[0])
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
    int32_t first_word,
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
