# The commonest runs between spaces, whose words need none of the word rule's patterns.

cdef enum:
    MOST_PLAIN_TOKENS = 32  # the rule cuts a far longer run into parts


def split_run(rule, bint has_dotless_i, list tokens):
    """Each word, with its first and its last token. The same as ``rule(tokens)``."""
    words = plain_words(tokens, has_dotless_i)
    return rule(tokens) if words is None else words


cdef list plain_words(list tokens, bint has_dotless_i):
    """A plain run has one word of ASCII letters and digits, perhaps an "'s", and marks around."""
    cdef Py_ssize_t first = 0, last = len(tokens) - 1, at
    while first <= last and are_inert(tokens[first]):
        first += 1
    while first < last and are_inert(tokens[last]):
        last -= 1
    if first < last and tokens[last] == "'s":
        last -= 1
    cdef list words = [(tokens[at], at, at) for at in range(first)]
    if first <= last:
        word = tokens[first] if first == last else "".join(tokens[first : last + 1])
        if len(tokens) > MOST_PLAIN_TOKENS or not is_one_word(word, has_dotless_i):
            return None
        if (word := (<str>word).lower()) == "not" and first < last:  # it would pass for an "n't"
            return None
        words.append((word, first, last))
    for at in range(last + 1, len(tokens)):
        words.append((tokens[at], at, at))
    return words


cdef inline bint is_letter_or_digit(uint32_t code) noexcept:
    return <uint32_t>((code | 32) - 97) < 26 or <uint32_t>(code - 48) < 10


cdef bint are_inert(str marks) except -1:
    """Whether they can be no part of a word, a tag, an entity or an address."""
    cdef Py_UCS4 mark
    for mark in marks:
        if mark not in "!\"$%'()*,-.:;=>?[\\]^`{|}~":
            return False
    return len(marks) > 0


cdef bint is_one_word(str text, bint has_dotless_i) except -1:
    """A hyphen or a stop may join its parts, but a capital after a stop begins a sentence."""
    cdef Py_UCS4 character, before = "-"
    for character in text:
        if not is_letter_or_digit(character):
            if character not in "-._" or not is_letter_or_digit(before):
                return False
        elif (before == "." and "A" <= character <= "Z") or (has_dotless_i and character == "I"):
            return False
        before = character
    return is_letter_or_digit(before) and "www" not in text  # which may begin an address
