# Products of a sparse matrix, held as compressed rows, with a padded table.

cdef enum:
    SPAN = 4 * LANES  # how many of a dense row's columns are held in registers
    ENTRIES_AHEAD = 12  # a dense row is sent for so long before its turn


cdef struct SparseRow:
    const int32_t* columns
    const float* values
    Py_ssize_t size


cdef inline void multiply_span(
    SparseRow row, Py_ssize_t last, float* table, Py_ssize_t width, float* own, int vectors,
    bint transposed,
) noexcept nogil:
    """Add the entries' rows of `table` to `own`; if `transposed`, add `own` to each of them.

    The entries that follow the row's own may be looked at, as far as the `last`.
    """
    cdef vec held[4]
    cdef vec value
    cdef float* other
    cdef Py_ssize_t entry, i
    for i in range(vectors):
        held[i] = v_load(own + i * LANES)
    for entry in range(row.size):
        other = table + row.columns[min(entry + ENTRIES_AHEAD, last)] * width
        for i in range((vectors + 1) // 2):
            prefetch(other + 2 * i * LANES)
        other, value = table + row.columns[entry] * width, v_splat(row.values[entry])
        for i in range(vectors):
            if transposed:
                v_store(other + i * LANES, v_add(v_load(other + i * LANES), v_mul(held[i], value)))
            else:
                held[i] = v_add(held[i], v_mul(v_load(other + i * LANES), value))
    if not transposed:
        for i in range(vectors):
            v_store(own + i * LANES, held[i])


cdef inline void multiply_row(
    SparseRow row, float* table, Py_ssize_t width, float* own, bint transposed
) noexcept nogil:
    multiply_spans(row, row.size - 1, table, width, own, transposed)


cdef inline void multiply_spans(
    SparseRow row, Py_ssize_t last, float* table, Py_ssize_t width, float* own, bint transposed
) noexcept nogil:
    cdef Py_ssize_t k = 0
    while k < width:
        if width - k >= SPAN:
            multiply_span(row, last, table + k, width, own + k, 4, transposed)
        elif width - k == 3 * LANES:
            multiply_span(row, last, table + k, width, own + k, 3, transposed)
        elif width - k == 2 * LANES:
            multiply_span(row, last, table + k, width, own + k, 2, transposed)
        else:
            multiply_span(row, last, table + k, width, own + k, 1, transposed)
        k += SPAN


cdef inline SparseRow entries_of(
    const int32_t[::1] columns, const float[::1] values, int64_t first, int64_t last
) noexcept nogil:
    if first == last:
        return SparseRow(NULL, NULL, 0)
    return SparseRow(&columns[first], &values[first], last - first)


def multiply_sparse(
    const int64_t[::1] offsets,
    const int32_t[::1] columns,
    const float[::1] values,
    const float[:, ::1] table,
    float[:, ::1] product,  # out
    Py_ssize_t start,
    Py_ssize_t stop,
):
    cdef Py_ssize_t row
    cdef SparseRow entries
    with nogil:
        for row in range(start, stop if product.shape[1] else start):
            memset(&product[row, 0], 0, product.shape[1] * sizeof(float))
            entries = entries_of(columns, values, offsets[row], offsets[row + 1])
            if entries.size:
                multiply_spans(
                    entries, columns.shape[0] - 1 - offsets[row],
                    <float*>&table[0, 0], table.shape[1], &product[row, 0], False,
                )


def multiply_transposed(
    const int64_t[::1] offsets,
    const int32_t[::1] columns,
    const float[::1] values,
    const float[:, ::1] table,
    float[:, ::1] product,  # out, zeroed
):
    cdef Py_ssize_t row
    cdef SparseRow entries
    with nogil:
        for row in range(table.shape[0]):
            entries = entries_of(columns, values, offsets[row], offsets[row + 1])
            if entries.size:
                multiply_spans(
                    entries, columns.shape[0] - 1 - offsets[row],
                    &product[0, 0], table.shape[1], <float*>&table[row, 0], True,
                )
