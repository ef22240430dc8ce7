# Topics for a document from its words alone: EM on λ with expected counts, so nothing is drawn.

from libc.math cimport sqrt
from libc.stdlib cimport free, malloc

# gensim's consumers drop a topic below 1e-8, even when asked for all of them.
cdef float LEAST_SHARE = 2e-8
# Plain EM creeps where topics overlap.
cdef float MOMENTUM = 0.5
# Against a word's likeliest topic.
cdef float LEAST_ODDS = 0.01
# So many words' odds, and their peaks, can be multiplied without underflow.
cdef Py_ssize_t MOST_FACTORS = 15

cdef enum:
    ABREAST = 4  # how many documents climb at once


cdef struct Document:
    # Entries lie across the lanes, in groups of eight, so that no step sums across a vector.
    float* chances  # (groups, width, LANES): p(word | column) × the column's share
    float* counts  # (groups, LANES), with zeros after the last entry
    float* ratios  # scratch, like `counts`
    Py_ssize_t groups
    Py_ssize_t width


cdef inline void gather(
    Document* document,
    const int32_t* words,
    const float* counts,
    Py_ssize_t entries,
    const float* word_topics,
) noexcept nogil:
    cdef Py_ssize_t width = document.width, first, k, i
    cdef const float* rows[LANES]
    cdef float square[LANES * LANES]
    cdef vec columns[LANES]
    document.groups = (entries + LANES - 1) // LANES
    for i in range(entries):
        for k in range(0, width, 16):
            prefetch(word_topics + words[i] * width + k)
    for first in range(0, entries, 8):
        for i in range(LANES):
            document.counts[first + i] = counts[first + i] if first + i < entries else 0
            rows[i] = word_topics + words[min(first + i, entries - 1)] * width
        for k in range(0, width, 8):
            for i in range(LANES):
                v_store(square + i * LANES, v_load(rows[i] + k))
            v_load_columns(square, LANES, columns)
            v_load_columns(square + 4, LANES, columns + 4)
            for i in range(LANES):
                v_store(document.chances + first * width + (k + i) * LANES, columns[i])


cdef inline void expect_counts(
    const Document* document, const float* mixture, float* expected  # out
) noexcept nogil:
    """Share every entry's count among the columns, and sum the shares."""
    cdef Py_ssize_t width = document.width, group, k, i
    cdef const float* chances
    cdef vec sums[LANES]
    cdef float square[LANES * LANES]
    cdef vec total

    for group in range(document.groups):
        chances = document.chances + group * width * LANES
        total = v_splat(0)
        for k in range(0, width, 8):
            for i in range(LANES):
                sums[i] = v_mul(v_load(chances + (k + i) * LANES), v_splat(mixture[k + i]))
            total = v_add(total, add_eight(sums))
        v_store(
            document.ratios + group * LANES, v_div(v_load(document.counts + group * LANES), total)
        )

    for k in range(0, width, 8):
        for i in range(LANES):
            sums[i] = v_splat(0)
        for group in range(document.groups):
            chances = document.chances + (group * width + k) * LANES
            total = v_load(document.ratios + group * LANES)
            for i in range(LANES):
                sums[i] = v_add(sums[i], v_mul(v_load(chances + i * LANES), total))
        for i in range(LANES):
            v_store(square + i * LANES, sums[i])
        v_load_columns(square, LANES, sums)
        v_load_columns(square + 4, LANES, sums + 4)
        v_store(expected + k, v_mul(add_eight(sums), v_load(mixture + k)))


cdef inline vec add_eight(const vec* terms) noexcept nogil:
    return v_add(
        v_add(v_add(terms[0], terms[1]), v_add(terms[2], terms[3])),
        v_add(v_add(terms[4], terms[5]), v_add(terms[6], terms[7])),
    )


