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

    def embed(self, const int64_t[::1] offsets, const int32_t[::1] features, counts):
        """Return the padded embeddings alone."""
        cdef Py_ssize_t size = offsets.shape[0] - 1
        embeddings = new_array((size, self.word_embeddings.shape[1]), FLOATS)
        pool_rows(
            offsets, features, counts, self.topic_weights, self.is_tfidf, self.word_embeddings,
            embeddings, 0, size,
        )
        return embeddings

    def explain(
        self,
        const int32_t[::1] features,  # of one document, rising
        const float[::1] counts,
        const int32_t[:, ::1] found,  # rows of each word's feature, stem and pair with the next
        const int64_t[:, ::1] ranges,  # each word's first and last token
        double sharpness,
        double[:, ::1] shares,  # out, zeroed: of each token in each label's logit
    ):
        """A feature's part goes evenly to its occurrences, and half to each word of a pair."""
        cdef Py_ssize_t size = features.shape[0], kind, word, entry, label, span, own, token
        if not size:
            return
        cdef array.array scratch = array.clone(NO_FLOATS, size, False)
        cdef float* weights = scratch.data.as_floats
        cdef double factor, share
        weigh_row(&features[0], &counts[0], size, &self.feature_weights[0], self.is_tfidf, weights)
        for kind in range(3):
            span = 2 if kind == 2 else 1
            for word in range(found.shape[1]):
                if found[kind, word] < 0:
                    continue
                entry = seek(features, found[kind, word], 0, size)
                factor = sharpness * weights[entry] / counts[entry] / span
                for label in range(shares.shape[1]):
                    share = factor * dot(
                        &self.embeddings[features[entry], 0], &self.label_weights[label, 0],
                        self.embeddings.shape[1],
                    )
                    for own in range(word, word + span):
                        for token in range(ranges[own, 0], ranges[own, 1] + 1):
                            shares[token, label] += share / (ranges[own, 1] + 1 - ranges[own, 0])
