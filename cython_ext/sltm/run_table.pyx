# From Docs' tokens to words. This holds the GIL.

cdef extern from "Python.h":
    Py_UCS4* PyUnicode_AsUCS4(object text, Py_UCS4* room, Py_ssize_t size, int ends) except NULL


cdef struct RunRecord:
    int64_t start  # of its text, among the table's characters
    int64_t length
    int32_t num_words  # which follow it
    bint has_hint  # of boilerplate. Then it has no words, since those depend on its Doc.


cdef struct RunWord:
    uint64_t key
    int32_t first, last  # tokens of its run


cdef struct Occurrence:
    uint64_t digest  # of its tokens
    int32_t first, stop  # tokens of its Doc
    int32_t place  # of its record
    bint has_space


cdef inline uint64_t mixed(uint64_t digest, uint64_t more) noexcept:
    return ((digest ^ digest >> 32) + more) * 0x9E3779B97F4A7C15ULL


@cython.final
cdef class TokenBatch:
    """The Doc that is being read, and the runs that are new in its batch.

    No other thread may find those until all of their words have keys.
    """

    cdef object doc
    cdef const uint64_t* tokens
    cdef Py_ssize_t length, width
    cdef KeyTable places
    cdef list words, word_places  # of those that have no key yet

    def __cinit__(self):
        self.places, self.words, self.word_places = KeyTable.__new__(KeyTable), [], []

    cdef list strings(self, Occurrence run):
        cdef list strings = []
        cdef Py_ssize_t token, column
        store = self.doc.vocab.strings
        for token in range(run.first, run.stop):
            for column in range(1, self.width):
                strings.append(store[self.tokens[token * self.width + column]])
        return strings

    cdef inline list tokens_among(self, list strings):
        return strings if self.width == 2 else strings[:: self.width - 1]


cdef int32_t token_at(list tokens, Py_ssize_t place, Py_ssize_t* token, Py_ssize_t* end) except -1:
    """Walk to the token that has a character. `token` is the last one found, and `end` its end."""
    while token[0] and place < end[0] - len(tokens[token[0]]):
        end[0] -= len(tokens[token[0]])
        token[0] -= 1
    while place >= end[0] and token[0] + 1 < len(tokens):
        token[0] += 1
        end[0] += len(tokens[token[0]])
    return <int32_t>token[0]


