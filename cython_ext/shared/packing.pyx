# Python's (word id, count) pairs to flat arrays. This kernel holds the GIL.

from cpython cimport (
    PyErr_CheckSignals, PyFloat_CheckExact, PyList_GET_ITEM, PyLong_CheckExact, PyObject,
    PyTuple_CheckExact, PyTuple_GET_ITEM, PyTuple_GET_SIZE, array,
)
from libc.stdlib cimport qsort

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
        if PyTuple_CheckExact(<object>entry) and PyTuple_GET_SIZE(<object>entry):
            prefetch(PyTuple_GET_ITEM(<object>entry, 0))


cdef bint pack_plain(
    list bag, int64_t id_limit, double count_limit, int32_t* words, float* counts
) noexcept:
    """Pack tuples of rising ids and positive counts, or return False at anything else."""
    cdef Py_ssize_t i
    cdef int64_t word, previous = -1
    cdef double count
    cdef PyObject* entry  # borrowed, since counting references would write to every object
    cdef PyObject* first
    cdef PyObject* second
    send_for(bag)
    try:
        for i in range(len(bag)):
            entry = PyList_GET_ITEM(bag, i)
            if not PyTuple_CheckExact(<object>entry) or PyTuple_GET_SIZE(<object>entry) != 2:
                return False
            first, second = PyTuple_GET_ITEM(<object>entry, 0), PyTuple_GET_ITEM(<object>entry, 1)
            if not PyLong_CheckExact(<object>first):
                return False
            if PyLong_CheckExact(<object>second):
                count = <int64_t><object>second
            elif PyFloat_CheckExact(<object>second):
                count = <double><object>second
            else:
                return False
            word = <int64_t><object>first
            if not (previous < word < id_limit and count <= count_limit and <float>count > 0):
                return False
            words[i], counts[i], previous = <int32_t>word, <float>count, word
    except OverflowError:
        return False
    return True


cdef int compare_entries(const void* one, const void* other) noexcept nogil:
    cdef uint64_t first = (<const uint64_t*>one)[0], second = (<const uint64_t*>other)[0]
    return (first > second) - (first < second)


cdef bint sort_entries(int32_t* words, float* counts, Py_ssize_t size) except -1:
    """Sort one document by its ids, and return whether they all differ."""
    cdef array.array scratch = array.clone(NO_LONGS, size, False)
    cdef uint64_t* entries = <uint64_t*>scratch.data.as_voidptr
    cdef uint32_t bits
    cdef Py_ssize_t i
    cdef bint differ = True
    for i in range(size):
        memcpy(&bits, counts + i, sizeof(bits))
        entries[i] = <uint64_t>words[i] << 32 | bits
    qsort(entries, size, sizeof(uint64_t), compare_entries)
    for i in range(size):
        words[i], bits = <int32_t>(entries[i] >> 32), <uint32_t>entries[i]
        memcpy(counts + i, &bits, sizeof(bits))
        differ &= not i or words[i] != words[i - 1]
    return differ


def pack_documents(documents, int64_t id_limit, double count_limit, refuse):
    """Return (offsets, words, counts, ordered), without the entries whose count is zero.

    Each document is sorted by id, and `ordered` says whether none repeats one. At the first bad
    document or entry, `refuse(row, document, entry)` is called, and must raise.
    """
    cdef array.array offsets = array.clone(NO_LONGS, 1, True)
    cdef array.array words = array.clone(NO_INTS, 0, False)
    cdef array.array counts = array.clone(NO_FLOATS, 0, False)
    cdef Py_ssize_t size = 0, room = 0, row = 0, start
    cdef double word = 0, count = 0, previous
    cdef bint ordered = True, rises

    for document in documents:
        PyErr_CheckSignals()
        entries = document
        if type(document) is not list:
            if isinstance(document, (str, bytes, dict)) or not np.iterable(document):
                refuse(row, document, document)
            entries = list(document)
        if size + len(<list>entries) > room:
            room += room // 4 + len(<list>entries)
            array.resize(words, room)
            array.resize(counts, room)
        if pack_plain(
            <list>entries, id_limit, count_limit,
            <int32_t*>words.data.as_ints + size, counts.data.as_floats + size,
        ):
            size, entries = size + len(<list>entries), ()
        start, previous, rises = size, -1, True
        for entry in tuple(entries):  # a copy, since an entry's own code could lengthen the list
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
            words.data.as_ints[size] = <int32_t>word
            counts.data.as_floats[size] = <float>count
            size += 1
            rises &= word > previous
            previous = word
        if not rises:
            ordered &= sort_entries(
                <int32_t*>words.data.as_ints + start, counts.data.as_floats + start, size - start
            )
        row += 1
        array.resize_smart(offsets, row + 1)
        offsets.data.as_longlongs[row] = size

    array.resize(words, size)
    array.resize(counts, size)
    return offsets, words, counts, ordered
