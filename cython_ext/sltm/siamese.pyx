# SLTM's topic stage (Algorithm 1). For a word v, a document d that has it and one n that does not:
#
#     loss = α |p(v|d) - W2[v]·W1[d] + W2[v]·W1[n]| + (1 - α) (label loss of d + label loss of n)
#
# A step multiplies a weight by exp(-rate × gradient) and normalises, so distributions stay so.

cdef float LEAST_WEIGHT = 1e-12


cdef struct Twins:
    float* document_topics  # W1, transposed
    float* word_topics  # W2, but for each column's total, which would take a pass to divide out
    double* totals
    float* label_topics  # W3
    const int64_t* target_offsets
    const int32_t* target_rows
    const float* target_values
    const int32_t* documents
    const int32_t* words
    const int32_t* negatives
    const float* frequencies
    float* inverse_totals
    float* word_row  # scratch
    Py_ssize_t width
    Py_ssize_t num_topics
    Py_ssize_t num_labels
    bint real_valued
    float word_loss_weight
    float word_rate


cdef inline double label_loss(
    const Twins* twins, Py_ssize_t document, float* gradient, float* label_gradients
) noexcept nogil:
    """Cross-entropy or absolute error, times 1 - α. Adds to the gradients unless they are NULL."""
    cdef Py_ssize_t width = twins.width, target, row
    cdef const float* topics = twins.document_topics + document * width
    cdef float weight = 1 - twins.word_loss_weight, predicted, value, slope
    cdef double loss = 0
    for target in range(twins.target_offsets[document], twins.target_offsets[document + 1]):
        row, value = twins.target_rows[target] * width, twins.target_values[target]
        predicted = dot(twins.label_topics + row, topics, width)
        if twins.real_valued:
            slope = (predicted > value) - (predicted < value)
            loss += slope * (predicted - value)
        else:
            slope = -value / predicted
            loss -= value * log(predicted)
        if gradient != NULL:
            add_scaled(gradient, twins.label_topics + row, weight * slope, width)
            add_scaled(label_gradients + row, topics, weight * slope, width)
    return weight * loss


cdef inline double pair_loss(
    const Twins* twins, Py_ssize_t pair, float* gradients, float* label_gradients
) noexcept nogil:
    """Equation 8. `gradients` is NULL, or zeroed rows for the document, negative and word."""
    cdef Py_ssize_t width = twins.width, k
    cdef Py_ssize_t document = twins.documents[pair], negative = twins.negatives[pair]
    cdef const float* own = twins.document_topics + document * width
    cdef const float* other = twins.document_topics + negative * width
    cdef const float* weights = twins.word_topics + twins.words[pair] * width
    cdef float* word = twins.word_row
    for k in range(0, width, 8):
        v_store(word + k, v_mul(v_load(weights + k), v_load(twins.inverse_totals + k)))

    cdef float gap = twins.frequencies[pair] - dot(word, own, width)
    if negative >= 0:
        gap += dot(word, other, width)
    cdef float slope = twins.word_loss_weight * ((gap > 0) - (gap < 0))
    cdef double loss = slope * gap + label_loss(twins, document, gradients, label_gradients)
    if gradients != NULL:
        add_scaled(gradients, word, -slope, width)
        add_scaled(gradients + 2 * width, own, -slope, width)
        gradients += width
    if negative >= 0:
        loss += label_loss(twins, negative, gradients, label_gradients)
        if gradients != NULL:
            add_scaled(gradients, word, slope, width)
            add_scaled(gradients + width, other, slope, width)
    return loss


cdef inline void descend(
    const Twins* twins, float* weights, const float* gradient, float rate
) noexcept nogil:
    """Multiply a row by exp(-rate × gradient), but by no more than e either way."""
    cdef Py_ssize_t k
    cdef vec exponent, moved
    for k in range(0, twins.width, 8):
        exponent = v_mul(v_load(gradient + k), v_splat(-rate))
        exponent = v_min(v_max(exponent, v_splat(-1)), v_splat(1))
        moved = v_max(v_mul(v_load(weights + k), v_exp(exponent)), v_splat(LEAST_WEIGHT))
        # Only the padding is zero, and it must stay so.
        v_store(weights + k, v_where_at_most(v_splat(1e-30), v_load(weights + k), moved))


