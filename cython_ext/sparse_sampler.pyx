# The draw of sampler.pyx, at a cost that follows how many topics a word is in, and not K:
#
#     p(topic k) ∝ scaled[k] * listed[word, k] + scaled[k] * floor[word]
#
# where scaled = mixture / totals. The first term is zero outside the word's list (word_lists.pyx),
# and the second has one sum for a whole document. Tokens are visited document by document, so that
# the scattered reads of `scaled` stay in the nearest cache.

cdef enum:
    TILE = 1 << 14  # about how many tokens are put in document order at a time
    AHEAD = 8  # how many of a stream's tokens are on their way from memory


cdef struct Visit:
    int64_t token
    uint32_t group  # where its word's list starts
    uint32_t slot  # of its topic in that list


cdef struct SparseSweep:
    const uint32_t* weights
    uint16_t* assignments
    Group* groups
    const float* inverse_totals
    float* scaled  # scratch, as is `products`
    float* products
    const float* all_but_one  # points at a zero, with a row of ones on either side
    Py_ssize_t width
    uint64_t key
    int64_t first_place


cdef inline float scale_mixture(
    const float* mixture, const float* inverse_totals, Py_ssize_t width, float* scaled  # out
) noexcept nogil:
    cdef Py_ssize_t k
    cdef vec total = v_splat(0), product
    for k in range(0, width, 8):
        product = v_mul(v_load(mixture + k), v_load(inverse_totals + k))
        v_store(scaled + k, product)
        total = v_add(total, product)
    return v_sum(total)


cdef inline Py_ssize_t find(const float* odds, Py_ssize_t size, float rest) noexcept nogil:
    """Where the running sum of `odds` passes `rest`; -1 if rounding keeps it from doing so."""
    cdef Py_ssize_t first, passed, i
    cdef float total
    for first in range(0, size, 8):
        total = v_sum(v_load(odds + first))
        if rest < total:
            # Counting takes no branch, which could not be predicted.
            passed = 0
            for i in range(LANES):
                rest -= odds[first + i]
                passed += rest >= 0
            return first + passed if passed < LANES else -1
        rest -= total
    return -1


cdef inline float resample(
    const SparseSweep* sweep, Visit visit, float weight, float uniform, float scaled_sum
) noexcept nogil:
    """Draw one token's topic, and return the sum of its odds."""
    cdef Group* groups = sweep.groups + visit.group
    cdef Py_ssize_t slot = visit.slot, chosen, first
    cdef const Group* group = groups
    cdef vec sums = v_splat(0), product
    for first in range(0, <Py_ssize_t>groups.size, 8):
        product = v_mul(v_load(group.counts), v_load(sweep.all_but_one + first - slot))
        product = v_mul(product, v_gather(sweep.scaled, group.topics))
        v_store(sweep.products + first, product)
        sums = v_add(sums, product)
        group += 1

    # Most tokens stay where they are, so that outcome comes first and needs no search.
    cdef uint16_t topic = topic_at(groups, slot)
    cdef float others = max(count_at(groups, slot)[0] - weight, <float>0)
    cdef float staying = others * sweep.scaled[topic]
    cdef float listed = staying + v_sum(sums)
    cdef float total = listed + groups.floor * scaled_sum
    cdef float threshold = uniform * total
    if threshold >= staying:
        if threshold < listed:
            chosen = find(sweep.products, groups.size, threshold - staying)
        else:
            chosen = find(sweep.scaled, sweep.width, (threshold - listed) / groups.floor)
            if chosen >= 0:
                chosen = slot_of(groups, chosen)
        if chosen >= 0:
            count_at(groups, slot)[0] = others
            count_at(groups, chosen)[0] += weight
            topic = topic_at(groups, chosen)
    sweep.assignments[visit.token] = topic
    return total


