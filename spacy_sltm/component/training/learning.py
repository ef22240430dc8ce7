"""Choose the words, stems and pairs that become features."""

from collections.abc import Callable, Iterable, Iterator
from itertools import compress

import numpy as np

from guided_topics import kernels
from spacy_sltm.component.features import STEM_LENGTH, FeatureTable, TokenKeys, is_private

# Keys, and how often each was met.
Tally = tuple[np.ndarray, np.ndarray]

_MOST_PAIRS, _TOKENS_AT_ONCE = 2**17, 2**21
# With fewer documents than this, a word found in only one may still be a topic word.
_FEW_DOCUMENTS = 50
_LINK_STEMS = ("http", "www.")


def learn_features(
    tokens: TokenKeys,
    allows: Callable[[list[str]], np.ndarray],
    words_only: bool,
    extra_words: Iterable[str] = (),
) -> FeatureTable:
    keys, frequencies = _document_frequencies(tokens, numbers := kernels.active.KeyTable())
    words = tokens.texts_of(keys)
    is_alphabetic = np.fromiter(map(str.isalpha, words), bool, len(words))
    others = [*compress(words, (~is_alphabetic).tolist())]  # only these need a closer look
    is_kept, has_digit = np.ones(len(words), bool), np.zeros(len(words), bool)
    is_kept[~is_alphabetic] = [not is_private(word) for word in others]
    has_digit[~is_alphabetic] = [any(map(str.isdigit, word)) for word in others]
    link_stems = {word[:STEM_LENGTH] for word in others if word.startswith(_LINK_STEMS)}
    frequencies, words = frequencies[is_kept], [*compress(words, is_kept.tolist())]
    can_be_topical = allows(words)
    is_topical = can_be_topical & (frequencies > 1)
    if len(tokens.offsets) <= _FEW_DOCUMENTS or not is_topical.any():
        is_topical = can_be_topical
    order = np.array(sorted(range(len(words)), key=words.__getitem__), np.int64)
    order = order[np.argsort(~is_topical[order], kind="stable")]
    words, words_by_number = [words[word] for word in order.tolist()], np.full(len(keys), -1)
    words_by_number[is_kept] = np.argsort(order)
    num_topic_words = int(is_topical.sum())
    if words_only:
        return FeatureTable(words[:num_topic_words], num_topic_words, [], np.empty(0, np.int64))

    stems = sorted({w[:STEM_LENGTH] for w in words if len(w) >= STEM_LENGTH} | link_stems)
    words += sorted(set(extra_words).difference(words))

    def pair_counts(part: TokenKeys) -> Tally:
        ids, is_number = words_by_number[own := numbers.number(part.keys)], has_digit[own]
        # Pairs of short numbers would spell out a long one that was typed in groups.
        can_pair = (ids[:-1] >= 0) & (ids[1:] >= 0) & ~(is_number[:-1] & is_number[1:])
        can_pair &= part.are_followed()
        return np.unique((ids[:-1] * len(words) + ids[1:])[can_pair], return_counts=True)

    pairs, counts = _summed(map(pair_counts, tokens.chunks(_TOKENS_AT_ONCE)))
    pairs, counts = pairs[counts > 1], counts[counts > 1]
    commonest = np.argsort(-counts, kind="stable")[:_MOST_PAIRS]
    return FeatureTable(words, num_topic_words, stems, pairs[np.sort(commonest)])


def _document_frequencies(tokens: TokenKeys, numbers: "kernels.active.KeyTable") -> Tally:
    """Return the distinct keys, in the order in which this numbers them."""
    keys: np.ndarray = np.empty(0, np.uint64)
    frequencies: np.ndarray = np.empty(0, np.int64)
    for part in tokens.chunks(_TOKENS_AT_ONCE):
        ids, size = numbers.number(part.keys), numbers.size
        keys, frequencies = (np.pad(own, (0, size - len(own))) for own in (keys, frequencies))
        keys[ids], cells = part.keys, np.sort(part.documents() * size + ids)
        frequencies += np.bincount(cells[np.diff(cells, prepend=-1) > 0] % size, minlength=size)
    return keys, frequencies


def _summed(tallies: Iterator[Tally]) -> Tally:
    """Merge tallies whose keys rise."""
    keys, counts = next(tallies)
    for more_keys, more_counts in tallies:
        gaps = keys.searchsorted(more_keys)
        is_new = np.append(keys, -1)[gaps] != more_keys
        counts[gaps[~is_new]] += more_counts[~is_new]
        keys = np.insert(keys, gaps[is_new], more_keys[is_new])
        counts = np.insert(counts, gaps[is_new], more_counts[is_new])
    return keys, counts
