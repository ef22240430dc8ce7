"""Docs' tokens regrouped into words, by the rule that `gensim-drs` follows too.

"wi", "-" and "fi" become one word. Tokens that are in no word, such as punctuation and emoji, stay
as they are, since they help to predict.
"""

import re
from array import array
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np
from spacy.strings import get_string_id
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc, Span
from spacy.util import minibatch
from spacy.vocab import Vocab

from guided_topics import kernels
from guided_topics.core.checks import one_of
from guided_topics.kernels.arrays import Doubles, Longs
from guided_topics.text.alignment import Placed, among_tokens
from guided_topics.text.boilerplate import Boilerplate, sample_of
from guided_topics.text.phrases import PhraseFinder, outlasts
from guided_topics.text.spelling import is_word, prose, tokens_in
from guided_topics.text.stream import Stream
from guided_topics.text.words import Splitter

from .features import TokenKeys, is_private

ATTRS = ("LOWER", "NORM", "LEMMA")

_MOST_RUNS = 2**18
_BATCH_SIZE, _LARGEST_BATCH = 256, 2048
# spaCy takes names sooner than numbers.
_COLUMNS: dict[str, list[int | str]] = {
    attr: ["SPACY", "ORTH"] if attr == "LOWER" else ["SPACY", "ORTH", attr] for attr in ATTRS
}
# Turkic languages have their own rule for the capital I.
_LETTERS = re.compile("[A-HJ-Za-z]+")
_PLAIN = re.compile(r'(?:[("]\0)?[A-HJ-Za-z]+(?:\0[,.;:?!)"])*')
_TOKENIZER_PARTS = (
    "rules", "prefix_search", "suffix_search", "infix_finditer", "token_match", "url_match",
)  # fmt: skip


class _BatchWords(NamedTuple):
    keys: np.ndarray
    first_tokens: Longs
    last_tokens: Longs
    """Counted through the whole batch."""
    offsets: Longs
    texts: dict[int, str]


class _Runs(NamedTuple):
    """What each run of tokens between two spaces came to. Most runs recur."""

    records: dict[int, tuple[bytes, str]]
    """The key, first token and last token of each word in the run; and the run as written."""
    texts: dict[int, str]