cdef inline float* row_of_pair(const Twins* twins, Py_ssize_t pair, int part) noexcept nogil:
    """The weights of the pair's document (part 0), negative (1; NULL if none) or word (2)."""
    if part == 2:
        return twins.word_topics + twins.words[pair] * twins.width
    cdef Py_ssize_t document = twins.negatives[pair] if part else twins.documents[pair]
    return twins.document_topics + document * twins.width if document >= 0 else NULL


cdef void step_pair(
    const Twins* twins, Py_ssize_t pair, const float* gradients, float rate, float* before
) noexcept nogil:
    """Move the pair's three rows, and leave their former values in `before`."""
    cdef Py_ssize_t width = twins.width, k
    cdef float* row
    cdef vec total
    cdef float scale
    cdef int part
    for part in range(3):
        row = row_of_pair(twins, pair, part)
        if row == NULL:
            continue
        memcpy(before + part * width, row, width * sizeof(float))
        if part == 2:
            descend(twins, row, gradients + 2 * width, twins.word_rate)
            for k in range(width):
                twins.totals[k] += <double>row[k] - before[2 * width + k]
        else:
            descend(twins, row, gradients + part * width, rate)
            total = v_splat(0)
            for k in range(0, width, 8):
                total = v_add(total, v_load(row + k))
            scale = 1 / v_sum(total)
            for k in range(width):
                row[k] *= scale


cdef void step_labels(const Twins* twins, const float* gradients, float rate) noexcept nogil:
    cdef Py_ssize_t width = twins.width, label, k
    cdef float* weights = twins.label_topics
    cdef float* totals = twins.word_row
    memset(totals, 0, width * sizeof(float))
    for label in range(twins.num_labels):
        descend(twins, weights + label * width, gradients + label * width, rate)
        add_scaled(totals, weights + label * width, 1, width)
    for k in range(width):
        # A real value is free to move, but only within the scaled targets' range.
        totals[k] = 1 / max(totals[k], <float>1.0 if twins.real_valued else LEAST_WEIGHT)
    for label in range(twins.num_labels):
        for k in range(width):
            weights[label * width + k] *= totals[k]


cdef bint invert_totals(const Twins* twins) noexcept nogil:
    """Also returns whether a total has drifted far from 1."""
    cdef bint drifted = False
    cdef Py_ssize_t k
    for k in range(twins.num_topics):
        twins.inverse_totals[k] = 1 / twins.totals[k]
        drifted |= not 0.25 < twins.totals[k] < 4
    return drifted


cdef void normalise_words(const Twins* twins, Py_ssize_t num_words) noexcept nogil:
    cdef Py_ssize_t word, k
    cdef float* row
    memset(twins.totals, 0, twins.width * sizeof(double))
    for word in range(num_words):
        row = twins.word_topics + word * twins.width
        for k in range(twins.num_topics):
            row[k] *= twins.inverse_totals[k]
            twins.totals[k] += row[k]
    invert_totals(twins)