cdef inline void shift_prior(
    const int32_t* words,
    const float* counts,
    Py_ssize_t entries,
    const float* word_topics,
    float prior_shift,
    const LogitPrior* prior,
    float* mean,  # in and out
    float* products,  # scratch
) noexcept nogil:
    """Move the prior's mean towards the topics that could each have written the whole document.

    Repeats count for less, and the evidence grows only with the eighth root of the length, since a
    text's words are far from independent. No one word can rule a topic out.
    """
    cdef Py_ssize_t width = prior.width, multiplied = 0, i, k
    cdef float length = 0, peak
    cdef double peaks = 1, log_peaks = 0
    cdef const float* row
    cdef vec odds, scale
    for i in range(entries):
        length += damped(counts[i])
    length = max(length, 1)
    prior_shift *= <float>sqrt(sqrt(sqrt(length))) / length
    # Most words occur once, and the product of several of them takes one logarithm.
    for k in range(0, width, 8):
        v_store(products + k, v_splat(1))
    for i in range(entries):
        row, odds = word_topics + words[i] * width, v_splat(0)
        for k in range(0, width, 8):
            odds = v_max(odds, v_mul(v_load(row + k), v_load(prior.mask + k)))
        peak = v_largest(odds)
        if counts[i] == 1:
            multiplied, peaks, scale = multiplied + 1, peaks * peak, v_splat(1 / peak)
            for k in range(0, width, 8):
                odds = v_min(v_max(v_mul(v_load(row + k), scale), v_splat(LEAST_ODDS)), v_splat(1))
                v_store(products + k, v_mul(v_load(products + k), odds))
        else:
            add_logs(mean, row, LEAST_ODDS * peak, damped(counts[i]) * prior_shift, prior)
        if multiplied == MOST_FACTORS or i == entries - 1:
            add_logs(mean, products, 0, prior_shift, prior)
            multiplied, peaks, log_peaks = 0, 1, log_peaks + log(peaks)
            for k in range(0, width, 8):
                v_store(products + k, v_splat(1))
    add_scaled(mean, prior.mask, <float>log_peaks * prior_shift, width)


cdef inline void add_logs(
    float* mean, const float* values, float least, float weight, const LogitPrior* prior
) noexcept nogil:
    cdef Py_ssize_t k
    cdef vec logs
    for k in range(0, prior.width, 8):
        logs = v_mul(v_log(v_max(v_load(values + k), v_splat(least))), v_load(prior.mask + k))
        v_store(mean + k, v_add(v_load(mean + k), v_mul(logs, v_splat(weight))))


cdef inline float damped(float count) noexcept nogil:
    return count if count <= 1 else <float>sqrt(count)


cdef struct Inference:
    const float* word_topics  # p(word | column) × its share; the background follows the topics
    LogitPrior prior
    float prior_shift  # how far a document's own words move the prior's mean
    float tolerance
    int max_steps


cdef struct Climber:
    Document document
    LogitPrior prior  # with the document's own mean
    float* topics
    float* logits
    float* stepped  # where the previous step ended, before its momentum
    float* mixture
    float* expected
    int steps_left
    void* scratch
    float* out


cdef inline Py_ssize_t scratch_size(Py_ssize_t entries, Py_ssize_t width) noexcept nogil:
    return ((entries + LANES) * (width + 2) + 6 * width + LANES) * sizeof(float)


cdef char* scratch_of(Py_ssize_t size) except NULL:
    """Making a NumPy array would be felt in every `model[bow]`."""
    cdef char* memory = <char*>malloc(size)
    if memory == NULL:
        raise MemoryError
    return memory


