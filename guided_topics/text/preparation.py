"""Which words count: the choices that a person makes, and what they come to on their texts."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from guided_topics.core.checks import number, whole_number
from guided_topics.core.messages import InputError, counted, warn
from guided_topics.core.terminal import progress_bar

from .stream import Stream
from .words import Splitter, is_word

# Even titles, which drop most stop words, keep these.
_JOINING_WORDS = frozenset(["and", "for", "of", "the", "with"])


@dataclass(frozen=True)
class TextOptions:
    lang: str = "en"
    stop_words: Sequence[str] = ()
    """Beside the language's own."""
    min_df: int | None = None
    max_df: float | None = None
    phrases: bool = False
    lemmas: str | None = None

    def __post_init__(self) -> None:
        if self.min_df is not None:
            whole_number("--min-df", self.min_df, 1)
        if self.max_df is not None:
            number("--max-df, a share of the documents,", self.max_df, 0, 1)

    def splitter(self) -> Splitter:
        is_folder = self.lemmas and Path(self.lemmas).is_dir()
        lemmas = str(Path(str(self.lemmas)).resolve()) if is_folder else self.lemmas
        return Splitter(self.lang.lower(), lemmas)

    def bounds(self, documents: int) -> tuple[int, int]:
        """In how few and how many documents a word may be. Small corpora have none to spare."""
        least = self.min_df or (1 if documents < 100 else 2 if documents < 2000 else 5)
        share = (1 if documents < 100 else 0.5) if self.max_df is None else self.max_df
        return least, int(share * documents + 1e-9)


@dataclass(frozen=True, repr=False)
class Preparation:
    """Turns any text into counts over the vocabulary that was fitted."""

    splitter: Splitter
    phrases: list[tuple[str, str]]
    vocabulary: list[str]

    @classmethod
    def learn(
        cls,
        texts: Sequence[str],
        options: TextOptions,
        keep: Iterable[str] = (),
        progress: bool | None = None,
    ) -> tuple[Self, csr_array]:
        """Return the texts' counts too. Words and pairs in `keep` stay if any text has them."""
        splitter = options.splitter()
        stop_words = splitter.stop_words(options.stop_words)
        stream = Stream.of(with_progress(splitter.split(texts), len(texts), "Preparing", progress))
        phrases, vocabulary, counts = choose_words(stream, stop_words, options, set(keep))
        return cls(splitter, phrases, vocabulary), counts

    def counts(self, texts: Iterable[str]) -> csr_array:
        """Texts × vocabulary."""
        return self._stream(texts).counts(self.vocabulary)

    def words(self, texts: Iterable[str]) -> list[list[str]]:
        """Each text's known words in order, as coherence over a sliding window needs them."""
        stream, known = self._stream(texts), set(self.vocabulary)
        parts = np.split(stream.tokens, np.flatnonzero(stream.tokens == 0) + 1)[:-1]
        return [[w for at in part.tolist() if (w := stream.lexicon[at]) in known] for part in parts]

    def _stream(self, texts: Iterable[str]) -> Stream:
        return Stream.of(self.splitter.split(texts)).joining(self.phrases)

    def to_json(self) -> dict[str, Any]:
        splitter = {"lang": self.splitter.lang, "lemmas": self.splitter.lemmas}
        return {**splitter, "phrases": self.phrases, "vocabulary": self.vocabulary}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        phrases = [(first, second) for first, second in saved["phrases"]]
        return cls(Splitter(saved["lang"], saved["lemmas"]), phrases, list(saved["vocabulary"]))


def choose_words(
    stream: Stream, stop_words: Collection[str], options: TextOptions, keep: Collection[str] = ()
) -> tuple[list[tuple[str, str]], list[str], csr_array]:
    """The phrases, the vocabulary, and the texts' counts over it."""
    is_stop = np.array([word in stop_words for word in stream.lexicon])
    is_content = np.array(list(map(is_word, stream.lexicon))) & ~is_stop
    if options.lang == "en":
        _check_english(stream, is_stop, is_content)
    phrases = stream.phrases(is_content) if options.phrases else []
    wanted = [(pair[0], pair[1]) for pair in map(str.split, keep) if len(pair) == 2]
    phrases = sorted({*phrases, *wanted})
    stream = stream.joining(phrases)

    words = sorted(w for w in stream.lexicon if w in keep or (is_word(w) and w not in stop_words))
    counts = stream.counts(words)
    spread = np.bincount(counts.indices, minlength=len(words))
    least, most = options.bounds(counts.shape[0])
    forced = np.array([word in keep for word in words], bool) & (spread > 0)
    chosen = np.flatnonzero(forced | (least <= spread) & (spread <= most))
    if not words:
        raise InputError(
            "The texts hold nothing but numbers, punctuation and stop words. Check --text-column."
        )
    if len(chosen) < 2:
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


def _check_english(stream: Stream, is_stop: np.ndarray, is_content: np.ndarray) -> None:
    """About half of English prose is stop words, and far less of other languages' matches them."""
    uses = np.bincount(stream.tokens, minlength=1)
    stop, content = uses[is_stop].sum(), uses[is_content].sum()
    joining = uses[[word in _JOINING_WORDS for word in stream.lexicon]].sum()
    if content > 1000 and stop < 0.2 * (stop + content) and joining < 0.05 * (stop + content):
        warn("Few of these words are English stop words. For another language, pass --lang.")
