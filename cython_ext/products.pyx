# Products of a sparse matrix, held as compressed rows, with a padded table.


cdef inline void prefetch_row(
    const float* table, Py_ssize_t width, const int32_t* columns, Py_ssize_t entries_left
) noexcept nogil:
    """Ask memory for the row that an entry a little after this one needs."""
    cdef Py_ssize_t k
    if entries_left > 8:
        for k in range(0, width, 16):
            prefetch(table + columns[8] * width + k)


def multiply_sparse(
    const int64_t[::1] offsets,
    const int32_t[::1] columns,
    const float[::1] values,
    const float[:, ::1] table,
    float[:, ::1] product,  # out, zeroed
    Py_ssize_t start,
    Py_ssize_t stop,
):
    cdef Py_ssize_t width = table.shape[1], row, entry
    with nogil:
        for row in range(start, stop):
            for entry in range(offsets[row], offsets[row + 1]):
                prefetch_row(&table[0, 0], width, &columns[entry], columns.shape[0] - entry)
                add_scaled(&product[row, 0], &table[columns[entry], 0], values[entry], width)


def multiply_transposed(
    const int64_t[::1] offsets,
    const int32_t[::1] columns,
    const float[::1] values,
    const float[:, ::1] table,
    float[:, ::1] product,  # out, zeroed
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """A row of the product sums in the order of the entries, however the rows are shared out."""
    cdef Py_ssize_t width = table.shape[1], row, entry
    with nogil:
        for row in range(offsets.shape[0] - 1):
            for entry in range(offsets[row], offsets[row + 1]):
                if start <= columns[entry] < stop:
                    prefetch_row(&product[0, 0], width, &columns[entry], columns.shape[0] - entry)
                    add_scaled(&product[columns[entry], 0], &table[row, 0], values[entry], width)