cdef void set_out(
    const Inference* inference,
    const int32_t* words,
    const float* counts,
    Py_ssize_t entries,
    const float* shifts,  # added to the prior's mean; or NULL
    Climber* climber,  # out, but for its scratch
    float* out,
) noexcept nogil:
    cdef Py_ssize_t width = inference.prior.width, room = (entries + LANES - 1) // LANES * LANES, k
    cdef float* topics = <float*>((<size_t>climber.scratch + 31) // 32 * 32)
    cdef float* logits = topics + width
    cdef float* mean = topics + 5 * width
    cdef float* rest = topics + 6 * width
    climber[0] = Climber(
        Document(rest + 2 * room, rest, rest + room, 0, width), inference.prior, topics, logits,
        topics + 2 * width, topics + 3 * width, topics + 4 * width, inference.max_steps,
        climber.scratch, out,
    )
    gather(&climber.document, words, counts, entries, inference.word_topics)
    climber.prior.mean = <float*>memcpy(mean, inference.prior.mean, width * sizeof(float))
    if inference.prior_shift:
        shift_prior(
            words, counts, entries, inference.word_topics, inference.prior_shift,
            &climber.prior, mean, logits,
        )
    if shifts != NULL:
        for k in range(inference.prior.num_topics):
            mean[k] += shifts[k]
    # From the shifted mean, a second topic would start too small for its growth to be noticed.
    for k in range(width):
        logits[k] = climber.stepped[k] = (mean[k] + inference.prior.mean[k]) / 2
    softmax(logits, inference.prior.mask, width, topics)


cdef Py_ssize_t climb(const Inference* inference, Climber* climbers, Py_ssize_t count) noexcept nogil:
    """Take a step with each. Those that arrive go to the end; return how many are left.

    Every stage of a short document waits for the sums of the one before it. So all climbers take
    each stage in turn, and the processor works on one while it waits for another.
    """
    cdef Py_ssize_t width = inference.prior.width, size = inference.prior.num_topics, at, k
    cdef const float* mask = inference.prior.mask
    cdef Climber* own
    cdef vec moved, change
    for at in range(count):
        own = climbers + at
        for k in range(0, width, 8):
            v_store(own.mixture + k, v_load(own.topics + k))
        own.mixture[size] = 1
    for at in range(count):
        own = climbers + at
        expect_counts(&own.document, own.mixture, own.expected)
    for at in range(count):
        own = climbers + at
        step(&own.prior, own.expected, own.topics, NULL, 0, own.logits)
        for k in range(0, width, 8):
            change = v_sub(v_load(own.logits + k), v_load(own.stepped + k))
            v_store(own.stepped + k, v_load(own.logits + k))
            v_store(own.logits + k, v_add(v_load(own.logits + k), v_mul(change, v_splat(MOMENTUM))))
    for at in range(count):
        softmax(climbers[at].logits, mask, width, climbers[at].topics)
    # One arrives once a step changes its topic counts by the tolerance, on average.
    for at in range(count - 1, -1, -1):
        own, moved = climbers + at, v_splat(0)
        for k in range(0, width, 8):
            change = v_abs(v_sub(v_load(own.topics + k), v_load(own.mixture + k)))
            moved = v_add(moved, v_mul(change, v_load(mask + k)))
        own.steps_left -= 1
        if (
            own.steps_left <= 0
            or v_sum(moved) * dot(own.expected, mask, width) <= inference.tolerance * size
        ):
            for k in range(size):
                own.out[k] = max(own.topics[k], LEAST_SHARE)
            count -= 1
            climbers[at], climbers[count] = climbers[count], climbers[at]
    return count


def infer_topics(
    const int64_t[::1] offsets,
    const int32_t[::1] words,
    const float[::1] counts,
    const float[:, ::1] word_topics,
    const float[::1] mean,
    const float[::1] mask,
    float precision,
    float prior_shift,
    const float[:, ::1] shifts,  # added to each document's mean, without padding; or None
    float tolerance,
    int max_steps,
    float[:, ::1] out,  # out: θ, without padding
    Py_ssize_t start,
    Py_ssize_t stop,
):
    cdef Inference inference = Inference(
        &word_topics[0, 0], logit_prior(mean, mask, precision), prior_shift, tolerance, max_steps
    )
    cdef const int32_t* all_words = &words[0] if words.shape[0] else NULL
    cdef const float* all_counts = &counts[0] if counts.shape[0] else NULL
    cdef bint shifted = shifts is not None
    cdef Py_ssize_t longest = 0, row, first
    for row in range(start, stop):
        longest = max(longest, offsets[row + 1] - offsets[row])
    cdef Py_ssize_t size = scratch_size(longest, mask.shape[0]), count = 0
    # Long documents wait little, and would push each other out of the cache.
    cdef Py_ssize_t most = min(2**17 // size + 1, <Py_ssize_t>ABREAST)
    cdef char* scratch = scratch_of(most * size)
    cdef Climber climbers[ABREAST]
    with nogil:
        for row in range(most):
            climbers[row].scratch = scratch + row * size
        for row in range(start, stop):
            first = offsets[row]
            set_out(
                &inference, all_words + first, all_counts + first, offsets[row + 1] - first,
                &shifts[row, 0] if shifted else NULL, climbers + count, &out[row, 0],
            )
            count += 1
            while count == most or (count and row == stop - 1):
                count = climb(&inference, climbers, count)
    free(scratch)


cdef class BagInferrer:
    """`infer_topics` for one bag at a time, whose arrays would take as long to open as to use."""

    cdef const float[:, ::1] word_topics
    cdef const float[::1] mean, mask
    cdef Inference inference
    cdef double count_limit

    def __init__(self, word_topics, mean, mask, precision, prior_shift, max_steps, count_limit):
        self.word_topics, self.mean, self.mask = word_topics, mean, mask
        self.count_limit = count_limit
        self.inference = Inference(
            &self.word_topics[0, 0], logit_prior(self.mean, self.mask, precision),
            prior_shift, 0, max_steps,
        )

    def pairs(self, list bag, float tolerance, float least, scalar):
        """(k, scalar(θ[k])) wherever θ reaches `least`; None unless `doc2bow` could make the bag."""
        cdef Inference inference = self.inference
        cdef Py_ssize_t entries = len(bag), size = inference.prior.num_topics
        cdef array.array packed = array.clone(NO_FLOATS, 2 * entries + size, False)
        cdef float* topics = packed.data.as_floats
        cdef float* counts = topics + size
        cdef int32_t* words = <int32_t*>(counts + entries)
        if not pack_plain(bag, self.word_topics.shape[0], self.count_limit, words, counts):
            return None
        inference.tolerance = tolerance
        cdef Climber climber
        climber.scratch = scratch_of(scratch_size(entries, inference.prior.width))
        with nogil:
            set_out(&inference, words, counts, entries, NULL, &climber, topics)
            while climb(&inference, &climber, 1):
                pass
        free(climber.scratch)
        return listed_pairs(topics, size, least, scalar)
