"""Which words count: the choices that a person makes, and what they come to on their texts."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from guided_topics.core.checks import number, whole_number
from guided_topics.core.messages import InputError, counted, listed, warn
from guided_topics.core.terminal import progress_bar

from .boilerplate import Boilerplate
from .languages import joined_codes
from .misfits import check_language, with_other_languages
from .spelling import is_word
from .stream import Stream, columns_of
from .words import RULE, Splitter

Phrase = tuple[str, ...]

_LONGEST_ABSENT_PHRASE = 3
_PROGRESS_STEP = 16  # a step of the bar takes as long as a short text does


@dataclass(frozen=True)
class TextOptions:
    lang: Any = "en"
    """One language's code, or several in a list or between commas."""
    stop_words: Sequence[str] = ()
    """Beside the language's own."""
    min_df: int | None = None
    max_df: float | None = None
    phrases: bool = False
    lemmas: str | None = None
    rule: int = RULE
    keep_boilerplate: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "lang", joined_codes(self.lang))
        if self.min_df is not None:
            whole_number("--min-df", self.min_df, 1)
        if self.max_df is not None:
            number("--max-df, a share of the documents,", self.max_df, 0, 1)

    def splitter(self, texts: Sequence[str] = ()) -> Splitter:
        """Make the rule for words, which knows the boilerplate of `texts` and no forms yet."""
        is_folder = self.lemmas and Path(self.lemmas).is_dir()
        lemmas = str(Path(str(self.lemmas)).resolve()) if is_folder else self.lemmas
        boilerplate = None if self.keep_boilerplate or self.rule < 3 else Boilerplate.learn(texts)
        return Splitter(self.lang, lemmas, self.rule, boilerplate=boilerplate)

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
        splitter = self.splitter
        return replace(choices, lang=splitter.lang, lemmas=splitter.lemmas, rule=splitter.rule)

    @classmethod
    def learn(
        cls,
        texts: Sequence[str],
        options: TextOptions,
        keep: Iterable[str] = (),
        progress: bool | None = None,
        said: Callable[[list[str]], list[str]] = list,
    ) -> tuple[Self, csr_array]:
        """Return the texts' counts too. Terms in `keep` stay if any text has them.

        `said` is given the texts without their boilerplate, and may blank some.
        """
        splitter = options.splitter(texts)
        messages = said(splitter.messages(texts, report=True))
        unfolded = splitter.stream(with_progress(messages, len(messages), "Preparing", progress))
        if options.rule > 2 and not options.lemmas:
            lang = with_other_languages(unfolded, options.lang, splitter.stop_words())
            if lang != options.lang:
                options, splitter = replace(options, lang=lang), replace(splitter, lang=lang)
                unfolded = splitter.stream(messages)
        options = replace(options, stop_words=_stop_entries(options.stop_words, splitter, texts))
        splitter = splitter.learn_forms(unfolded, keep := set(keep))
        keep = {splitter.forms.term(term.split()) for term in keep}
        stop_words = _stop_terms(splitter, options, unfolded)
        stream = splitter.folded(unfolded)

        is_stop = np.array([word in stop_words for word in stream.lexicon])
        is_content = np.array(list(map(is_word, stream.lexicon))) & ~is_stop
        if options.rule > 1:
            check_language(stream, options.lang, is_stop, is_content)
        pairs = stream.phrases(is_content) if options.phrases else []
        learned = _commonest_spellings(pairs, stream, unfolded) if splitter.stemmed else pairs
        learned = list(filter(None, learned))
        phrases = _with_named(learned, [*keep, *stop_words], splitter)
        stream = _joining(stream, phrases, splitter)
        vocabulary, counts = _choose_words(stream, stop_words, options, keep)
        return cls(splitter, phrases, vocabulary, options)._trimmed(), counts

    def extended(
        self,
        fitted: Sequence[str],
        more: Sequence[str],
        keep: Iterable[str] = (),
        unfolded: Stream | None = None,
    ) -> tuple[Self, csr_array]:
        """Add the words that `more` texts bring, after the others, and count all the texts.

        Terms in `keep` join if any text has them. `spelled` then gives their spelling.
        Pass the `unfolded` tokens of all the texts' messages, if they are at hand.
        """
        options, unfolded = self.options, unfolded or self._unfolded([*fitted, *more])
        splitter = self.splitter.learn_forms(unfolded)
        keep = {splitter.forms.term(term.split()) for term in keep}
        phrases = _with_named(self.phrases, keep, splitter)
        stream = _joining(splitter.folded(unfolded), phrases, splitter)
        stop_words = _stop_terms(splitter, options, unfolded)
        brought = stream.take(np.arange(len(fitted), len(fitted) + len(more)))
        words = sorted(set(_candidates(brought, stop_words, keep, 1)).difference(self.vocabulary))
        counts = stream.counts(words)
        # What the fitted texts had often enough, and yet was left out, was left out by choice.
        is_new = ~_are_chosen(counts[: len(fitted)], words, options, ())
        is_new |= np.array([word in keep for word in words], bool)
        chosen = np.flatnonzero(_are_chosen(counts, words, options, keep) & is_new)
        vocabulary = self.vocabulary + [words[at] for at in chosen]
        grown = replace(self, splitter=splitter, phrases=phrases, vocabulary=vocabulary)
        return grown._trimmed(), stream.counts(vocabulary)

    def without(
        self, words: Iterable[str], texts: Sequence[str], counts: csr_array
    ) -> tuple[Self, csr_array]:
        """Make stop words of `words`, and drop their inflections and the phrases that hold them.

        Also return what becomes of the `counts` of `texts`.
        """
        words, splitter = list(words), self.splitter

        def padded(term: str) -> str:
            return f" {' '.join(splitter.forms.fold(term.split()))} "

        terms = splitter.terms(splitter.with_wildcards(words, self.vocabulary))
        hidden = list(map(padded, terms))
        stays = [not any(part in term for part in hidden) for term in map(padded, self.vocabulary)]
        left = replace(
            self,
            phrases=_with_named(self.phrases, terms, splitter),
            vocabulary=list(compress(self.vocabulary, stays)),
            choices=replace(self.options, stop_words=[*self.options.stop_words, *words]),
        )
        # A new phrase takes its words out of their own counts.
        is_joined_alike = set(left.phrases) == set(self.phrases)
        return left, counts[:, np.flatnonzero(stays)] if is_joined_alike else left.counts(texts)

    def restricted(self, texts: Sequence[str]) -> tuple[Self, csr_array, np.ndarray]:
        """Forget all that `texts` do not have, so that nothing is left of any other text.

        Also return their counts, and the old column of each term that is left. A term whose
        spelling no text has any more takes the commonest one that is left.
        """
        splitter, forms, unfolded = self.splitter, self.splitter.forms, self._unfolded(texts)
        stream, uses = splitter.folded(unfolded), unfolded.uses()
        spellings: dict[str, str] = {}
        for at, form in sorted(enumerate(forms.fold(unfolded.lexicon)), key=lambda p: -uses[p[0]]):
            if form not in spellings or form == unfolded.lexicon[at]:
                spellings[form] = unfolded.lexicon[at]
        folded = [forms.fold(phrase) for phrase in self.phrases]
        found = _commonest_spellings(folded, stream, unfolded, self.phrases)
        spellings |= {
            " ".join(o): " ".join(n) for o, n in zip(self.phrases, found, strict=True) if n
        }

        counts = _joining(stream, self.phrases, splitter).counts(self.vocabulary)
        columns = np.flatnonzero(counts.sum(axis=0))
        shown = {spellings[word]: lang for word, lang in forms.shown.items() if word in spellings}
        splitter = replace(
            splitter,
            forms=replace(forms, shown=shown),
            boilerplate=splitter.boilerplate and splitter.boilerplate.restricted(texts),
        )
        vocabulary = [spellings[self.vocabulary[at]] for at in columns]
        left = type(self)(splitter, list(filter(None, found)), vocabulary, self.choices)
        return left._trimmed(), counts[:, columns], columns

    def spelled(self, terms: Iterable[str]) -> list[str]:
        """Spell terms as the vocabulary does, from any of their inflections, once each."""
        return list(dict.fromkeys(self.splitter.forms.term(term.split()) for term in terms))

    def messages(self, texts: Iterable[str]) -> list[str]:
        """Return the texts as the models and the encoder should see them: without boilerplate."""
        return self.splitter.messages(texts)

    def counts(self, texts: Iterable[str]) -> csr_array:
        """Texts × vocabulary."""
        return self._stream(texts).counts(self._columns)

    def words(self, texts: Iterable[str]) -> list[list[str]]:
        """Each text's known words in order, as coherence over a sliding window needs them."""
        stream, known = self._stream(texts), self._columns
        parts = np.split(stream.tokens, np.flatnonzero(stream.tokens == 0) + 1)[:-1]
        return [[w for at in part.tolist() if (w := stream.lexicon[at]) in known] for part in parts]

    @cached_property
    def _columns(self) -> dict[str, int]:
        return columns_of(self.vocabulary)

    def _stream(self, texts: Iterable[str]) -> Stream:
        return _joining(self.splitter.stream(self.messages(texts)), self.phrases, self.splitter)

    def _unfolded(self, texts: Iterable[str]) -> Stream:
        return self.splitter.unfolded().stream(self.messages(texts))

    def _trimmed(self) -> Self:
        """Forget the forms of the words that were left out."""
        forms = self.splitter.forms.only([*self.vocabulary, *map(" ".join, self.phrases)])
        return replace(self, splitter=self.splitter.with_forms(forms))

    def to_json(self) -> dict[str, Any]:
        choices = self.choices and asdict(self.choices)
        learned = {"phrases": self.phrases, "vocabulary": self.vocabulary, "choices": choices}
        return self.splitter.to_json() | learned

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        splitter = Splitter.from_json(saved)
        choices = TextOptions(**saved["choices"]) if saved.get("choices") else None
        return cls(splitter, list(map(tuple, saved["phrases"])), list(saved["vocabulary"]), choices)


