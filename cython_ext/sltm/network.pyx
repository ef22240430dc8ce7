# All that the component says of a document, in one call of the kernels that each give a part.


@cython.final
cdef class NetworkTables:
    """It holds views, so it sees what tuning changes."""

    cdef const float[:, ::1] embeddings, label_weights, word_embeddings, word_topics, priors
    cdef const float[::1] feature_weights, bias, topic_weights, largest
    cdef Py_ssize_t num_topics
    cdef double unknown_weight
    cdef bint is_tfidf, exclusive
    cdef int steps

    def __init__(self, pooling, predictor, embedding, inference, unknown_weight, num_topics):
        self.feature_weights, self.is_tfidf = pooling
        self.embeddings, self.label_weights, self.bias, self.exclusive = predictor
        self.topic_weights, self.word_embeddings = embedding
        self.word_topics, self.largest, self.priors, self.steps = inference
        self.unknown_weight, self.num_topics = unknown_weight, num_topics

    def apply(
        self,
        const int64_t[::1] offsets,
        const int32_t[::1] features,
        const float[::1] counts,
        const int64_t[::1] token_offsets,
        int32_t num_words,
        double sharpness,
        const double[:, ::1] more_logits,  # or None
    ):
        """Return the outputs, topics, padded embeddings and novelty."""
        cdef Py_ssize_t size = offsets.shape[0] - 1, row, label
        outputs, novelty = new_array((size, self.label_weights.shape[0])), new_array(size)
        topics = new_array((size, self.num_topics), FLOATS)
        embeddings = new_array((size, self.word_embeddings.shape[1]), FLOATS)
        cdef float[:, ::1] pooled = new_array((size, self.embeddings.shape[1]), FLOATS)
        cdef double[:, ::1] logits = outputs

        pool_rows(
            offsets, features, counts, self.feature_weights, self.is_tfidf, self.embeddings,
            pooled, 0, size,
        )
        project_rows(pooled, self.label_weights, self.bias, sharpness, logits)
        for row in range(0 if more_logits is None else size):
            for label in range(logits.shape[1]):
                logits[row, label] += more_logits[row, label]
        measure_novelty(
            offsets, features, counts, self.feature_weights, self.unknown_weight, token_offsets,
            num_words, logits, novelty,
        )
        activate_rows(logits, self.exclusive, logits)
        estimate_mixtures(
            offsets, features, counts, self.word_topics, self.largest, self.priors, self.steps,
            topics, 0, size,
        )
        pool_rows(
            offsets, features, counts, self.topic_weights, self.is_tfidf, self.word_embeddings,
            embeddings, 0, size,
        )
        return outputs, topics, embeddings, novelty