@cython.final
cdef class RunTable:
    """The words in each run of tokens between two spaces. Most runs recur.

    A token of white space is a run of its own, or a line's last word and the next line's first
    would make a run that never recurs.
    """

    cdef KeyTable places  # in `records`, by a hash of the run's tokens
    cdef KeyTable blanks  # the tokens of white space that were met
    cdef array.array records  # of 64-bit cells. The first is empty.
    cdef dict keys  # of the words, by their forms before folding
    cdef list attrs
    cdef object split, split_rest, fold, key_of, has_hint, masked
    cdef readonly array.array characters
    """The runs' texts, one after another."""
    cdef readonly dict texts
    """The words, by their keys."""

    def __init__(self, list attrs, runs, fold, key_of, boilerplate):
        """`attrs` are SPACY, ORTH and any others of strings.

        `runs` is a `RunSplitter`, `fold` takes a list of words, and `boilerplate` may be None.
        """
        self.places, self.blanks = KeyTable(), KeyTable(64)
        self.records = array.clone(NO_LONGS, sizeof(RunRecord) // 8, True)
        self.characters = array.array("I")
        self.keys, self.texts = {}, {}
        self.attrs, self.fold, self.key_of = attrs, fold, key_of
        self.split, self.split_rest = runs.split, runs.split_rest
        if boilerplate is not None:
            self.has_hint, self.masked = boilerplate.has_hint, boilerplate.masked

    def __len__(self):
        return self.places.size

    def regroup(self, list docs):
        """Replace each run by its words.

        Returns the words' keys, where each Doc's words begin, and each word's first and last token.
        """
        cdef array.array room = array.clone(NO_LONGS, 0, False)
        cdef Py_ssize_t size = 0, row
        cdef Occurrence* runs = NULL
        cdef TokenBatch batch = TokenBatch.__new__(TokenBatch)
        bounds = new_array(len(docs) + 1, LONGS)
        cdef int64_t* offsets = <int64_t*>address_of(bounds)

        offsets[0], batch.width = 0, len(self.attrs)
        for row in range(len(docs)):
            batch.doc, table = docs[row], docs[row].to_array(self.attrs)
            batch.tokens, batch.length = <const uint64_t*>address_of(table), len(table)
            array.resize_smart(room, (size + batch.length) * sizeof(Occurrence) // 8)
            runs = <Occurrence*>room.data.as_voidptr
            size = offsets[row + 1] = size + self.find_runs(batch, runs + size)
        self.publish(batch)
        keys, ranges = self.words(runs, offsets, len(docs))
        return keys, bounds, ranges

    cdef Py_ssize_t find_runs(self, TokenBatch batch, Occurrence* runs) except -1:
        """Give each run of a Doc the record of its words, and return how many there are."""
        cdef Py_ssize_t size = 0, run, known_blanks = -1
        cdef bint has_hint = False
        while known_blanks < self.blanks.size:  # a new one cuts the Doc in other places
            known_blanks, has_hint = self.blanks.size, False
            size = self.cut(batch.tokens, batch.length, batch.width, runs)
            for run in range(size):
                runs[run].place = self.place_of(batch, runs[run].digest)
                if runs[run].place < 0:
                    runs[run].place = self.learn(batch, runs[run])
            for run in range(size):
                has_hint |= self.record(runs[run].place).has_hint
        if has_hint:
            self.leave_out_boilerplate(batch, runs, size)
        return size

    cdef inline Py_ssize_t cut(
        self, const uint64_t* tokens, Py_ssize_t length, Py_ssize_t width, Occurrence* runs
    ) noexcept:
        """Returns how many runs there are. It uses masks, since a branch would be mispredicted."""
        cdef int32_t token, first = 0
        cdef Py_ssize_t column, count = 0
        cdef uint64_t digest = KEY_SEED
        cdef int64_t goes_on  # all bits, or none
        cdef bint is_blank = length and self.blanks.get(tokens[1]) >= 0, next_is_blank
        for token in range(length):
            for column in range(1, width):
                digest = mixed(digest, tokens[column])
            self.places.expect(digest)
            next_is_blank = token + 1 == length or self.blanks.get(tokens[width + 1]) >= 0
            runs[count] = Occurrence(digest, first, token + 1, -1, tokens[0] > 0)
            goes_on = -<int64_t>((tokens[0] | is_blank | next_is_blank) == 0)
            count += 1 + goes_on
            first = <int32_t>(first & goes_on | (token + 1) & ~goes_on)
            digest = digest & goes_on | KEY_SEED & ~goes_on
            tokens, is_blank = tokens + width, next_is_blank
        return count

    cdef inline int32_t place_of(self, TokenBatch batch, uint64_t digest) noexcept:
        cdef int64_t place = self.places.get(digest)
        return <int32_t>(batch.places.get(digest) if place < 0 else place)

    cdef int32_t learn(self, TokenBatch batch, Occurrence run) except -1:
        cdef list strings = batch.strings(run)
        cdef list tokens = batch.tokens_among(strings)
        cdef Py_ssize_t token
        for token in range(len(tokens)):
            # Python counts these four separators as white space, but the word rule does not.
            if (<str>tokens[token]).isspace() and tokens[token].strip("\x1c\x1d\x1e\x1f"):
                self.blanks.put(batch.tokens[(run.first + token) * batch.width + 1], 0)
        text = "".join(tokens)
        cdef bint has_hint = self.has_hint is not None and self.has_hint(text)
        words = [] if has_hint else self.split(text, strings)
        return self.add(batch, run.digest, text, has_hint, tokens, words)

    cdef leave_out_boilerplate(self, TokenBatch batch, Occurrence* runs, Py_ssize_t size):
        """What is left of a run has its own record, by the places of the blanked characters."""
        cdef str masked = self.masked(self.text(runs, size))
        cdef unsigned int kind = PyUnicode_KIND(masked)
        cdef void* data = PyUnicode_DATA(masked)
        cdef Py_ssize_t run, at, start = 0
        cdef RunRecord record
        cdef const Py_UCS4* text
        cdef uint64_t digest
        cdef bint has_lost, has_kept
        for run in range(size):
            record, digest = self.record(runs[run].place)[0], mixed(runs[run].digest, KEY_SEED)
            text, has_lost, has_kept = self.text_of(&record), False, False
            for at in range(record.length):
                if text[at] == PyUnicode_READ(kind, data, start + at):
                    has_kept = True
                elif not text[at].isspace():
                    has_lost, digest = True, mixed(digest, at)
            if not has_kept:
                runs[run].place = 0
            elif has_lost or record.has_hint:
                runs[run].place = self.place_of(batch, digest)
                if runs[run].place < 0:
                    strings, rest = batch.strings(runs[run]), masked[start : start + record.length]
                    words = (self.split_rest if has_lost else self.split)(rest, strings)
                    tokens = batch.tokens_among(strings)
                    runs[run].place = self.add(batch, digest, "", False, tokens, words)
            start += record.length + runs[run].has_space

    cdef int32_t add(
        self, TokenBatch batch, uint64_t digest, str text, bint has_hint, list tokens, list words
    ) except -1:
        cdef RunRecord record = RunRecord(len(self.characters), len(text), len(words), has_hint)
        cdef Py_ssize_t place = len(self.records), end = place + sizeof(RunRecord) // 8
        cdef RunWord own = RunWord(0, 0, 0)
        cdef Py_ssize_t start, stop, token = 0, reach = len(tokens[0])
        array.resize_smart(self.records, end + len(words) * sizeof(RunWord) // 8)
        array.resize_smart(self.characters, record.start + record.length)
        PyUnicode_AsUCS4(text, self.text_of(&record), record.length, False)
        self.record(place)[0] = record
        for word, start, stop in words:
            own.first = token_at(tokens, start, &token, &reach)
            own.last = token_at(tokens, stop - 1, &token, &reach)
            if (key := self.keys.get(word)) is None:
                batch.words.append(word)
                batch.word_places.append(end)
            else:
                own.key = key
            (<RunWord*>self.record(end))[0] = own
            end += sizeof(RunWord) // 8
        batch.places.put(digest, place)
        return <int32_t>place

    cdef publish(self, TokenBatch batch):
        """Folding many words takes little longer than folding one, so it is left until here."""
        cdef list forms = self.fold(batch.words) if batch.words else []
        cdef Py_ssize_t at
        for at in range(len(forms)):
            key = self.key_of(forms[at])
            self.texts[key] = forms[at]
            self.keys[batch.words[at]] = key
            (<RunWord*>self.record(batch.word_places[at])).key = key
        self.places.update(batch.places)

    cdef inline RunRecord* record(self, Py_ssize_t place) noexcept:
        """It moves when another thread adds a run, so it is not kept over a call of Python."""
        return <RunRecord*>(self.records.data.as_longlongs + place)

    cdef inline Py_UCS4* text_of(self, const RunRecord* record) noexcept:
        return <Py_UCS4*>self.characters.data.as_voidptr + record.start

    cdef tuple words(self, const Occurrence* runs, int64_t* offsets, Py_ssize_t num_docs):
        """`offsets` come as those of the Docs' runs, and are replaced by those of their words."""
        cdef Py_ssize_t run, size = 0, row, start = 0, stop, at
        cdef const RunRecord* record
        cdef const RunWord* word
        for run in range(offsets[num_docs]):
            size += self.record(runs[run].place).num_words
        found, spans = new_array(size, BITS), new_array((size, 2), LONGS)
        cdef uint64_t* keys = <uint64_t*>address_of(found)
        cdef int64_t* ranges = <int64_t*>address_of(spans)

        size = 0
        for row in range(num_docs):
            stop = offsets[row + 1]
            for run in range(start, stop):
                record = self.record(runs[run].place)
                for at in range(record.num_words):
                    word = <const RunWord*>(record + 1) + at
                    keys[size] = word.key
                    ranges[2 * size] = runs[run].first + word.first
                    ranges[2 * size + 1] = runs[run].first + word.last
                    size += 1
            offsets[row + 1], start = size, stop
        return found, spans

    cdef str text(self, const Occurrence* runs, Py_ssize_t size):
        """`Doc.text` would make an object of each token."""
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
            length += record.length + runs[run].has_space
        return string_of(room, length)
