"""The inflections of a word, folded into the form that the texts use most."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from typing import Any, Self

from Stemmer import Stemmer

_STEMMERS = {"nb": "no", "nn": "no"}
_ENGLISH_ENDING = re.compile(r"(?:ie[sd]?|y(?:ing|ed|s)?|e[sd]?|ings?|s)$")


@cache
def has_stemmer(lang: str) -> bool:
    try:
        return bool(Stemmer(_STEMMERS.get(lang, lang), 0))
    except KeyError:
        return False


def stems(words: Sequence[str], lang: str) -> list[str]:
    """Return Snowball's stems, which only the inflections of one word should share."""
    # A stemmer is quick to make, and two threads may not share one.
    found: list[str] = Stemmer(_STEMMERS.get(lang, lang), 0).stemWords(words)
    if lang != "en":
        return found
    pairs = zip(words, found, strict=True)
    return [stem if len(word) - len(stem) < 2 else _uninflected(word, stem) for word, stem in pairs]


def _uninflected(word: str, stem: str) -> str:
    """Snowball cuts derivations too, which would join "customer" with "custom"."""
    base = word[:-4] + _without_ending(word[-4:])
    base = base[:-1] if base[-1:] == base[-2:-1] else base
    return stem if len(base) <= len(stem) else base


@lru_cache(2**12)
def _without_ending(letters: str) -> str:
    return _ENGLISH_ENDING.sub("", letters)


@dataclass(frozen=True)
class Forms:
    """Knows the forms that are shown. Any other word with the stem of one of them becomes it."""

    shown: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Each form, with its language."""
    fixed: frozenset[str] = frozenset()
    """Stop words that share a stem with a form, as "call" does with "calls", and stay apart."""
    phrases: tuple[str, ...] = ()
    """As they are shown, which need not be in the forms of their words: "waiting time"."""

    def fold(self, words: Sequence[str]) -> list[str]:
        folded = list(words)
        rest = [at for at, w in enumerate(words) if w not in self.shown and w not in self.fixed]
        if not rest:
            return folded
        for lang, by_stem in reversed(self._by_stem.items()):  # the first language wins
            for at, stem in zip(rest, stems([words[at] for at in rest], lang), strict=True):
                folded[at] = by_stem.get(stem, folded[at])
        return folded

    def term(self, words: Sequence[str]) -> str:
        """Spell a word or a phrase as it is shown. An unknown one stays as it is."""
        folded = " ".join(self.fold(words))
        return folded if len(words) == 1 else self._by_words.get(folded, " ".join(words))

    def extended(self, words: Mapping[str, Sequence[str]], stop_words: Collection[str]) -> Self:
        """Add a form for each new stem among each language's `words`, commonest first."""
        shown, by_stem = dict(self.shown), {k: dict(own) for k, own in self._by_stem.items()}
        for lang, own in words.items():
            taken = by_stem.setdefault(lang, {})
            for word, stem in zip(own, stems(own, lang), strict=True):
                if taken.setdefault(stem, word) == word:
                    shown.setdefault(word, lang)
        grown = replace(self, shown=shown, fixed=self.fixed.union(stop_words))
        vars(grown)["_by_stem"] = by_stem  # to spare stemming every form again
        return grown

    def only(self, terms: Iterable[str]) -> Self:
        """Keep the forms that these words and phrases need."""
        terms, fixed = sorted(set(terms)), sorted(self.fixed)
        wanted = set(self.fold(" ".join(terms).split()))
        shown = {word: lang for word, lang in self.shown.items() if word in wanted}
        pairs = zip(fixed, type(self)(shown).fold(fixed), strict=True)
        apart = frozenset(word for word, form in pairs if form != word)
        return type(self)(shown, apart, tuple(term for term in terms if shown and " " in term))

    def to_json(self) -> dict[str, Any]:
        return {"shown": self.shown, "fixed": sorted(self.fixed), "phrases": self.phrases}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(dict(saved["shown"]), frozenset(saved["fixed"]), tuple(saved["phrases"]))

    @cached_property
    def _by_words(self) -> dict[str, str]:
        return {" ".join(self.fold(phrase.split())): phrase for phrase in self.phrases}

    @cached_property
    def _by_stem(self) -> dict[str, dict[str, str]]:
        by_stem = {}
        for lang in dict.fromkeys(self.shown.values()):
            own = [word for word, its in self.shown.items() if its == lang]
            by_stem[lang] = dict(zip(stems(own, lang), own, strict=True))
        return by_stem