def siamese_steps(
    const int32_t[::1] documents,
    const int32_t[::1] words,
    const int32_t[::1] negatives,  # -1 where every document has the word
    const float[::1] frequencies,
    const int64_t[::1] target_offsets,  # a document's targets are (row of W3, weight or value)
    const int32_t[::1] target_rows,
    const float[::1] target_values,
    bint real_valued,
    float word_loss_weight,
    float document_rate,
    float word_rate,
    float label_rate,
    Py_ssize_t batch_size,
    Py_ssize_t num_topics,
    float[:, ::1] document_topics,  # in and out, as are the next three
    float[:, ::1] word_topics,  # W2 once it is divided by `totals`
    double[::1] totals,
    float[:, ::1] label_topics,
):
    """Step on each batch of pairs, and undo the step unless it lowers that batch's loss.

    Returns the summed loss before the steps, and how many were kept.
    """
    cdef Py_ssize_t width = word_topics.shape[1], num_labels = label_topics.shape[0]
    cdef float[:, ::1] gradients = empty_table(batch_size, 3 * width)
    cdef float[:, ::1] former_rows = empty_table(batch_size, 3 * width)
    cdef float[:, ::1] label_gradients = empty_table(num_labels, width)
    cdef float[:, ::1] former_labels = empty_table(num_labels, width)
    cdef double[::1] former_totals = np.empty(width)
    cdef float[:, ::1] scratch = zero_table(2, width)
    cdef Twins twins = Twins(
        &document_topics[0, 0], &word_topics[0, 0], &totals[0], &label_topics[0, 0],
        &target_offsets[0], &target_rows[0], &target_values[0],
        &documents[0], &words[0], &negatives[0], &frequencies[0],
        &scratch[0, 0], &scratch[1, 0],
        width, num_topics, num_labels, real_valued, word_loss_weight, word_rate,
    )
    cdef size_t row_bytes = width * sizeof(float)
    cdef Py_ssize_t first = 0, size, i, kept = 0
    cdef double before, after, loss = 0
    cdef float* row
    cdef int part

    with nogil:
        while first < words.shape[0]:
            size = min(batch_size, words.shape[0] - first)
            if invert_totals(&twins):
                normalise_words(&twins, word_topics.shape[0])
            memset(&gradients[0, 0], 0, 3 * size * row_bytes)
            memset(&label_gradients[0, 0], 0, num_labels * row_bytes)
            memcpy(&former_labels[0, 0], twins.label_topics, num_labels * row_bytes)
            memcpy(&former_totals[0], twins.totals, width * sizeof(double))

            before = after = 0
            for i in range(size):
                before += pair_loss(&twins, first + i, &gradients[i, 0], &label_gradients[0, 0])
            for i in range(size):
                step_pair(&twins, first + i, &gradients[i, 0], document_rate, &former_rows[i, 0])
            step_labels(&twins, &label_gradients[0, 0], label_rate)
            invert_totals(&twins)
            for i in range(size):
                after += pair_loss(&twins, first + i, NULL, NULL)

            if after < before:
                kept += 1
            else:
                # Backwards, since a row that moved twice was saved twice.
                for i in range(size - 1, -1, -1):
                    for part in range(3):
                        row = row_of_pair(&twins, first + i, part)
                        if row != NULL:
                            memcpy(row, &former_rows[i, part * width], row_bytes)
                memcpy(twins.label_topics, &former_labels[0, 0], num_labels * row_bytes)
                memcpy(twins.totals, &former_totals[0], width * sizeof(double))
            loss += before
            first += size
    return loss, kept


def draw_negatives(
    const int32_t[::1] words,
    const int64_t[::1] word_offsets,
    const int32_t[::1] word_documents,  # each word's documents, in rising order
    Py_ssize_t num_documents,
    uint64_t key,
    int32_t[::1] negatives,  # out: -1 where every document has the word
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """Draw evenly from the documents that lack each word. Nothing is rejected, so none can hang."""
    cdef Py_ssize_t pair
    cdef int64_t first, low, high, middle, lacking, rank
    with nogil:
        for pair in range(start, stop):
            first = word_offsets[words[pair]]
            low, high = 0, word_offsets[words[pair] + 1] - first
            lacking = num_documents - high
            rank = <uint64_t>random_bits(key, pair) * lacking >> 32
            # Count the documents with the word that come before the chosen one without it.
            while low < high:
                middle = (low + high) // 2
                if word_documents[first + middle] - middle <= rank:
                    low = middle + 1
                else:
                    high = middle
            negatives[pair] = <int32_t>(rank + low) if lacking else -1
