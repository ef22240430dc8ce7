# A text's characters, read without making strings on the way. All of these hold the GIL.

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc


cdef extern from "Python.h":
    unsigned int PyUnicode_KIND(object text)
    void* PyUnicode_DATA(object text)
    Py_UCS4 PyUnicode_READ(unsigned int kind, void* data, Py_ssize_t place)
    str PyUnicode_FromKindAndData(int kind, const void* data, Py_ssize_t size)


cdef enum:
    READERS = 4


@cython.final
cdef class SignFinder:
    """Finds many short strings in one pass, by Aho and Corasick's automaton."""

    cdef uint8_t[::1] columns  # of each character in a sign; any other has column 0
    cdef int32_t[::1] moves  # by state and column
    cdef uint64_t[::1] groups  # a bit for each group with a sign that ends in a state
    cdef uint64_t[::1] last_groups  # the same, without the signs of one character
    cdef int32_t[::1] sizes  # of the longest sign that ends in a state
    cdef Py_ssize_t longest
    cdef int shift  # a state is its number, shifted left to leave room for the column

    def __init__(self, groups):
        """There may be 64 groups, with 255 different characters among them."""
        cdef Py_ssize_t bit, column, number, fallback
        signs = {}
        for bit, group in enumerate(groups):
            for sign in group:
                signs[sign] = signs.get(sign, 0) | <uint64_t>1 << bit
        alphabet = sorted(set("".join(signs)))
        self.columns = np.zeros(ord(max(alphabet, default=" ")) + 1, np.uint8)
        for column, character in enumerate(alphabet, 1):
            self.columns[ord(character)] = column
        self.shift, self.longest = len(alphabet).bit_length(), max(map(len, signs), default=0)

        # A state is the longest beginning of a sign that the text so far ends in.
        starts = set([sign[:size] for sign in signs for size in range(1, len(sign) + 1)])
        moves = np.zeros((len(starts) + 1, 1 << self.shift), np.int32)
        self.groups, self.last_groups = np.zeros((2, len(moves)), np.uint64)
        self.sizes, numbers = np.zeros(len(moves), np.int32), {"": 0}
        branches = {}
        for number, start in enumerate(sorted(starts, key=len), 1):
            numbers[start] = number
            branches.setdefault(start[: len(start) - 1], []).append(start)
        fallbacks = {"": 0}
        for start, number in numbers.items():
            fallback = fallbacks[start]
            moves[number] = moves[fallback]
            own = signs.get(start, 0)
            self.groups[number] = self.groups[fallback] | own
            self.last_groups[number] = self.last_groups[fallback] | (own if len(start) > 1 else 0)
            self.sizes[number] = len(start) if own else self.sizes[fallback]
            for longer in branches.get(start, ()):
                column = self.columns[ord(longer[len(start)])]
                fallbacks[longer] = int(moves[number, column]) >> self.shift
                moves[number, column] = numbers[longer] << self.shift
        self.moves = moves.ravel()

    def of(self, str text not None):
        """Return a bit for each group of which the text has a sign.

        A sign may also end in a line break that would follow the text.
        """
        cdef unsigned int kind = PyUnicode_KIND(text)
        cdef void* data = PyUnicode_DATA(text)
        cdef Py_ssize_t length = len(text), place, reader, start = 0
        cdef size_t states[READERS]
        cdef uint64_t found = 0
        # Each move waits for the one before, so a long text is read at several places at once.
        cdef Py_ssize_t step = (length - self.longest) // READERS
        for reader in range(READERS):
            states[reader] = 0
        if step > self.longest:
            for place in range(step + self.longest):
                for reader in range(READERS):
                    states[reader] = self.after(
                        states[reader], PyUnicode_READ(kind, data, reader * step + place)
                    )
                    found |= self.groups[states[reader] >> self.shift]
            start = READERS * step + self.longest
        cdef size_t state = states[READERS - 1]
        for place in range(start, length):
            state = self.after(state, PyUnicode_READ(kind, data, place))
            found |= self.groups[state >> self.shift]
        return found | self.last_groups[self.after(state, 10) >> self.shift]

    def places(self, str text not None):
        """List where signs start, in the order of their ends. Of two with one end, the longer."""
        cdef unsigned int kind = PyUnicode_KIND(text)
        cdef void* data = PyUnicode_DATA(text)
        cdef Py_ssize_t place = 0
        cdef size_t state = 0
        cdef list found = []
        cdef Py_ssize_t length = len(text)
        while place < length:
            # Most characters start no sign, and passing over them need not wait for any move.
            while not state and place + 1 < length and not self.after(
                0, PyUnicode_READ(kind, data, place)
            ):
                place += 1
            state = self.after(state, PyUnicode_READ(kind, data, place))
            place += 1
            if self.sizes[state >> self.shift]:
                found.append(place - self.sizes[state >> self.shift])
        return found

    cdef inline size_t after(self, size_t state, uint32_t character) noexcept:
        if character >= self.columns.shape[0]:
            return 0
        return self.moves[state + self.columns[character]]


