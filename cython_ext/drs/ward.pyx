# Ward's clustering by a chain of nearest neighbours (see gensim_drs/core/questions/groups.py).
#
# SciPy's takes several times as long, and holds the GIL.

from libc.math cimport sqrtf
from libc.string cimport memmove


def join_by_ward(
    const float[:, ::1] cosines,  # between points of length 1; only the upper half is read
    double[:, ::1] squares,  # scratch, of the same shape
    double[:, ::1] joins,  # out: as SciPy's linkage, but in the order in which they are found
):
    cdef Py_ssize_t count = cosines.shape[0], depth = 0, alive = count
    cdef Py_ssize_t first, join, at, one, other, each
    cdef int64_t[::1] places = np.arange(count, dtype=np.int64), chain = places.copy()
    cdef double[::1] nodes = np.arange(count, dtype=np.float64)
    cdef double[::1] sizes = np.ones(count), heights = np.zeros(count)
    cdef double distance, least, size
    cdef double* row
    with nogil:
        for first in range(0, count, 8):  # so that the columns are written a cache line at a time
            for each in range(first, count):
                for one in range(first, min(first + 8, each)):
                    distance = sqrtf(max(2 * (1 - cosines[one, each]), <float>0))
                    squares[one, each] = squares[each, one] = distance * distance
                squares[each, each] = INFINITY
        for join in range(count - 1):
            if not depth:
                chain[0], depth = places[0], 1
            while True:
                # A tie goes to the cluster before this one in the chain, so that the chain ends.
                row, other = &squares[chain[depth - 1], 0], chain[max(depth - 2, 0)]
                least = row[other]
                for at in range(alive):
                    if row[places[at]] < least:
                        least, other = row[places[at]], places[at]
                if depth > 1 and other == chain[depth - 2]:
                    break
                chain[depth], depth = other, depth + 1
            depth -= 2
            one, other = min(chain[depth + 1], other), max(chain[depth + 1], other)

            at = 0
            while places[at] != one:
                at += 1
            alive -= 1
            memmove(&places[at], &places[at + 1], (alive - at) * sizeof(int64_t))
            size = sizes[one] + sizes[other]
            for at in range(alive):
                each = places[at]
                squares[other, each] = squares[each, other] = (
                    (sizes[each] + sizes[one]) * squares[one, each]
                    + (sizes[each] + sizes[other]) * squares[other, each]
                    - sizes[each] * least
                ) / (sizes[each] + size)
            # Rounding must not put a join below those that it rests on.
            heights[other] = max(sqrt(max(least, 0)), heights[one], heights[other])
            joins[join, 0], joins[join, 1] = nodes[one], nodes[other]
            joins[join, 2], joins[join, 3] = heights[other], size
            nodes[other], sizes[other] = count + join, size
