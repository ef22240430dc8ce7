# Documents' mixtures of topics, in a table or as lists (see guided_topics/core/mixtures.py).


cdef class MixtureRows:
    cdef const float[:, ::1] table
    cdef const float[::1] base, added, rests, shares
    cdef const int64_t[::1] offsets
    cdef const int32_t[::1] sizes
    cdef const uint16_t[::1] topics
    cdef bint is_listed
    cdef readonly Py_ssize_t length, width

    def __init__(self, *arrays):
        """From a table, or from the fields of a `Listed`."""
        self.is_listed = len(arrays) > 1
        if self.is_listed:
            self.base, self.added, self.rests, self.offsets = arrays[:4]
            self.sizes, self.topics, self.shares = arrays[4:]
            self.length, self.width = self.rests.shape[0], self.base.shape[0]
        else:
            self.table = arrays[0]
            self.length, self.width = self.table.shape[0], self.table.shape[1]

    cdef const float* row(self, Py_ssize_t document, float* scratch) noexcept nogil:
        if not self.is_listed:
            return &self.table[document, 0]
        cdef Py_ssize_t k, entry, first = self.offsets[document]
        cdef const float* base = &self.base[0]
        cdef const float* added = &self.added[0]
        cdef vec rest = v_splat(self.rests[document])
        cdef const uint16_t* topics = &self.topics[first]
        cdef const float* shares = &self.shares[first]
        cdef Py_ssize_t size = self.sizes[document], width = self.width
        for entry in range(0, size, 16):
            prefetch(topics + entry)
            prefetch(shares + entry)
        for k in range(0, width, 8):
            v_store(scratch + k, v_add(v_mul(v_load(base + k), rest), v_load(added + k)))
        for entry in range(size):
            scratch[topics[entry]] = shares[entry] + added[topics[entry]]
        return scratch

    def fill(self, float[:, ::1] table, Py_ssize_t start, Py_ssize_t stop):
        """Write out some rows of lists."""
        cdef Py_ssize_t document
        with nogil:
            for document in range(start, stop):
                self.row(document, &table[document, 0])
