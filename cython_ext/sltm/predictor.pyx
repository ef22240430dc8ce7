# SLTM's prediction stage (Equation 10): logits = W4 · (weighted sum of embeddings) + bias.

from libc.math cimport exp, fabs, sqrt


cdef extern from "roots.h" nogil:
    vec v_root(vec a)


cdef enum:
    ROWS_AHEAD = 8  # of a table that is too large for the cache, are asked for before their turn


cdef inline void prefetch_row(const float* row, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(0, width, 16):
        prefetch(row + k)
    prefetch(row + width - 1)


cdef inline void weigh_row(
    const int32_t* features,
    const float* counts,
    Py_ssize_t size,
    const float* feature_weights,
    bint is_tfidf,
    float* weights,  # out. It may be `counts` itself.
) noexcept nogil:
    """Counts times their features' weights. For tf-idf, logarithmic and scaled to unit length."""
    cdef Py_ssize_t entry
    cdef double squares = 1e-30
    cdef float count, scale
    for entry in range(size):
        count = <float>(1 + log(counts[entry])) if is_tfidf and counts[entry] > 1 else counts[entry]
        weights[entry] = count * feature_weights[features[entry]]
        squares += <double>weights[entry] * weights[entry]
    scale = <float>(1 / sqrt(squares))
    for entry in range(size if is_tfidf else 0):
        weights[entry] *= scale


def weigh_rows(
    const int64_t[::1] offsets,
    const int32_t[::1] features,
    const float[::1] counts,
    const float[::1] feature_weights,
    bint is_tfidf,
    float[::1] weights,  # out
):
    cdef Py_ssize_t document, first, size
    with nogil:
        for document in range(offsets.shape[0] - 1):
            first, size = offsets[document], offsets[document + 1] - offsets[document]
            if size:
                weigh_row(
                    &features[first], &counts[first], size, &feature_weights[0], is_tfidf,
                    &weights[first],
                )


cpdef pool_rows(
    const int64_t[::1] offsets,
    const int32_t[::1] features,
    const float[::1] counts,
    const float[::1] feature_weights,
    bint is_tfidf,
    const float[:, ::1] table,
    float[:, ::1] pooled,  # out
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """Weigh each document's features, and sum their rows. Those without a weight are skipped."""
    cdef Py_ssize_t document, size, entry
    cdef Kept kept = new_kept(offsets, start, stop)
    with nogil:
        for document in range(start, stop):
            size = keep_weighted(offsets, features, counts, document, feature_weights, kept)
            for entry in range(size):
                prefetch_row(&table[kept.features[entry], 0], table.shape[1])
            weigh_row(kept.features, kept.counts, size, &feature_weights[0], is_tfidf, kept.counts)
            memset(&pooled[document, 0], 0, table.shape[1] * sizeof(float))
            multiply_row(
                SparseRow(kept.features, kept.counts, size),
                <float*>&table[0, 0], table.shape[1], &pooled[document, 0], False,
            )
    free(kept.features)


cpdef measure_novelty(
    const int64_t[::1] offsets,
    const int32_t[::1] features,
    const float[::1] counts,
    const float[::1] feature_weights,
    double unknown_weight,
    const int64_t[::1] token_offsets,  # if `counts` leave out the unknown words; or else empty
    int32_t num_words,  # then, the first id that is not a word's
    const double[:, ::1] logits,
    double[::1] novelty,  # out
):
    """Low where one label stands out from the rest, and the words are known."""
    cdef Py_ssize_t num_labels = logits.shape[1], document, entry, label
    cdef double mass, unknown, familiarity, largest, total, lead
    cdef float weight
    with nogil:
        for document in range(offsets.shape[0] - 1):
            mass = unknown = 0
            if token_offsets.shape[0]:
                unknown = token_offsets[document + 1] - token_offsets[document]
            for entry in range(offsets[document], offsets[document + 1]):
                weight = 0
                if features[entry] < feature_weights.shape[0]:
                    weight = feature_weights[features[entry]]
                mass += counts[entry] * (weight * weight)
                unknown += counts[entry] * ((weight == 0) - (features[entry] < num_words))
            familiarity = sqrt(mass / (mass + unknown_weight * unknown + 1e-30))
            if num_labels == 1:
                novelty[document] = 1 - familiarity
                continue
            # Probabilities would not do: they are low too where two labels both fit.
            largest, total = logits[document, 0], 0
            for label in range(num_labels):
                largest = max(largest, logits[document, label])
                total += logits[document, label]
            lead = familiarity * (largest - total / num_labels) / log(num_labels)
            novelty[document] = 1 / (1 + lead * lead)


cpdef project_rows(
    const float[:, ::1] rows,
    const float[:, ::1] label_weights,
    const float[::1] bias,  # or empty
    double factor,
    double[:, ::1] logits,  # out
):
    """factor × (rows @ label_weights.T + bias).

    Unlike BLAS, it rounds a row alike in a batch of any size.
    """
    cdef Py_ssize_t row, label
    cdef double logit
    with nogil:
        for row in range(rows.shape[0]):
            for label in range(label_weights.shape[0]):
                logit = dot(&rows[row, 0], &label_weights[label, 0], rows.shape[1])
                logits[row, label] = factor * (logit + (bias[label] if bias.shape[0] else 0))


cpdef activate_rows(
    const double[:, ::1] logits,
    bint exclusive,
    double[:, ::1] outputs,  # out. It may be `logits` itself.
):
    """A softmax over exclusive labels, or a sigmoid for each."""
    cdef Py_ssize_t num_labels = logits.shape[1], row, label
    cdef double largest, total
    with nogil:
        for row in range(logits.shape[0]):
            if not exclusive:
                for label in range(num_labels):
                    outputs[row, label] = 1 / (1 + exp(-min(max(logits[row, label], -50), 50)))
                continue
            largest, total = logits[row, 0], 0
            for label in range(num_labels):
                largest = max(largest, logits[row, label])
            for label in range(num_labels):
                outputs[row, label] = exp(logits[row, label] - largest)
                total += outputs[row, label]
            for label in range(num_labels):
                outputs[row, label] /= total


cdef inline double cross_entropy(
    float* logits,  # in, padded; out: the loss's gradient
    const float* targets,
    const float* importance,
    Py_ssize_t num_labels,
    bint exclusive,
) noexcept nogil:
    """Of a softmax if the labels are exclusive, and otherwise of a sigmoid for each."""
    cdef Py_ssize_t label
    cdef float largest = logits[0], total = 0, probability
    cdef double loss = 0
    cdef vec shifted
    for label in range(num_labels):
        largest = max(largest, logits[label])
    for label in range(0, num_labels, 8):
        shifted = v_sub(v_load(logits + label), v_splat(largest if exclusive else 0))
        v_store(logits + label, v_exp(v_min(v_max(shifted, v_splat(-30)), v_splat(30))))
    for label in range(num_labels):
        total += logits[label]
    for label in range(num_labels):
        if not exclusive:
            total = 1 + logits[label]
            loss += importance[label] * (1 - targets[label]) * log(total)
        probability = logits[label] / total
        if targets[label] > 0:
            loss -= importance[label] * targets[label] * log(probability)
        logits[label] = importance[label] * (probability - targets[label])
    return loss


def gather_gradients(
    const int64_t[::1] batch,
    const int64_t[::1] offsets,
    const int32_t[::1] features,
    const float[::1] weights,
    const float[:, ::1] targets,
    const float[:, ::1] importance,  # the same along a row if the labels are exclusive
    bint exclusive,
    float negligible,  # a label whose error is no more than this teaches the embeddings nothing
    float dropout,
    uint64_t key,
    const float[:, ::1] embeddings,
    const float[:, ::1] label_weights,
    const float[:, ::1] bias,  # one padded row
    float[:, ::1] embedding_gradients,  # in and out, as is all that follows; in `touched`'s order
    float[:, ::1] label_gradients,
    float[:, ::1] bias_gradient,
    int32_t[::1] touched,  # the features that have a gradient, with one place to spare
    int32_t[::1] places,  # of each feature in `touched`, or -1
    Py_ssize_t num_touched,
):
    """Add the gradients of the documents in `batch`. Returns their loss, and `num_touched`."""
    cdef Py_ssize_t width = embeddings.shape[1], num_labels = label_weights.shape[0]
    cdef Py_ssize_t longest = 0, place, document, entry, label, kept, i
    for place in range(batch.shape[0]):
        longest = max(longest, offsets[batch[place] + 1] - offsets[batch[place]])
    cdef int64_t[::1] entries = np.empty(longest + 1, np.int64)
    cdef float[::1] scratch = np.zeros(2 * width + bias.shape[1], np.float32)
    cdef float* pooled = &scratch[0]
    cdef float* pooled_gradient = pooled + width
    cdef float* logits = pooled_gradient + width
    cdef float boost = 1 / (1 - dropout)
    cdef double loss = 0
    cdef int32_t feature, row, is_new
    cdef bint teaches

    with nogil:
        for place in range(batch.shape[0]):
            document = batch[place]
            kept, teaches = 0, False
            for entry in range(offsets[document], offsets[document + 1]):
                entries[kept] = entry
                kept += random_uniform(key, entry) >= dropout
            memset(pooled, 0, 2 * width * sizeof(float))
            for i in range(kept):
                entry = entries[i]
                if i + ROWS_AHEAD < kept:
                    prefetch_row(&embeddings[features[entries[i + ROWS_AHEAD]], 0], width)
                prefetch(&places[features[entry]])
                add_scaled(pooled, &embeddings[features[entry], 0], boost * weights[entry], width)
            for label in range(num_labels):
                logits[label] = dot(pooled, &label_weights[label, 0], width) + bias[0, label]

            loss += cross_entropy(
                logits, &targets[document, 0], &importance[document, 0], num_labels, exclusive
            )

            for label in range(num_labels):
                bias_gradient[0, label] += logits[label]
                if fabs(logits[label]) > negligible:
                    add_scaled(&label_gradients[label, 0], pooled, logits[label], width)
                    add_scaled(pooled_gradient, &label_weights[label, 0], logits[label], width)
                    teaches = True
            for i in range(kept if teaches else 0):
                entry = entries[i]
                feature = features[entry]
                is_new, touched[num_touched] = places[feature] < 0, feature
                row = places[feature] + is_new * (<int32_t>num_touched + 1)
                places[feature], num_touched = row, num_touched + is_new
                add_scaled(
                    &embedding_gradients[row, 0], pooled_gradient, boost * weights[entry], width
                )
    return loss, num_touched


def rmsprop_rows(
    const int32_t[::1] rows,
    float rate,
    float memory,
    float damping,
    float[:, ::1] gradients,  # in: in the order of `rows`, so that they stay in the cache; out: 0
    float[:, ::1] mean_squares,  # in and out
    float[:, ::1] weights,  # in and out
):
    """One step of RMSprop on `rows`. The other rows' mean squares do not decay meanwhile."""
    cdef Py_ssize_t i, row, k
    cdef vec gradient, square, divisor, move
    with nogil:
        for i in range(rows.shape[0]):
            row = rows[min(i + ROWS_AHEAD, rows.shape[0] - 1)]
            prefetch_row(&mean_squares[row, 0], weights.shape[1])
            prefetch_row(&weights[row, 0], weights.shape[1])
            row = rows[i]
            for k in range(0, weights.shape[1], 8):
                gradient = v_load(&gradients[i, k])
                # The floor keeps the squares from becoming subnormal, which is slow.
                square = v_add(
                    v_mul(v_max(v_load(&mean_squares[row, k]), v_splat(1e-30)), v_splat(memory)),
                    v_mul(v_mul(gradient, gradient), v_splat(1 - memory)),
                )
                divisor = v_add(v_root(square), v_splat(damping))
                move = v_div(v_mul(gradient, v_splat(rate)), divisor)
                v_store(&weights[row, k], v_sub(v_load(&weights[row, k]), move))
                v_store(&mean_squares[row, k], square)
                v_store(&gradients[i, k], v_splat(0))
