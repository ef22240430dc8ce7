"""Which words count: the choices that a person makes, and what they come to on their texts."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from guided_topics.core.checks import number, whole_number
from guided_topics.core.messages import InputError, counted, listed, warn
from guided_topics.core.terminal import progress_bar

from .misfits import check_language
from .spelling import is_word
from .stream import Stream
from .words import Splitter

Phrase = tuple[str, ...]

_LONGEST_ABSENT_PHRASE = 3


@dataclass(frozen=True)
class TextOptions:
    lang: str = "en"
    stop_words: Sequence[str] = ()
    """Beside the language's own."""
    min_df: int | None = None
    max_df: float | None = None
    phrases: bool = False
    lemmas: str | None = None
    rule: int = 2

    def __post_init__(self) -> None:
        if self.min_df is not None:
            whole_number("--min-df", self.min_df, 1)
        if self.max_df is not None:
            number("--max-df, a share of the documents,", self.max_df, 0, 1)

    def splitter(self) -> Splitter:
        is_folder = self.lemmas and Path(self.lemmas).is_dir()
        lemmas = str(Path(str(self.lemmas)).resolve()) if is_folder else self.lemmas
        return Splitter(self.lang.lower(), lemmas, self.rule)

    def bounds(self, documents: int) -> tuple[int, int]:
        """In how few and how many documents a word may be. Small corpora have none to spare."""
        least = self.min_df or (1 if documents < 100 else 2 if documents < 2000 else 5)
        share = (1 if documents < 100 else 0.5) if self.max_df is None else self.max_df
        return least, int(share * documents + 1e-9)


@dataclass(frozen=True, repr=False)
class Preparation:
    """Turns any text into counts over the vocabulary that was fitted."""

    splitter: Splitter
    phrases: list[Phrase]
    vocabulary: list[str]
    choices: TextOptions | None = None
    """The first release did not record them."""

    @property
    def options(self) -> TextOptions:
        """Those that learn the same words from the same texts, as far as they are known."""
        choices = self.choices or TextOptions(phrases=bool(self.phrases))
        return replace(choices, **asdict(self.splitter))

    @classmethod
    def learn(
        cls,
        texts: Sequence[str],
        options: TextOptions,
        keep: Iterable[str] = (),
        progress: bool | None = None,
    ) -> tuple[Self, csr_array]:
        """Return the texts' counts too. Terms in `keep` stay if any text has them."""
        splitter, keep = options.splitter(), set(keep)
        stream = splitter.stream(with_progress(texts, len(texts), "Preparing", progress))
        options = replace(options, stop_words=_stop_entries(options.stop_words, splitter, stream))
        stop_words = splitter.stop_words(options.stop_words)
        phrases, vocabulary, counts = choose_words(stream, stop_words, options, keep)
        return cls(splitter, phrases, vocabulary, options), counts

    def extended(
        self, fitted: Sequence[str], more: Sequence[str], keep: Iterable[str] = ()
    ) -> tuple[Self, csr_array]:
        """With the words that `more` texts bring, after those it has; and all the texts' counts.

        Terms in `keep` join if any text has them.
        """
        keep, options = set(keep), self.options
        phrases = _with_named(self.phrases, keep)
        stream = self.splitter.stream([*fitted, *more]).joining(phrases)
        stop_words = self.splitter.stop_words(options.stop_words)
        words = sorted(set(_candidates(stream, stop_words, keep)).difference(self.vocabulary))
        counts = stream.counts(words)
        # What the fitted texts had often enough, and yet was left out, was left out by choice.
        is_new = ~_are_chosen(counts[: len(fitted)], words, options, ())
        is_new |= np.array([word in keep for word in words], bool)
        chosen = np.flatnonzero(_are_chosen(counts, words, options, keep) & is_new)
        vocabulary = self.vocabulary + [words[at] for at in chosen]
        return replace(self, phrases=phrases, vocabulary=vocabulary), stream.counts(vocabulary)

    def without(
        self, words: Iterable[str], texts: Sequence[str]
    ) -> tuple[Self, csr_array, np.ndarray]:
        """Make stop words of `words`, and drop the terms that hold them.

        Also return the counts of `texts`, and the old column of each term that is left.
        """
        words = list(words)
        hidden = [f" {term} " for term in self.splitter.terms(words)]
        stays = [not any(part in f" {term} " for part in hidden) for term in self.vocabulary]
        choices = replace(self.options, stop_words=[*self.options.stop_words, *words])
        left = replace(self, vocabulary=list(compress(self.vocabulary, stays)), choices=choices)
        return left, left.counts(texts), np.flatnonzero(stays)

    def restricted(self, texts: Sequence[str]) -> tuple[Self, csr_array, np.ndarray]:
        """Forget all that `texts` do not have, so that nothing is left of any other text.

        Also return their counts, and the old column of each term that is left.
        """
        stream = self._stream(texts)
        used = set(compress(stream.lexicon, stream.uses()))
        stays = [term in used for term in self.vocabulary]
        phrases = [phrase for phrase in self.phrases if " ".join(phrase) in used]
        left = replace(self, phrases=phrases, vocabulary=list(compress(self.vocabulary, stays)))
        return left, stream.counts(left.vocabulary), np.flatnonzero(stays)

    def messages(self, texts: Iterable[str]) -> list[str]:
        """Return the texts as the models and the encoder should see them."""
        return list(texts)

    def counts(self, texts: Iterable[str]) -> csr_array:
        """Texts × vocabulary."""
        return self._stream(texts).counts(self.vocabulary)

    def words(self, texts: Iterable[str]) -> list[list[str]]:
        """Each text's known words in order, as coherence over a sliding window needs them."""
        stream, known = self._stream(texts), set(self.vocabulary)
        parts = np.split(stream.tokens, np.flatnonzero(stream.tokens == 0) + 1)[:-1]
        return [[w for at in part.tolist() if (w := stream.lexicon[at]) in known] for part in parts]

    def _stream(self, texts: Iterable[str]) -> Stream:
        return self.splitter.stream(texts).joining(self.phrases)

    def to_json(self) -> dict[str, Any]:
        choices = self.choices and asdict(self.choices)
        learned = {"phrases": self.phrases, "vocabulary": self.vocabulary, "choices": choices}
        return asdict(self.splitter) | learned

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        splitter = Splitter(saved["lang"], saved["lemmas"], saved.get("rule", 1))
        choices = TextOptions(**saved["choices"]) if saved.get("choices") else None
        return cls(splitter, list(map(tuple, saved["phrases"])), list(saved["vocabulary"]), choices)


