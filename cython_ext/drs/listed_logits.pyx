# The steps of logits.pyx, at a cost that follows how many topics a document has, and not K.
#
# The topics that hold none of its tokens share one deviation from the prior's mean. They take the
# last place of its list, where they count as that many topics.

cdef enum:
    LISTED_AT_ONCE = 64

cdef float TINY = 1e-30


cdef struct TopicList:
    # Rows with zeros after the `size` places.
    float* counts
    float* masses  # exp(mean), summed
    float* members  # how many topics each place stands for
    float* deviations
    float* shares
    Py_ssize_t size


cdef inline void share_out(TopicList* own) noexcept nogil:
    cdef vec peak = v_splat(0), total = v_splat(0), value
    cdef Py_ssize_t k
    for k in range(0, own.size, 8):
        peak = v_max(peak, v_load(own.deviations + k))
    peak = v_splat(v_largest(peak))
    for k in range(0, own.size, 8):
        value = v_max(v_sub(v_load(own.deviations + k), peak), v_splat(-LOGIT_RANGE))
        value = v_mul(v_exp(value), v_load(own.masses + k))
        v_store(own.shares + k, value)
        total = v_add(total, value)
    total = v_splat(1 / v_sum(total))
    for k in range(0, own.size, 8):
        v_store(own.shares + k, v_mul(v_load(own.shares + k), total))


cdef inline void from_shares(TopicList* own) noexcept nogil:
    """The deviations, but for a constant. Topics that left the list took their shares along."""
    cdef vec tiny = v_splat(TINY), scale = v_splat(0), shares
    cdef Py_ssize_t k
    for k in range(0, own.size, 8):
        scale = v_add(scale, v_load(own.shares + k))
    scale = v_splat(1 / max(v_sum(scale), TINY))
    for k in range(0, own.size, 8):
        shares = v_mul(v_load(own.shares + k), scale)
        v_store(own.shares + k, shares)
        shares = v_div(v_max(shares, tiny), v_max(v_load(own.masses + k), tiny))
        v_store(own.deviations + k, v_log(shares))


cdef inline float centre(TopicList* own, float num_topics) noexcept nogil:
    """Shift the deviations to a mean of 0, and return the sum of their squares."""
    cdef vec drift = v_splat(dot(own.deviations, own.members, own.size) / num_topics)
    cdef vec squares = v_splat(0), members, value
    cdef Py_ssize_t k
    for k in range(0, own.size, 8):
        members = v_load(own.members + k)
        value = v_mul(v_sub(v_load(own.deviations + k), drift), v_min(members, v_splat(1)))
        v_store(own.deviations + k, value)
        squares = v_add(squares, v_mul(v_mul(value, value), members))
    return v_sum(squares)


cdef inline void step_list(TopicList* own, float length, float precision) noexcept nogil:
    cdef vec observed, expected, stiffness, deviation, gradient, curvature
    cdef Py_ssize_t k
    for k in range(0, own.size, 8):
        observed, deviation = v_load(own.counts + k), v_load(own.deviations + k)
        expected = v_mul(v_splat(length), v_load(own.shares + k))
        stiffness = v_mul(v_splat(precision), v_max(v_load(own.members + k), v_splat(1)))
        gradient = v_sub(v_sub(observed, expected), v_mul(deviation, stiffness))
        curvature = v_add(v_mul(v_add(observed, expected), v_splat(0.5)), stiffness)
        v_store(own.deviations + k, v_add(deviation, v_div(gradient, curvature)))


cdef inline void look_up(
    MixtureRows before,
    Py_ssize_t document,
    const float* base,
    const uint16_t* topics,
    float* scratch,  # zeros, before and after
    TopicList* own,  # in: its size; out: its shares
) noexcept nogil:
    """Each place's earlier share. From a table, the last place takes the lowest deviation."""
    cdef Py_ssize_t last = own.size - 1, first, entry, i
    cdef float rest = 1e30
    if not before.is_listed:
        for i in range(before.width):
            rest = min(rest, before.table[document, i] / base[i]) if base[i] else rest
        for i in range(last):
            own.shares[i] = before.table[document, topics[i]]
    else:
        first, rest = before.offsets[document], before.rests[document]
        for entry in range(first, first + before.sizes[document]):
            scratch[before.topics[entry]] = before.shares[entry]
        for i in range(last):
            own.shares[i] = max(scratch[topics[i]], (scratch[topics[i]] == 0) * rest * own.masses[i])
        for entry in range(first, first + before.sizes[document]):
            scratch[before.topics[entry]] = 0
    own.shares[last] = rest * own.masses[last]


