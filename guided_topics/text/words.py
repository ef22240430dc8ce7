"""Texts cut into lower-case words, in time proportional to their length."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from typing import Any

from guided_topics.core.messages import quoted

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
_LONG_RUN = re.compile(r"(?<!\S)\S{201,}")
_MARK_RUN = re.compile(r"([^\w\s]{30})[^\w\s]+")
_LONGEST_WORD = 60
_PIECE = 10_000


@dataclass(frozen=True)
class Splitter:
    lang: str = "en"
    lemmas: str | None = None
    """The name or folder of a spaCy pipeline."""

    def split(self, texts: Iterable[str]) -> Iterator[list[str]]:
        """Each text's words and numbers, with the punctuation that ends a phrase."""
        texts = map(prose, texts)
        for text in self._through_spacy(texts) if self._nlp else texts:
            text = text.lower()
            if not text.isascii():
                text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text).lower())
            if "n't" in text or "n’t" in text:
                text = _NEGATED_VERB.sub("not", text)
            yield _token_pattern(text.isascii()).findall(text)

    def stop_words(self, more: Iterable[str] = ()) -> set[str]:
        """The language's list and `more`, cut as texts are."""
        usual = [*language(self.lang).Defaults.stop_words]
        more = list(more)
        forms = [*_PLAIN.split([*usual, *more]), *self.split(more)]
        return {word for words in forms for word in words}

    @cached_property
    def _nlp(self) -> Any:
        """A pipeline, where there are lemmas to find or the language has no spaces."""
        if self.lemmas:
            return lemmatizer(self.lemmas)
        return blank(self.lang) if self.lang in ("ja", "th", "zh") else None

    def _through_spacy(self, texts: Iterable[str]) -> Iterator[str]:
        pieces = ((piece, row) for row, text in enumerate(texts) for piece in _pieces(text))
        docs = self._nlp.pipe(pieces, as_tuples=True, batch_size=32)
        for _, parts in groupby(docs, key=lambda part: part[1]):
            yield " ".join(
                (self.lemmas and token.lemma_) or token.text for doc, _ in parts for token in doc
            )


_PLAIN = Splitter()


def is_word(token: str) -> bool:
    """Not a number, a lone letter, punctuation or a run of noise. One ideograph is a word."""
    least = 1 if token >= "\u3400" else 2
    return least <= len(token) <= _LONGEST_WORD and any(map(str.isalpha, token))


def prose(text: str) -> str:
    """Without HTML tags, colour codes, and web and mail addresses."""
    text = _NOT_PROSE.sub(" ; ", _MARK_RUN.sub(r"\1", text))
    if "@" in text:
        text = _ADDRESS.sub(" ; ", text)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def with_short_runs(text: str) -> str:
    """spaCy's tokenizer takes quadratic time in a run without spaces, so break up long ones."""
    return _LONG_RUN.sub(lambda run: " ".join(re.findall(".{1,200}", run[0])), text)


def language(lang: str) -> Any:
    from spacy.util import get_lang_class

    try:
        return get_lang_class(lang)
    except (ImportError, ValueError, AttributeError, TypeError):
        raise ValueError(
            f"--lang {quoted(lang)} is not a language that spaCy knows. Pass a code such as en, "
            "de or fr, or xx for any other."
        ) from None


def blank(lang: str) -> Any:
    try:
        return language(lang)()
    except ImportError as error:
        raise ValueError(f"--lang {lang} needs another package. {error}") from None


def lemmatizer(pipeline: str) -> Any:
    import spacy

    try:
        nlp = spacy.load(pipeline, exclude=["parser", "ner", "senter", "textcat"])
    except (OSError, ImportError, AttributeError, TypeError):
        raise ValueError(
            f"The spaCy pipeline {quoted(pipeline)}, for --lemmas, cannot be loaded. Name its "
            "folder, or install it, as in: python -m spacy download en_core_web_sm"
        ) from None
    parts = map(nlp.get_pipe_meta, nlp.pipe_names)
    if not any(
        "token.lemma" in part.assigns or part.factory == "attribute_ruler" for part in parts
    ):
        raise ValueError(f"The pipeline {quoted(pipeline)} has no lemmatizer. Name one that has.")
    return nlp


def _pieces(text: str) -> Iterator[str]:
    """At least one piece, cut at spaces, since a pipeline's memory grows with a text's length."""
    text, start = with_short_runs(text), 0
    while len(text) - start > _PIECE:
        stop = text.rfind(" ", start, start + _PIECE) + 1 or start + _PIECE
        yield text[start:stop]
        start = stop
    yield text[start:]


@cache
def _token_pattern(is_ascii: bool) -> re.Pattern[str]:
    punctuation = r"[.,;:!?()\[\]\"|/]"
    if is_ascii:
        return re.compile(f"[a-z0-9]+|{punctuation}")
    # \w leaves out the combining vowels of Indic and other scripts.
    codes = range(0x300, 0x10000)
    marks = "".join(c for c in map(chr, codes) if unicodedata.category(c) in ("Mn", "Mc"))
    return re.compile(rf"[^\W_]+(?:[{marks}\u200c]+[^\W_]*)*|{punctuation}|[。、]")
