"""A code frame as people give it: names, each with any description or keywords."""

import os
import re
import reprlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from guided_topics.core.messages import InputError, quoted
from guided_topics.kernels.arrays import Floats
from guided_topics.text.spelling import spelled, tokens_in, words_among

from .scoring import CodeFrame

CodesLike = str | os.PathLike[str] | Iterable[str] | Mapping[Any, str | Sequence[str] | None]

_BETWEEN_WORDS = re.compile(r"_|(?<=[a-z])(?<!\b[a-z])(?=[A-Z][a-z])")
_BETWEEN_ENTRIES = re.compile(r"[,;\n]")


def plain_words(text: str) -> list[str]:
    """For a model that has a vocabulary, and no tokenizer."""
    return words_among(tokens_in(spelled(text)))


@dataclass(frozen=True)
class Codes:
    entries: dict[Any, list[str]]
    """For each code, its keywords or the parts of its description."""
    vectors: Floats | None = None
    """A sentence vector for each of `texts`."""

    @classmethod
    def of(cls, given: "CodesLike | Codes", encoding: str | None = None) -> "Codes":
        """From a file, a list of names, or a mapping from names to descriptions."""
        if isinstance(given, Codes):
            return given
        if isinstance(given, str | os.PathLike):
            from guided_topics.files.guidance import read_codes  # spaCy must not load the readers

            pairs: Iterable[tuple[Any, Any]] = read_codes(given, encoding).items()
        elif hasattr(given, "items"):
            pairs = given.items()
        elif np.iterable(given):
            pairs = (_name_and_description(line) for line in given)
        else:
            raise TypeError(f"codes must be a list of names or a dict, not {reprlib.repr(given)}.")
        entries: dict[Any, list[str]] = {}
        for name, description in pairs:
            name = name.item() if isinstance(name, np.generic) else name
            if not (isinstance(name, int) or (isinstance(name, str) and name.strip())):
                raise InputError(f"A code needs a name, not {reprlib.repr(name)}.")
            entries.setdefault(name, []).extend(_entries_of(name, description))
        if len(entries) < 2:
            raise InputError(f"A code frame needs two codes or more, but has {len(entries)}.")
        return cls(entries)

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def texts(self) -> list[str]:
        """What an encoder should read for each code."""
        return [", ".join(self.phrases(name)) for name in self.entries]

    def phrases(self, name: Hashable) -> list[str]:
        """The code's name in words, unless it is only a number, and then its entries."""
        words, entries = _BETWEEN_WORDS.sub(" ", str(name)), self.entries.get(name, [])
        return [words, *entries] if any(map(str.isalpha, words)) or not entries else entries

    def including(self, labels: Iterable[Any]) -> Self:
        """With these labels as further codes, where they are new."""
        entries = {name: self.entries.get(name, []) for name in [*self.entries, *labels]}
        if self.vectors is None:
            return replace(self, entries=entries)
        vectors = np.pad(self.vectors, [(0, len(entries) - len(self)), (0, 0)])
        return replace(self, entries=entries, vectors=vectors)

    def frame(
        self,
        labels: Sequence[Any],
        vocabulary: Sequence[str],
        split: Callable[[str], list[str]] = plain_words,
    ) -> CodeFrame:
        """As arrays, in the order of `labels`. `split` finds words as the vocabulary has them."""
        codes = self.including(labels)
        rows = {name: row for row, name in enumerate(codes.entries)}
        vectors = None if codes.vectors is None else codes.vectors[[rows[name] for name in labels]]
        phrases = [list(map(split, codes.phrases(name))) for name in labels]
        return CodeFrame.of(phrases, vocabulary, vectors)


def _name_and_description(line: Any) -> tuple[Any, str | None]:
    """As in a file, a colon and a space part the two."""
    if not isinstance(line, str):
        return line, None
    name, _, description = line.partition(": ")
    return name.strip(), description


def _entries_of(name: Any, description: Any) -> list[str]:
    if description is None or (isinstance(description, float) and np.isnan(description)):
        return []
    parts = _BETWEEN_ENTRIES.split(description) if isinstance(description, str) else description
    if not (np.iterable(parts) and all(isinstance(part, str) for part in parts)):
        raise InputError(
            f"The code {quoted(str(name))} is described by {reprlib.repr(description)}. "
            "Give a text, or a list of keywords."
        )
    return [part.strip() for part in parts if part.strip()]