cdef inline void tally(float* counts, uint64_t* marks, size_t topic, float weight) noexcept nogil:
    counts[topic] += weight
    marks[topic // 64] |= <uint64_t>1 << topic % 64


cdef inline Py_ssize_t take_marks(
    uint64_t* marks, Py_ssize_t num_marks, uint16_t* topics  # out
) noexcept nogil:
    """List the marked topics, clear the marks, and return how many there were."""
    cdef Py_ssize_t size = 0, mark
    cdef uint64_t bits
    for mark in range(num_marks):
        bits, marks[mark] = marks[mark], 0
        while bits:
            topics[size] = <uint16_t>(mark * 64 + lowest_bit(bits))
            size, bits = size + 1, bits & (bits - 1)
    return size


def step_listed_logits(
    const int32_t[::1] documents,
    const uint32_t[::1] weights,
    const int64_t[::1] block_starts,
    const uint16_t[::1] assignments,
    const uint16_t[::1] prior_topics,  # each document's prior counts; or both None
    const float[::1] prior_weights,
    MixtureRows before,
    const float[::1] base,
    Py_ssize_t num_topics,
    float precision,
    int steps,
    const int64_t[::1] offsets,
    float[::1] rests,  # out
    int32_t[::1] sizes,  # out
    uint16_t[::1] topics,  # out
    float[::1] shares,  # out
    float[::1] log_priors,  # out, with the part of the prior counts
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """List the topics of each document's tokens, and take gradient steps on their λ."""
    cdef Py_ssize_t width = base.shape[0], num_blocks = block_starts.shape[0] - 1
    cdef float[:, ::1] counts = zero_table(LISTED_AT_ONCE, width)
    cdef uint64_t[:, ::1] marks = np.zeros((LISTED_AT_ONCE, width // 64 + 1), np.uint64)
    cdef float[:, ::1] rows = zero_table(6, width + 2 * LANES)
    cdef int64_t[::1] cursors = np.empty(num_blocks, np.int64)
    cdef TopicList own = TopicList(&rows[0, 0], &rows[1, 0], &rows[2, 0], &rows[3, 0], &rows[4, 0], 0)
    cdef const uint32_t* token_weights = optional(weights)
    cdef bint has_prior_counts = prior_topics is not None
    cdef Py_ssize_t first = start, last, block, document, size, prior_at, i, k
    cdef int64_t token, end
    cdef double whole_mass = 0, mass
    cdef float length, squares, from_prior_counts
    cdef float* held
    cdef uint16_t* listed
    with nogil:
        for k in range(width):
            whole_mass += base[k]
        for block in range(num_blocks):
            cursors[block] = seek(documents, start, block_starts[block], block_starts[block + 1])
        while first < stop:
            last = min(first + LISTED_AT_ONCE, stop)
            for block in range(num_blocks):
                token, end = cursors[block], block_starts[block + 1]
                while token < end and documents[token] < last:
                    i = documents[token] - first
                    tally(
                        &counts[i, 0], &marks[i, 0],
                        assignments[token], <float>weight_of(token_weights, token) / ONE,
                    )
                    token += 1
                cursors[block] = token

            for document in range(first, last):
                held, listed = &counts[document - first, 0], &topics[offsets[document]]
                if has_prior_counts:
                    tally(
                        held, &marks[document - first, 0],
                        prior_topics[document], prior_weights[document],
                    )
                # The background's tokens do not count.
                marks[document - first, num_topics // 64] &= ~(<uint64_t>1 << num_topics % 64)
                size = take_marks(&marks[document - first, 0], marks.shape[1], listed)
                mass, length, prior_at = whole_mass, 0, 0
                for i in range(size):
                    k = listed[i]
                    own.counts[i], own.masses[i], own.members[i] = held[k], base[k], 1
                    mass, length, held[k] = mass - base[k], length + held[k], 0
                    prior_at += has_prior_counts and k < prior_topics[document]
                for i in range(5):
                    v_store(&rows[i, size], v_splat(0))
                own.size, own.members[size] = size + 1, num_topics - size
                own.masses[size] = <float>max(mass, 0.0) * (size < num_topics)
                look_up(before, document, &base[0], listed, &rows[5, 0], &own)
                from_prior_counts = (
                    prior_weights[document] * log(max(own.shares[prior_at], TINY))
                    if has_prior_counts else 0
                )

                from_shares(&own)
                squares = centre(&own, num_topics)
                for i in range(steps):
                    step_list(&own, length, precision)
                    squares = centre(&own, num_topics)
                    share_out(&own)
                memcpy(&shares[offsets[document]], own.shares, size * sizeof(float))
                sizes[document] = <int32_t>size
                rests[document] = own.shares[size] / max(own.masses[size], TINY)
                log_priors[document] = from_prior_counts - precision / 2 * squares
            first = last
