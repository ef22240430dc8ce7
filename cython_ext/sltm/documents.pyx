# From Docs' tokens to words and bags of features, and from predictions back onto the Docs.
#
# A server annotates one Doc at a time, where passing an array to a kernel costs as much as the work
# itself. So these classes take their tables once.

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer

cdef object new_array = np.empty, BITS = np.dtype("u8"), LONGS = np.dtype("i8")
cdef object IDS = np.dtype("i4"), FLOATS = np.dtype("f4")

cdef enum:
    # A run's record has these fields, and then the key, first token and last token of each word.
    RUN_TOKENS, RUN_WORDS, RUN_TEXT, RUN_HINT, RUN_FIELDS

cdef enum:
    MOST_UNKNOWN = 1 << 18  # words whose stems are remembered
    MOST_RANKED = 512  # features of one kind in a document, up to which ranking beats sorting


cdef void* address_of(new) except? NULL:
    """Where a new array's items are. A memoryview takes several times as long to tell."""
    cdef Py_buffer buffer
    PyObject_GetBuffer(new, &buffer, PyBUF_WRITABLE)
    cdef void* address = buffer.buf
    PyBuffer_Release(&buffer)
    return address


@cython.final
cdef class RunTable:
    """The words in each run of tokens between two spaces. Most runs recur.

    A token of white space is a run of its own, or a line's last word and the next line's first
    would make a run that never recurs.
    """

    cdef KeyTable places  # in `records`, by a hash of the run's tokens
    cdef KeyTable blanks  # the tokens of white space that were met
    cdef array.array records
    cdef readonly list runs
    """Each as it is written."""

    def __init__(self):
        self.places, self.blanks = KeyTable(), KeyTable()
        self.records, self.runs = array.array("q"), []

    def regroup(self, list docs, list attrs, learn):
        """Replace each run by its words. `attrs` are SPACY, ORTH and any others of strings.

        `learn` gets each new run's strings. For each it gives its text, whether that has a hint of
        boilerplate, and the key, first token and last token of each word.

        Returns the words' keys; their first and last tokens, counted through the batch; where
        each Doc's words begin; and by row, the texts of the Docs that have a hint.
        """
        cdef list tables = [doc.to_array(attrs) for doc in docs], lengths = [len(t) for t in tables]
        cdef bytes joined = b"".join(tables)
        cdef const uint64_t* tokens = <const uint64_t*><const char*>joined
        cdef Py_ssize_t width = len(attrs), row, token, column, start, stop, size
        cdef Py_ssize_t first = 0, run = 0
        cdef array.array scratch = array.clone(NO_LONGS, len(joined) // 4 // width + 1, False)
        cdef uint64_t* digests = <uint64_t*>scratch.data.as_voidptr
        cdef int64_t* starts = <int64_t*>digests + len(joined) // 8 // width
        cdef uint64_t digest
        cdef bint ends
        cdef dict new = {}

        starts[0] = 0
        for row in range(len(docs)):
            start, stop, digest = run, first + <Py_ssize_t>lengths[row], KEY_SEED
            for token in range(first, stop):
                for column in range(token * width + 1, (token + 1) * width):
                    digest = ((digest ^ digest >> 32) + tokens[column]) * 0x9E3779B97F4A7C15ULL
                self.places.expect(digest)
                ends = (
                    tokens[token * width]
                    or token + 1 == stop
                    or self.blanks.get(tokens[token * width + 1]) >= 0
                    or self.blanks.get(tokens[(token + 1) * width + 1]) >= 0
                )
                digests[run], starts[run + 1] = digest, token + 1
                run, digest = run + ends, KEY_SEED if ends else digest
            for start in range(start, run):
                if self.places.get(digests[start]) < 0 and digests[start] not in new:
                    token, size = starts[start] * width, starts[start + 1] - starts[start]
                    new[digests[start]] = self.strings(docs[row], tokens + token, size, width)
            first = stop
        if new:
            self.add(new, learn(list(new.values())), width - 1)
        return self.words(<int64_t*>digests, run, lengths, tokens, width)

    cdef list strings(self, doc, const uint64_t* tokens, Py_ssize_t size, Py_ssize_t width):
        """Those of a run's tokens. Any token of white space is noted, to end later runs."""
        cdef list strings = []
        cdef Py_ssize_t at
        store = doc.vocab.strings
        for at in range(size * width):
            if at % width:
                strings.append(string := store[tokens[at]])
                if at % width == 1 and string.isspace():
                    self.blanks.put(tokens[at], 0)
        return strings

    cdef add(self, dict new, learned, Py_ssize_t strings_a_token):
        cdef array.array record
        cdef Py_ssize_t place
        cdef uint64_t key
        for (digest, strings), (text, has_hint, words) in zip(new.items(), learned):
            record = array.clone(NO_LONGS, RUN_FIELDS + 3 * len(words), False)
            place = RUN_FIELDS
            for key, first, last in words:
                record.data.as_longlongs[place] = <int64_t>key
                record.data.as_longlongs[place + 1] = first
                record.data.as_longlongs[place + 2] = last
                place += 3
            record.data.as_longlongs[RUN_TOKENS] = len(strings) // strings_a_token
            record.data.as_longlongs[RUN_WORDS] = len(words)
            record.data.as_longlongs[RUN_HINT] = has_hint
            record.data.as_longlongs[RUN_TEXT] = len(self.runs)
            self.runs.append(text)
            place = len(self.records)
            array.extend(self.records, record)
            self.places.put(digest, place)

    cdef inline const int64_t* record(self, int64_t place) noexcept:
        """It moves when another thread adds a run, so it is not kept over a call of Python."""
        return <const int64_t*>self.records.data.as_voidptr + place

    cdef words(
        self, int64_t* runs, Py_ssize_t num_runs, list lengths, const uint64_t* tokens, int width
    ):
        """`runs` come as their hashes, and are replaced by their places."""
        cdef Py_ssize_t run, size = 0, row, start, done = 0, stop, word, at
        cdef const int64_t* record
        cdef bint has_hint
        cdef dict texts = {}
        for run in range(num_runs):
            runs[run] = self.places.get(<uint64_t>runs[run])
            size += self.record(runs[run])[RUN_WORDS]
        bounds = new_array(len(lengths) + 1, LONGS)
        found = new_array(size, BITS), new_array((size, 2), LONGS), bounds
        cdef uint64_t* keys = <uint64_t*>address_of(found[0])
        cdef int64_t* ranges = <int64_t*>address_of(found[1])
        cdef int64_t* offsets = <int64_t*>address_of(bounds)

        run = size = offsets[0] = 0
        for row in range(len(lengths)):
            start, stop, has_hint = run, done + <Py_ssize_t>lengths[row], False
            while done < stop:
                record = self.record(runs[run])
                for word in range(record[RUN_WORDS]):
                    at = RUN_FIELDS + 3 * word
                    keys[size] = <uint64_t>record[at]
                    ranges[2 * size] = done + record[at + 1]
                    ranges[2 * size + 1] = done + record[at + 2]
                    size += 1
                has_hint |= record[RUN_HINT]
                done, run = done + record[RUN_TOKENS], run + 1
            offsets[row + 1] = size
            if has_hint:
                at = stop - <Py_ssize_t>lengths[row]
                texts[row] = self.text(runs + start, run - start, tokens + at * width, width)
        return *found, texts

    cdef str text(self, const int64_t* runs, Py_ssize_t size, const uint64_t* tokens, int width):
        """`Doc.text` would make an object of each token."""
        cdef list pieces = []
        cdef Py_ssize_t run
        for run in range(size):
            pieces.append(self.runs[self.record(runs[run])[RUN_TEXT]])
            tokens += self.record(runs[run])[RUN_TOKENS] * width
            if tokens[-width] and run + 1 < size:
                pieces.append(" ")
        return "".join(pieces)


@cython.final
cdef class FeatureFinder:
    """Finds each token's word, its stem, and its pair with the next token."""

    cdef KeyTable words, pairs, unknown_stems
    cdef const int64_t[::1] stems

    def __init__(
        self, const uint64_t[::1] keys, stems, const int64_t[::1] pairs, int64_t first_pair
    ):
        """Each word has a key and a stem. A pair is first word × number of words + second word."""
        cdef Py_ssize_t at
        self.words, self.pairs, self.unknown_stems = KeyTable(), KeyTable(), KeyTable()
        self.stems = stems
        for at in range(keys.shape[0]):
            self.words.put(keys[at], at)
        for at in range(pairs.shape[0]):
            self.pairs.put(pairs[at], first_pair + at)

    def find(self, const uint64_t[::1] keys, stem_of):
        """For one document, return a row of each kind of feature, with -1 where there is none."""
        found = np.empty((3, keys.shape[0]), np.int32)
        if keys.shape[0]:
            self.fill(&keys[0], keys.shape[0], stem_of, <int32_t*>address_of(found))
        return found

    def bags(self, const uint64_t[::1] keys, const int64_t[::1] token_offsets, stem_of):
        """Return the offsets, features and counts. `stem_of` is for the key of an unknown word."""
        cdef Py_ssize_t document, kind, length, first, size = 0, longest = 0
        for document in range(token_offsets.shape[0] - 1):
            longest = max(longest, token_offsets[document + 1] - token_offsets[document])
        cdef array.array scratch = array.clone(NO_INTS, 3 * longest, False)
        cdef int32_t* found = <int32_t*>scratch.data.as_voidptr
        bounds = new_array(token_offsets.shape[0], LONGS)
        ids, uses = new_array(3 * keys.shape[0], IDS), new_array(3 * keys.shape[0], FLOATS)
        cdef int64_t* offsets = <int64_t*>address_of(bounds)
        cdef int32_t* features = <int32_t*>address_of(ids)
        cdef float* counts = <float*>address_of(uses)

        offsets[0] = 0
        for document in range(token_offsets.shape[0] - 1):
            first = token_offsets[document]
            if length := token_offsets[document + 1] - first:
                self.fill(&keys[first], length, stem_of, found)
                for kind in range(3):  # each kind's ids are above the last's
                    size += count_ids(found + kind * length, length, features + size, counts + size)
            offsets[document + 1] = size
        return bounds, ids[:size], uses[:size]

    cdef int fill(self, const uint64_t* keys, Py_ssize_t size, stem_of, int32_t* words) except -1:
        cdef int32_t* stems = words + size
        cdef int32_t* pairs = stems + size
        cdef int64_t num_words = self.stems.shape[0]
        cdef Py_ssize_t token
        for token in range(size):
            self.words.expect(keys[token])
        for token in range(size):
            words[token] = <int32_t>self.words.get(keys[token])
            if words[token] < 0:
                stems[token] = self.unknown_stem(keys[token], stem_of)
                continue
            stems[token] = <int32_t>self.stems[words[token]]
            if token:
                self.pairs.expect(words[token - 1] * num_words + words[token])
        for token in range(size):
            pairs[token] = -1
            if token + 1 < size and min(words[token], words[token + 1]) >= 0:
                pairs[token] = <int32_t>self.pairs.get(words[token] * num_words + words[token + 1])
        return 0

    cdef int32_t unknown_stem(self, uint64_t key, stem_of) except -2:
        cdef int64_t shifted = self.unknown_stems.get(key)  # by 1, since a value may not be -1
        if shifted < 0:
            shifted = stem_of(key) + 1
            if self.unknown_stems.size < MOST_UNKNOWN:
                self.unknown_stems.put(key, shifted)
        return <int32_t>(shifted - 1)


cdef inline Py_ssize_t count_ids(
    int32_t* items,  # scratch. Those that are -1 are left out.
    Py_ssize_t length,
    int32_t* distinct,  # out, in rising order; it has room for `length`, as do the counts
    float* counts,
) noexcept nogil:
    """Returns how many distinct items there are."""
    cdef Py_ssize_t i, j, size = 0, kept = 0
    cdef int32_t rank = 0, item
    for i in range(length):
        items[size] = items[i]
        size += items[i] >= 0
    if size > MOST_RANKED:
        shell_sort(items, size)
    memset(counts, 0, size * sizeof(float))
    for i in range(size):
        item = items[i]
        if size <= MOST_RANKED:  # a sort's branches cannot be predicted, and this has none
            rank = 0
            for j in range(size):
                rank += items[j] < item
        elif item != items[rank]:
            rank = <int32_t>i
        distinct[rank] = item
        counts[rank] += 1
    for i in range(size):
        distinct[kept], counts[kept] = distinct[i], counts[i]
        kept += counts[kept] > 0
    return kept


cdef inline void shell_sort(int32_t* items, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t gap = size, i, j
    cdef int32_t item
    while gap > 1:
        gap = gap * 4 // 11 | 1
        for i in range(gap, size):
            item, j = items[i], i
            while j >= gap and items[j - gap] > item:
                items[j] = items[j - gap]
                j -= gap
            items[j] = item


def set_values(
    docs,
    list labels,  # the keys in `cats`
    tuple keys,  # in `user_data`: of the answer, topics, top topics, embedding and novelty
    const double[:, ::1] outputs,
    topics,
    embeddings,
    const double[::1] novelty,
    list answers,
):
    """The arrays are copied, so that one Doc does not keep its whole batch in memory."""
    cdef const float[:, ::1] shares = topics
    cdef Py_ssize_t row = 0, label
    answer_key, topics_key, top_key, embedding_key, novelty_key = keys
    for doc in docs:
        if row == len(answers):
            raise ValueError("There are more Docs than predictions.")
        cats, values = doc.cats, doc.user_data
        for label in range(len(labels)):
            cats[labels[label]] = outputs[row, label]
        values[answer_key], values[novelty_key] = answers[row], novelty[row]
        values[top_key] = top_topics(&shares[row, 0], shares.shape[1])
        values[topics_key], values[embedding_key] = topics[row].copy(), embeddings[row].copy()
        row += 1
    if row < len(answers):
        raise ValueError("There are fewer Docs than predictions.")


cdef inline list top_topics(const float* shares, Py_ssize_t size):
    """The three largest shares, each after its number. Of equal ones, the earlier comes first."""
    cdef uint64_t best[3]
    cdef uint64_t rank
    cdef uint32_t bits
    cdef Py_ssize_t topic, place
    cdef list top = []
    memset(best, 0, sizeof(best))
    for topic in range(size):
        memcpy(&bits, shares + topic, sizeof(bits))  # positive floats rise as their bits do
        rank = <uint64_t>bits << 32 | <uint32_t>~topic
        for place in range(3):
            best[place], rank = max(best[place], rank), min(best[place], rank)
    for place in range(min(size, 3)):
        topic = <uint32_t>~best[place]
        top.append((topic, shares[topic]))
    return top
