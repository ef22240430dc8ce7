"""Texts cut into lower-case words, in time proportional to their length."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import chain, compress, count, groupby
from typing import Any, Self

import numpy as np
import regex

from guided_topics import kernels

from . import first_rule
from .alignment import Placed, among_pieces, words_of
from .boilerplate import Boilerplate
from .inflections import Forms, has_stemmer
from .languages import SEGMENTED, blank, korean_words, lemmatizer, stop_list, with_short_runs
from .spelling import TURKIC, is_word, prose, spelled, tokens_in, words_among
from .stream import Stream

__all__ = ["Splitter", "is_word", "with_short_runs"]

RULE = 3

_WILDCARD = re.compile(r"\s*\w[^\s*]*\*\s*")
_RUN = re.compile(r"\S{1,200}")
_MARKS = regex.compile(r"\p{M}*")
_PIECE = 10_000
_MOST_RUNS = 2**19
# spaCy's list lacks these, which are words here since their punctuation is kept.
_ABBREVIATIONS = {"en": ["e.g", "i.e", "n/a", "w/o", "b/c"]}


@dataclass(frozen=True)
class Splitter:
    """The whole rule by which a fit finds words, with what it learned from the texts."""

    lang: str = "en"
    """One language's code, or several between commas."""
    lemmas: str | None = None
    """The name or folder of a spaCy pipeline."""
    rule: int = RULE
    """1 cuts words at any punctuation. 2 does not. 3 also folds inflections and segments Korean."""
    forms: Forms = field(default_factory=Forms)
    boilerplate: Boilerplate | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(self.from_json(state)))

    def __getstate__(self) -> dict[str, Any]:
        return self.to_json()

    def to_json(self) -> dict[str, Any]:
        boilerplate = self.boilerplate and self.boilerplate.to_json()
        learned = {"forms": self.forms.to_json(), "boilerplate": boilerplate}
        return {"lang": self.lang, "lemmas": self.lemmas, "rule": self.rule, **learned}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        forms = Forms.from_json(saved["forms"]) if saved.get("forms") else Forms()
        boilerplate = saved.get("boilerplate")
        boilerplate = Boilerplate.from_json(boilerplate) if boilerplate else None
        return cls(saved["lang"], saved["lemmas"], saved.get("rule", 1), forms, boilerplate)

    @cached_property
    def languages(self) -> list[str]:
        """The one that needs a segmenter comes first."""
        return sorted(self.lang.split(","), key=lambda code: code not in SEGMENTED)

    @cached_property
    def spelling(self) -> str:
        """The language whose spelling counts. English alone keeps "l'" on the next word."""
        return "xx" if self.lang.startswith("en,") else self.languages[0]

    @cached_property
    def stemmable(self) -> list[str]:
        return [] if self.lemmas else list(filter(has_stemmer, self.languages))

    @property
    def stemmed(self) -> list[str]:
        """The languages whose inflections are folded."""
        return self.stemmable if self.rule > 2 else []

    def unfolded(self) -> Self:
        """Return the rule that leaves each word in the form that its text has."""
        return self.with_forms(Forms()) if self.forms.shown else self

    def with_forms(self, forms: Forms) -> Self:
        changed = replace(self, forms=forms)
        if "_nlp" in vars(self):  # a pipeline is slow to load
            vars(changed)["_nlp"] = self._nlp
        return changed

    def learn_forms(self, unfolded: Stream, preferred: Collection[str] = ()) -> Self:
        """Add the commonest form of each new stem. A `preferred` stop word is a form too."""
        if not self.stemmed:
            return self
        stop = {code: self._usual_stop_words(code) for code in self.languages}
        every_stop, uses = set().union(*stop.values()), unfolded.uses()
        lexicon, owners = unfolded.lexicon, _languages_of(unfolded, list(stop.values()))
        order = np.lexsort((np.fromiter(map(len, lexicon), np.int64), -uses))
        order = order[uses[order] > 0]
        words, left_out = {}, every_stop.union([""])
        for code in self.stemmed:
            own = map(lexicon.__getitem__, order[owners[order] == list(stop).index(code)].tolist())
            words[code] = sorted(stop[code].intersection(preferred, lexicon) if preferred else ())
            words[code] += [word for word in own if word not in left_out and word[0].isalpha()]
        return self.with_forms(self.forms.extended(words, every_stop))

    def showing(self, terms: Iterable[str]) -> Self:
        """Make forms of these words, and of the words of these phrases."""
        if not self.stemmed:
            return self
        terms, code = sorted(terms), self.stemmed[0]
        forms = Forms({term: code for term in terms if " " not in term})
        words = [word for word in " ".join(terms).split() if word[0].isalpha()]
        return self.with_forms(forms.extended({code: words}, self.stop_words()).only(terms))

    def messages(self, texts: Iterable[str], report: bool = False) -> list[str]:
        """Return the texts without their boilerplate. With `report`, say what was set aside."""
        return self.boilerplate.messages(texts, report) if self.boilerplate else list(texts)

    def split(self, texts: Iterable[str]) -> Iterator[list[str]]:
        """Yield each text's words and numbers, with the punctuation that ends a phrase."""
        if self.rule == 1:
            return self._by_first_rule(map(first_rule.prose, texts))
        if self._nlp:
            return (
                self.normalised([found.word for doc in docs for found in self._words_of(doc)])
                for docs in self._docs(map(prose, texts))
            )
        tokens_of = _RunCache(self).__getitem__
        return ([*chain.from_iterable(map(tokens_of, prose(text).split()))] for text in texts)

    def stream(self, texts: Iterable[str]) -> Stream:
        """Return ``Stream.of(self.split(texts))``, far more quickly for a whole corpus."""
        if self.rule == 1 or self._nlp:
            return Stream.of(self.split(texts))
        stream = Stream.of_runs(map(prose, texts)).cut(_cutter(self.spelling))
        return self.folded(stream.cut(korean_words) if self._is_korean else stream)

    def folded(self, unfolded: Stream) -> Stream:
        return unfolded.renamed(self.forms.fold(unfolded.lexicon)) if self.forms.shown else unfolded

    def normalised(self, tokens: list[str]) -> list[str]:
        """Segment Korean, and fold inflections."""
        if self._is_korean:
            tokens = [*chain.from_iterable(map(korean_words, tokens))]
        return self.forms.fold(tokens) if self.forms.shown else tokens

    def terms(self, entries: Iterable[str]) -> list[str]:
        """Spell seeds, stop entries or queries as a vocabulary would.

        An entry of several words becomes a phrase, with spaces between them. One without any is
        left out.
        """
        return [self.forms.term(term.split()) for term in _as_terms(self.unfolded().split(entries))]

    def with_wildcards(self, entries: Iterable[str], words: Sequence[str]) -> list[str]:
        """Replace each entry such as "refund*" by those of the `words` that begin so, if any."""
        expanded = []
        for entry in entries:
            start = spelled(entry.strip().removesuffix("*"), self.spelling)
            found = [w for w in words if w.startswith(start)] if is_wildcard(entry) else []
            expanded += sorted(found) or [entry]
        return expanded

    def stop_words(self, more: Iterable[str] = ()) -> set[str]:
        """Return the terms of the languages' lists and of `more`."""
        more = list(more)
        if self.rule == 1:
            usual = stop_list(self.lang)
            return {*chain(*map(first_rule.tokens, [*usual, *more]), *self.split(more))}
        typed = (self.forms.term(term.split()) for term in as_typed(more, self.spelling))
        return {*chain(*map(self._usual_stop_words, self.languages)), *typed, *self.terms(more)}

    def _usual_stop_words(self, code: str) -> set[str]:
        terms = usual_stop_terms(stop_list(code), code)
        if code == "ko" and self._is_korean:  # spaCy lists verbs by their stems
            terms |= {f"{term}다" for term in terms}
        return terms

    def marks(self, text: str, terms: Collection[str]) -> list[tuple[int, int]]:
        """Find where `text` has these words and phrases, however it spells them."""
        wanted = {" ".join(self.forms.fold(term.split())) for term in terms}
        placed = self._placed(text)
        words = self.forms.fold([word for word, _, _ in placed])
        openings = {term.partition(" ")[0] for term in wanted}
        opening = {word for word in set(words) if word.partition(" ")[0] in openings}
        sizes = sorted({1, *(term.count(" ") + 1 for term in wanted)}, reverse=True)
        marks = [(0, 0)]
        for at in compress(count(), map(opening.__contains__, words)):
            for size in sizes if (first := placed[at][1]) >= marks[-1][1] else ():
                if at + size <= len(words) and " ".join(words[at : at + size]) in wanted:
                    rest: Any = _MARKS.match(text, placed[at + size - 1][2] + 1)
                    marks.append((first, rest.end()))
                    break
        return marks[1:]

    def _placed(self, text: str) -> Sequence[tuple[str, int, int]]:
        """The unfolded tokens, each with its first and last character."""
        placed = list(self._in_docs(text)) if self._nlp else self._in_runs(text)
        if self.rule > 1 and not self._is_korean:
            return placed
        cut = first_rule.tokens if self.rule == 1 else korean_words
        return [(part, first, last) for word, first, last in placed for part in cut(word)]

    def _in_runs(self, text: str) -> Sequence[tuple[str, int, int]]:
        place = _placer(self.spelling)
        return [token for run in _RUN.finditer(text) for token in place(run[0], run.start())]

    def _in_docs(self, text: str) -> Iterator[Placed]:
        start = 0
        for piece in _pieces(text):
            doc = self._nlp(piece)
            for word, first, last in self._words_of(doc):
                span = doc[first : last + 1]
                yield Placed(word, start + span.start_char, start + span.end_char - 1)
            start += len(piece)

    def _words_of(self, doc: Any) -> Iterator[Placed]:
        return words_of(doc, self.spelling, self.has_lemmas)

    @cached_property
    def _is_korean(self) -> bool:
        return self.rule > 2 and "ko" in self.languages and not self.lemmas

    @property
    def has_lemmas(self) -> bool:
        """Japanese's segmenter gives dictionary forms, without which verbs would be stumps."""
        return bool(self.lemmas) or (self.languages[0] == "ja" and self.rule > 1)

    def pipeline(self) -> Any:
        """A new spaCy pipeline, with the tokens and lemmas that these words come from."""
        return lemmatizer(self.lemmas) if self.lemmas else blank(self.languages[0], self.rule)

    @cached_property
    def _nlp(self) -> Any:
        return self.pipeline() if self.lemmas or self.languages[0] in SEGMENTED else None

    def _docs(self, texts: Iterable[str]) -> Iterator[Iterator[Any]]:
        """Each text's pieces, through the pipeline."""
        if self.rule == 1 or self.languages[0] not in SEGMENTED:
            texts = map(with_short_runs, texts)
        pieces = ((piece, row) for row, text in enumerate(texts) for piece in _pieces(text))
        docs = self._nlp.pipe(pieces, as_tuples=True, batch_size=32)
        return ((doc for doc, _ in parts) for _, parts in groupby(docs, key=lambda part: part[1]))

    def _by_first_rule(self, texts: Iterable[str]) -> Iterator[list[str]]:
        if self._nlp:
            texts = (
                " ".join((self.lemmas and token.lemma_) or token.text for token in chain(*docs))
                for docs in self._docs(texts)
            )
        return map(first_rule.tokens, texts)


