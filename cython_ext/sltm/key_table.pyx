# A dict from 64-bit keys to 64-bit values, without a Python object for either. Adding a key
# needs the GIL.

cimport cython

# Python's hashes differ by process, so no text can be made to crowd a table or to collide.
cdef uint64_t KEY_SEED = <uint64_t>hash("keys")


@cython.final
cdef class KeyTable:
    """Gives -1 for a key that it lacks, so no value may be that."""

    cdef int64_t* slots  # a key and then its value, in turn
    cdef Py_ssize_t length  # of `slots`
    cdef int shift  # from a hash to its slot
    cdef readonly Py_ssize_t size

    def __cinit__(self, Py_ssize_t expected=0):
        """A table whose size is known starts emptier, since each collision costs a branch."""
        cdef int bits = 4
        while <Py_ssize_t>1 << bits < 4 * expected:
            bits += 1
        self.resize(64 - bits)

    def __dealloc__(self):
        PyMem_Free(self.slots)

    def number(self, const uint64_t[::1] keys):
        """Return the keys' values. A new key gets the count of the keys before it."""
        cdef Py_ssize_t at
        found = np.empty(keys.shape[0], np.int64)
        cdef int64_t[::1] values = found
        for at in range(keys.shape[0]):
            values[at] = self.get(keys[at])
            if values[at] < 0:
                values[at] = self.size
                self.put(keys[at], self.size)
        return found

    cdef inline Py_ssize_t home(self, uint64_t key) noexcept nogil:
        key = (key ^ KEY_SEED) * 0x9E3779B97F4A7C15ULL
        return 2 * ((key ^ key >> 32) * 0x9E3779B97F4A7C15ULL >> self.shift)

    cdef inline void expect(self, uint64_t key) noexcept nogil:
        prefetch(&self.slots[self.home(key)])

    cdef inline int64_t* slot(self, uint64_t key) noexcept nogil:
        cdef Py_ssize_t place = self.home(key)
        while (self.slots[place + 1] != -1) & (self.slots[place] != <int64_t>key):
            place = (place + 2) & (self.length - 1)
        return &self.slots[place]

    cdef inline int64_t get(self, uint64_t key) noexcept nogil:
        return self.slot(key)[1]

    cdef int put(self, uint64_t key, int64_t value) except -1:
        if 4 * self.size >= self.length:
            self.resize(self.shift - 1)
        cdef int64_t* slot = self.slot(key)
        self.size += slot[1] == -1
        slot[0], slot[1] = <int64_t>key, value
        return 0

    cdef update(self, KeyTable other):
        """The keys come in the order of their slots, and would pile up in a table too small."""
        cdef Py_ssize_t place
        while 4 * (self.size + other.size) > self.length:
            self.resize(self.shift - 1)
        for place in range(0, other.length, 2):
            if other.slots[place + 1] != -1:
                self.put(<uint64_t>other.slots[place], other.slots[place + 1])

    cdef resize(self, int shift):
        cdef Py_ssize_t length = <Py_ssize_t>2 << (64 - shift), old_length = self.length, place
        cdef int64_t* slots = <int64_t*>PyMem_Malloc(length * sizeof(int64_t))
        cdef int64_t* old = self.slots
        if slots == NULL:
            raise MemoryError
        memset(slots, -1, length * sizeof(int64_t))
        self.slots, self.length, self.shift = slots, length, shift
        for place in range(0, old_length, 2):
            if old[place + 1] != -1:
                memcpy(self.slot(<uint64_t>old[place]), old + place, 2 * sizeof(int64_t))
        PyMem_Free(old)
