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
    const int64_t* counts,
    const float* prior,  # NULL if it is `floor` in every column
    float floor,
    Py_ssize_t num_columns,
    Group* groups,  # out
    uint16_t* slots,  # out: for each listed topic
) noexcept nogil:
    cdef Py_ssize_t first, topic, i
    cdef int64_t any_count
    cdef float excess
    cdef size_t slot
    memset(groups, 0, sizeof(Group))
    groups.floor = floor
    for first in range(0, num_columns, 8):
        prefetch(counts + first + 512)
        any_count = 0
        for i in range(LANES):
            any_count |= counts[first + i]
        if not any_count and prior == NULL:
            continue
        for topic in range(first, min(first + LANES, num_columns)):
            excess = 0 if prior == NULL else prior[topic] - floor
            if counts[topic] or excess:
                slot = append_topic(groups, topic)
                slots[topic] = <uint16_t>slot
                count_at(groups, slot)[0] = <float>counts[topic] / ONE + excess


def list_block(
    const int32_t[::1] words,  # this block's tokens, as are `topics` and `slots`
    const uint16_t[::1] topics,
    Py_ssize_t first_word,
    Py_ssize_t stop_word,
    const int64_t[:, ::1] counts,
    const float[:, ::1] prior,
    const float[:, ::1] prior_ranges,  # each word's least and greatest
    Py_ssize_t num_columns,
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
                    &counts[word, 0],
                    &prior[word, 0] if prior_ranges[word, 0] < prior_ranges[word, 1] else NULL,
                    prior_ranges[word, 0], num_columns,
                    pool + used, &slot_by_topic[word - first_word, 0],
                )
                first_groups[word] = <uint32_t>used
                # Each token can add one topic.
                room = min(pool[used].size + tokens_per_word[word - first_word], width)
                used += (room + LANES - 1) // LANES
        for token in range(words.shape[0]):
            slots[token] = slot_by_topic[words[token] - first_word, topics[token]]
    return used
