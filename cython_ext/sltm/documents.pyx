# From Docs' tokens to bags of features, and from predictions back onto the Docs.
#
# A server annotates one Doc at a time, where each NumPy call costs as much as the work itself.


def regroup_runs(list tables, dict known, learn):
    """Replace each run of tokens between two spaces by its words.

    A table has a row for each token of a Doc: whether a space follows, and then its strings' ids.
    For a run that is not `known`, ``learn(number of the table, its rows' ids)`` gives the words, as
    bytes of (key, first token, last token), and the run's text.

    Returns those three as rows, with tokens counted through the batch; where each Doc's words
    begin; and each Doc's runs, joined by spaces.
    """
    cdef const uint64_t[:, ::1] table
    cdef const int64_t* record
    cdef Py_ssize_t number, start, stop, column, word, size, count = 0, done = 0
    cdef uint64_t digest
    cdef bytes records
    found = np.empty((3, 64 * len(tables)), np.int64)
    cdef int64_t[:, ::1] words = found
    cdef list offsets = [0], texts = [], strings

    for number in range(len(tables)):
        table, strings, start, digest = tables[number], [], 0, 1
        for stop in range(1, table.shape[0] + 1):
            for column in range(1, table.shape[1]):
                digest = ((digest ^ digest >> 32) + table[stop - 1, column]) * 0x9E3779B97F4A7C15ULL
            if not table[stop - 1, 0] and stop < table.shape[0]:
                continue
            if (entry := known.get(key := digest >> 4)) is None:
                entry = known[key] = learn(number, tables[number][start:stop, 1:].ravel().tolist())
            records, text = <tuple>entry
            record, size = <const int64_t*><const char*>records, len(records) // 24
            if count + size > words.shape[1]:
                words = found = np.hstack([found, np.empty((3, count + size), np.int64)])
            for word in range(size):
                memcpy(&words[0, count], record + 3 * word, sizeof(int64_t))
                words[1, count] = done + start + record[3 * word + 1]
                words[2, count] = done + start + record[3 * word + 2]
                count += 1
            strings.append(text)
            start, digest = stop, 1
        done += table.shape[0]
        texts.append(" ".join(strings))
        offsets.append(count)
    return found[:, :count], np.array(offsets, np.int64), texts


cdef inline void bisect_keys(
    const uint64_t* sorted_keys,
    Py_ssize_t num_sorted,
    const uint64_t* keys,
    Py_ssize_t num_keys,
    int64_t* positions,  # out: -1 for a key that is absent. It may be `keys` itself.
) noexcept nogil:
    """Bisect for eight keys abreast and without branches, which NumPy would mispredict."""
    cdef Py_ssize_t first, count, i, size, half
    cdef int64_t found[8]
    for first in range(0, num_keys, 8):
        count, size = min(8, num_keys - first), num_sorted
        memset(found, 0, sizeof(found))
        while size > 1:
            half = size // 2
            for i in range(count):
                found[i] += half & -<int64_t>(sorted_keys[found[i] + half] <= keys[first + i])
            size -= half
        for i in range(count):
            if size == 0 or sorted_keys[found[i]] != keys[first + i]:
                found[i] = -1
            positions[first + i] = found[i]


def find_keys(
    const uint64_t[::1] sorted_keys,
    const uint64_t[::1] keys,
    int64_t[::1] positions,  # out: -1 for a key that is absent
):
    if keys.shape[0]:
        with nogil:
            bisect_keys(
                &sorted_keys[0] if sorted_keys.shape[0] else NULL, sorted_keys.shape[0],
                &keys[0], keys.shape[0], &positions[0],
            )