def choose_words(
    stream: Stream, stop_words: Collection[str], options: TextOptions, keep: Collection[str] = ()
) -> tuple[list[Phrase], list[str], csr_array]:
    """The phrases, the vocabulary, and the texts' counts over it."""
    is_stop = np.array([word in stop_words for word in stream.lexicon])
    is_content = np.array(list(map(is_word, stream.lexicon))) & ~is_stop
    if options.rule > 1:
        check_language(stream, options.lang.lower(), is_stop, is_content)
    learned = stream.phrases(is_content) if options.phrases else []
    phrases = _with_named(learned, [*keep, *stop_words])
    stream = stream.joining(phrases)

    least = options.bounds(int(stream.uses()[0]))[0]
    words = _candidates(stream, stop_words, keep, least)
    if not (words or _candidates(stream, stop_words, keep)):
        raise InputError(
            "The texts hold nothing but numbers, punctuation and stop words. Check --text-column."
        )
    counts = stream.counts(words)
    chosen = np.flatnonzero(_are_chosen(counts, words, options, keep))
    if len(chosen) < 2:
        least, most = options.bounds(counts.shape[0])
        raise InputError(
            f"Fewer than two words are in at least {least:,} and at most {most:,} of the "
            f"{counted(counts.shape[0], 'document')}. Lower --min-df, or raise --max-df."
        )
    return phrases, [words[at] for at in chosen], counts[:, chosen]


def with_progress(items: Iterable[Any], total: int, task: str, show: bool | None) -> Iterable[Any]:
    with progress_bar(total, "text", show) as bar:
        bar.set_description_str(task, refresh=False)
        for item in items:
            yield item
            bar.update()


def _candidates(
    stream: Stream, stop_words: Collection[str], keep: Collection[str], least_uses: int = 0
) -> list[str]:
    common = compress(stream.lexicon, (stream.uses() >= least_uses).tolist())
    kept = set(keep).intersection(stream.lexicon) if keep else set()
    return sorted(kept.union(w for w in common if is_word(w) and w not in stop_words))


def _are_chosen(
    counts: csr_array, words: list[str], options: TextOptions, keep: Collection[str]
) -> np.ndarray:
    spread = np.bincount(counts.indices, minlength=len(words))
    least, most = options.bounds(counts.shape[0])
    forced = np.array([word in keep for word in words], bool) & (spread > 0)
    return forced | (least <= spread) & (spread <= most)


def _with_named(phrases: Iterable[Phrase], terms: Iterable[str]) -> list[Phrase]:
    """Add the phrases among a person's terms, and drop pairs that would take their first words."""
    named = {tuple(term.split()) for term in terms if " " in term}
    firsts = {phrase[0] for phrase in named}
    return sorted(named.union(phrase for phrase in phrases if phrase[-1] not in firsts))


def _stop_entries(entries: Sequence[str], splitter: Splitter, stream: Stream) -> list[str]:
    """An entry that no text has is a list of words, if it is long or the only one."""
    spaced = {
        entry: terms[0] for entry in entries if " " in entry and (terms := splitter.terms([entry]))
    }
    if not spaced:
        return list(entries)
    joined = stream.joining([term.split() for term in spaced.values() if " " in term])
    used = {joined.lexicon[at] for at in np.flatnonzero(joined.uses())}
    absent = [entry for entry, term in spaced.items() if term not in used]
    lists = {e for e in absent if len(entries) == 1 or len(e.split()) > _LONGEST_ABSENT_PHRASE}
    if phrases := [entry for entry in absent if entry not in lists]:
        warn(
            f"No text has these stop phrases: {listed(phrases)}. To leave out each of their "
            "words, put commas between them."
        )
    return [part for entry in entries for part in (entry.split() if entry in lists else [entry])]