def single_spaced(str text not None):
    """The same as `" ".join(text.split())`."""
    cdef unsigned int kind = PyUnicode_KIND(text)
    cdef void* data = PyUnicode_DATA(text)
    cdef Py_UCS4* kept = room_for(text)
    cdef Py_ssize_t place, size = 0
    cdef Py_UCS4 character
    cdef bint is_space, follows_space = True
    for place in range(len(text)):
        character = PyUnicode_READ(kind, data, place)
        is_space = character.isspace()
        kept[size] = <Py_UCS4>32 if is_space else character
        size += not (is_space & follows_space)
        follows_space = is_space
    return string_of(kept, size - (follows_space and size > 0))


def closed_up(str text not None):
    """Strip each line, drop the empty ones, and make one space of several."""
    cdef unsigned int kind = PyUnicode_KIND(text)
    cdef void* data = PyUnicode_DATA(text)
    cdef Py_UCS4* kept = room_for(text)
    cdef Py_ssize_t place, size = 0
    cdef Py_ssize_t line = 0, filled = 0  # where the line starts, and the last word ends
    cdef Py_UCS4 character
    for place in range(len(text)):
        character = PyUnicode_READ(kind, data, place)
        if character == 10 and filled > line:
            kept[filled] = character
            size = line = filled + 1
        elif not character.isspace():
            kept[size] = character
            size = filled = size + 1
        elif size > line and not (character == 32 and kept[size - 1] == 32):
            kept[size] = character
            size += 1
    return string_of(kept, filled)


def outer_letters(str text not None, Py_ssize_t count):
    """The letters in the first and the last `count` runs between the text's spaces."""
    cdef unsigned int kind = PyUnicode_KIND(text)
    cdef void* data = PyUnicode_DATA(text)
    cdef Py_UCS4* kept = room_for(text)
    cdef Py_ssize_t length = len(text), place, size = 0
    cdef Py_ssize_t stop = end_of_runs(text, 0, length, 1, count)
    cdef Py_ssize_t start = end_of_runs(text, length - 1, stop - 1, -1, count) + 1
    cdef Py_UCS4 character
    cdef uint32_t code
    for place in range(stop + length - start):
        character = PyUnicode_READ(kind, data, place if place < stop else place - stop + start)
        kept[size], code = character, <uint32_t>character
        if code < 128:
            size += <uint32_t>((code | 32) - 97) < 26
        else:
            size += character.isalnum() and not character.isdecimal()
    return string_of(kept, size)


cdef Py_ssize_t end_of_runs(
    str text, Py_ssize_t place, Py_ssize_t end, int step, Py_ssize_t count
) noexcept:
    """Walk to the space after `count` runs, or to the end."""
    cdef unsigned int kind = PyUnicode_KIND(text)
    cdef void* data = PyUnicode_DATA(text)
    cdef Py_UCS4 character
    cdef bint is_space, follows_space = True
    while place != end:
        character = PyUnicode_READ(kind, data, place)
        is_space = character.isspace()
        count -= is_space & (not follows_space)
        if not count:
            break
        follows_space = is_space
        place += step
    return place


cdef Py_UCS4* room_for(str text) except NULL:
    cdef Py_UCS4* room = <Py_UCS4*>PyMem_Malloc((len(text) + 1) * sizeof(Py_UCS4))
    if room == NULL:
        raise MemoryError
    return room


cdef str string_of(Py_UCS4* room, Py_ssize_t size):
    """Also frees the room."""
    try:
        return PyUnicode_FromKindAndData(4, room, size)
    finally:
        PyMem_Free(room)
