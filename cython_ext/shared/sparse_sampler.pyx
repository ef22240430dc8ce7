# The draw of sampler.pyx, at a cost that follows how many topics a word is in, and not K:
#
#     p(topic k) ∝ scaled[k] * listed[word, k] + scaled[k] * floor[word]
#
# where scaled = mixture / totals. The first term is zero outside the word's list (word_lists.pyx),
# and the second has one sum for a whole document. Tokens are visited document by document, so that
# the scattered reads of `scaled` stay in the nearest cache.

cdef enum:
    RUN = 32  # how many entries are weighed before any of their tokens is drawn
    AHEAD = 16  # how many entries' lists are on their way from memory
    LOG_UNIT = 1 << 20


cdef struct Visit:
    # One document's tokens among some blocks. An entry is a word of the document.
    int64_t* tokens
    uint32_t* entry_of
    uint32_t* firsts  # each entry's first token, then the end
    uint32_t* words  # of the entries
    float* uniforms  # each gives way to the sum of its token's odds
    Py_ssize_t num_tokens
    Py_ssize_t num_entries


cdef struct SparseSweep:
    const uint32_t* weights
    const uint16_t* slots
    uint16_t* assignments
    Group* groups
    const uint32_t* first_groups
    const float* all_but_one  # points at a zero, with a row of ones on either side
    Py_ssize_t width
    # The rest is scratch.
    float* scaled
    float* running  # sums of `scaled`, lane by lane
    float* odds  # a row for each entry of a run


cdef struct Entry:
    # Its tokens share these, which each move keeps up to date.
    Group* groups
    float* odds  # scaled × listed, for each slot
    float total
    float unlisted  # the odds that come from the floor


cdef inline float at_least_zero(float value) noexcept nogil:
    return v_first(v_max(v_splat(value), v_splat(0)))


cdef inline void find_tokens(
    const SparseSweep* sweep,
    const int32_t* words,
    const int32_t* documents,
    const int64_t* ends,
    int64_t* cursors,  # in and out
    Py_ssize_t num_blocks,
    int32_t document,
    Visit* visit,  # out
) noexcept nogil:
    cdef Py_ssize_t block, count = 0, entry = -1
    cdef int64_t token, end
    cdef int32_t word, previous = -1
    for block in range(num_blocks):
        token, end = cursors[block], ends[block]
        while token < end and documents[token] == document:
            word = words[token]
            entry += word != previous
            visit.tokens[count], visit.entry_of[count] = token, <uint32_t>entry
            count, token, previous = count + 1, token + 1, word
            visit.words[entry], visit.firsts[entry + 1] = word, <uint32_t>count
        cursors[block] = token
        # These are more streams than the processor follows by itself.
        prefetch(words + token + 32)
        prefetch(documents + token + 32)
        prefetch(sweep.slots + token + 32)
        prefetch(sweep.assignments + token + 32)
    visit.num_tokens, visit.num_entries = count, entry + 1


cdef inline float scale_mixture(
    const SparseSweep* sweep, const float* mixture, const float* inverse_totals
) noexcept nogil:
    cdef Py_ssize_t k
    cdef vec total = v_splat(0), product
    for k in range(0, sweep.width, 8):
        product = v_mul(v_load(mixture + k), v_load(inverse_totals + k))
        total = v_add(total, product)
        v_store(sweep.scaled + k, product)
        v_store(sweep.running + k, total)
    return v_sum(total)


cdef inline float weigh(const Group* group, const float* scaled, float* odds) noexcept nogil:
    cdef Py_ssize_t size = group.size, first
    cdef vec total = v_mul(v_load(group.counts), v_gather(scaled, group.topics)), product
    v_store(odds, total)
    for first in range(LANES, size, 8):
        group += 1
        product = v_mul(v_load(group.counts), v_gather(scaled, group.topics))
        v_store(odds + first, product)
        total = v_add(total, product)
    return v_sum(total)


cdef inline Py_ssize_t find_listed(
    const float* odds, const float* mask, Py_ssize_t size, float rest
) noexcept nogil:
    """Where the running sum of the masked `odds` passes `rest`; rounding may give `size` or more."""
    cdef vec rests = v_splat(rest), running
    cdef Py_ssize_t first, passed = 0
    for first in range(0, size, 8):
        running = v_running_sums(v_mul(v_load(odds + first), v_load(mask + first)))
        passed += v_count_at_most(running, rests)
        rests = v_sub(rests, v_splat_last(running))
    return passed


cdef inline Py_ssize_t find_any(const SparseSweep* sweep, float rest) noexcept nogil:
    """A topic by `scaled` alone: first its lane, then its vector by bisection."""
    cdef float before[LANES + 1]
    cdef vec lanes = v_running_sums(v_load(sweep.running + sweep.width - LANES))
    cdef Py_ssize_t found = min(v_count_at_most(lanes, v_splat(rest)), <int>LANES - 1)
    cdef Py_ssize_t candidates = sweep.width // LANES, jump
    before[0] = 0
    v_store(before + 1, lanes)
    rest -= before[found]
    while candidates > 1:
        jump = (candidates >> 1) * LANES
        found += jump & -<Py_ssize_t>(sweep.running[found + jump - LANES] <= rest)
        candidates -= candidates >> 1
    return found


