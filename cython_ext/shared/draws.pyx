# A batch of draws, each from the products of a word's row and a document's row.
#
# One draw is a long chain of dependent steps, so each step runs for the whole batch before the
# next begins. A draw first picks one of the eight lanes, and then a vector within that lane.

cdef enum:
    BATCH = 32


cdef struct Draws:
    float totals[BATCH]  # out: the sums of the products
    int32_t columns[BATCH]  # out; rounding lands on padding once in millions of draws
    float* sums  # zeroed scratch of shape (vectors, BATCH, LANES)
    # Memory that later batches will read is sent for during the arithmetic, a `pace` at a time.
    const char* ahead
    Py_ssize_t pace


cdef inline void begin_draws(Draws* draws, float* sums) noexcept nogil:
    draws.sums, draws.ahead, draws.pace = sums, <const char*>sums, 0


cdef inline void draw(
    Draws* draws, const float** word_rows, const float** mixtures, int stride, int count,
    Py_ssize_t width, uint64_t key, int64_t place,
) noexcept nogil:
    """Make `count` draws, from every `stride`-th pair of rows."""
    cdef float uniforms[BATCH]
    cdef float lanes[BATCH]
    cdef float rests[BATCH]
    cdef float probes[BATCH]
    cdef uint32_t found[BATCH]
    cdef const float* probed
    cdef float* sums = draws.sums
    cdef const float* lane_totals = sums + (width - LANES) * BATCH
    cdef int32_t candidates = <int32_t>(width // LANES), jump
    cdef int i

    for i in range(0, count, 4):
        accumulate(
            word_rows + i * stride, mixtures + i * stride, stride, min(count, 4), width,
            sums + i * LANES, draws.ahead, draws.pace,
        )
        draws.ahead += draws.pace * (width // LANES)
    fill_uniforms(key, place, (count + LANES - 1) // LANES * LANES, uniforms)
    for i in range(0, count, 8):
        pick_lanes(lane_totals + i * LANES, uniforms + i, draws.totals + i, lanes + i, rests + i)
    for i in range(count):
        found[i] = i * LANES + <int32_t>lanes[i]
    while candidates > 1:
        jump = (candidates >> 1) * BATCH * LANES
        probed = sums + jump - BATCH * LANES
        if count == BATCH:
            for i in range(0, BATCH, 8):
                v_store(probes + i, v_gather_wide(probed, found + i))
        else:
            for i in range(count):
                probes[i] = probed[found[i]]
        for i in range(count):
            # Arithmetic, because a branch here would be mispredicted half the time.
            found[i] += jump & -<int32_t>(probes[i] <= rests[i])
        candidates -= candidates >> 1
    for i in range(count):
        draws.columns[i] = found[i] // (BATCH * LANES) * LANES + (found[i] & (LANES - 1))


cdef inline void accumulate(
    const float** word_rows, const float** mixtures, int stride, int count, Py_ssize_t width,
    float* sums,  # out
    const char* ahead,
    Py_ssize_t pace,
) noexcept nogil:
    """Write the running sums of the products, lane by lane, for up to four draws."""
    cdef const float* left[4]
    cdef const float* right[4]
    cdef vec running[4]
    cdef Py_ssize_t k
    cdef int i
    for i in range(count):
        left[i], right[i] = word_rows[i * stride], mixtures[i * stride]
        running[i] = v_mul(v_load(left[i]), v_load(right[i]))
        v_store(sums + i * LANES, running[i])
    prefetch_for_later(ahead)
    for k in range(LANES, width, 8):
        ahead += pace
        prefetch_for_later(ahead)
        for i in range(count):
            running[i] = v_add(running[i], v_mul(v_load(left[i] + k), v_load(right[i] + k)))
            v_store(sums + k * BATCH + i * LANES, running[i])


cdef inline void pick_lanes(
    const float* lane_totals,
    const float* uniforms,
    float* totals,  # out
    float* lanes,  # out
    float* rests,  # out: how far into its lane each draw falls
) noexcept nogil:
    """Pick for eight draws, transposed so that a vector holds one number from each."""
    cdef vec running[LANES]
    cdef int i
    v_load_columns(lane_totals, LANES, running)
    v_load_columns(lane_totals + 4, LANES, running + 4)
    for i in range(1, LANES):
        running[i] = v_add(running[i], running[i - 1])
    cdef vec threshold = v_mul(running[LANES - 1], v_load(uniforms))
    cdef vec lane = v_splat(0), passed = v_splat(0)
    for i in range(LANES - 1):
        lane = v_add(lane, v_where_at_most(running[i], threshold, v_splat(1)))
        passed = v_max(passed, v_where_at_most(running[i], threshold, running[i]))
    v_store(totals, running[LANES - 1])
    v_store(lanes, lane)
    v_store(rests, v_sub(threshold, passed))


def draw_assignments(
    const int32_t[::1] words,
    const int32_t[::1] documents,
    const float[:, ::1] word_weights,
    const float[:, ::1] mixtures,
    Py_ssize_t num_columns,
    uint64_t key,
    int64_t first_place,
    uint16_t[::1] assignments,  # out
    int64_t start,
    int64_t stop,
):
    """Draw each token's topic on its own, in proportion to word weight times mixture."""
    cdef Py_ssize_t width = mixtures.shape[1], i
    cdef float[:, ::1] sums = zero_table(BATCH, width)
    cdef const float* word_rows[BATCH]
    cdef const float* document_rows[BATCH]
    cdef Draws draws
    cdef int64_t token
    begin_draws(&draws, &sums[0, 0])
    with nogil:
        while start < stop:
            for i in range(BATCH):
                token = min(start + i, stop - 1)
                word_rows[i] = &word_weights[words[token], 0]
                document_rows[i] = &mixtures[documents[token], 0]
            draw(&draws, word_rows, document_rows, 1, BATCH, width, key, first_place + start)
            for i in range(min(<int64_t>BATCH, stop - start)):
                assignments[start + i] = <uint16_t>min(draws.columns[i], num_columns - 1)
            start += BATCH
