"""The component that `spacy-sltm fit` puts before "sltm" for --lemmas and --phrases."""

import json
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Self

from spacy.language import Language
from spacy.tokens import Doc

_FILE_NAME = "phrases.json"


@Language.factory("sltm_terms", default_config={"lemmas": False}, retokenizes=True)
def make_terms(nlp: Language, name: str, lemmas: bool) -> "Terms":
    return Terms(lemmas)


class Terms:
    """Puts lemmas in the tokens' norms, if asked to, and merges each phrase into one token."""

    def __init__(self, lemmas: bool) -> None:
        self.lemmas = lemmas
        self.phrases: set[tuple[str, ...]] = set()

    def __call__(self, doc: Doc) -> Doc:
        words = []
        for token in doc:
            token.norm_ = norm = ((self.lemmas and token.lemma_) or token.norm_).lower()
            if norm.strip() not in ("", "-"):
                words.append((token.i, norm))
        free = 0
        with doc.retokenize() as retokenizer:
            for (start, first), (end, second) in pairwise(words):
                if start >= free and (first, second) in self.phrases:
                    free = end + 1
                    retokenizer.merge(doc[start:free], {"NORM": f"{first} {second}"})
        return doc

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return json.dumps(sorted(self.phrases)).encode()

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        self.phrases = set(map(tuple, json.loads(data)))
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(exist_ok=True)
        Path(path, _FILE_NAME).write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self.from_bytes(Path(path, _FILE_NAME).read_bytes())