cdef inline float resample(
    const SparseSweep* sweep, int64_t token, Entry* entry, float weight, float uniform
) noexcept nogil:
    """Draw one token's topic, and return the sum of its odds."""
    cdef Py_ssize_t slot = sweep.slots[token], chosen
    cdef uint16_t topic = sweep.assignments[token]
    # Subtraction can leave a rounding error in place of a zero.
    cdef float staying = at_least_zero(entry.odds[slot] - weight * sweep.scaled[topic])
    cdef float listed = staying + at_least_zero(entry.total - entry.odds[slot])
    cdef float total = listed + entry.unlisted
    cdef float threshold = uniform * total

    # Most tokens stay where they are, so that outcome comes first and needs no search.
    if threshold < staying:
        return total
    cdef Group* groups = entry.groups
    cdef Py_ssize_t size = groups.size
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
    count_at(groups, slot)[0] = at_least_zero(count_at(groups, slot)[0] - weight)
    entry.odds[slot] = staying
    topic = sweep.assignments[token] = topic_at(groups, chosen)
    count_at(groups, chosen)[0] += weight
    entry.odds[chosen] += weight * sweep.scaled[topic]
    entry.total = listed + weight * sweep.scaled[topic]
    return total


cdef inline void send_for_list(const SparseSweep* sweep, uint32_t word) noexcept nogil:
    prefetch(sweep.groups + sweep.first_groups[word])


cdef inline void sweep_document(
    const SparseSweep* sweep, const uint32_t* weights, const Visit* visit, float scaled_sum
) noexcept nogil:
    cdef Entry entries[RUN]
    cdef Entry* entry
    cdef Py_ssize_t first = 0, stop, i
    cdef int64_t token
    while first < visit.num_entries:
        stop = min(first + RUN, visit.num_entries)
        for i in range(first, stop):
            send_for_list(sweep, visit.words[i + AHEAD])
            entry = entries + (i - first)
            entry.groups = sweep.groups + sweep.first_groups[visit.words[i]]
            entry.odds = sweep.odds + (i - first) * (sweep.width + LANES)
            entry.total = weigh(entry.groups, sweep.scaled, entry.odds)
            entry.unlisted = entry.groups.floor * scaled_sum
        for i in range(visit.firsts[first], visit.firsts[stop]):
            token = visit.tokens[i]
            visit.uniforms[i] = resample(
                sweep, token, entries + visit.entry_of[i] % RUN,
                <float>weight_of(weights, token) / ONE, visit.uniforms[i],
            )
        first = stop


cdef inline int64_t sum_logs(const Visit* visit, const uint32_t* weights) noexcept nogil:
    """In fixed point, so that they sum alike however the work is shared."""
    cdef float* logs = visit.uniforms
    cdef Py_ssize_t i
    cdef int64_t total = 0
    v_store(logs + visit.num_tokens, v_splat(1))
    for i in range(0, visit.num_tokens, 8):
        v_store(logs + i, v_log(v_load(logs + i)))
    if weights != NULL:
        for i in range(visit.num_tokens):
            logs[i] *= <float>weights[visit.tokens[i]] / ONE
    for i in range(visit.num_tokens):
        total += <int32_t>(logs[i] * <float>LOG_UNIT)
    return total * (ONE // LOG_UNIT)


def sweep_listed_blocks(
    const int32_t[::1] words,
    const int32_t[::1] documents,
    const uint32_t[::1] weights,
    const int64_t[::1] block_starts,  # of these blocks, then their end
    Py_ssize_t longest,  # no document has more tokens
    float[:, ::1] groups,  # in and out; `list_block` fills this and the next two
    const uint32_t[::1] first_groups,
    const uint16_t[::1] slots,
    uint16_t[::1] assignments,  # in and out
    MixtureRows mixtures,
    const float[::1] inverse_totals,
    uint64_t key,
    int64_t first_place,
):
    """Resample some blocks, and return their log likelihood in units of 1 / TOKEN_WEIGHT."""
    cdef Py_ssize_t width = mixtures.width, document, i
    cdef int64_t log_likelihood = 0
    cdef float scaled_sum
    cdef int64_t[::1] cursors = np.array(block_starts), tokens = np.empty(longest + 1, np.int64)
    cdef uint32_t[:, ::1] numbers = np.zeros((3, longest + AHEAD), np.uint32)
    cdef float[::1] uniforms = np.empty(longest + LANES, np.float32)
    cdef Visit visit = Visit(
        &tokens[0], &numbers[0, 0], &numbers[1, 0], &numbers[2, 0], &uniforms[0], 0, 0
    )
    cdef float[::1] all_but_one = np.float32(np.arange(-width, width) != 0)
    cdef float[:, ::1] scratch = empty_table(2 + RUN, width + LANES)
    cdef SparseSweep sweep = SparseSweep(
        optional(weights), &slots[0], &assignments[0], <Group*>&groups[0, 0], &first_groups[0],
        &all_but_one[width], width, &scratch[0, 0], &scratch[1, 0], &scratch[2, 0],
    )
    with nogil:
        for document in range(mixtures.length):
            find_tokens(
                &sweep, &words[0], &documents[0], &block_starts[1], &cursors[0],
                block_starts.shape[0] - 1, <int32_t>document, &visit,
            )
            if not visit.num_tokens:
                continue
            for i in range(AHEAD):
                send_for_list(&sweep, visit.words[i])
            scaled_sum = scale_mixture(&sweep, mixtures.row(document, sweep.scaled), &inverse_totals[0])
            for i in range(visit.num_tokens):
                visit.uniforms[i] = random_uniform(key, first_place + visit.tokens[i])
            if sweep.weights == NULL:  # the constant then compiles away
                sweep_document(&sweep, NULL, &visit, scaled_sum)
            else:
                sweep_document(&sweep, sweep.weights, &visit, scaled_sum)
            log_likelihood += sum_logs(&visit, sweep.weights)
    return log_likelihood
