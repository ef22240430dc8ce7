# Python's (word id, count) pairs to flat arrays. This kernel holds the GIL.

from cpython cimport (
    PyErr_CheckSignals, PyList_GET_ITEM, PyObject, PyTuple_GET_ITEM, PyTuple_GET_SIZE, array
)

import array

cdef tuple UNPACKS_BUT_IS_NO_PAIR = (bytes, dict, set, frozenset)
cdef array.array NO_LONGS = array.array("q"), NO_INTS = array.array("i")
cdef array.array NO_FLOATS = array.array("f")


cdef inline double as_double(number) except? -1:
    # Python's own conversion of an int makes a float object on the way.
    return <double><int64_t>number if type(number) is int else <double>number


cdef inline void send_for(list bag) noexcept:
    """A corpus's tuples and ids lie all over memory, and waiting for each would take longest."""
    cdef Py_ssize_t i
    cdef PyObject* entry
    for i in range(len(bag)):
        prefetch(PyList_GET_ITEM(bag, i))
        prefetch(<char*>PyList_GET_ITEM(bag, i) + 4 * sizeof(void*))
    for i in range(len(bag)):
        entry = PyList_GET_ITEM(bag, i)
        if type(<object>entry) is tuple and PyTuple_GET_SIZE(<object>entry):
            prefetch(PyTuple_GET_ITEM(<object>entry, 0))


cdef bint pack_plain(
    list bag, int64_t id_limit, double count_limit, int32_t* words, float* counts
) noexcept:
    """Pack tuples of rising ids and positive counts, or return False at anything else."""
    cdef Py_ssize_t i
    cdef double word, count, previous = -1
    send_for(bag)
    for i in range(len(bag)):
        entry = bag[i]
        if type(entry) is not tuple or len(<tuple>entry) != 2:
            return False
        first, second = <tuple>entry
        if type(first) is not int or not (type(second) is int or type(second) is float):
            return False
        try:
            word, count = as_double(first), as_double(second)
        except OverflowError:
            return False
        if not (previous < word < id_limit and count <= count_limit and <float>count > 0):
            return False
        words[i], counts[i], previous = <int32_t>word, <float>count, word
    return True


def pack_documents(documents, int64_t id_limit, double count_limit, refuse):
    """Return (offsets, words, counts, ordered), without the entries whose count is zero.

    `ordered` says whether ids rise strictly within every document. At the first bad
    document or entry, `refuse(row, document, entry)` is called, and must raise.
    """
    cdef array.array offsets = array.clone(NO_LONGS, 1, True)
    cdef array.array words = array.clone(NO_INTS, 0, False)
    cdef array.array counts = array.clone(NO_FLOATS, 0, False)
    cdef Py_ssize_t size = 0, room = 0, row = 0
    cdef double word = 0, count = 0, previous
    cdef bint ordered = True

    for document in documents:
        PyErr_CheckSignals()
        entries = document
        if type(document) is not list:
            if isinstance(document, (str, bytes, dict)) or not np.iterable(document):
                refuse(row, document, document)
            entries = list(document)
        previous = -1
        send_for(<list>entries)
        for entry in <list>entries:
            try:
                first, second = entry
                word, count = as_double(first), as_double(second)
            except (TypeError, ValueError, OverflowError):
                word = -1
            if not (
                0 <= word < id_limit
                and word == <int32_t>word
                and 0 <= count <= count_limit
                and (type(entry) is tuple or not isinstance(entry, UNPACKS_BUT_IS_NO_PAIR))
            ):
                refuse(row, document, entry)
            if <float>count == 0:
                continue
            if size == room:
                room += room // 8 + 256
                array.resize(words, room)
                array.resize(counts, room)
            words.data.as_ints[size] = <int32_t>word
            counts.data.as_floats[size] = <float>count
            size += 1
            ordered &= word > previous
            previous = word
        row += 1
        array.resize_smart(offsets, row + 1)
        offsets.data.as_longlongs[row] = size

    array.resize(words, size)
    array.resize(counts, size)
    return offsets, words, counts, ordered
