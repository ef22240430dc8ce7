"""The first release's rule for words, which what was fitted with it keeps. It never changes."""

import html
import re
import unicodedata
from functools import cache

# Every repeat that can fail is bounded, or a long text could be scanned once for each character.
_NOT_PROSE = re.compile(
    r"</?[a-zA-Z][a-zA-Z0-9]{0,15}(?:\s[^<>]{0,400})?/?>"
    r"|\x1b\[[0-9;]{0,20}[a-zA-Z]"
    r"|(?:https?://|www\.)\S+"
)
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}\.[\w.-]+")
_ENTITY = re.compile(r"&#?\w{1,8};")
_NEGATED_VERB = re.compile(r"\b[a-z]{1,6}n['’]t\b")
_INVISIBLE = re.compile("[\u00ad\u200e\u200f\u2060\ufe0f\u0307]")
_MARK_RUN = re.compile(r"([^\w\s]{30})[^\w\s]+")


def prose(text: str) -> str:
    """Without HTML tags, colour codes, and web and mail addresses."""
    text = _NOT_PROSE.sub(" ; ", _MARK_RUN.sub(r"\1", text))
    if "@" in text:
        text = _ADDRESS.sub(" ; ", text)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def tokens(text: str) -> list[str]:
    text = text.lower()
    if not text.isascii():
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text).lower())
    if "n't" in text or "n’t" in text:
        text = _NEGATED_VERB.sub("not", text)
    return _token_pattern(text.isascii()).findall(text)


@cache
def _token_pattern(is_ascii: bool) -> re.Pattern[str]:
    punctuation = r"[.,;:!?()\[\]\"|/]"
    if is_ascii:
        return re.compile(f"[a-z0-9]+|{punctuation}")
    # \w leaves out the combining vowels of Indic and other scripts.
    codes = range(0x300, 0x10000)
    marks = "".join(c for c in map(chr, codes) if unicodedata.category(c) in ("Mn", "Mc"))
    return re.compile(rf"[^\W_]+(?:[{marks}\u200c]+[^\W_]*)*|{punctuation}|[。、]")
