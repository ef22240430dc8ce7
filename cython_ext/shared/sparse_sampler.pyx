# The draw of sampler.pyx, at a cost that follows how many topics a word is in, and not K:
#
#     p(topic k) ∝ scaled[k] * listed[word, k] + scaled[k] * floor[word]
#
# where scaled = mixture / totals. The first term is zero outside the word's list (word_lists.pyx),
# and the second has one sum for a whole document. Tokens are visited document by document, so that
# the scattered reads of `scaled` stay in the nearest cache.

cdef enum:
    TILE = 1 << 11  # about how many tokens are put in document order at a time
    RUN = 64  # the most tokens that are weighed before any of them is drawn


cdef struct Visit:
    int64_t token
    uint32_t group  # where its word's list starts
    uint32_t slot  # of its topic in that list


cdef struct SparseSweep:
    const uint32_t* weights
    uint16_t* assignments
    Group* groups
    const float* inverse_totals
    const float* all_but_one  # points at a zero, with a row of ones on either side
    Py_ssize_t width
    uint64_t key
    int64_t first_place
    # The rest is scratch.
    float* scaled
    float* running  # sums of `scaled`, lane by lane
    float* odds  # of a run's entries


cdef struct Entry:
    # A word of a document. Its tokens share these, which each move keeps up to date.
    float* odds  # scaled × listed, for each slot
    float total


cdef inline float at_least_zero(float value) noexcept nogil:
    return v_first(v_max(v_splat(value), v_splat(0)))


cdef inline float scale_mixture(const SparseSweep* sweep, const float* mixture) noexcept nogil:
    cdef Py_ssize_t k
    cdef vec total = v_splat(0), product
    for k in range(0, sweep.width, 8):
        product = v_mul(v_load(mixture + k), v_load(sweep.inverse_totals + k))
        total = v_add(total, product)
        v_store(sweep.scaled + k, product)
        v_store(sweep.running + k, total)
    return v_sum(total)


cdef inline Entry weigh(const Group* group, const float* scaled, float* odds) noexcept nogil:
    cdef Py_ssize_t size = group.size, first
    cdef vec total = v_splat(0), product
    for first in range(0, size, 8):
        product = v_mul(v_load(group.counts), v_gather(scaled, group.topics))
        v_store(odds + first, product)
        total = v_add(total, product)
        group += 1
    return Entry(odds, v_sum(total))


cdef inline Py_ssize_t find_lane(const float* odds, float* rest) noexcept nogil:
    """Where the running sum of eight `odds` passes `rest`, which then counts from that lane."""
    cdef float rests[LANES]
    cdef Py_ssize_t passed = 0, i
    rests[0] = rest[0]
    for i in range(1, LANES):
        rests[i] = rests[i - 1] - odds[i - 1]
        passed += rests[i] >= 0  # counting takes no branch, which could not be predicted
    rest[0] = rests[passed]
    return passed


cdef inline Py_ssize_t find_listed(
    const float* odds, const float* mask, Py_ssize_t size, float rest
) noexcept nogil:
    """Where the running sum of the masked `odds` passes `rest`; rounding may give `size` or more."""
    cdef float masked[LANES]
    cdef Py_ssize_t first = 0
    cdef float total
    while True:
        v_store(masked, v_mul(v_load(odds + first), v_load(mask + first)))
        if first + LANES >= size:
            break
        total = v_sum(v_load(masked))
        if rest < total:
            break
        rest -= total
        first += LANES
    return first + find_lane(masked, &rest)


cdef inline Py_ssize_t find_any(const SparseSweep* sweep, float rest) noexcept nogil:
    """A topic by `scaled` alone: first its lane, then its vector by bisection."""
    cdef Py_ssize_t found = find_lane(sweep.running + sweep.width - LANES, &rest)
    cdef Py_ssize_t candidates = sweep.width // LANES, jump
    while candidates > 1:
        jump = (candidates >> 1) * LANES
        found += jump & -<Py_ssize_t>(sweep.running[found + jump - LANES] <= rest)
        candidates -= candidates >> 1
    return found


cdef inline float resample(
    const SparseSweep* sweep, Visit visit, Entry* entry, float weight, float uniform,
    float scaled_sum,
) noexcept nogil:
    """Draw one token's topic, and return the sum of its odds."""
    cdef Group* groups = sweep.groups + visit.group
    cdef Py_ssize_t slot = visit.slot, size = groups.size, chosen
    cdef uint16_t topic = topic_at(groups, slot)
    # Subtraction can leave a rounding error in place of a zero.
    cdef float others = at_least_zero(count_at(groups, slot)[0] - weight)
    cdef float staying = others * sweep.scaled[topic]
    cdef float listed = staying + at_least_zero(entry.total - entry.odds[slot])
    cdef float total = listed + groups.floor * scaled_sum
    cdef float threshold = uniform * total

    # Most tokens stay where they are, so that outcome comes first and needs no search.
    if threshold < staying:
        return total
    if threshold < listed:
        chosen = find_listed(entry.odds, sweep.all_but_one - slot, size, threshold - staying)
        if chosen >= size:
            return total
    else:
        chosen = find_any(sweep, (threshold - listed) / groups.floor)
        if sweep.scaled[chosen] == 0:  # rounding led to the padding
            return total
        chosen = slot_of(groups, chosen)
        if chosen == size and size % LANES == 0:
            v_store(entry.odds + size, v_splat(0))
    count_at(groups, slot)[0], entry.odds[slot] = others, staying
    topic = sweep.assignments[visit.token] = topic_at(groups, chosen)
    count_at(groups, chosen)[0] += weight
    entry.odds[chosen] += weight * sweep.scaled[topic]
    entry.total = listed + weight * sweep.scaled[topic]
    return total


