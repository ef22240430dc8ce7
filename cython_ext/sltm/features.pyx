# From words to bags of features.

cdef enum:
    MOST_RANKED = 128  # Up to this many features of one kind, ranking is quicker than sorting.
    RANKED_AT_ONCE = 32  # `count_ids` repeats it, since Cython's C loops need a literal step.
    KEYS_AHEAD = 16  # A key's slot is prefetched this many keys before its turn.


@cython.final
cdef class FeatureFinder:
    """Finds each token's word, its stem, and its pair with the next token."""

    cdef KeyTable words, pairs
    cdef int32_t[::1] stems  # of each word
    cdef dict stem_features
    cdef Py_ssize_t stem_length

    def __init__(
        self,
        list words,
        const uint64_t[::1] keys,  # of the words
        dict stem_features,
        Py_ssize_t stem_length,
        const int64_t[::1] pairs,  # first word × number of words + second word
        int64_t first_pair,
    ):
        cdef Py_ssize_t at
        self.words, self.pairs = KeyTable(len(words)), KeyTable(len(pairs))
        self.stem_features, self.stem_length = stem_features, stem_length
        self.stems = np.empty(len(words), np.int32)
        for at in range(len(words)):
            self.words.put(keys[at], at)
            self.stems[at] = self.stem_of(words[at])
        for at in range(pairs.shape[0]):
            self.pairs.put(pairs[at], first_pair + at)

    def find(self, const uint64_t[::1] keys, list stores):
        """Return a row of each kind of feature, with -1 where there is none.

        The keys are taken for one document's. Among the `stores` are the texts of unknown words.
        """
        found = new_array((3, keys.shape[0]), IDS)
        if keys.shape[0]:
            self.fill(&keys[0], keys.shape[0], stores, <int32_t*>address_of(found))
        return found

    def bags(self, const uint64_t[::1] keys, const int64_t[::1] token_offsets, list stores):
        """Return the offsets, features and counts."""
        cdef Py_ssize_t total = keys.shape[0], document, kind, length, first, size = 0
        cdef array.array scratch = array.clone(NO_INTS, 3 * total + RANKED_AT_ONCE, False)
        cdef int32_t* found = <int32_t*>scratch.data.as_voidptr
        bounds = new_array(token_offsets.shape[0], LONGS)
        ids, uses = new_array(3 * total, IDS), new_array(3 * total, FLOATS)
        cdef int64_t* offsets = <int64_t*>address_of(bounds)
        cdef int32_t* features = <int32_t*>address_of(ids)
        cdef float* counts = <float*>address_of(uses)

        if total:
            self.fill(&keys[0], total, stores, found)
        with nogil:
            offsets[0] = 0
            for document in range(token_offsets.shape[0] - 1):
                first = token_offsets[document]
                if length := token_offsets[document + 1] - first:
                    found[2 * total + first + length - 1] = -1  # no pair spans two documents
                    for kind in range(3):  # each kind's ids are above the last's
                        size += count_ids(
                            found + kind * total + first, length, features + size, counts + size
                        )
                offsets[document + 1] = size
        return bounds, ids[:size], uses[:size]

    cdef fill(self, const uint64_t* keys, Py_ssize_t size, list stores, int32_t* words):
        cdef int32_t* stems = words + size
        cdef int32_t* pairs = stems + size
        cdef Py_ssize_t token
        with nogil:
            for token in range(size):
                self.words.expect(keys[min(token + KEYS_AHEAD, size - 1)])
                words[token] = <int32_t>self.words.get(keys[token])
            for token in range(size - 1):
                self.pairs.expect(self.pair(words + min(token + KEYS_AHEAD, size - 2)))
                pairs[token] = <int32_t>self.pairs.get(self.pair(words + token))
            pairs[size - 1] = -1
        for token in range(size):
            if words[token] >= 0:
                stems[token] = self.stems[words[token]]
            else:
                stems[token] = self.unknown_stem(keys[token], stores)

    cdef inline uint64_t pair(self, const int32_t* words) noexcept nogil:
        """With an unknown word, it is a key that no pair has."""
        return words[0] * <int64_t>self.stems.shape[0] + words[1] | (words[0] | words[1]) >> 31

    cdef int32_t unknown_stem(self, key, list stores) except -2:
        for store in stores if self.stem_features else ():
            if key in store:
                return self.stem_of(store[key])
        return -1

    cdef inline int32_t stem_of(self, word) except -2:
        return self.stem_features.get(word[: self.stem_length], -1)


cdef Py_ssize_t count_ids(
    int32_t* items,  # scratch, with RANKED_AT_ONCE to spare. Those that are -1 are left out.
    Py_ssize_t length,
    int32_t* distinct,  # out, in rising order; it has room for `length`, as do the counts
    float* counts,
) noexcept nogil:
    """Returns how many distinct items there are."""
    cdef Py_ssize_t i, j, lane, size = 0, kept = 0
    cdef int32_t rank = 0
    cdef int32_t own[RANKED_AT_ONCE]
    cdef int32_t ranks[RANKED_AT_ONCE]
    for i in range(length):
        items[size], counts[i] = items[i], 0
        size += items[i] >= 0
    if size > MOST_RANKED:
        radix_sort(items, size, distinct)
        for i in range(size):
            rank += items[i] != items[i - (i > 0)]
            distinct[rank] = items[i]
            counts[rank] += 1
        return rank + 1
    # A sort's branches cannot be predicted, and counting the smaller items has none.
    for i in range(0, size, 32):
        for lane in range(RANKED_AT_ONCE):
            own[lane], ranks[lane] = items[i + lane], 0
        for j in range(size):
            for lane in range(RANKED_AT_ONCE):
                ranks[lane] += items[j] < own[lane]
        for lane in range(min(size - i, RANKED_AT_ONCE)):
            distinct[ranks[lane]] = own[lane]
            counts[ranks[lane]] += 1
    for i in range(size):
        distinct[kept], counts[kept] = distinct[i], counts[i]
        kept += counts[kept] > 0
    return kept


cdef inline void radix_sort(int32_t* items, Py_ssize_t size, int32_t* scratch) noexcept nogil:
    """By each byte in turn, from the lowest."""
    cdef int32_t starts[257]
    cdef int32_t bits = 0, byte
    cdef Py_ssize_t i
    cdef int shift = 0
    for i in range(size):
        bits |= items[i]
    while shift < 32 and bits >> shift:
        memset(starts, 0, sizeof(starts))
        for i in range(size):
            starts[(items[i] >> shift & 255) + 1] += 1
        for i in range(255):
            starts[i + 1] += starts[i]
        for i in range(size):
            byte = items[i] >> shift & 255
            scratch[starts[byte]] = items[i]
            starts[byte] += 1
        memcpy(items, scratch, size * sizeof(int32_t))
        shift += 8
