# How many sliding windows each chosen pair of words shares, for coherence.
#
# A pair is credited once for each stretch of windows, when the first of its words leaves. So the
# work follows the chosen words' tokens, whatever the window's size.

cdef int64_t OUTSIDE = 1LL << 62


def look_up_words(
    documents,
    dict numbers,
    const uint8_t[::1] sieve,  # 1 at the low 16 bits of each key's hash
    bint are_bags,
    Py_ssize_t enough,
):
    """Read whole documents from an iterator, until `enough`. Holds the GIL.

    Returns (offsets, words), with each token's entry in `numbers`, or -1 if it has none.
    """
    cdef array.array offsets = array.clone(NO_LONGS, 1, True)
    cdef array.array words = array.clone(NO_INTS, 0, False)
    cdef array.array hits = array.clone(NO_LONGS, 0, False)
    cdef Py_ssize_t size = 0, row = 0, num_hits, at, hit
    cdef tuple tokens
    for document in documents:
        tokens = tuple([entry[0] for entry in document] if are_bags else document)
        array.resize_smart(words, size + len(tokens))
        array.resize_smart(hits, len(tokens))
        # Most tokens are in no topic, and sifting them out takes no branch.
        num_hits = 0
        for at in range(len(tokens)):
            words.data.as_ints[size + at] = -1
            hits.data.as_longlongs[num_hits] = at
            num_hits += sieve[<uint16_t>hash(tokens[at])]
        for hit in range(num_hits):
            at = hits.data.as_longlongs[hit]
            words.data.as_ints[size + at] = numbers.get(tokens[at], -1)
        size += len(tokens)
        row += 1
        array.resize_smart(offsets, row + 1)
        offsets.data.as_longlongs[row] = size
        if size + row >= enough:
            break
    return offsets, words


cdef struct Pairs:
    const int64_t* starts
    const int32_t* partners
    int64_t* counts
    int64_t* since  # the window in which each word came in, or OUTSIDE


cdef inline void leave(Pairs pairs, int32_t word, int64_t now) noexcept nogil:
    if word < 0 or pairs.since[word] == OUTSIDE:
        return
    cdef int64_t pair, stay = now - pairs.since[word]
    for pair in range(pairs.starts[word], pairs.starts[word + 1]):
        pairs.counts[pair] += max(min(now - pairs.since[pairs.partners[pair]], stay), <int64_t>0)
    pairs.since[word] = OUTSIDE


def count_windows(
    const int64_t[::1] offsets,
    const int32_t[::1] words,
    int64_t window_size,
    const int64_t[::1] starts,  # of each word's partners, then the end
    const int32_t[::1] partners,
    int64_t[::1] counts,  # in and out: for each partner, the windows shared until this word left
):
    """Return the number of windows. A document that is shorter than a window makes one.

    As in gensim, a word leaves with its first copy, although another may still be inside.
    """
    cdef int64_t[::1] since = np.full(starts.shape[0], OUTSIDE, np.int64)
    cdef Pairs pairs = Pairs(&starts[0], NULL, NULL, &since[0])
    cdef int64_t total = 0, first, stop, size, token, now
    cdef Py_ssize_t document
    if partners.shape[0]:
        pairs.partners, pairs.counts = &partners[0], &counts[0]
    with nogil:
        for document in range(offsets.shape[0] - 1):
            first, stop = offsets[document], offsets[document + 1]
            size, now = min(window_size, stop - first), 0
            for token in range(first, stop):
                if token >= first + size:
                    now += 1
                    leave(pairs, words[token - size], now)
                if words[token] >= 0:
                    since[words[token]] = min(since[words[token]], now)
            for token in range(stop - size, stop):
                leave(pairs, words[token], now + 1)
            total += now + 1
    return total