cdef inline Py_ssize_t run_length(const Visit* visits, Py_ssize_t size) noexcept nogil:
    """End a run between words. Else rounding would depend on which words the thread has."""
    cdef Py_ssize_t count = RUN
    if size <= RUN:
        return size
    while count and visits[count].group == visits[count - 1].group:
        count -= 1
    return count if count else RUN


cdef int64_t sweep_document(
    SparseSweep sweep, const float* mixture, const Visit* visits, Py_ssize_t size
) noexcept nogil:
    """Return the log likelihood in fixed point, so that it sums alike however work is shared."""
    cdef float scaled_sum = scale_mixture(&sweep, mixture)
    cdef Entry entries[RUN]
    cdef uint8_t firsts[RUN + 1]  # each entry's first token, then the end
    cdef uint8_t entry_of[RUN]
    cdef float uniforms[RUN]
    cdef float totals[RUN]
    cdef float logs[RUN]
    cdef float weights[RUN]
    cdef int64_t log_likelihood = 0
    cdef Py_ssize_t count, num_entries, i
    cdef uint32_t previous
    cdef const Group* group
    cdef float* odds
    for i in range(RUN):
        totals[i] = 1  # the last vector of logarithms may reach beyond a run
    while size > 0:
        count, num_entries, odds = run_length(visits, size), 0, sweep.odds
        previous = visits[0].group + 1
        for i in range(count):
            firsts[num_entries] = <uint8_t>i
            num_entries += visits[i].group != previous
            previous, entry_of[i] = visits[i].group, <uint8_t>(num_entries - 1)
            prefetch(sweep.groups + visits[i].group)
            prefetch(sweep.groups + visits[i].group + 1)
            weights[i] = <float>weight_of(sweep.weights, visits[i].token)
        for i in range(count):
            uniforms[i] = random_uniform(sweep.key, sweep.first_place + visits[i].token)
        firsts[num_entries] = <uint8_t>count
        for i in range(num_entries):
            group = sweep.groups + visits[firsts[i]].group
            entries[i] = weigh(group, sweep.scaled, odds)
            # Each token can add one topic.
            odds += (group.size + firsts[i + 1] - firsts[i] + LANES - 1) & -LANES
        for i in range(count):
            totals[i] = resample(
                &sweep, visits[i], entries + entry_of[i], weights[i] / ONE, uniforms[i], scaled_sum
            )
        for i in range(0, count, 8):
            v_store(logs + i, v_log(v_load(totals + i)))
        for i in range(count):
            log_likelihood += <int64_t>(logs[i] * weights[i])
        visits += count
        size -= count
    return log_likelihood


def sweep_listed_blocks(
    const int32_t[::1] words,
    const int32_t[::1] documents,
    const uint32_t[::1] weights,
    const int64_t[::1] block_starts,  # of these blocks, then their end
    float[:, ::1] groups,  # in and out; `list_block` fills this and the next two
    const uint32_t[::1] first_groups,
    const uint16_t[::1] slots,
    uint16_t[::1] assignments,  # in and out
    const float[:, ::1] mixtures,
    const float[::1] inverse_totals,
    uint64_t key,
    int64_t first_place,
):
    """Resample some blocks, and return their log likelihood in units of 1 / TOKEN_WEIGHT."""
    cdef Py_ssize_t width = mixtures.shape[1], num_documents = mixtures.shape[0]
    cdef Py_ssize_t num_blocks = block_starts.shape[0] - 1, first = 0, last = 0, block, document
    cdef int64_t token, end, origin, done = 0, longest = TILE, log_likelihood = 0
    cdef int64_t[::1] places = np.zeros(num_documents + 1, np.int64)
    with nogil:
        for token in range(block_starts[0], block_starts[num_blocks]):
            places[documents[token] + 1] += 1
        for document in range(num_documents):
            longest = max(longest, places[document + 1])
            places[document + 1] += places[document]

    cdef int64_t[:, ::1] tile = np.zeros((longest, sizeof(Visit) // 8), np.int64)
    cdef Visit* visits = <Visit*>&tile[0, 0]
    cdef int64_t[::1] cursors = np.array(block_starts)
    cdef float[::1] all_but_one = np.float32(np.arange(-width, width) != 0)
    cdef float[:, ::1] scaled = empty_table(2, width)
    # An entry takes at most a full list, and a slot for each of its tokens, in whole vectors.
    cdef float[:, ::1] odds = empty_table(RUN, width + LANES)
    cdef SparseSweep sweep = SparseSweep(
        optional(weights), &assignments[0], <Group*>&groups[0, 0], &inverse_totals[0],
        &all_but_one[width], width, key, first_place, &scaled[0, 0], &scaled[1, 0], &odds[0, 0],
    )
    with nogil:
        while last < num_documents:
            first, origin = last, done
            while last < num_documents and places[last + 1] - origin <= longest:
                last += 1
            for block in range(num_blocks):
                token, end = cursors[block], block_starts[block + 1]
                while token < end and documents[token] < last:
                    document = documents[token]
                    visits[places[document] - origin] = Visit(
                        token, first_groups[words[token]], slots[token]
                    )
                    places[document] += 1
                    token += 1
                cursors[block] = token
            for document in range(first, last):
                if places[document] > done:
                    log_likelihood += sweep_document(
                        sweep, &mixtures[document, 0],
                        visits + (done - origin), places[document] - done,
                    )
                    done = places[document]
    return log_likelihood
