"""The component that `spacy-sltm fit` puts before "sltm" for lemmas and first-release phrases."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from spacy.language import Language
from spacy.tokens import Doc, Token

_FILE_NAME = "phrases.json"


@Language.factory("sltm_terms", default_config={"lemmas": False})
def make_terms(nlp: Language, name: str, lemmas: bool) -> "Terms":
    return Terms(lemmas)


class Terms:
    """Puts lemmas and phrases in the tokens' norms: "credit card", then "+card".

    Merging the two would change people's tokens, and spaCy takes quadratic time for it.
    """

    def __init__(self, lemmas: bool) -> None:
        self.lemmas = lemmas
        self.phrases: set[tuple[str, ...]] = set()

    def __call__(self, doc: Doc) -> Doc:
        last: tuple[Token, str] | None = None
        for token in doc:
            token.norm_ = norm = ((self.lemmas and token.lemma_) or token.norm_).lower()
            if last and (last[1], norm) in self.phrases:
                last[0].norm_, token.norm_, last = f"{last[1]} {norm}", f"+{norm}", None
            elif norm.strip() not in ("", "-"):
                last = token, norm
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