def find_features(
    const uint64_t[::1] keys,
    const int64_t[::1] offsets,
    const uint64_t[:, ::1] words,  # three rows: the words' keys, rising; their ids; their stems'
    const int64_t[::1] pairs,  # first word × number of words + second word, rising
    int64_t first_pair,
    stem_of,  # gives the stem's id for the key of an unknown word
    int64_t[:, ::1] found,  # out: each token's word, stem, and pair with the next token; or -1
):
    cdef Py_ssize_t size = keys.shape[0], num_words = words.shape[1], document, token, position
    if not size:
        return
    bisect_keys(&words[0, 0], num_words, &keys[0], size, &found[0, 0])
    for token in range(size):
        if (position := found[0, token]) < 0:
            found[1, token] = stem_of(keys[token])
        else:
            found[0, token], found[1, token] = words[1, position], words[2, position]
    for document in range(offsets.shape[0] - 1):
        for token in range(offsets[document], offsets[document + 1]):
            found[2, token] = -1
            if token + 1 < offsets[document + 1] and min(found[0, token], found[0, token + 1]) >= 0:
                found[2, token] = found[0, token] * num_words + found[0, token + 1]
    bisect_keys(
        <const uint64_t*>&pairs[0] if pairs.shape[0] else NULL, pairs.shape[0],
        <const uint64_t*>&found[2, 0], size, &found[2, 0],
    )
    for token in range(size):
        found[2, token] += first_pair * (found[2, token] >= 0)


cdef inline void shell_sort(int32_t* items, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t gap = size, i, j
    cdef int32_t item
    while gap > 1:
        gap = 1 if gap < 48 else gap * 4 // 11 | 1
        for i in range(gap, size):
            item, j = items[i], i
            while j >= gap and items[j - gap] > item:
                items[j] = items[j - gap]
                j -= gap
            items[j] = item


def count_features(
    const int64_t[:, ::1] found,  # from `find_features`, so each row's ids are above the last's
    const int64_t[::1] token_offsets,
    int64_t[::1] offsets,  # out, as are the two below, which have room for all of `found`
    int32_t[::1] features,
    float[::1] counts,
):
    """Make a bag of each document's features. Returns how many entries that took."""
    cdef Py_ssize_t document, kind, token, entry, first, stop, size = 0
    with nogil:
        offsets[0] = 0
        for document in range(token_offsets.shape[0] - 1):
            for kind in range(found.shape[0]):
                first = stop = size
                for token in range(token_offsets[document], token_offsets[document + 1]):
                    features[stop] = <int32_t>found[kind, token]
                    stop += found[kind, token] >= 0
                if stop > first:
                    shell_sort(&features[first], stop - first)
                for entry in range(first, stop):
                    if size > first and features[size - 1] == features[entry]:
                        counts[size - 1] += 1
                    else:
                        features[size], counts[size] = features[entry], 1
                        size += 1
            offsets[document + 1] = size
    return size


def set_values(
    docs,
    tuple labels,  # the keys in `cats`
    tuple keys,  # in `user_data`: of the answer, topics, top topics, embedding and novelty
    Py_ssize_t num_top,
    const double[:, ::1] outputs,
    topics,
    embeddings,
    const double[::1] novelty,
    list answers,
):
    """The arrays are copied, so that one Doc does not keep its whole batch in memory."""
    cdef const float[:, ::1] shares = topics
    cdef Py_ssize_t row = 0, label, topic, best, last, _
    cdef list top
    answer_key, topics_key, top_key, embedding_key, novelty_key = keys
    for doc in docs:
        if row == len(answers):
            raise ValueError("There are more Docs than predictions.")
        cats, values, top, last = doc.cats, doc.user_data, [], -1
        for label in range(len(labels)):
            cats[labels[label]] = outputs[row, label]
        for _ in range(min(num_top, shares.shape[1])):
            best = -1
            for topic in range(shares.shape[1]):
                if last >= 0 and not is_after(&shares[row, 0], topic, last):
                    continue
                if best < 0 or is_after(&shares[row, 0], best, topic):
                    best = topic
            top.append((best, shares[row, best]))
            last = best
        values[answer_key], values[top_key], values[novelty_key] = answers[row], top, novelty[row]
        values[topics_key], values[embedding_key] = topics[row].copy(), embeddings[row].copy()
        row += 1
    if row < len(answers):
        raise ValueError("There are fewer Docs than predictions.")


cdef inline bint is_after(const float* shares, Py_ssize_t topic, Py_ssize_t other) noexcept nogil:
    """In falling order of share, and then in rising order of number."""
    return shares[topic] < shares[other] or (shares[topic] == shares[other] and topic > other)
