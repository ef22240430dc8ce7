# The Gaussian prior's part of the objective.


def squared_deviations(
    const float[:, ::1] logits,
    const float[::1] mean,
    float[::1] sums,  # out: for each document
    Py_ssize_t start,
    Py_ssize_t stop,
):
    cdef Py_ssize_t document, k
    cdef vec total, deviation
    with nogil:
        for document in range(start, stop):
            total = v_splat(0)
            for k in range(0, mean.shape[0], 8):
                deviation = v_sub(v_load(&logits[document, k]), v_load(&mean[k]))
                total = v_add(total, v_mul(deviation, deviation))
            sums[document] = v_sum(total)