def _choose_words(
    stream: Stream, stop_words: Collection[str], options: TextOptions, keep: Collection[str]
) -> tuple[list[str], csr_array]:
    """Return the vocabulary, and the texts' counts over it."""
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
    return [words[at] for at in chosen], counts[:, chosen]


def with_progress(items: Iterable[Any], total: int, task: str, show: bool | None) -> Iterable[Any]:
    with progress_bar(total, "text", show) as bar:
        bar.set_description_str(task, refresh=False)
        done = 0
        for done, item in enumerate(items, 1):
            yield item
            if not done % _PROGRESS_STEP:
                bar.update(_PROGRESS_STEP)
        bar.update(done % _PROGRESS_STEP)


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


def _with_named(
    phrases: Iterable[Phrase], terms: Iterable[str], splitter: Splitter
) -> list[Phrase]:
    """Add the phrases among a person's terms, and drop pairs that would take their first words."""
    fold = splitter.forms.fold
    named = {
        tuple(fold(term.split())): tuple(term.split()) for term in sorted(terms) if " " in term
    }
    firsts = {words[0] for words in named}
    kept = {words: own for own in phrases if (words := tuple(fold(own)))[-1] not in firsts}
    return sorted((kept | named).values())


def _joining(stream: Stream, phrases: Sequence[Phrase], splitter: Splitter) -> Stream:
    return stream.joining(list(map(splitter.forms.fold, phrases)), list(map(" ".join, phrases)))


