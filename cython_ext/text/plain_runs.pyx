# The commonest runs between spaces, whose words need none of the word rule's patterns: letters
# and digits, with marks around or between them. These hold the GIL.

from unicodedata import category, is_normalized

cdef enum:
    LONGEST_PLAIN_RUN = 60  # a longer one may be noise, and no word
    PLAIN_CODES = 0x530  # to the end of the Latin, Greek and Cyrillic blocks


cdef bytes stand_ins():
    """For each character, an ASCII one that the rule treats alike; or 0 if there is none."""
    codes = bytearray(PLAIN_CODES)
    codes[33:127] = range(33, 127)
    for code in range(128, PLAIN_CODES):
        # The small form of a sigma depends on what follows, and that of an İ is two characters.
        # Versions of Unicode disagree about letters that have only one case.
        if is_normalized("NFKC", letter := chr(code)) and letter not in "Σİ" + letter.swapcase():
            codes[code] = {"Ll": ord("a"), "Lu": ord("A")}.get(category(letter), 0)
    return bytes(codes)


cdef bytes STAND_INS = stand_ins()


def cut_run(rule, str run not None):
    """The same as ``rule(run)``: words and numbers, and the punctuation that ends a phrase."""
    tokens = plain_tokens(run, -1)
    return rule(run) if tokens is None else tokens


def place_run(rule, str run not None, Py_ssize_t place):
    """The same as ``rule(run, place)``: those tokens, each with its first and last character."""
    tokens = plain_tokens(run, place)
    return rule(run, place) if tokens is None else tokens


cdef list plain_tokens(str run, Py_ssize_t place):
    cdef Py_ssize_t ends[LONGEST_PLAIN_RUN]
    cdef Py_ssize_t count = cut_plain(run, ends), start = 0, stop, at
    cdef list tokens = []
    if count < 0:
        return None
    for stop in ends[:count]:
        if run[stop - 1].isalnum():
            start += run[start] == "'"
            word = run[start:stop].lower()
            tokens.append(word if place < 0 else (word, place + start, place + stop - 1))
        elif run[start] in '!"(),./:;?[]|':
            for at in range(start, stop):
                mark = run[at : at + 1]
                tokens.append(mark if place < 0 else (mark, place + at, place + at))
        start = stop
    return tokens


def split_run(rule, str run not None, tokens=None):
    """The same as ``rule(run, tokens)``: words and all marks, each with its start and end."""
    cdef Py_ssize_t ends[LONGEST_PLAIN_RUN]
    cdef Py_ssize_t count = cut_plain(run, ends), start = 0, stop
    cdef list words = []
    if count < 0:
        return rule(run, tokens)
    for stop in ends[:count]:
        # An opening quote goes, but the apostrophe of "'s" stays.
        words.append(
            (run[start + (run[start] == "'" and stop - start > 2) : stop].lower(), start, stop)
        )
        start = stop
    return words


cdef Py_ssize_t cut_plain(str run, Py_ssize_t* ends) except -2:
    """Write where each piece ends, and return how many there are; or -1 if the run is not plain."""
    cdef uint8_t room[LONGEST_PLAIN_RUN + 3]  # with zeros on both sides, to look past its ends
    cdef const uint8_t* text = room + 1
    cdef Py_ssize_t length = len(run), at, count = 0, size
    cdef uint32_t code
    if length > LONGEST_PLAIN_RUN or "www." in run:
        return -1
    memset(room, 0, sizeof(room))
    for at in range(length):
        code = <uint32_t><Py_UCS4>run[at]
        room[at + 1] = (<const uint8_t*>STAND_INS)[code] if code < PLAIN_CODES else 0
        if not room[at + 1]:
            return -1
    at = 0
    while at < length:
        if is_letter_or_digit(text[at + (text[at] == "'")]):
            size = word_size(text + at)
        else:
            size = marks_size(text + at)
        if not size:
            return -1
        at = ends[count] = at + size
        count += 1
    return count


cdef inline Py_ssize_t word_size(const uint8_t* text) noexcept:
    """With any apostrophe before it. 0 leaves it to the rule."""
    cdef const uint8_t* start = text + (text[0] == "'")
    cdef const uint8_t* end = start
    while is_letter_or_digit(end[0]) or (end[0] in b"-._" and is_letter_or_digit(end[1])):
        if end[0] == "." and "A" <= end[1] <= "Z":  # which may begin a sentence
            return 0
        end += 1
    if start > text and is_letter_or_digit((text - 1)[0]):
        if start[0] != "s" or end - start > 1:  # as in "won't" and "O'Brien"
            return 0
    elif start > text and not (is_letter(start[0]) and is_letter(start[1])):
        return 0
    if end[0] in b"+#`_" or (end[0] == "/" and end - start == 1):  # as in "C++" and "w/o"
        return 0
    if end[0] in b",:/" and is_digit((end - 1)[0]) and is_digit(end[1]):
        return 0
    return end - text


cdef inline Py_ssize_t marks_size(const uint8_t* text) noexcept:
    """Of one mark, or a line of them. 0 where a tag, an address or a smiley may be."""
    cdef Py_ssize_t size = 1
    if text[0] in b"<&@" or (text[0] in b":;" and text[1] in b"/-()"):
        return 0
    while text[size] == text[0] and text[0] in b"#*-.=_~":
        size += 1
    return size


cdef inline bint is_letter(uint32_t code) noexcept:
    return <uint32_t>((code | 32) - 97) < 26


cdef inline bint is_digit(uint32_t code) noexcept:
    return <uint32_t>(code - 48) < 10


cdef inline bint is_letter_or_digit(uint32_t code) noexcept:
    return is_letter(code) or is_digit(code)
