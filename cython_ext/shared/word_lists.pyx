# Each word's topics as a short list, which leaves out those that hold only its least prior.
#
# Lists last for one sweep. They grow and never shrink, so a topic keeps its slot.

cdef struct Group:
    # Eight slots of a list, in one cache line. Unused slots hold no count.
    float counts[LANES]  # with whatever the prior has above `floor`
    uint16_t topics[LANES]
    # A list's first group also describes the list.
    float floor
    uint32_t size
    uint64_t padding

GROUP_WIDTH = sizeof(Group) // sizeof(float)


cdef inline float* count_at(Group* groups, size_t slot) noexcept nogil:
    return groups[slot // LANES].counts + slot % LANES


cdef inline uint16_t topic_at(const Group* groups, size_t slot) noexcept nogil:
    return groups[slot // LANES].topics[slot % LANES]


cdef inline size_t append_topic(Group* groups, size_t topic) noexcept nogil:
    cdef size_t slot = groups.size
    if slot and slot % LANES == 0:
        memset(groups + slot // LANES, 0, sizeof(Group))
    groups[slot // LANES].topics[slot % LANES] = <uint16_t>topic
    groups.size += 1
    return slot


cdef inline size_t slot_of(Group* groups, size_t topic) noexcept nogil:
    """Find a topic in a list, or add it."""
    cdef size_t slot
    for slot in range(groups.size):
        if topic_at(groups, slot) == topic:
            return slot
    return append_topic(groups, topic)


cdef inline void list_topics(
    const uint64_t* counted,
    const uint64_t* favoured,
    Py_ssize_t num_marks,
    const int64_t* counts,
    Group* groups,  # out
    uint16_t* slots,  # out: for each listed topic
) noexcept nogil:
    cdef Py_ssize_t mark, topic
    cdef uint64_t bits
    memset(groups, 0, sizeof(Group))
    for mark in range(num_marks):
        bits = counted[mark] | favoured[mark]
        while bits:
            topic = mark * 64 + lowest_bit(bits)
            bits &= bits - 1
            prefetch_for_later(counts + topic)
            slots[topic] = <uint16_t>append_topic(groups, topic)


cdef inline void fill_list(
    Group* groups, const int64_t* counts, const uint64_t* favoured, const float* prior, float floor
) noexcept nogil:
    cdef size_t slot, topic
    groups.floor = floor
    for slot in range(groups.size):
        topic = topic_at(groups, slot)
        count_at(groups, slot)[0] = <float>counts[topic] / ONE
        if favoured[topic // 64] >> topic % 64 & 1:
            count_at(groups, slot)[0] += prior[topic] - floor


def list_block(
    const int32_t[::1] words,  # this block's tokens, as are `topics` and `slots`
    const uint16_t[::1] topics,
    Py_ssize_t first_word,
    Py_ssize_t stop_word,
    const int64_t[:, ::1] counts,
    const uint64_t[:, ::1] counted,  # a bit for each count that is not zero
    const float[:, ::1] prior,
    const float[::1] floors,  # each word's least prior
    const uint64_t[:, ::1] favoured,  # a bit for each prior above that
    Py_ssize_t used,
    float[:, ::1] groups,  # out, from row `used` on
    uint32_t[::1] first_groups,  # out: where each word's list starts
    uint16_t[::1] slots,  # out: where each token's topic is in that list
):
    """List the topics of the words that have tokens here, and return the new `used`."""
    cdef Py_ssize_t width = counts.shape[1], token, word, room
    cdef uint16_t[:, ::1] slot_by_topic = np.empty((stop_word - first_word, width), np.uint16)
    cdef int64_t[::1] tokens_per_word = np.zeros(stop_word - first_word, np.int64)
    cdef Group* pool = <Group*>&groups[0, 0]
    with nogil:
        for token in range(words.shape[0]):
            tokens_per_word[words[token] - first_word] += 1
        for word in range(first_word, stop_word):
            if tokens_per_word[word - first_word]:
                list_topics(
                    &counted[word, 0], &favoured[word, 0], counted.shape[1], &counts[word, 0],
                    pool + used, &slot_by_topic[word - first_word, 0],
                )
                first_groups[word] = <uint32_t>used
                # Each token can add one topic.
                room = min(pool[used].size + tokens_per_word[word - first_word], width)
                used += (room + LANES - 1) // LANES
        for token in range(words.shape[0]):
            slots[token] = slot_by_topic[words[token] - first_word, topics[token]]
        for word in range(first_word, stop_word):
            if tokens_per_word[word - first_word]:
                fill_list(
                    pool + first_groups[word], &counts[word, 0], &favoured[word, 0],
                    &prior[word, 0], floors[word],
                )
    return used
