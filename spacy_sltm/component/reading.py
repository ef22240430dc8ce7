"""One pass over the texts of a fit, which keeps only the first few Docs."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from guided_topics.codes.names import Codes
from guided_topics.codes.scoring import CodeFrame
from guided_topics.core.messages import warn
from guided_topics.text.boilerplate import SAMPLE_CHARACTERS, SAMPLE_TEXTS
from guided_topics.text.spelling import words_among
from spacy_sltm.core.arguments import require_one_each
from spacy_sltm.core.labels.annotations import label_text

from .doc_model import Annotated
from .examples import cats_of
from .features import TokenKeys
from .sentences import SentenceReader
from .words import WordChoice, WordReader


@dataclass
class TrainingReader:
    """The first texts that it reads settle whether there are sentence vectors, and how wide."""

    choice: WordChoice
    sentences: SentenceReader
    readable: Callable[[Iterable[Doc], WordReader], Iterable[Doc]]
    _first: Annotated | None = None

    def read(
        self, docs: Iterable[Doc], annotations: list[Any], part: str = "", keep: bool = False
    ) -> Annotated:
        sources: list[Any] = []
        if not self.choice.is_settled:
            texts, docs = _first_texts(docs)
            self.choice = self.choice.settled(texts)

        def noted() -> Iterator[Doc]:
            for doc in docs:
                sources.append(self.sentences.source(doc))
                yield doc

        tokens = self.choice.reader.read(self.readable(noted(), self.choice.reader))
        return self._annotated(tokens, sources, annotations, part, keep)

    def read_texts(
        self, texts: list[str], tokenizer: Any, annotations: list[Any], part: str
    ) -> Annotated:
        self.choice = self.choice.settled(texts)
        tokens = self.choice.reader.read_texts(texts, tokenizer)
        sources = [None] * len(texts) if self.sentences.encoder is None else texts
        return self._annotated(tokens, sources, annotations, part, keep=False)

    def _annotated(
        self, tokens: TokenKeys, sources: list[Any], annotations: list[Any], part: str, keep: bool
    ) -> Annotated:
        require_one_each(len(sources), annotations, part)
        sources = self.choice.reader.messages(sources)
        if self._first is None:
            has_vectors = any(source is not None for source in sources)
            vectors = self.sentences.vectors(sources, None) if has_vectors else None
            self._first = Annotated(tokens, annotations, vectors)
            return self._first
        if (vectors := self._first.vectors) is not None:
            vectors = self.sentences.vectors(sources, vectors.shape[1], keep)
        return Annotated(tokens, annotations, vectors)

    def read_codes(
        self, codes: Codes, labels: Sequence[Any], words: list[str], train: Annotated, nlp: Language
    ) -> CodeFrame:
        """The codes in the order of `labels`, with their words read as the texts' were."""

        def split(phrase: str) -> list[str]:
            tokens = self.choice.reader.read(
                self.readable([nlp.make_doc(phrase)], self.choice.reader)
            )
            return words_among(filter(None, tokens.texts_of(tokens.keys)))

        entries = {label_text(name): own for name, own in codes.entries.items()}
        codes = replace(codes, entries=entries).including(labels)
        if codes.vectors is None and train.vectors is not None and self.sentences.encoder:
            vectors = self.sentences.vectors(codes.texts, train.vectors.shape[1])
            codes = replace(codes, vectors=vectors)
        if codes.vectors is None:
            warn(
                "The codes are matched by their words alone. An encoder would match them by "
                "meaning too, which is far more accurate; so would keywords after each name."
            )
        return codes.frame(labels, words, split)

    def read_examples(
        self, examples: Iterable[Example], labels: Collection[Any] | None, keep: bool = False
    ) -> Annotated:
        annotations: list[Any] = []

        def docs() -> Iterator[Doc]:
            for row, example in enumerate(examples):
                annotations.append(cats_of(example, row, labels))
                yield example.predicted

        return self.read(docs(), annotations, keep=keep)


def _first_texts(docs: Iterable[Doc]) -> tuple[list[str], Iterable[Doc]]:
    """Return the texts of the first Docs of a stream, and the whole stream again."""
    rest, first, texts, size = iter(docs), [], [], 0
    for doc in rest:
        first.append(doc)
        texts.append(doc.text)
        if (size := size + len(texts[-1])) >= SAMPLE_CHARACTERS or len(first) == SAMPLE_TEXTS:
            break
    return texts, chain(first, rest)
