"""The other components of a pipeline, which spaCy does not run before training this one."""

from collections.abc import Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

_BATCH_SIZE = 256
_SIGNS_OF_PROCESSING = "TAG", "DEP", "ENT_IOB"


class OtherPipes:
    def __init__(self, nlp: Language, component: object) -> None:
        pipes = [pipe for _, pipe in nlp.components]
        position = pipes.index(component) if component in pipes else len(pipes)
        self._earlier: list[Any] = pipes[:position]
        metas = [nlp.get_pipe_meta(name) for name in nlp.component_names]
        self._earlier_metas, self._metas = metas[:position], metas

    @property
    def score_cats(self) -> bool:
        return any("cats_score" in meta.default_score_weights for meta in self._metas)  # type: ignore[operator]

    @property
    def retokenize(self) -> bool:
        """Whether an earlier component merges or splits tokens."""
        return any(meta.retokenizes for meta in self._earlier_metas)

    def retokenized(self, docs: Iterable[Doc]) -> Iterable[Doc]:
        """Training texts with the tokens that they would have in the pipeline."""
        if not self.retokenize:
            return docs
        return (
            copy
            for batch in minibatch(docs, _BATCH_SIZE)
            for copy in self._completed(batch, list(map(_is_processed, batch)))
        )

    def with_lemmas(self, docs: Iterable[Doc]) -> Iterator[Doc]:
        """A token that nothing gives a lemma stands for itself."""
        lemmatizes = any("token.lemma" in meta.assigns for meta in self._earlier_metas)
        for batch in minibatch(docs, _BATCH_SIZE):
            are_whole = [doc.has_annotation("LEMMA", require_complete=True) for doc in batch]
            for doc, is_whole in zip(self._completed(batch, are_whole), are_whole, strict=True):
                if not (is_whole or lemmatizes or doc.has_annotation("LEMMA")):
                    raise ValueError(
                        "attr is 'LEMMA', but nothing before this component sets lemmas. "
                        "Put a lemmatizer before it, or use attr='LOWER'."
                    )
                for token in () if is_whole else doc:
                    token.lemma = token.lemma or token.lower
                yield doc

    def _completed(self, docs: list[Doc], are_ready: list[bool]) -> list[Doc]:
        """In place of each Doc that is not ready, a copy that went through the earlier pipes."""
        # Such a copy leaves out `user_data`, which need not be possible to copy.
        copies: Any = [
            doc[:].as_doc() for doc, is_ready in zip(docs, are_ready, strict=True) if not is_ready
        ]
        for pipe in self._earlier if copies else ():
            copies = pipe.pipe(copies) if hasattr(pipe, "pipe") else map(pipe, copies)
        copies = iter(copies)
        return [doc if ready else next(copies) for doc, ready in zip(docs, are_ready, strict=True)]


def _is_processed(doc: Doc) -> bool:
    return any(map(doc.has_annotation, _SIGNS_OF_PROCESSING))