class _RunCache(dict[str, list[str]]):
    """The tokens in each run between spaces. Most runs recur, and the rule sees each only once."""

    def __init__(self, splitter: Splitter) -> None:
        self._splitter = splitter

    def __missing__(self, run: str) -> list[str]:
        if len(self) > _MOST_RUNS:
            self.clear()
        tokens = self[run] = self._splitter.normalised(_cutter(self._splitter.spelling)(run))
        return tokens


@cache
def _cutter(lang: str) -> Callable[[str], list[str]]:
    """Make the function that gives a run's tokens."""

    def rule(run: str) -> list[str]:
        return tokens_in(spelled(run, lang))

    return rule if lang in TURKIC else partial(kernels.active.cut_run, rule)


@cache
def _placer(lang: str) -> Callable[[str, int], list[tuple[str, int, int]]]:
    """Likewise, with each token's first and last character, for a run that starts at a place."""

    def rule(run: str, at: int) -> list[tuple[str, int, int]]:
        return [(word, at + first, at + last) for word, first, last in among_pieces(run, lang)]

    return rule if lang in TURKIC else partial(kernels.active.place_run, rule)


def is_wildcard(entry: str) -> bool:
    return bool(_WILDCARD.fullmatch(entry))


def _languages_of(stream: Stream, stop_lists: list[set[str]]) -> np.ndarray:
    """Give each word the language of the texts that use it most. Stop words tell a text's."""
    if len(stop_lists) == 1:
        return np.zeros(len(stream.lexicon), int)
    hits = [stream.sums(np.array([w in own for w in stream.lexicon])) for own in stop_lists]
    by_text = np.argmax(hits, axis=0)
    uses = [stream.take(np.flatnonzero(by_text == at)).uses() for at in range(len(stop_lists))]
    return np.argmax(uses, axis=0)


def as_typed(entries: Iterable[str], lang: str) -> list[str]:
    """The entries' terms, with no segmenter or lemmatizer."""
    return _as_terms(map(_cutter(lang), entries))


def usual_stop_terms(entries: Iterable[str], lang: str) -> set[str]:
    """For one of spaCy's lists, which write some phrases with underscores."""
    spaced = [entry.replace("_", " ") for entry in entries]
    terms = set(as_typed([*spaced, *_ABBREVIATIONS.get(lang, ())], lang))
    return {term for term in terms if " " not in term or not terms.issuperset(term.split())}


def _as_terms(entries: Iterable[list[str]]) -> list[str]:
    return [" ".join(words) for words in map(words_among, entries) if words]


def _pieces(text: str) -> Iterator[str]:
    """At least one piece, cut at spaces, since a pipeline's memory grows with a text's length."""
    start = 0
    while len(text) - start > _PIECE:
        stop = text.rfind(" ", start, start + _PIECE) + 1 or start + _PIECE
        yield text[start:stop]
        start = stop
    yield text[start:]
