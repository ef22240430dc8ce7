# SLTM's prediction stage (Equation 10): logits = W4 · (weighted sum of embeddings) + bias.

from libc.math cimport exp, fabs, sqrt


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
