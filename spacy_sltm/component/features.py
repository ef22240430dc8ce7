"""Docs as bags of features, each of which points back to the tokens that it came from.

Ids run through the topic words, then the other words, then words' first letters, then pairs of
neighbouring words. Only the topic words are public.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from spacy.attrs import IDS
from spacy.strings import get_string_id
from spacy.tokens import Doc

from guided_topics import kernels
from guided_topics.core.corpus import PackedCorpus, concatenate, select_rows
from guided_topics.kernels.arrays import Ids, Longs
from spacy_sltm.core.storage import Archive

STEM_LENGTH = 4
_TOKENS_PER_CHUNK = 2**19
# Pipelines get shared, so no address, and no number that might identify someone, is a feature.
_PRIVATE = re.compile(r".@.|://|www\.|\d(?:\D*\d){4}")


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

    def take(self, rows: np.ndarray) -> "TokenKeys":
        offsets, positions = select_rows(self.offsets, rows)
        return TokenKeys(self.keys[positions], offsets, self.stores)

    def documents(self) -> Longs:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def are_followed(self) -> np.ndarray:
        """For each token but the last, whether the next is in the same document."""
        follows = np.ones(len(self.keys) + 1, bool)
        follows[self.offsets] = False
        return follows[1:-1]

    def chunks(self, size: int = _TOKENS_PER_CHUNK) -> Iterator["TokenKeys"]:
        """Views of whole documents, small enough that the work on one needs little memory."""
        starts = np.searchsorted(self.offsets, range(0, max(len(self.keys), 1), size))
        for start, stop in pairwise([*np.unique(starts), len(self.offsets) - 1]):
            offsets = self.offsets[start : stop + 1]
            yield TokenKeys(self.keys[offsets[0] : offsets[-1]], offsets - offsets[0], self.stores)

    def texts_of(self, keys: np.ndarray) -> list[str]:
        texts = [""] * len(keys)
        for store in self.stores:
            for at, key in enumerate(keys.tolist()):
                if not texts[at] and key in store:
                    texts[at] = store[key]
        return texts


@dataclass(frozen=True)
class FeatureTable:
    words: list[str]
    num_topic_words: int
    stems: list[str]
    pairs: Longs
    """First word × number of words + second word, in rising order."""

    def __len__(self) -> int:
        return self._first_pair + len(self.pairs)

    @cached_property
    def _first_pair(self) -> int:
        return len(self.words) + len(self.stems)

    def store(self, archive: Archive) -> None:
        """Add what the model's own archive, which holds the topic words, does not."""
        other_words = self.words[self.num_topic_words :]
        archive.header.update(other_words=other_words, stems=self.stems)
        archive.arrays["pairs"] = self.pairs

    @classmethod
    def restore(cls, archive: Archive) -> Self:
        topic_words = archive.strings("words")
        table = cls(
            topic_words + archive.strings("other_words"),
            len(topic_words),
            archive.strings("stems"),
            archive.array("pairs", np.int64, None),
        )
        if len(table) != len(archive.arrays["embeddings"]) or (np.diff(table.pairs) <= 0).any():
            raise ValueError("its features do not match its embeddings")
        return table

    def bags(self, tokens: TokenKeys) -> PackedCorpus:
        if len(tokens.keys) <= _TOKENS_PER_CHUNK:
            return self._bags(tokens)
        return concatenate([self._bags(part) for part in tokens.chunks()])

    def _bags(self, tokens: TokenKeys) -> PackedCorpus:
        bags = self._finder.bags(tokens.keys, tokens.offsets, tokens.stores)
        return PackedCorpus(*bags, len(self))

    def find(self, tokens: TokenKeys) -> Ids:
        """For one document, three rows: each token's word, stem, and pair with the next; or -1."""
        return self._finder.find(tokens.keys, tokens.stores)

    @cached_property
    def _finder(self) -> "kernels.active.FeatureFinder":
        keys = np.fromiter(map(get_string_id, self.words), np.uint64)
        stems = {stem: feature for feature, stem in enumerate(self.stems, len(self.words))}
        return kernels.active.FeatureFinder(
            self.words, keys, stems, STEM_LENGTH, self.pairs, self._first_pair
        )


def is_private(word: str) -> bool:
    """Whether it is a mail or web address, or has five digits or more."""
    return not word.isalpha() and _PRIVATE.search(word) is not None
