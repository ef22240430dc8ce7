# The lines of a table, from cells that are spelled already (see guided_topics/files/writer.py).


def copy_fields(
    const uint8_t[::1] letters,
    const int64_t[::1] offsets,  # of each spelling among the letters
    const int64_t[:, ::1] codes,  # which spelling each cell has
    int64_t[::1] cursors,  # in and out: how far each row has come
    uint8_t[::1] lines,  # out; or None, to move only the cursors
):
    cdef bint copies = lines is not None
    cdef Py_ssize_t row, column
    cdef int64_t cursor, start, size
    with nogil:
        for row in range(codes.shape[0]):
            cursor = cursors[row]
            for column in range(codes.shape[1]):
                start = offsets[codes[row, column]]
                size = offsets[codes[row, column] + 1] - start
                if copies:
                    memcpy(&lines[cursor], &letters[start], size)
                cursor += size
            cursors[row] = cursor
