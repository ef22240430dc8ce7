# Rows that these functions touch are padded to a multiple of LANES floats.
# Loops over them step by a literal 8, since Cython makes a C loop only of a literal step.

from libc.stdint cimport uint16_t, uint32_t, uint64_t


cdef extern from "simd.h" nogil:
    enum: LANES

    ctypedef struct vec:
        pass

    vec v_load(const float* source)
    void v_store(float* target, vec a)
    vec v_gather(const float* row, const uint16_t* columns)
    vec v_gather_wide(const float* row, const uint32_t* columns)
    void prefetch(const void* address)
    void prefetch_for_later(const void* address)
    int lowest_bit(uint64_t bits)
    vec v_splat(float value)
    vec v_splat_last(vec a)
    vec v_running_sums(vec a)
    int v_count_at_most(vec a, vec limit)
    vec v_add(vec a, vec b)
    vec v_sub(vec a, vec b)
    vec v_mul(vec a, vec b)
    vec v_div(vec a, vec b)
    vec v_min(vec a, vec b)
    vec v_max(vec a, vec b)
    vec v_exp(vec a)
    vec v_log(vec a)
    vec v_where_at_most(vec a, vec limit, vec value)
    float v_first(vec a)
    float v_sum(vec a)
    float v_largest(vec a)
    void v_load_columns(const float* first, size_t stride, vec* columns)


cdef inline vec v_abs(vec a) noexcept nogil:
    return v_max(a, v_sub(v_splat(0), a))


cdef inline float dot(const float* a, const float* b, Py_ssize_t width) noexcept nogil:
    cdef vec total = v_mul(v_load(a), v_load(b))
    cdef Py_ssize_t k
    for k in range(LANES, width, 8):
        total = v_add(total, v_mul(v_load(a + k), v_load(b + k)))
    return v_sum(total)


cdef inline void add_scaled(
    float* target, const float* source, float factor, Py_ssize_t width
) noexcept nogil:
    cdef vec factors = v_splat(factor)
    cdef Py_ssize_t k
    for k in range(0, width, 8):
        v_store(target + k, v_add(v_load(target + k), v_mul(v_load(source + k), factors)))
