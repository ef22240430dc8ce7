# Topics for a document from its words alone: EM on λ with expected counts, so nothing is drawn.

# gensim's consumers drop a topic below 1e-8, even when asked for all of them.
cdef float LEAST_SHARE = 2e-8


cdef inline void expect_counts(
    const int32_t* words,
    const float* counts,
    Py_ssize_t entries,
    const float* word_topics,
    const float* mixture,
    Py_ssize_t width,
    float* ratios,  # scratch, one for each entry
    float* expected,  # out
) noexcept nogil:
    cdef Py_ssize_t entry, k
    cdef vec total
    for entry in range(entries):
        ratios[entry] = counts[entry] / dot(word_topics + words[entry] * width, mixture, width)
    for k in range(0, width, 8):
        total = v_splat(0)
        for entry in range(entries):
            total = v_add(
                total, v_mul(v_load(word_topics + words[entry] * width + k), v_splat(ratios[entry]))
            )
        v_store(expected + k, v_mul(total, v_load(mixture + k)))


def infer_topics(
    const int64_t[::1] offsets,
    const int32_t[::1] words,
    const float[::1] counts,
    const float[:, ::1] word_topics,  # p(word | column) × its share; the background follows the topics
    const float[::1] mean,
    const float[::1] mask,
    float precision,
    float tolerance,
    int max_steps,
    float[:, ::1] out,  # out: θ, without padding
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """Stop once a step changes the document's topic counts by `tolerance`, on average."""
    cdef LogitPrior prior = logit_prior(mean, mask, precision)
    cdef Py_ssize_t width = prior.width, longest = 0, document, first, k
    for document in range(start, stop):
        longest = max(longest, offsets[document + 1] - offsets[document])
    cdef float[::1] scratch = np.empty(4 * width + longest, np.float32)
    cdef float* logits = &scratch[0]
    cdef float* topics = logits + width
    cdef float* mixture = topics + width
    cdef float* expected = mixture + width
    cdef vec moved, change
    cdef int _

    with nogil:
        for document in range(start, stop):
            first = offsets[document]
            memcpy(logits, prior.mean, width * sizeof(float))
            softmax(logits, prior.mask, width, topics)
            for _ in range(max_steps):
                memcpy(mixture, topics, width * sizeof(float))
                mixture[prior.num_topics] = 1
                expect_counts(
                    &words[first], &counts[first], offsets[document + 1] - first,
                    &word_topics[0, 0], mixture, width, expected + width, expected,
                )
                step(&prior, expected, topics, NULL, 0, logits)
                softmax(logits, prior.mask, width, topics)

                moved = v_splat(0)
                for k in range(0, width, 8):
                    change = v_abs(v_sub(v_load(topics + k), v_load(mixture + k)))
                    moved = v_add(moved, v_mul(change, v_load(prior.mask + k)))
                if v_sum(moved) * dot(expected, prior.mask, width) <= tolerance * prior.num_topics:
                    break
            for k in range(prior.num_topics):
                out[document, k] = max(topics[k], LEAST_SHARE)