cdef int64_t sweep_document(
    SparseSweep sweep, const float* mixture, const Visit* visits, Py_ssize_t size
) noexcept nogil:
    """Return the log likelihood in fixed point, so that it sums alike however work is shared."""
    cdef float scaled_sum = scale_mixture(mixture, sweep.inverse_totals, sweep.width, sweep.scaled)
    cdef float uniforms[BATCH]
    cdef float logs[BATCH]
    cdef float totals[BATCH]
    cdef float weights[BATCH]
    cdef int64_t log_likelihood = 0
    cdef Py_ssize_t count, i
    for i in range(BATCH):
        totals[i] = 1
    while size > 0:
        count = min(size, <Py_ssize_t>BATCH)
        for i in range(count):
            prefetch(sweep.groups + visits[i].group)
            prefetch(sweep.groups + visits[i].group + 1)
            uniforms[i] = random_uniform(sweep.key, sweep.first_place + visits[i].token)
            weights[i] = <float>weight_of(sweep.weights, visits[i].token)
        for i in range(count):
            totals[i] = resample(&sweep, visits[i], weights[i] / ONE, uniforms[i], scaled_sum)
        for i in range(0, count, 8):
            v_store(logs + i, v_log(v_load(totals + i)))
        for i in range(count):
            log_likelihood += <int64_t>(logs[i] * weights[i])
        visits += count
        size -= count
    return log_likelihood


cdef inline int64_t deal_stream(
    const int32_t* words,
    const int32_t* documents,
    const uint16_t* slots,
    const uint32_t* first_groups,
    int64_t token,
    int64_t end,
    Py_ssize_t stop_document,
    int64_t* places,  # in and out: where each document's next visit goes, counted from `origin`
    int64_t origin,
    Visit* visits,  # out
) noexcept nogil:
    """Hand a stream's tokens to their documents, and return the first that is left."""
    cdef int64_t early
    while token < end and documents[token] < stop_document:
        early = min(token + AHEAD * BATCH, end - 1)
        prefetch(words + early)
        prefetch(documents + early)
        prefetch(slots + early)
        visits[places[documents[token]] - origin] = Visit(
            token, first_groups[words[token]], slots[token]
        )
        places[documents[token]] += 1
        token += BATCH
    return token


def sweep_listed_blocks(
    const int32_t[::1] words,
    const int32_t[::1] documents,
    const uint32_t[::1] weights,
    const int64_t[::1] block_starts,  # of these blocks, then their end
    float[:, ::1] groups,  # in and out; `list_block` fills this and the next two
    const uint32_t[::1] first_groups,
    uint16_t[::1] assignments,  # in: slots; out: topics
    const float[:, ::1] mixtures,
    const float[::1] inverse_totals,
    uint64_t key,
    int64_t first_place,
):
    """Resample some blocks, and return their log likelihood in units of 1 / TOKEN_WEIGHT."""
    cdef Py_ssize_t width = mixtures.shape[1], num_documents = mixtures.shape[0]
    cdef Py_ssize_t num_blocks = block_starts.shape[0] - 1, first = 0, last = 0, stream, document
    cdef int64_t token, origin, done = 0, longest = TILE, log_likelihood = 0
    cdef int64_t[::1] places = np.zeros(num_documents + 1, np.int64)
    with nogil:
        for token in range(block_starts[0], block_starts[num_blocks]):
            places[documents[token] + 1] += 1
        for document in range(num_documents):
            longest = max(longest, places[document + 1])
            places[document + 1] += places[document]

    cdef int64_t[:, ::1] tile = np.zeros((longest, sizeof(Visit) // 8), np.int64)
    cdef Visit* visits = <Visit*>&tile[0, 0]
    cdef int64_t[::1] cursors = np.add.outer(block_starts[:num_blocks], np.arange(BATCH)).ravel()
    cdef float[:, ::1] scratch = zero_table(4, width)
    scratch[2:, :] = 1
    scratch[3, 0] = 0
    cdef SparseSweep sweep = SparseSweep(
        optional(weights), &assignments[0], <Group*>&groups[0, 0], &inverse_totals[0],
        &scratch[0, 0], &scratch[1, 0], &scratch[3, 0], width, key, first_place,
    )
    with nogil:
        while last < num_documents:
            first, origin = last, done
            while last < num_documents and places[last + 1] - origin <= longest:
                last += 1
            for stream in range(cursors.shape[0]):
                cursors[stream] = deal_stream(
                    &words[0], &documents[0], &assignments[0], &first_groups[0],
                    cursors[stream], block_starts[stream // BATCH + 1], last,
                    &places[0], origin, visits,
                )
            for document in range(first, last):
                if places[document] > done:
                    log_likelihood += sweep_document(
                        sweep, &mixtures[document, 0],
                        visits + (done - origin), places[document] - done,
                    )
                    done = places[document]
    return log_likelihood
