"""Docs as bags of features, each of which points back to the tokens that it came from.

Ids run through the topic words, then the other words, then words' first letters, then pairs of
neighbouring words. Only the topic words are public.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from spacy.attrs import IDS
from spacy.strings import get_string_id
from spacy.tokens import Doc

from guided_topics import kernels
from guided_topics.arrays import Longs
from guided_topics.checks import one_of
from guided_topics.corpus import PackedCorpus

from .storage import Archive

ATTRS = ("LOWER", "NORM", "LEMMA")

STEM_LENGTH = 4
_MOST_PAIRS = 2**17
# With fewer documents than this, a word found in only one may still be a topic word.
_FEW_DOCUMENTS = 50


class TokenKeys(NamedTuple):
    """The tokens of some Docs as one array of string ids, which is far smaller than the Docs."""

    keys: np.ndarray
    offsets: Longs
    stores: list[Any]
    """The Docs' string stores."""

    @classmethod
    def of(cls, docs: Iterable[Doc], attr: str) -> Self:
        arrays: list[np.ndarray] = [np.empty(0, np.uint64)]
        stores = {}
        attr_id = IDS[attr]
        for doc in docs:
            arrays.append(doc.to_array(attr_id))
            stores[id(doc.vocab)] = doc.vocab.strings
        offsets = np.cumsum([len(array) for array in arrays], dtype=np.int64)
        return cls(np.concatenate(arrays), offsets, list(stores.values()))

    def documents(self) -> Longs:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def text_of(self, key: int) -> str:
        return next((store[key] for store in self.stores if key in store), "")


class Occurrences(NamedTuple):
    """Features, each with its first and last token. They differ only for a pair."""

    features: Longs
    first_tokens: Longs
    last_tokens: Longs


@dataclass(frozen=True)
class FeatureTable:
    attr: str
    words: list[str]
    num_topic_words: int
    stems: list[str]
    pairs: Longs
    """First word × number of words + second word, in rising order."""

    def __len__(self) -> int:
        return len(self.words) + len(self.stems) + len(self.pairs)

    @classmethod
    def learn(
        cls, tokens: TokenKeys, attr: str, stop_words: Collection[str], words_only: bool
    ) -> Self:
        keys, ids = np.unique(tokens.keys, return_inverse=True)
        words, documents = [tokens.text_of(key) for key in keys.tolist()], tokens.documents()
        can_be_topical = np.array([_is_content(word, stop_words) for word in words], bool)
        is_topical = can_be_topical & (_document_frequencies(ids, documents, len(words)) > 1)
        if len(tokens.offsets) <= _FEW_DOCUMENTS or not is_topical.any():
            is_topical = can_be_topical
        order = sorted(range(len(words)), key=lambda word: (not is_topical[word], words[word]))
        words, ids = [words[word] for word in order], np.argsort(order).astype(np.int64)[ids]
        num_topic_words = int(is_topical.sum())
        if words_only:
            return cls(attr, words[:num_topic_words], num_topic_words, [], np.empty(0, np.int64))

        stems = sorted({word[:STEM_LENGTH] for word in words if len(word) >= STEM_LENGTH})
        starts = np.flatnonzero(documents[:-1] == documents[1:])
        pairs, counts = np.unique(ids[starts] * len(words) + ids[starts + 1], return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[: min((counts > 1).sum(), _MOST_PAIRS)]
        return cls(attr, words, num_topic_words, stems, pairs[np.sort(commonest)])

    def store(self, archive: Archive) -> None:
        """Add what the model's own archive, which holds the topic words, does not."""
        other_words = self.words[self.num_topic_words :]
        archive.header.update(attr=self.attr, other_words=other_words, stems=self.stems)
        archive.arrays["pairs"] = self.pairs

    @classmethod
    def restore(cls, archive: Archive) -> Self:
        topic_words = archive.strings("words")
        table = cls(
            one_of("attr", archive.header["attr"], ATTRS),
            topic_words + archive.strings("other_words"),
            len(topic_words),
            archive.strings("stems"),
            archive.array("pairs", np.int64, None),
        )
        if len(table) != len(archive.arrays["embeddings"]) or (np.diff(table.pairs) <= 0).any():
            raise ValueError("its features do not match its embeddings")
        return table

    def bags(self, tokens: TokenKeys) -> PackedCorpus:
        found = self.find(tokens)
        cells = tokens.documents()[found.first_tokens] * len(self) + found.features
        cells, counts = np.unique(cells, return_counts=True)
        offsets = np.searchsorted(cells, np.arange(len(tokens.offsets)) * len(self))
        features = (cells % len(self)).astype(np.int32)
        return PackedCorpus(offsets, features, counts.astype(np.float32), len(self))

    def find(self, tokens: TokenKeys) -> Occurrences:
        sorted_keys, words_by_key = self._word_index
        words = words_by_key[_places(sorted_keys, tokens.keys)]
        stems, unknown = self._stems_of_words[words], np.flatnonzero(words < 0)
        if self.stems and len(unknown):
            keys, of_token = np.unique(tokens.keys[unknown], return_inverse=True)
            found = [self._stem_of(tokens.text_of(key)) for key in keys.tolist()]
            stems[unknown] = np.array(found)[of_token]

        follows = np.ones(len(words) + 1, bool)
        follows[tokens.offsets] = False
        starts = np.flatnonzero(follows[1:-1] & (words[:-1] >= 0) & (words[1:] >= 0))
        pairs = _places(self.pairs, words[starts] * len(self.words) + words[starts + 1])
        starts, pairs = starts[pairs >= 0], pairs[pairs >= 0] + len(self.words) + len(self.stems)

        known, stemmed = np.flatnonzero(words >= 0), np.flatnonzero(stems >= 0)
        return Occurrences(
            np.concatenate([words[known], stems[stemmed], pairs]),
            np.concatenate([known, stemmed, starts]),
            np.concatenate([known, stemmed, starts + 1]),
        )

    # The two arrays below end in -1, so that looking up -1 (not found) gives -1.

    @cached_property
    def _word_index(self) -> tuple[np.ndarray, Longs]:
        """The words' string ids in rising order, and which word each is."""
        keys = np.array([get_string_id(word) for word in self.words], np.uint64)
        order = np.argsort(keys)
        return keys[order], np.append(order, -1)

    @cached_property
    def _stems_of_words(self) -> Longs:
        return np.array([*map(self._stem_of, self.words), -1], np.int64)

    @cached_property
    def _stem_features(self) -> dict[str, int]:
        return {stem: feature for feature, stem in enumerate(self.stems, len(self.words))}

    def _stem_of(self, word: str) -> int:
        return self._stem_features.get(word[:STEM_LENGTH], -1)


def _places(sorted_keys: np.ndarray, keys: np.ndarray) -> Longs:
    """Where each key is in `sorted_keys`, or -1."""
    places = np.empty(len(keys), np.int64)
    kernels.active.find_keys(sorted_keys.view(np.uint64), keys.view(np.uint64), places)
    return places


def _is_content(word: str, stop_words: Collection[str]) -> bool:
    return any(map(str.isalpha, word)) and word.lower() not in stop_words


def _document_frequencies(ids: np.ndarray, documents: Longs, num_words: int) -> np.ndarray:
    cells = np.sort(documents * num_words + ids)
    return np.bincount(cells[np.diff(cells, prepend=-1) > 0] % num_words, minlength=num_words)
