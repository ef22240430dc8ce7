# From Docs' tokens to words. This holds the GIL.

cdef extern from "Python.h":
    Py_UCS4* PyUnicode_AsUCS4(object text, Py_UCS4* room, Py_ssize_t size, int ends) except NULL


cdef struct RunRecord:
    int64_t start  # of its text, among the table's characters
    int64_t length
    int32_t num_words  # which follow it
    bint has_hint


cdef struct RunWord:
    uint64_t key
    int32_t first, last  # tokens of its run
    int64_t start  # the character at which the first begins


cdef struct Occurrence:
    uint64_t digest  # of its tokens
    int32_t first, stop  # tokens of its Doc
    int32_t place  # of its record
    bint has_space


@cython.final
cdef class NewRuns:
    """Those of one batch. No other thread may find them until all of their words have keys."""

    cdef KeyTable places
    cdef list words, word_places

    def __init__(self):
        self.places, self.words, self.word_places = KeyTable(), [], []


@cython.final
cdef class RunTable:
    """The words in each run of tokens between two spaces. Most runs recur.

    A token of white space is a run of its own, or a line's last word and the next line's first
    would make a run that never recurs.
    """

    cdef KeyTable places  # in `records`, by a hash of the run's tokens
    cdef KeyTable blanks  # the tokens of white space that were met
    cdef array.array records  # of 64-bit cells
    cdef dict keys  # of the words, by their forms before folding
    cdef list attrs
    cdef object split, fold, key_of, has_hint, masked
    cdef readonly array.array characters
    """Those of all the runs."""
    cdef readonly dict texts
    """Those of the words, by their keys."""

    def __init__(self, list attrs, split, fold, key_of, boilerplate):
        """`attrs` are SPACY, ORTH and any others of strings.

        `split` takes a run's strings, and gives each word with its first and last token. `fold`
        takes a list of words. Unless `boilerplate` is None, the words in it are left out.
        """
        self.places, self.blanks = KeyTable(), KeyTable(64)
        self.records, self.characters = array.array("q"), array.array("I")
        self.keys, self.texts = {}, {}
        self.attrs, self.split, self.fold, self.key_of = attrs, split, fold, key_of
        if boilerplate is not None:
            self.has_hint, self.masked = boilerplate.has_hint, boilerplate.masked

    def __len__(self):
        return self.places.size

    def regroup(self, list docs):
        """Replace each run by its words.

        Returns the words' keys, where each Doc's words begin, and each word's first and last token.
        """
        cdef array.array room = array.clone(NO_LONGS, 0, False)
        cdef Py_ssize_t width = len(self.attrs), size = 0, row, length, run
        cdef const uint64_t* tokens
        cdef Occurrence* runs = NULL
        cdef NewRuns new = None
        bounds = new_array(len(docs) + 1, LONGS)
        cdef int64_t* offsets = <int64_t*>address_of(bounds)

        offsets[0] = 0
        for row in range(len(docs)):
            table = docs[row].to_array(self.attrs)
            tokens, length = <const uint64_t*>address_of(table), len(table)
            array.resize_smart(room, (size + length) * sizeof(Occurrence) // 8)
            runs = <Occurrence*>room.data.as_voidptr
            size = offsets[row + 1] = size + self.cut(tokens, length, width, runs + size)
            for run in range(offsets[row], size):
                runs[run].place = <int32_t>self.places.get(runs[run].digest)
                if runs[run].place < 0:
                    new = NewRuns() if new is None else new
                    runs[run].place = self.new_place(new, runs[run], tokens, width, docs[row])
                prefetch(self.record(runs[run].place))
        if new is not None:
            self.publish(new)
        keys, ranges = self.words(runs, offsets, len(docs))
        return keys, bounds, ranges

    cdef inline Py_ssize_t cut(
        self, const uint64_t* tokens, Py_ssize_t length, Py_ssize_t width, Occurrence* runs
    ) noexcept:
        """Returns how many runs there are. Their ends cannot be predicted, so no branch asks."""
        cdef int32_t token, first = 0
        cdef Py_ssize_t column, count = 0
        cdef uint64_t digest = KEY_SEED
        cdef int64_t goes_on  # all bits, or none
        cdef bint is_blank = length and self.blanks.get(tokens[1]) >= 0, next_is_blank
        for token in range(length):
            for column in range(1, width):
                digest = ((digest ^ digest >> 32) + tokens[column]) * 0x9E3779B97F4A7C15ULL
            self.places.expect(digest)
            next_is_blank = token + 1 == length or self.blanks.get(tokens[width + 1]) >= 0
            runs[count] = Occurrence(digest, first, token + 1, -1, tokens[0] > 0)
            goes_on = -<int64_t>((tokens[0] | is_blank | next_is_blank) == 0)
            count += 1 + goes_on
            first = <int32_t>(first & goes_on | (token + 1) & ~goes_on)
            digest = digest & goes_on | KEY_SEED & ~goes_on
            tokens, is_blank = tokens + width, next_is_blank
        return count

    cdef int32_t new_place(
        self, NewRuns new, Occurrence run, const uint64_t* tokens, Py_ssize_t width, doc
    ) except -1:
        """Record a run, unless its batch has had it. A token of white space ends later runs."""
        cdef Py_ssize_t place = new.places.get(run.digest), token, column
        if place >= 0:
            return <int32_t>place
        cdef list strings = []
        store = doc.vocab.strings
        for token in range(run.first, run.stop):
            for column in range(1, width):
                strings.append(string := store[tokens[token * width + column]])
                if column == 1 and (<str>string).isspace():
                    self.blanks.put(tokens[token * width + 1], 0)
        cdef list words = self.split(strings)
        strings = strings if width == 2 else strings[:: width - 1]
        cdef str text = "".join(strings)
        cdef bint has_hint = self.has_hint is not None and self.has_hint(text)

        cdef RunRecord record = RunRecord(len(self.characters), len(text), len(words), has_hint)
        array.resize_smart(self.characters, record.start + record.length)
        PyUnicode_AsUCS4(text, self.text_of(&record), record.length, False)
        place = len(self.records)
        cdef Py_ssize_t size = sizeof(RunRecord) + len(words) * sizeof(RunWord)
        array.resize_smart(self.records, place + size // 8)
        self.record(place)[0] = record
        self.fill_words(new, place + sizeof(RunRecord) // 8, words, strings)
        new.places.put(run.digest, place)
        return <int32_t>place

    cdef fill_words(self, NewRuns new, Py_ssize_t place, list words, list tokens):
        cdef RunWord own = RunWord(0, 0, 0, 0)
        cdef Py_ssize_t token = 0
        for word, own.first, own.last in words:
            while token < own.first:
                own.start, token = own.start + len(tokens[token]), token + 1
            if (key := self.keys.get(word)) is None:
                new.words.append(word)
                new.word_places.append(place)
            else:
                own.key = key
            (<RunWord*>self.record(place))[0] = own
            place += sizeof(RunWord) // 8

    cdef publish(self, NewRuns new):
        """Folding many words takes little longer than folding one, so it is left until here."""
        cdef list forms = self.fold(new.words) if new.words else []
        cdef Py_ssize_t at
        for at in range(len(forms)):
            key = self.key_of(forms[at])
            self.texts[key] = forms[at]
            self.keys[new.words[at]] = key
            (<RunWord*>self.record(new.word_places[at])).key = key
        self.places.update(new.places)

    cdef inline RunRecord* record(self, Py_ssize_t place) noexcept:
        """It moves when another thread adds a run, so it is not kept over a call of Python."""
        return <RunRecord*>(self.records.data.as_longlongs + place)

    cdef inline Py_UCS4* text_of(self, const RunRecord* record) noexcept:
        return <Py_UCS4*>self.characters.data.as_voidptr + record.start

    cdef tuple words(self, const Occurrence* runs, int64_t* offsets, Py_ssize_t num_docs):
        """`offsets` come as those of the Docs' runs, and are replaced by those of their words."""
        cdef Py_ssize_t run, size = 0, row, start = 0, stop, at, done
        cdef const RunRecord* record
        cdef const RunWord* word
        cdef bint has_hint
        cdef str masked
        for run in range(offsets[num_docs]):
            size += self.record(runs[run].place).num_words
        found, spans = new_array(size, BITS), new_array((size, 2), LONGS)
        cdef uint64_t* keys = <uint64_t*>address_of(found)
        cdef int64_t* ranges = <int64_t*>address_of(spans)

        size = 0
        for row in range(num_docs):
            stop, has_hint, done = offsets[row + 1], False, 0
            for run in range(start, stop):
                has_hint |= self.record(runs[run].place).has_hint
            masked = self.masked_text(runs + start, stop - start) if has_hint else None
            for run in range(start, stop):
                record = self.record(runs[run].place)
                for at in range(record.num_words):
                    word = <const RunWord*>(record + 1) + at
                    keys[size] = word.key
                    ranges[2 * size] = runs[run].first + word.first
                    ranges[2 * size + 1] = runs[run].first + word.last
                    size += masked is None or not masked[done + word.start].isspace()
                done += record.length + runs[run].has_space
            offsets[row + 1], start = size, stop
        return (found, spans) if size == len(found) else (found[:size], spans[:size])

    cdef str masked_text(self, const Occurrence* runs, Py_ssize_t size):
        """None if nothing in it is boilerplate. `Doc.text` would make an object of each token."""
        cdef Py_ssize_t run, length = 0
        cdef const RunRecord* record
        for run in range(size):
            length += self.record(runs[run].place).length + 1
        cdef Py_UCS4* room = <Py_UCS4*>PyMem_Malloc(length * sizeof(Py_UCS4))
        if room == NULL:
            raise MemoryError
        length = 0
        for run in range(size):
            record = self.record(runs[run].place)
            memcpy(room + length, self.text_of(record), record.length * sizeof(Py_UCS4))
            room[length + record.length] = " "
            length += record.length + (runs[run].has_space and run + 1 < size)
        text = string_of(room, length)
        cdef str masked = self.masked(text)
        return None if masked == text else masked
