# A dict from 64-bit keys to 64-bit values, without a Python object for either. It holds the GIL.

cimport cython

# Python's hashes differ by process, so no text can be made to crowd a table or to collide.
cdef uint64_t KEY_SEED = <uint64_t>hash("keys")


@cython.final
cdef class KeyTable:
    """Gives -1 for a key that it lacks, so no value may be that."""

    cdef int64_t[::1] slots  # a key and then its value, in turn
    cdef int shift  # from a hash to its slot
    cdef readonly Py_ssize_t size

    def __init__(self):
        self.slots, self.shift = np.full(2 << 4, -1, np.int64), 64 - 4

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

    cdef inline Py_ssize_t home(self, uint64_t key) noexcept:
        key = (key ^ KEY_SEED) * 0x9E3779B97F4A7C15ULL
        return 2 * ((key ^ key >> 32) * 0x9E3779B97F4A7C15ULL >> self.shift)

    cdef inline void expect(self, uint64_t key) noexcept:
        prefetch(&self.slots[self.home(key)])

    cdef inline int64_t* slot(self, uint64_t key) noexcept:
        cdef Py_ssize_t place = self.home(key)
        while (self.slots[place + 1] != -1) & (self.slots[place] != <int64_t>key):
            place = (place + 2) & (self.slots.shape[0] - 1)
        return &self.slots[place]

    cdef inline int64_t get(self, uint64_t key) noexcept:
        return self.slot(key)[1]

    cdef int put(self, uint64_t key, int64_t value) except -1:
        if 4 * self.size >= self.slots.shape[0]:
            self.grow()
        cdef int64_t* slot = self.slot(key)
        self.size += slot[1] == -1
        slot[0], slot[1] = <int64_t>key, value
        return 0

    cdef grow(self):
        # Another thread may run while NumPy allocates, and grow the table first.
        cdef int64_t[::1] slots = np.full(2 * self.slots.shape[0], -1, np.int64)
        cdef Py_ssize_t place
        if slots.shape[0] <= self.slots.shape[0]:
            return
        cdef int64_t[::1] old = self.slots
        self.slots, self.shift = slots, self.shift - 1
        for place in range(0, old.shape[0], 2):
            if old[place + 1] != -1:
                memcpy(self.slot(<uint64_t>old[place]), &old[place], 2 * sizeof(int64_t))
