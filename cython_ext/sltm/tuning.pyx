# The prediction stage's gradients, and steps of RMSprop.

cdef extern from "roots.h" nogil:
    vec v_root(vec a)


cdef enum:
    ROWS_AHEAD = 8  # of a table that is too large for the cache, are asked for before their turn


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
