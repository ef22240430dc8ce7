# The cells and lines of a table (see guided_topics/files/writer.py).

cdef bytes PAIRS = b"".join([b"%02d" % (number % 100) for number in range(101)])
cdef const char* DIGIT_PAIRS = PAIRS


def copy_fields(
    const uint8_t[::1] letters,
    const int64_t[::1] offsets,  # of each spelling among the letters
    const int64_t[::1] codes,  # which spelling each row has
    int64_t[::1] cursors,  # in and out: how far each row has come
    uint8_t[::1] lines,  # out; or None, to move only the cursors
):
    cdef bint copies = lines is not None
    cdef Py_ssize_t row
    cdef int64_t start, size
    with nogil:
        for row in range(codes.shape[0]):
            start = offsets[codes[row]]
            size = offsets[codes[row] + 1] - start
            if copies:
                memcpy(&lines[cursors[row]], &letters[start], size)
            cursors[row] += size


def spell_shares(
    const double[:, ::1] values,
    const uint8_t[::1] is_shown,
    uint8_t[::1] letters,  # out, with room for seven to a cell, as in "0.1234,"
    int64_t[::1] ends,  # out: where each row ends among them
):
    """Return whether all that are shown lie from 0 to 1."""
    cdef double whole = 2.0**52, scaled  # a sum with this is rounded as by NumPy's rint
    cdef Py_ssize_t row, column, end = 0
    cdef uint32_t steps
    cdef uint8_t* cell
    cdef bint are_shares = True
    with nogil:
        for row in range(values.shape[0]):
            if not is_shown[row]:
                memset(&letters[end], c",", values.shape[1])
                end += values.shape[1]
            for column in range(values.shape[1] if is_shown[row] else 0):
                scaled = values[row, column] * 10000
                if not 0 <= scaled <= 10000.5:
                    are_shares, scaled = False, 0
                steps, cell, end = <uint32_t>(scaled + whole - whole), &letters[end], end + 7
                cell[0], cell[1], cell[6] = c"0" + (steps == 10000), c".", c","
                memcpy(cell + 2, DIGIT_PAIRS + 2 * (steps // 100), 2)
                memcpy(cell + 4, DIGIT_PAIRS + 2 * (steps % 100), 2)
            ends[row] = end
    return are_shares
