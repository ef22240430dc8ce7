# The runs between a text's spaces, as numbers. This holds the GIL.
#
# `str.split` and a dict give the same, but make a string of every run, which takes far longer.

from cpython.unicode cimport PyUnicode_Tailmatch

# Python's hashes differ by process, so no file can be made to crowd the table.
cdef uint64_t HASH_SEED = <uint64_t>hash("runs")

cdef enum:
    RUNS_AT_ONCE = 32  # whose places in the table are on their way from memory


cdef struct Run:
    Py_ssize_t start
    Py_ssize_t stop
    uint64_t digest


cdef class RunNumbers:
    cdef readonly list runs
    """The distinct runs, in the order met. The first is empty."""
    cdef uint64_t[::1] table  # the upper half of a run's hash, and then its number

    def __init__(self):
        self.runs, self.table = [""], np.zeros(1024, np.uint64)

    def of(self, str text not None):
        """The numbers of the text's runs, and then a 0."""
        cdef Py_ssize_t length = len(text), start = 0, size = 0, stop, i
        cdef array.array numbers = array.clone(NO_INTS, 0, False)
        cdef Run waiting[RUNS_AT_ONCE]
        cdef uint64_t digest = HASH_SEED
        cdef unsigned int kind = PyUnicode_KIND(text)
        cdef void* data = PyUnicode_DATA(text)
        cdef Py_UCS4 character
        for stop in range(length + 1):
            character = PyUnicode_READ(kind, data, stop) if stop < length else <Py_UCS4>32
            if not character.isspace():
                digest = (digest ^ <uint64_t>character) * 0x9E3779B97F4A7C15ULL
                digest ^= digest >> 29
                continue
            waiting[size] = Run(start, stop, digest >> 32)
            prefetch(&self.table[digest >> 32 & (self.table.shape[0] - 1)])
            size, start, digest = size + (start < stop), stop + 1, HASH_SEED
            if size == RUNS_AT_ONCE or stop == length:
                array.resize_smart(numbers, len(numbers) + size)
                for i in range(size):
                    numbers.data.as_ints[len(numbers) - size + i] = self.number(text, waiting[i])
                size = 0
        numbers.append(0)
        return numbers

    cdef int number(self, str text, Run found) except -1:
        cdef Py_ssize_t start = found.start, stop = found.stop
        cdef uint64_t last = self.table.shape[0] - 1, digest = found.digest, place = digest & last
        while self.table[place]:
            if self.table[place] >> 32 == digest:
                run = <str>self.runs[<uint32_t>self.table[place]]
                if len(run) == stop - start and PyUnicode_Tailmatch(text, run, start, stop, -1):
                    return <uint32_t>self.table[place]
            place = (place + 1) & last
        self.table[place] = digest << 32 | <uint64_t>len(self.runs)
        self.runs.append(text[start:stop])
        if 2 * len(self.runs) > self.table.shape[0]:
            self.grow()
        return len(self.runs) - 1

    cdef grow(self):
        cdef uint64_t[::1] table = np.zeros(2 * self.table.shape[0], np.uint64)
        cdef uint64_t last = table.shape[0] - 1, place
        cdef Py_ssize_t old
        for old in range(self.table.shape[0]):
            if self.table[old]:
                place = self.table[old] >> 32 & last
                while table[place]:
                    place = (place + 1) & last
                table[place] = self.table[old]
        self.table = table


def number_tokens(texts):
    """Return the distinct tokens, after an empty one, and each text's numbers followed by a 0."""
    cdef dict known = {"": 0}
    cdef array.array numbers = array.clone(NO_INTS, 0, False)
    cdef Py_ssize_t size = 0
    cdef list tokens
    for text in texts:
        tokens = text if type(text) is list else list(text)
        array.resize_smart(numbers, size + len(tokens) + 1)
        for token in tokens:
            numbers.data.as_ints[size] = known.setdefault(token, len(known))
            size += 1
        numbers.data.as_ints[size] = 0
        size += 1
    return list(known), numbers