def _commonest_spellings(
    phrases: Sequence[Sequence[str]],
    stream: Stream,
    unfolded: Stream,
    present: Sequence[Phrase] = (),
) -> list[Phrase]:
    """Spell each folded phrase as in `present` if any text does, and else as most do.

    A phrase that no text has becomes ().
    """
    uses: list[Counter[Phrase]] = [Counter() for _ in phrases]
    for start, size, at in stream.find(phrases).T.tolist():
        words = unfolded.tokens[start : start + size].tolist()
        uses[at][tuple(map(unfolded.lexicon.__getitem__, words))] += 1
    return [
        present[at] if present and present[at] in own else max(own, key=own.__getitem__, default=())
        for at, own in enumerate(uses)
    ]


def _stop_terms(splitter: Splitter, options: TextOptions, unfolded: Stream) -> set[str]:
    return splitter.stop_words(splitter.with_wildcards(options.stop_words, unfolded.lexicon))


def _stop_entries(entries: Sequence[str], splitter: Splitter, texts: Sequence[str]) -> list[str]:
    """An entry that no text has is a list of words, if it is long or the only one."""
    spaced = {
        entry: terms[0] for entry in entries if " " in entry and (terms := splitter.terms([entry]))
    }
    if not spaced:
        return list(entries)
    joined = splitter.stream(texts).joining(
        [term.split() for term in spaced.values() if " " in term]
    )
    used = {joined.lexicon[at] for at in np.flatnonzero(joined.uses())}
    absent = [entry for entry, term in spaced.items() if term not in used]
    lists = {e for e in absent if len(entries) == 1 or len(e.split()) > _LONGEST_ABSENT_PHRASE}
    if phrases := [entry for entry in absent if entry not in lists]:
        warn(
            f"No text has these stop phrases: {listed(phrases)}. To leave out each of their "
            "words, put commas between them."
        )
    return [part for entry in entries for part in (entry.split() if entry in lists else [entry])]
