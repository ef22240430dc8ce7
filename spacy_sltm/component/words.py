"""Docs' tokens regrouped into words, by the rule that `gensim-drs` follows too.

"wi", "-" and "fi" become one word. Tokens that are in no word, such as punctuation and emoji, stay
as they are, since they help to predict.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from spacy.attrs import IDS, ORTH, SPACY
from spacy.strings import get_string_id
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.util import minibatch
from spacy.vocab import Vocab

from guided_topics import kernels
from guided_topics.core.checks import one_of
from guided_topics.kernels.arrays import Longs
from guided_topics.text.boilerplate import Boilerplate, sample_of
from guided_topics.text.phrases import PhraseFinder, outlasts
from guided_topics.text.spelling import is_word, prose, tokens_in
from guided_topics.text.stream import Stream
from guided_topics.text.words import Splitter

from .features import TokenKeys, is_private
from .runs import RunSplitter, Tokenize

ATTRS = ("LOWER", "NORM", "LEMMA")

# In a language without spaces each text is one run, so the runs' count alone bounds no memory.
_MOST_RUNS, _MOST_CHARACTERS = 2**18, 2**22
_BATCH_SIZE, _LARGEST_BATCH = 256, 2048
_COLUMNS = {attr: [SPACY, ORTH] if attr == "LOWER" else [SPACY, ORTH, IDS[attr]] for attr in ATTRS}
_TOKENIZER_PARTS = (
    "rules", "prefix_search", "suffix_search", "infix_finditer", "token_match", "url_match",
)  # fmt: skip


class PlacedWords(NamedTuple):
    tokens: TokenKeys
    ranges: Longs
    """Each word's first and last token in its Doc."""

    def touching(self, start: int, stop: int) -> TokenKeys:
        """Those words of one Doc that have any of these tokens."""
        (keys, _, stores), ranges = self
        keys = keys[(ranges[:, 1] >= start) & (ranges[:, 0] < stop)] if start < stop else keys[:0]
        return TokenKeys(keys, np.array([0, len(keys)]), stores)