@dataclass
class WordReader:
    attr: str
    lang: str | None = None
    """None takes the tokens as they are."""
    phrases: Sequence[str] = ()
    splitter: Splitter | None = None
    """Folds inflections and knows the boilerplate. Models of earlier formats have none."""

    def header(self) -> dict[str, Any]:
        header = {"attr": self.attr, "word_rule": self.lang, "phrases": list(self.phrases)}
        return header | {"splitter": self.splitter.to_json()} if self.splitter else header

    @classmethod
    def from_header(cls, header: dict[str, Any]) -> Self:
        attr = one_of("attr", header["attr"], ATTRS)
        lang, phrases = header.get("word_rule"), header.get("phrases", [])
        if not all(isinstance(text, str) for text in [lang or "", *phrases]):
            raise ValueError("its word rule is not valid")
        splitter = Splitter.from_json(header["splitter"]) if "splitter" in header else None
        return cls(attr, lang, phrases, splitter)

    def messages(self, sources: list[Any]) -> list[Any]:
        """Take the boilerplate out of those sources of sentence vectors that are texts."""
        if not self.splitter:
            return sources
        said = iter(self.splitter.messages(each for each in sources if isinstance(each, str)))
        return [next(said) if isinstance(each, str) else each for each in sources]

    @property
    def _boilerplate(self) -> Boilerplate | None:
        return self.splitter.boilerplate if self.splitter else None

    def read(self, docs: Iterable[Doc]) -> TokenKeys:
        if self.lang is None:
            return TokenKeys.of(docs, self.attr)
        if isinstance(docs, list) and 0 < len(docs) <= _LARGEST_BATCH:
            words = self._words(docs)
            return TokenKeys(words.keys, words.offsets, [words.texts])
        keys, sizes, stores = [np.empty(0, np.uint64)], [np.zeros(1, np.int64)], {}
        for batch in minibatch(docs, _BATCH_SIZE):
            words = self._words(batch)
            keys.append(words.keys.copy())  # without the rest of its table
            sizes.append(np.diff(words.offsets))
            stores[id(words.texts)] = words.texts
        return TokenKeys(np.concatenate(keys), np.concatenate(sizes).cumsum(), [*stores.values()])

    def can_read_texts(self, tokenizer: Any) -> bool:
        """Whether a run between spaces gives the same words wherever it stands."""
        is_plain = type(tokenizer) is Tokenizer and self.lang is not None and self.attr == "LOWER"
        return is_plain and not any(len(rule.split()) > 1 for rule in tokenizer.rules or ())

    def read_texts(self, texts: Iterable[str], tokenizer: Tokenizer) -> TokenKeys:
        """Read strings without making their Docs, by tokenizing each distinct run once.

        That is far quicker, since spaCy's own cache stops learning at a text's first line break
        or "n't". It also keeps the texts' strings out of the pipeline's vocabulary, which is saved.
        """
        runs = Stream.of_runs(map(self._boilerplate.masked, texts) if self._boilerplate else texts)
        words = self._words_of_runs(runs.lexicon[1:], tokenizer)
        keys, ends, stores = words._replace(offsets=np.append(0, words.offsets)).take(runs.tokens)
        offsets = np.append(0, ends[1:][runs.tokens == 0])
        if not self.phrases:
            return TokenKeys(keys, offsets, stores)
        unused = np.zeros(len(keys), np.int64)
        joined = self._with_phrases(_BatchWords(keys, unused, unused, offsets, {}))
        return TokenKeys(joined.keys, joined.offsets, [*stores, self._known_runs().texts])

    def _words_of_runs(self, runs: list[str], tokenizer: Tokenizer) -> TokenKeys:
        """Each run is a document. Most are a plain word and some marks, which need no rule."""
        # A bare vocabulary works out no shape or flags for each new token.
        bare = Tokenizer(Vocab(), **{name: getattr(tokenizer, name) for name in _TOKENIZER_PARTS})
        # However a tokenizer cuts a run of letters, the rule joins it again.
        others = [run for run in runs if not _LETTERS.fullmatch(run)]
        found: dict[str, list[str]] = {}
        for batch in minibatch(others, _BATCH_SIZE):  # a Doc is slow to make
            doc = bare(" ".join(batch))
            orths, spaces = doc.to_array(["ORTH", "SPACY"]).T
            tokens = list(map(doc.vocab.strings.__getitem__, orths.tolist()))
            bounds = pairwise([0, *(spaces.nonzero()[0] + 1).tolist(), len(tokens)])
            for run, (start, stop) in zip(batch, bounds, strict=True):
                found[run] = _words_in(tokens[start:stop], str(self.lang))
        stream = Stream.of(found[run] if run in found else [run.lower()] for run in runs)
        if self.splitter:
            stream = self.splitter.normalised_stream(stream)
        keys = np.array(list(map(get_string_id, stream.lexicon)), np.uint64)
        ends = np.flatnonzero(stream.tokens == 0)
        texts = dict(zip(keys.tolist(), stream.lexicon, strict=True))
        offsets = np.append(0, ends - np.arange(len(ends)))
        return TokenKeys(keys[stream.tokens[stream.tokens > 0]], offsets, [texts])

    def read_span(self, span: Span, doc: Doc) -> TokenKeys:
        """The words that `span` touches. `doc` is its Doc, or a copy of that with lemmas."""
        keys, _, stores = self.read([doc])
        first, last = self._token_ranges(doc)
        keys = keys[(last >= span.start) & (first < span.end) & (len(span) > 0)]
        return TokenKeys(keys, np.array([0, len(keys)]), stores)

    def by_token(self, doc: Doc, shares: Doubles) -> Doubles:
        """Split each word's row among its tokens. Any rows beyond the words' stay last."""
        first, last = self._token_ranges(doc)
        sizes = last - first + 1
        words = np.repeat(np.arange(len(sizes)), sizes)
        tokens = first[words] + np.arange(len(words)) - (sizes.cumsum() - sizes)[words]
        split = np.zeros((len(doc), shares.shape[1]))
        np.add.at(split, tokens, shares[words] / sizes[words, None])
        return np.vstack([split, shares[len(sizes) :]])

    def _token_ranges(self, doc: Doc) -> tuple[Longs, Longs]:
        if self.lang is None:
            return np.arange(len(doc)), np.arange(len(doc))
        words = self._words([doc])
        return words.first_tokens, words.last_tokens

    def _words(self, docs: list[Doc]) -> _BatchWords:
        attrs, known = _COLUMNS[self.attr], self._known_runs()
        found, offsets, texts = kernels.active.regroup_runs(
            [doc.to_array(attrs) for doc in docs],  # type: ignore[misc]
            known.records,
            lambda number, ids: self._record(ids, docs[number].vocab.strings, known.texts),
        )
        boilerplate = self._boilerplate
        if boilerplate and (blank := _blank_tokens(docs, texts, boilerplate)) is not None:
            stays = ~blank[found[1]]
            found, offsets = found.compress(stays, axis=1), np.append(0, stays.cumsum())[offsets]
        words = _BatchWords(found[0].view(np.uint64), found[1], found[2], offsets, known.texts)
        return self._with_phrases(words) if self.phrases else words

    def _known_runs(self) -> _Runs:
        known = vars(self).get("_runs")
        if known is None or len(known.records) > _MOST_RUNS:
            known = vars(self)["_runs"] = _Runs({}, {get_string_id(p): p for p in self.phrases})
        return known

    def _record(self, ids: list[int], store: Any, texts: dict[int, str]) -> tuple[bytes, str]:
        strings = list(map(store.__getitem__, ids))
        tokens, forms = (strings, None) if self.attr == "LOWER" else (strings[::2], strings[1::2])
        numbers = array("Q")
        for word, first, last in _regrouped(tokens, forms, str(self.lang)):
            for form in self._normalised(word):
                texts[key := get_string_id(form)] = form
                numbers.extend((key, first, last))
        return numbers.tobytes(), "".join(tokens)

    def _normalised(self, word: str) -> list[str]:
        return self.splitter.normalised([word]) if self.splitter else [word]

    def _with_phrases(self, words: _BatchWords) -> _BatchWords:
        # A gap after each document keeps phrases within it.
        gaps = words.offsets[1:]
        starts, sizes, numbers = self._finder.find(np.insert(words.keys, gaps, 0))
        starts -= np.searchsorted(gaps + np.arange(len(gaps)), starts)
        words.keys[starts] = np.array([get_string_id(self.phrases[n]) for n in numbers], np.uint64)
        words.last_tokens[starts] = words.last_tokens[starts + sizes - 1]
        stays = outlasts(len(words.keys), starts, sizes)
        keys, first, last = (column[stays] for column in words[:3])
        return _BatchWords(
            keys, first, last, np.append(0, stays.cumsum())[words.offsets], words.texts
        )

    @cached_property
    def _finder(self) -> PhraseFinder:
        fold = self.splitter.forms.fold if self.splitter else list
        return PhraseFinder([list(map(get_string_id, fold(p.split()))) for p in self.phrases])


