# The prediction stage's gradients, and steps of RMSprop.

cimport cython


cdef extern from "roots.h" nogil:
    vec v_root(vec a)


cdef enum:
    ROWS_AHEAD = 16  # A row of embeddings is prefetched this many rows before its turn.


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


cdef struct Weights:
    float* values
    float* gradients  # of embeddings, in the order of `touched`, so that they stay in the cache
    float* mean_squares
    Py_ssize_t width
    double rate


cdef struct Examples:
    const int64_t* offsets
    const int32_t* features
    const float* weights
    const float* targets
    const float* importance  # the same along a row if the labels are exclusive
    float dropout
    uint64_t key


cdef Weights weights_of(tuple parts) except *:
    cdef float[:, ::1] values, gradients, mean_squares
    values, gradients, mean_squares, rate = parts
    return Weights(&values[0, 0], &gradients[0, 0], &mean_squares[0, 0], values.shape[1], rate)


@cython.final
cdef class Descent:
    """Gathers gradients and steps, in tables that Python allocated.

    Many batches run in one call without the GIL, so another thread may run Python meanwhile.
    """

    cdef tuple arguments
    cdef Weights embeddings, labels, bias
    cdef int32_t[::1] touched  # the features that have a gradient, with one place to spare
    cdef int32_t[::1] places  # of each feature in `touched`, or -1
    cdef Py_ssize_t num_labels, batch_size
    cdef bint exclusive
    cdef float negligible  # a label whose error is no more than this teaches the embeddings nothing
    cdef double logit_scale, blind_loss, memory, damping, recent, settled, least_damping
    cdef readonly Py_ssize_t num_touched, num_waiting
    cdef readonly double loss_left  # the recent loss, as a share of a blind guess's

    def __init__(self, tables, touched, places, scheme, schedule, settling):
        self.arguments = tables, touched, places, scheme, schedule, settling
        self.embeddings, self.labels = weights_of(tables[0]), weights_of(tables[1])
        self.bias = weights_of(tables[2])
        self.touched, self.places, self.loss_left = touched, places, 1
        self.num_labels, self.exclusive, self.logit_scale, self.blind_loss = scheme
        self.batch_size, self.negligible, self.memory, self.damping = schedule
        self.recent, self.settled, self.least_damping = settling

    def __reduce__(self):
        return Descent, self.arguments, (self.num_touched, self.num_waiting, self.loss_left)

    def __setstate__(self, state):
        self.num_touched, self.num_waiting, self.loss_left = state

    def learn(
        self,
        const int64_t[::1] rows,
        const int64_t[::1] offsets,
        const int32_t[::1] features,
        const float[::1] weights,
        const float[:, ::1] targets,
        const float[:, ::1] importance,
        float dropout,
        uint64_t key,
        bint steps,
        double loss,
    ):
        """Add these documents' gradients, and return `loss` plus theirs.

        With `steps`, it steps after each batch of them.
        """
        if not rows.shape[0]:
            return loss
        cdef Py_ssize_t size = self.batch_size if steps else rows.shape[0], first = 0
        cdef Py_ssize_t longest = 0, place
        for place in range(rows.shape[0]):
            longest = max(longest, offsets[rows[place] + 1] - offsets[rows[place]])
        cdef int32_t[::1] kept_features = np.empty(longest + 1, np.int32)
        cdef float[::1] kept_weights = np.empty(longest + 1, np.float32)
        cdef float[::1] scratch = np.zeros(2 * self.embeddings.width + self.bias.width, np.float32)
        cdef Kept kept = Kept(&kept_features[0], &kept_weights[0])
        cdef SparseRow entries = entries_of(features, weights, 0, features.shape[0])
        cdef Examples examples = Examples(
            &offsets[0], entries.columns, entries.values, &targets[0, 0], &importance[0, 0],
            dropout, key,
        )
        cdef double own
        with nogil:
            while first < rows.shape[0]:
                size, own = min(size, rows.shape[0] - first), 0
                for place in range(first, first + size):
                    own += self.gather(&examples, rows[place], kept, &scratch[0])
                self.loss_left += min(size / self.recent, 1) * (
                    own / size / self.blind_loss - self.loss_left
                )
                self.num_waiting, first, loss = self.num_waiting + size, first + size, loss + own
                if steps:
                    self.take_step()
        return loss

    def step(self):
        with nogil:
            self.take_step()

    cdef double gather(
        self, const Examples* examples, Py_ssize_t document, Kept kept, float* scratch
    ) noexcept nogil:
        cdef Py_ssize_t width = self.embeddings.width, num_labels = self.num_labels
        cdef Py_ssize_t size = 0, num_touched = self.num_touched, entry, label
        cdef float* pooled = scratch
        cdef float* pooled_gradient = pooled + width
        cdef float* logits = pooled_gradient + width
        cdef float* label_weights = self.labels.values
        cdef int32_t* touched = &self.touched[0]
        cdef int32_t* places = &self.places[0]
        cdef float boost = 1 / (1 - examples.dropout)
        cdef int32_t feature, row, is_new
        cdef bint teaches = False

        for entry in range(examples.offsets[document], examples.offsets[document + 1]):
            kept.features[size] = feature = examples.features[entry]
            kept.counts[size] = boost * examples.weights[entry]
            prefetch(places + feature)
            size += random_uniform(examples.key, entry) >= examples.dropout
        cdef SparseRow entries = SparseRow(kept.features, kept.counts, size)
        memset(pooled, 0, 2 * width * sizeof(float))
        multiply_row(entries, self.embeddings.values, width, pooled, False)
        for label in range(num_labels):
            logits[label] = dot(pooled, label_weights + label * width, width)
            logits[label] += self.bias.values[label]

        cdef double loss = cross_entropy(
            logits, examples.targets + document * num_labels,
            examples.importance + document * num_labels, num_labels, self.exclusive,
        )

        for label in range(num_labels):
            self.bias.gradients[label] += logits[label]
            if fabs(logits[label]) > self.negligible:
                add_scaled(self.labels.gradients + label * width, pooled, logits[label], width)
                add_scaled(pooled_gradient, label_weights + label * width, logits[label], width)
                teaches = True
        if not teaches:
            return loss
        for entry in range(size):
            feature = kept.features[entry]
            is_new, touched[num_touched] = places[feature] < 0, feature
            row = places[feature] + is_new * (<int32_t>num_touched + 1)
            places[feature], kept.features[entry], num_touched = row, row, num_touched + is_new
        multiply_row(entries, self.embeddings.gradients, width, pooled_gradient, True)
        self.num_touched = num_touched
        return loss

    cdef void take_step(self) noexcept nogil:
        """The mean squares of rows without a gradient do not decay meanwhile."""
        cdef Weights embeddings = self.embeddings
        cdef Py_ssize_t count = self.num_touched, width = embeddings.width, i, later
        cdef const int32_t* touched = &self.touched[0]
        cdef int32_t* places = &self.places[0]
        cdef float memory = <float>self.memory, damping = <float>(
            self.damping * min(max(self.loss_left / self.settled, self.least_damping), 1)
        )
        for i in range(count):
            later = touched[min(i + ROWS_AHEAD, count - 1)] * width
            prefetch_row(embeddings.mean_squares + later, width)
            prefetch_row(embeddings.values + later, width)
            rmsprop_row(embeddings, i, touched[i], <float>embeddings.rate, memory, damping)
            places[touched[i]] = -1
        # Every batch moves these, so many small batches must not move them further than few large.
        cdef double size = sqrt(min(<double>self.num_waiting / self.batch_size, 1))
        size *= self.logit_scale
        for i in range(self.num_labels):
            rmsprop_row(self.labels, i, i, <float>(size * self.labels.rate), memory, damping)
        rmsprop_row(self.bias, 0, 0, <float>(size * self.bias.rate), memory, damping)
        self.num_touched = self.num_waiting = 0


