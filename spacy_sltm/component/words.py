"""Docs' tokens regrouped into words, by the rule that `gensim-drs` follows too.

"wi", "-" and "fi" become one word. Tokens that are in no word, such as punctuation and emoji, stay
as they are, since they help to predict.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np
from spacy.attrs import IDS
from spacy.strings import get_string_id
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc, Span
from spacy.util import minibatch
from spacy.vocab import Vocab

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
_BATCH_SIZE = 256
_RECORD_BYTES = 24
_PLAIN = re.compile("[a-z]+")
_TOKENIZER_PARTS = (
    "rules", "prefix_search", "suffix_search", "infix_finditer", "token_match", "url_match",
)  # fmt: skip


class _Words(NamedTuple):
    keys: np.ndarray
    first_tokens: Longs
    last_tokens: Longs
    """Counted through the whole batch."""
    offsets: Longs
    texts: dict[int, str]


class _Runs(NamedTuple):
    """What each run of tokens between two spaces came to. Most runs recur."""

    records: dict[bytes, bytes]
    """For each word in the run, its key and its first and last token."""
    texts: dict[int, str]
    strings: dict[bytes, str]
    """Each run as it is written. Joining these is far quicker than `Doc.text`."""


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

    def read(self, docs: Iterable[Doc], by_run: bool = False) -> TokenKeys:
        """Under the word rule, `by_run` takes each run between spaces for a document."""
        if self.lang is None:
            return TokenKeys.of(docs, self.attr)
        keys, sizes, stores = [np.empty(0, np.uint64)], [np.zeros(1, np.int64)], {}
        for batch in minibatch(docs, 1 if by_run else _BATCH_SIZE):
            words = self._words(batch, by_run)
            keys.append(words.keys)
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
        lists = map(" ".join, minibatch(runs.lexicon[1:], _BATCH_SIZE))  # a Doc is slow to make
        # A bare vocabulary works out no shape or flags for each new token.
        bare = Tokenizer(Vocab(), **{name: getattr(tokenizer, name) for name in _TOKENIZER_PARTS})
        words = replace(self, phrases=()).read(map(bare, lists), by_run=True)
        keys, ends, stores = words._replace(offsets=np.append(0, words.offsets)).take(runs.tokens)
        offsets = np.append(0, ends[1:][runs.tokens == 0])
        if not self.phrases:
            return TokenKeys(keys, offsets, stores)
        unused = np.zeros(len(keys), np.int64)
        joined = self._with_phrases(_Words(keys, unused, unused, offsets, {}))
        return TokenKeys(joined.keys, joined.offsets, [*stores, self._known_runs().texts])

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

    def _words(self, docs: list[Doc], by_run: bool = False) -> _Words:
        attrs = [IDS["SPACY"], IDS["ORTH"], *([] if self.attr == "LOWER" else [IDS[self.attr]])]
        table = np.concatenate([doc.to_array(attrs) for doc in docs])
        token_offsets = np.cumsum([0, *map(len, docs)])
        is_bound = np.append(True, table[:, 0] > 0)
        is_bound[token_offsets] = True
        bounds = np.flatnonzero(is_bound)
        ids, cuts = table[:, 1:].tobytes(), (bounds * 8 * (len(attrs) - 1)).tolist()
        runs = list(map(ids.__getitem__, map(slice, cuts, cuts[1:])))

        known = self._known_runs()
        if new := set(runs).difference(known.records):
            stores = list({id(doc.vocab): doc.vocab.strings for doc in docs}.values())
            known.records.update({run: self._records(run, stores, known) for run in new})
        records = list(map(known.records.__getitem__, runs))
        keys, first, last = np.frombuffer(b"".join(records), np.int64).reshape(-1, 3).T
        starts = np.repeat(bounds[:-1], np.fromiter(map(len, records), np.int64) // _RECORD_BYTES)
        first, last = first + starts, last + starts
        if self._boilerplate and not by_run:
            strings = list(map(known.strings.__getitem__, runs))
            ends = pairwise(bounds.searchsorted(token_offsets).tolist())
            blank = _blank_tokens(
                docs, (" ".join(strings[a:b]) for a, b in ends), self._boilerplate
            )
            if blank is not None:
                keys, first, last = (column[~blank[first]] for column in (keys, first, last))
        offsets = first.searchsorted(bounds if by_run else token_offsets)
        words = _Words(keys.astype(np.uint64), first, last, offsets, known.texts)
        return self._with_phrases(words) if self.phrases else words

    def _known_runs(self) -> _Runs:
        known = vars(self).get("_runs")
        if known is None or len(known.records) > _MOST_RUNS:
            known = vars(self)["_runs"] = _Runs({}, {get_string_id(p): p for p in self.phrases}, {})
        return known

    def _records(self, run: bytes, stores: list[Any], known: _Runs) -> bytes:
        ids = np.frombuffer(run, np.uint64).tolist()
        holds_all = (store for store in stores[:-1] if all(map(store.__contains__, ids)))
        strings = list(map(next(holds_all, stores[-1]).__getitem__, ids))
        tokens, forms = (strings, None) if self.attr == "LOWER" else (strings[::2], strings[1::2])
        records, known.strings[run] = [], "".join(tokens)
        for word, first, last in _regrouped(tokens, forms, str(self.lang)):
            for form in self._normalised(word):
                known.texts[key := get_string_id(form)] = form
                records.append((key, first, last))
        return np.array(records, np.uint64).tobytes()

    def _normalised(self, word: str) -> list[str]:
        return self.splitter.normalised([word]) if self.splitter else [word]

    def _with_phrases(self, words: _Words) -> _Words:
        # A gap after each document keeps phrases within it.
        gaps = words.offsets[1:]
        starts, sizes, numbers = self._finder.find(np.insert(words.keys, gaps, 0))
        starts -= np.searchsorted(gaps + np.arange(len(gaps)), starts)
        words.keys[starts] = np.array([get_string_id(self.phrases[n]) for n in numbers], np.uint64)
        words.last_tokens[starts] = words.last_tokens[starts + sizes - 1]
        stays = outlasts(len(words.keys), starts, sizes)
        keys, first, last = (column[stays] for column in words[:3])
        return _Words(keys, first, last, np.append(0, stays.cumsum())[words.offsets], words.texts)

    @cached_property
    def _finder(self) -> PhraseFinder:
        fold = self.splitter.forms.fold if self.splitter else list
        return PhraseFinder([list(map(get_string_id, fold(p.split()))) for p in self.phrases])


def _blank_tokens(
    docs: list[Doc], texts: Iterable[str], boilerplate: Boilerplate
) -> np.ndarray | None:
    """Mark the tokens of a batch that are boilerplate. None stands for no such token."""
    blank, done = None, 0
    for doc, text in zip(docs, texts, strict=True):
        if (masked := boilerplate.masked(text)) != text:
            blank = np.zeros(sum(map(len, docs)), bool) if blank is None else blank
            blank[done : done + len(doc)] = [
                masked[at].isspace() for at in doc.to_array("IDX").tolist()
            ]
        done += len(doc)
    return blank


def _regrouped(tokens: list[str], forms: list[str] | None, lang: str) -> list[Placed]:
    if len(tokens) == 1 and _PLAIN.fullmatch(tokens[0]) and not forms:
        return [Placed(tokens[0], 0, 0)]  # the commonest case needs no rule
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
