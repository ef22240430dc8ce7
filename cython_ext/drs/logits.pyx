# A document's topic logits λ under a Gaussian prior, and its topics θ = softmax(λ).

# No topic falls more than this far below a document's first, which keeps θ clear of underflow.
cdef float LOGIT_RANGE = 30


cdef struct LogitPrior:
    const float* mean
    const float* mask  # 1 for a topic, 0 for the columns that follow them
    float precision
    Py_ssize_t num_topics
    Py_ssize_t width


cdef inline LogitPrior logit_prior(
    const float[::1] mean, const float[::1] mask, float precision
) noexcept nogil:
    cdef Py_ssize_t width = mask.shape[0]
    return LogitPrior(
        &mean[0], &mask[0], precision, <Py_ssize_t>dot(&mask[0], &mask[0], width), width
    )


cdef inline void softmax(
    const float* logits, const float* mask, Py_ssize_t width, float* topics
) noexcept nogil:
    cdef vec peak = v_splat(-1e30), total = v_splat(0), value, excluded
    cdef Py_ssize_t k
    for k in range(0, width, 8):
        excluded = v_mul(v_sub(v_load(mask + k), v_splat(1)), v_splat(1e30))
        peak = v_max(peak, v_add(v_load(logits + k), excluded))
    cdef float largest = v_largest(peak)
    for k in range(0, width, 8):
        value = v_min(v_sub(v_load(logits + k), v_splat(largest)), v_splat(0))
        value = v_mul(v_exp(v_max(value, v_splat(-LOGIT_RANGE))), v_load(mask + k))
        v_store(topics + k, value)
        total = v_add(total, value)
    cdef float normaliser = v_sum(total)
    for k in range(0, width, 8):
        v_store(topics + k, v_mul(v_load(topics + k), v_splat(1 / normaliser)))


cdef inline void step(
    const LogitPrior* prior,
    const float* counts,
    const float* topics,
    const float* hinge,
    float damping,
    float* logits,  # in and out
) noexcept nogil:
    """Climb Σ counts log θ + log prior, with the triplets' `hinge` added to the gradient.

    Each logit has its own learning rate, one over its curvature. Taking the likelihood's
    curvature as the mean of the observed and expected counts makes the step close to
    log(observed / expected), which is exact without a prior, and never longer than 2.
    """
    cdef vec length = v_splat(dot(counts, prior.mask, prior.width))
    cdef vec precision = v_splat(prior.precision), drift = v_splat(0)
    cdef vec even = v_splat(<float>1 / prior.num_topics)
    cdef vec observed, expected, deviation, gradient, curvature, slope
    cdef Py_ssize_t k
    for k in range(0, prior.width, 8):
        observed = v_load(counts + k)
        expected = v_mul(length, v_load(topics + k))
        deviation = v_sub(v_load(logits + k), v_load(prior.mean + k))
        gradient = v_sub(v_sub(observed, expected), v_mul(deviation, precision))
        curvature = v_add(v_mul(v_add(observed, expected), v_splat(0.5)), precision)
        if hinge != NULL:
            slope = v_load(hinge + k)
            gradient = v_add(gradient, slope)
            # The hinge has no curvature of its own. The distances' grows with θ, and twice the
            # hinge's gradient keeps a step that the triplets drive under 1/2.
            curvature = v_add(curvature, v_mul(v_splat(damping), v_add(v_load(topics + k), even)))
            curvature = v_add(curvature, v_mul(v_splat(2), v_abs(slope)))
        deviation = v_mul(v_add(deviation, v_div(gradient, curvature)), v_load(prior.mask + k))
        v_store(logits + k, deviation)
        drift = v_add(drift, deviation)
    # Only the prior feels a shift of all logits, and it is highest when they centre on its mean.
    drift = v_splat(v_sum(drift) / prior.num_topics)
    for k in range(0, prior.width, 8):
        deviation = v_mul(v_sub(v_load(logits + k), drift), v_load(prior.mask + k))
        v_store(logits + k, v_add(deviation, v_load(prior.mean + k)))


cdef inline float squared_deviation(const LogitPrior* prior, const float* logits) noexcept nogil:
    cdef vec total = v_splat(0), deviation
    cdef Py_ssize_t k
    for k in range(0, prior.width, 8):
        deviation = v_sub(v_load(logits + k), v_load(prior.mean + k))
        total = v_add(total, v_mul(deviation, deviation))
    return v_sum(total)


def softmax_rows(
    const float[:, ::1] logits,
    const float[::1] mask,
    float[:, ::1] topics,  # out
    Py_ssize_t start,
    Py_ssize_t stop,
):
    cdef Py_ssize_t document
    with nogil:
        for document in range(start, stop):
            softmax(&logits[document, 0], &mask[0], mask.shape[0], &topics[document, 0])


def step_logits(
    float[:, ::1] counts,  # overwritten: of the rows from `start` to `stop`
    const uint16_t[::1] prior_topics,  # with the next, each document's prior counts; or None
    const float[::1] prior_weights,
    const float[::1] mean,
    const float[::1] mask,
    float precision,
    const float[:, ::1] hinge_gradients,  # the triplets' part of the gradient, or None
    const float[::1] dampings,
    int steps,
    const float[:, ::1] before,
    float[:, ::1] logits,  # out; it may be `before`
    float[:, ::1] topics,  # in and out; only triplets need it after the last step
    float[::1] squares,  # out: each document's squared distance from the prior's mean
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """Take gradient steps on each document's λ."""
    cdef LogitPrior prior = logit_prior(mean, mask, precision)
    cdef bint has_hinge = hinge_gradients is not None, has_prior_counts = prior_topics is not None
    cdef Py_ssize_t document, k
    cdef int taken
    with nogil:
        for document in range(start, stop):
            for k in range(0, prior.width, 8):
                v_store(&logits[document, k], v_load(&before[document, k]))
            if has_prior_counts:
                counts[document - start, prior_topics[document]] += prior_weights[document]
            for taken in range(1, steps + 1):
                step(
                    &prior,
                    &counts[document - start, 0],
                    &topics[document, 0],
                    &hinge_gradients[document, 0] if has_hinge else NULL,
                    dampings[document] if has_hinge else 0,
                    &logits[document, 0],
                )
                if has_hinge or taken < steps:
                    softmax(&logits[document, 0], prior.mask, prior.width, &topics[document, 0])
            squares[document] = squared_deviation(&prior, &logits[document, 0])
