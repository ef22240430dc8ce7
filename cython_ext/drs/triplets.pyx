# The hinge loss over triplets (DRS, Equation 5) and its gradient.
#
# Both distances are Σ (θ_i − θ_j)(x_i − x_j). With x = λ that is symmetric KL, because the
# softmax's normaliser cancels; with x = θ it is the squared Euclidean distance.


cdef inline float distance(
    const float* topics, const float* points, Py_ssize_t a, Py_ssize_t b, Py_ssize_t width
) noexcept nogil:
    cdef vec total = v_splat(0)
    cdef Py_ssize_t k
    a *= width
    b *= width
    for k in range(0, width, 8):
        total = v_add(total, v_mul(
            v_sub(v_load(topics + a + k), v_load(topics + b + k)),
            v_sub(v_load(points + a + k), v_load(points + b + k)),
        ))
    return v_sum(total)


def triplet_gaps(
    const int32_t[:, ::1] triplets,
    const float[:, ::1] topics,
    const float[:, ::1] points,
    float[::1] gaps,  # out
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """How much farther from the anchor `farther` lies than `closer`."""
    cdef Py_ssize_t width = topics.shape[1], row, anchor
    with nogil:
        for row in range(start, stop):
            anchor = triplets[row, 0]
            gaps[row] = (
                distance(&topics[0, 0], &points[0, 0], anchor, triplets[row, 2], width)
                - distance(&topics[0, 0], &points[0, 0], anchor, triplets[row, 1], width)
            )


def triplet_pushes(
    const int64_t[::1] link_offsets,
    const int32_t[::1] link_ends,
    const int32_t[::1] link_triplets,  # twice the triplet's row, plus 1 for a "farther" pair
    const float[::1] strengths,  # each triplet's weight; 0 once it has met the margin
    const float[:, ::1] topics,
    const float[:, ::1] logits,
    bint euclidean,
    float[:, ::1] gradients,  # out: minus the loss's gradient with respect to λ
    float[::1] dampings,  # out: the summed strength of the document's links
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """Gather each document's own gradient, so that no thread writes another's row."""
    cdef Py_ssize_t width = topics.shape[1], document, link, k
    cdef float[:, ::1] scratch = np.empty((2, width), np.float32)
    cdef float* topic_gap = &scratch[0, 0]  # Σ signed strength × (the other end's θ − own θ)
    cdef float* logit_gap = &scratch[1, 0]
    cdef const float* point_gap = topic_gap if euclidean else logit_gap
    cdef float strength, net, damping
    cdef vec level, through_softmax

    with nogil:
        for document in range(start, stop):
            memset(topic_gap, 0, 2 * width * sizeof(float))
            net = damping = 0
            for link in range(link_offsets[document], link_offsets[document + 1]):
                strength = strengths[link_triplets[link] >> 1]
                if strength == 0:
                    continue
                damping += strength
                strength *= 1 - 2 * (link_triplets[link] & 1)
                net += strength
                add_scaled(topic_gap, &topics[link_ends[link], 0], strength, width)
                add_scaled(logit_gap, &logits[link_ends[link], 0], strength, width)
            add_scaled(topic_gap, &topics[document, 0], -net, width)
            add_scaled(logit_gap, &logits[document, 0], -net, width)

            level = v_splat(dot(&topics[document, 0], point_gap, width))
            for k in range(0, width, 8):
                through_softmax = v_mul(
                    v_load(&topics[document, k]), v_sub(v_load(point_gap + k), level)
                )
                v_store(
                    &gradients[document, k],
                    v_add(through_softmax, through_softmax if euclidean else v_load(topic_gap + k)),
                )
            dampings[document] = damping
