# SLTM's prediction stage (Equation 10): logits = W4 · (weighted sum of embeddings) + bias.

from libc.math cimport fabs, sqrt


cdef extern from "roots.h" nogil:
    vec v_root(vec a)


def weigh_rows(
    const int64_t[::1] offsets,
    const int32_t[::1] features,
    const float[::1] counts,
    const float[::1] feature_weights,
    float[::1] weights,  # out
):
    """Logarithmic counts times their features' weights, scaled to unit length in each document."""
    cdef Py_ssize_t document, entry
    cdef double squares
    cdef float count, scale
    with nogil:
        for document in range(offsets.shape[0] - 1):
            squares = 1e-30
            for entry in range(offsets[document], offsets[document + 1]):
                count = counts[entry] if counts[entry] <= 1 else <float>(1 + log(counts[entry]))
                weights[entry] = count * feature_weights[features[entry]]
                squares += <double>weights[entry] * weights[entry]
            scale = <float>(1 / sqrt(squares))
            for entry in range(offsets[document], offsets[document + 1]):
                weights[entry] *= scale


def project_rows(
    const float[:, ::1] rows,
    const float[:, ::1] label_weights,
    float[:, ::1] logits,  # out
):
    """rows @ label_weights.T. Unlike BLAS, it rounds a row alike in a batch of any size."""
    cdef Py_ssize_t row, label
    with nogil:
        for row in range(rows.shape[0]):
            for label in range(label_weights.shape[0]):
                logits[row, label] = dot(&rows[row, 0], &label_weights[label, 0], rows.shape[1])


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
    float[:, ::1] embedding_gradients,  # in and out, as is all that follows
    float[:, ::1] label_gradients,
    float[:, ::1] bias_gradient,
    int32_t[::1] touched,  # the features that have a gradient, with one place to spare
    unsigned char[::1] is_touched,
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
    cdef int32_t feature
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
                add_scaled(
                    &embedding_gradients[feature, 0], pooled_gradient, boost * weights[entry], width
                )
                touched[num_touched] = feature
                num_touched += not is_touched[feature]
                is_touched[feature] = True
    return loss, num_touched


def rmsprop_rows(
    const int32_t[::1] rows,
    float rate,
    float memory,
    float damping,
    float[:, ::1] gradients,  # in; out: zero in `rows`
    float[:, ::1] mean_squares,  # in and out
    float[:, ::1] weights,  # in and out
):
    """One step of RMSprop on `rows`. The other rows' mean squares do not decay meanwhile."""
    cdef Py_ssize_t i, row, k
    cdef vec gradient, square, move
    with nogil:
        for i in range(rows.shape[0]):
            row = rows[i]
            for k in range(0, weights.shape[1], 8):
                gradient = v_load(&gradients[row, k])
                # The floor keeps the squares from becoming subnormal, which is slow.
                square = v_add(
                    v_mul(v_max(v_load(&mean_squares[row, k]), v_splat(1e-30)), v_splat(memory)),
                    v_mul(v_mul(gradient, gradient), v_splat(1 - memory)),
                )
                move = v_div(v_mul(gradient, v_splat(rate)), v_add(v_root(square), v_splat(damping)))
                v_store(&weights[row, k], v_sub(v_load(&weights[row, k]), move))
                v_store(&mean_squares[row, k], square)
                v_store(&gradients[row, k], v_splat(0))


def find_keys(
    const uint64_t[::1] sorted_keys,
    const uint64_t[::1] keys,
    int64_t[::1] places,  # out: -1 for a key that is absent
):
    """Bisect for eight keys abreast and without branches, which NumPy would mispredict."""
    cdef Py_ssize_t first, count, i, size, half
    cdef int64_t found[8]
    with nogil:
        for first in range(0, keys.shape[0], 8):
            count, size = min(8, keys.shape[0] - first), sorted_keys.shape[0]
            memset(found, 0, sizeof(found))
            while size > 1:
                half = size // 2
                for i in range(count):
                    found[i] += half & -<int64_t>(sorted_keys[found[i] + half] <= keys[first + i])
                size -= half
            for i in range(count):
                if size == 0 or sorted_keys[found[i]] != keys[first + i]:
                    found[i] = -1
                places[first + i] = found[i]