def _blank_tokens(docs: list[Doc], texts: list[str], boilerplate: Boilerplate) -> np.ndarray | None:
    """Mark the tokens of a batch that are boilerplate. None stands for no such token."""
    blank = {
        row: [masked[at].isspace() for at in docs[row].to_array("IDX").tolist()]
        for row in boilerplate.candidates(texts)
        if (masked := boilerplate.masked(texts[row])) != texts[row]
    }
    if not blank:
        return None
    return np.concatenate(
        [blank.get(row, np.zeros(len(doc), bool)) for row, doc in enumerate(docs)]
    )


def _words_in(tokens: list[str], lang: str) -> list[str]:
    return _plain_run(tokens) or [placed.word for placed in _regrouped(tokens, None, lang)]


def _plain_run(tokens: list[str]) -> list[str] | None:
    """The commonest runs need no rule: one word of ASCII letters, and marks that join nothing."""
    return [token.lower() for token in tokens] if _PLAIN.fullmatch("\0".join(tokens)) else None


def _regrouped(tokens: list[str], forms: list[str] | None, lang: str) -> list[Placed]:
    if not forms and (plain := _plain_run(tokens)):
        return [Placed(word, at, at) for at, word in enumerate(plain)]
    words = []
    for word, first, last in among_tokens(tokens, [0] * len(tokens), lang, forms):
        if word == "not" and first < last:
            # The verb helps to predict, but "wo" from "won't" must not pass for a word.
            words += [] if forms else [Placed(f"{tokens[first].lower()}n't", first, first)]
        elif is_word(word) or first < last:
            words.append(Placed(word, first, last))
    taken = {token for _, first, last in words for token in range(first, last + 1)}
    for at, token in enumerate(tokens):
        if at not in taken and token.strip():
            words.append(Placed(((forms and forms[at]) or token).lower().replace("’", "'"), at, at))
    return sorted(words, key=itemgetter(1))


class WordChoice(NamedTuple):
    """How to find words, and which of them may enter topics."""

    reader: WordReader
    stop_words: Collection[str]
    topic_words: Collection[str] | None
    is_settled: bool = True
    """Whether the reader has nothing left to learn from the training texts."""

    def settled(self, texts: Sequence[str]) -> "WordChoice":
        """Learn the texts' boilerplate, and the commonest form of each of their words."""
        splitter = self.reader.splitter
        if self.is_settled or splitter is None:
            return self
        texts, stop_words = sample_of(texts), set(self.stop_words)
        if splitter.boilerplate:
            splitter = replace(splitter, boilerplate=Boilerplate.learn(texts))
        if splitter.stemmed and self.reader.attr == "LOWER" and self.topic_words is None:
            stream = splitter.stream(splitter.messages(texts))
            splitter = splitter.learn_forms(stream)
            uses = dict(zip(stream.lexicon, stream.uses().tolist(), strict=True))
            # A word of one text may be a name, and a saved pipeline holds these words.
            common = (w for w in splitter.forms.shown if uses[w] > 1 and not is_private(w))
            splitter = splitter.with_forms(splitter.forms.only(common))
            stop_words.update(splitter.forms.fold(sorted(stop_words)))
        return WordChoice(replace(self.reader, splitter=splitter), stop_words, self.topic_words)

    def can_be_topical(self, words: list[str]) -> np.ndarray:
        allowed = np.array(list(map(self._is_allowed, words)), bool)
        if self.reader.lang is None:
            return allowed
        proper = allowed & np.array(
            [is_word(w) and tokens_in(prose(w)) == w.split() for w in words], bool
        )
        return proper if proper.any() else allowed  # as in toy texts of lone letters

    def _is_allowed(self, word: str) -> bool:
        is_listed = self.topic_words is None or word in self.topic_words
        return is_listed and any(map(str.isalpha, word)) and word.lower() not in self.stop_words
