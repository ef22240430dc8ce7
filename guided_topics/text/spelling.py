"""What a word is, in any script, by Unicode's properties of characters."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator

import regex

UNSPACED = r"[\p{Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Line_Break=Complex_Context}]"
"""The scripts that put no spaces between words."""

_LONGEST_WORD = 60
TURKIC = ("az", "tr")

# Every repeat that can fail is bounded, or a long text could be scanned once for each character.
_TAG = re.compile(r"</?[a-zA-Z][a-zA-Z0-9]{0,15}(?:\s[^<>]{0,400})?/?>")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[a-zA-Z]")
_ENTITY = re.compile(r"&#?\w{1,8};")
# An address ends at an ideograph, since no space need follow it there.
_LINK = re.compile(r"(?:https?://|www\.)[^\s\u0e00-\u0eff\u3000-\u9fff\uff00-\uffef]+")
_MAILBOX = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}\.[\w.-]+", re.ASCII)

_INVISIBLE = regex.compile(
    # Persian, Sinhala and Malayalam spell with joiners. Elsewhere they only shape the letters.
    r"(?:(?<=\p{Arabic}\p{M}{0,3})\u200c(?=\p{Arabic})|(?<=[\u0dca\u0d4d])\u200d)(*SKIP)(*FAIL)"
    r"|\p{Default_Ignorable_Code_Point}"
    # Putting a run of marks in order takes quadratic time.
    r"|(?<=\p{M}{30})\p{M}+"
)
_UNSEEN_SPACE = regex.compile(rf"(?<={UNSPACED})\u200b")
# Signs such as ™ and ½ would turn into letters and digits, and stick to the word before them.
_SIGN = regex.compile(r"[\p{So}\p{Sk}[\p{No}--\p{dt=Sub}]]", regex.V1)
_OPTIONAL = regex.compile(
    r"(?<=[\p{scx=Arabic}\p{Hebrew}\p{Syriac}])\p{Mn}+|\u0640"  # vowel points, and stretching
    r"|(?<=\p{Cyrillic})[\u0300\u0301]|[\u055b\u055c\u055e]"  # stress, and Armenian's tones
)
_ALIKE = str.maketrans("’‘ʼ´׳״‐‑־፡ٱ", "'''''\"--- ا")
_AS_PERSIAN = str.maketrans("كيى", "کیی")  # what an Arabic keyboard gives for its letters
_ELIDED = re.compile(r"\b([cdjlmnst]|[a-z]{0,5}(?:qu|ll)|un|quest)'(?=[aeiouyhà-üœ])")
_SENTENCE_GAP = regex.compile(r"(?<=[\p{Ll}\p{Lo}\p{M}]{2})\.(?=[\p{Lu}\p{Lo}])")

_WORD = r"""
    \p{L}/\p{L}(?![\w/+\#])
  | [\p{L}\p{Nd}] [\p{L}\p{Nd}\p{M}\p{Join_Control}]*+
    (?:
        (?: [-&.[\p{WB=MidLetter}--:]] | \p{WB=ExtendNumLet}{1,3}
          | '(?!(?:s|d|m|ll|re|ve)\b)                               # not English's endings
          | (?<=\p{WB=Hebrew_Letter})"(?=\p{WB=Hebrew_Letter}) )
        [\p{L}\p{Nd}] [\p{L}\p{Nd}\p{M}\p{Join_Control}]*+
    )*+
    (?: (?<=\p{Latin}) (?:\+\+|[+\#](?!\w)) )?
"""
# Punctuation is a token too where it ends a phrase.
_TOKEN = regex.compile(rf'{_WORD} | [\p{{Terminal_Punctuation}}()\[\]"|/]', regex.X | regex.V1)
_NEGATED_VERB = re.compile(r"[a-z]{0,6}n't")
_SYLLABLE = regex.compile(r"(?=\p{L})[\p{Ideographic}\p{Hangul}\p{Ethiopic}\p{Yi}]")


def prose(text: str) -> str:
    """Without HTML tags, colour codes, and web and mail addresses."""
    text = _TAG.sub(" ; ", text) if "<" in text else text
    text = _COLOUR.sub(" ; ", text) if "\x1b" in text else text
    if "://" in text or "www." in text:
        text = _LINK.sub(" ; ", text)
    if "@" in text:
        text = "".join(_without_mailboxes(text))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def _without_mailboxes(text: str) -> Iterator[str]:
    """In pieces. The pattern is slow, so it sees only the runs that have an @."""
    done = 0
    while (at := text.find("@", done)) >= 0:
        start, stop = max(text.rfind(" ", done, at), done), text.find(" ", at) % (len(text) + 1)
        yield text[done:start]
        yield _MAILBOX.sub(" ; ", text[start:stop])
        done = stop
    yield text[done:]


def spelled(text: str, lang: str = "xx") -> str:
    """In lower case, and with one spelling for all the ways to type a word."""
    text = text.replace("`", "'")
    if not text.isascii():
        text = _INVISIBLE.sub("", _UNSEEN_SPACE.sub(" ", text)).translate(_ALIKE)
        text = _OPTIONAL.sub("", unicodedata.normalize("NFKC", _SIGN.sub(" ", text)))
        # NFKC takes apart a vowel of Thai and Lao that is always typed whole.
        text = text.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")
    if "." in text:
        text = _SENTENCE_GAP.sub(";", text)
    if lang in ("fa", "ur"):
        text = text.translate(_AS_PERSIAN)
    if lang in TURKIC:
        text = text.replace("I", "ı").replace("'", " ")  # an apostrophe parts a name from its case
    text = text.lower().replace("i\u0307", "i")
    # In French, l'été is two words. In English, L'Oréal is a name.
    return _ELIDED.sub(r"\1 ", text) if lang != "en" and "'" in text else text


def tokens_in(spelling: str) -> list[str]:
    """The words and numbers, with the punctuation that ends a phrase."""
    tokens: list[str] = _TOKEN.findall(spelling)
    return list(map(_plain, tokens)) if "n't" in spelling else tokens


def places_in(spelling: str) -> list[tuple[str, int, int]]:
    """Each of those tokens, with its start and end."""
    places, stop, has_negation = [], 0, "n't" in spelling
    for token in _TOKEN.findall(spelling):  # a match object takes longer than finding it again
        stop = (start := spelling.find(token, stop)) + len(token)
        places.append((_plain(token) if has_negation else token, start, stop))
    return places


def words_among(tokens: Iterable[str]) -> list[str]:
    """Without the punctuation."""
    return [token for token in tokens if token[0].isalnum()]


def is_word(token: str) -> bool:
    """Not a number, a lone letter, punctuation or a run of noise. One ideograph is a word."""
    if len(token) == 1:
        return not token.isascii() and bool(_SYLLABLE.match(token))
    return len(token) <= _LONGEST_WORD * (1 + token.count(" ")) and any(map(str.isalpha, token))


def _plain(token: str) -> str:
    return "not" if "'" in token and _NEGATED_VERB.fullmatch(token) else token