cdef inline void rmsprop_row(
    Weights table, Py_ssize_t place, Py_ssize_t row, float rate, float memory, float damping
) noexcept nogil:
    """Move one row by the gradient at `place`, and clear that."""
    cdef float* gradients = table.gradients + place * table.width
    cdef float* mean_squares = table.mean_squares + row * table.width
    cdef float* values = table.values + row * table.width
    cdef Py_ssize_t k
    cdef vec gradient, square, move
    for k in range(0, table.width, 8):
        gradient = v_load(gradients + k)
        # The floor keeps the squares from becoming subnormal, which is slow.
        square = v_add(
            v_mul(v_max(v_load(mean_squares + k), v_splat(1e-30)), v_splat(memory)),
            v_mul(v_mul(gradient, gradient), v_splat(1 - memory)),
        )
        move = v_div(v_mul(gradient, v_splat(rate)), v_add(v_root(square), v_splat(damping)))
        v_store(values + k, v_sub(v_load(values + k), move))
        v_store(mean_squares + k, square)
        v_store(gradients + k, v_splat(0))


def approach_rows(float[:, ::1] rows, const float[:, ::1] others, float part):
    """Move `rows` this `part` of the way to `others`."""
    cdef Py_ssize_t row, k
    cdef vec own, gap
    with nogil:
        for row in range(rows.shape[0]):
            for k in range(0, rows.shape[1], 8):
                own = v_load(&rows[row, k])
                gap = v_sub(v_load(&others[row, k]), own)
                v_store(&rows[row, k], v_add(own, v_mul(v_splat(part), gap)))