@dataclass
class WordReader:
    attr: str
    lang: str | None = None
    """None takes the tokens as they are."""
    phrases: Sequence[str] = ()
    splitter: Splitter | None = None
    """Folds inflections and knows the boilerplate. Models of earlier formats have none."""
    tokenize: Tokenize = str.split
    """The pipeline's `make_doc`, for what is left where boilerplate ends inside a run."""

    def header(self) -> dict[str, Any]:
        header = {"attr": self.attr, "word_rule": self.lang, "phrases": list(self.phrases)}
        return header | {"splitter": self.splitter.to_json()} if self.splitter else header

    @classmethod
    def from_header(cls, header: dict[str, Any], tokenize: Tokenize) -> Self:
        attr = one_of("attr", header["attr"], ATTRS)
        lang, phrases = header.get("word_rule"), header.get("phrases", [])
        if not all(isinstance(text, str) for text in [lang or "", *phrases]):
            raise ValueError("its word rule is not valid")
        splitter = Splitter.from_json(header["splitter"]) if "splitter" in header else None
        return cls(attr, lang, phrases, splitter, tokenize)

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
        if isinstance(docs, list) and len(docs) <= _LARGEST_BATCH:
            return self._words(docs).tokens
        keys, sizes, stores = [np.empty(0, np.uint64)], [np.zeros(1, np.int64)], {}
        for batch in minibatch(docs, _BATCH_SIZE):
            tokens = self._words(batch).tokens
            keys.append(tokens.keys)
            sizes.append(np.diff(tokens.offsets))
            stores[id(tokens.stores[0])] = tokens.stores[0]
        return TokenKeys(np.concatenate(keys), np.concatenate(sizes).cumsum(), [*stores.values()])

    def can_read_texts(self, tokenizer: Any) -> bool:
        """Whether a run between spaces gives the same words wherever it stands."""
        is_plain = type(tokenizer) is Tokenizer and self.lang is not None and self.attr == "LOWER"
        return is_plain and not any(len(rule.split()) > 1 for rule in tokenizer.rules or ())

    def read_texts(self, texts: Iterable[str], tokenizer: Tokenizer) -> TokenKeys:
        """Read strings without making their Docs, by splitting each distinct run once.

        That is far quicker, and keeps their strings out of the vocabulary, which is saved.
        """
        boilerplate = self._boilerplate
        return self.read_messages(
            map(boilerplate.masked, texts) if boilerplate else texts, tokenizer
        )

    def read_messages(self, messages: Iterable[str], tokenizer: Tokenizer) -> TokenKeys:
        """As `read_texts`, for texts whose boilerplate is out already."""
        runs = Stream.of_runs(messages)
        words = self._words_of_runs(runs.lexicon[1:], tokenizer)
        keys, ends, stores = words._replace(offsets=np.append(0, words.offsets)).take(runs.tokens)
        offsets = np.append(0, ends[1:][runs.tokens == 0])
        if not self.phrases:
            return TokenKeys(keys, offsets, stores)
        tokens = TokenKeys(keys, offsets, [*stores, self._known_runs().texts])
        return self._with_phrases(PlacedWords(tokens, np.zeros((len(keys), 2), np.int64))).tokens

    def _words_of_runs(self, runs: list[str], tokenizer: Tokenizer) -> TokenKeys:
        """Each run is a document."""
        # Its vocabulary works out no shape or flags for each new token.
        bare = Tokenizer(Vocab(), **{part: getattr(tokenizer, part) for part in _TOKENIZER_PARTS})
        split = RunSplitter(str(self.lang), self.splitter, bare).split
        stream = Stream.of([word for word, _, _ in split(run)] for run in runs)
        if self.splitter:
            stream = self.splitter.folded(stream)
        keys = np.array(list(map(get_string_id, stream.lexicon)), np.uint64)
        ends = np.flatnonzero(stream.tokens == 0)
        texts = dict(zip(keys.tolist(), stream.lexicon, strict=True))
        offsets = np.append(0, ends - np.arange(len(ends)))
        return TokenKeys(keys[stream.tokens[stream.tokens > 0]], offsets, [texts])

    def placed(self, doc: Doc) -> PlacedWords:
        if self.lang is None:
            return PlacedWords(self.read([doc]), np.arange(len(doc)).repeat(2).reshape(-1, 2))
        return self._words([doc])

    def _words(self, docs: list[Doc]) -> PlacedWords:
        known = self._known_runs()
        keys, offsets, ranges = known.regroup(docs)
        words = PlacedWords(TokenKeys(keys, offsets, [known.texts]), ranges)
        return self._with_phrases(words) if self.phrases else words

    def _known_runs(self) -> "kernels.active.RunTable":
        known = vars(self).get("_runs")
        if known is None or len(known) > _MOST_RUNS or len(known.characters) > _MOST_CHARACTERS:
            runs = RunSplitter(str(self.lang), self.splitter, self.tokenize, self.attr != "LOWER")
            fold = self.splitter.forms.fold if self.splitter else list
            known = kernels.active.RunTable(
                _COLUMNS[self.attr], runs, fold, get_string_id, self._boilerplate
            )
            known.texts.update((get_string_id(phrase), phrase) for phrase in self.phrases)
            vars(self)["_runs"] = known
        return known

    def _with_phrases(self, words: PlacedWords) -> PlacedWords:
        (keys, offsets, stores), ranges = words
        # A gap after each document keeps phrases within it.
        gaps = offsets[1:]
        starts, sizes, numbers = self._finder.find(np.insert(keys, gaps, 0))
        starts -= np.searchsorted(gaps + np.arange(len(gaps)), starts)
        keys[starts] = np.array([get_string_id(self.phrases[n]) for n in numbers], np.uint64)
        ranges[starts, 1] = ranges[starts + sizes - 1, 1]
        stays = outlasts(len(keys), starts, sizes)
        tokens = TokenKeys(keys[stays], np.append(0, stays.cumsum())[offsets], stores)
        return PlacedWords(tokens, ranges.compress(stays, axis=0))

    @cached_property
    def _finder(self) -> PhraseFinder:
        fold = self.splitter.forms.fold if self.splitter else list
        return PhraseFinder([list(map(get_string_id, fold(p.split()))) for p in self.phrases])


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
        listed = words if self.topic_words is None else filter(self.topic_words.__contains__, words)
        allowed = {w for w in listed if w.lower() not in self.stop_words and _has_letter(w)}
        if self.reader.lang is not None:
            # Toy texts of lone letters have no proper word.
            allowed = set(filter(_is_proper, allowed)) or allowed
        return np.fromiter(map(allowed.__contains__, words), bool, len(words))


def _has_letter(word: str) -> bool:
    return word.isalpha() or any(map(str.isalpha, word))


def _is_proper(word: str) -> bool:
    """Whether the rule leaves it whole, as it does any letters."""
    return is_word(word) and (word.isalpha() or tokens_in(prose(word)) == word.split())
