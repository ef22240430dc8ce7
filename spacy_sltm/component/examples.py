"""Tokens and annotations from what spaCy and its users hand to the component."""

import os
import reprlib
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import resolve_dot_names

from spacy_sltm.core.arguments import require_sequence
from spacy_sltm.core.labels.annotations import UNNAMED
from spacy_sltm.core.labels.scheme import LabelScheme

Reader = Callable[[Language], Iterable[Example]]

# `spacy train` initializes from this many examples of a streamed corpus.
_STREAM_SAMPLE = 100


def listed_texts(texts: Any) -> Iterable[Any]:
    """Strings come back as a list. Docs stay a stream, since they take far more memory."""
    if isinstance(texts, Doc):
        raise TypeError("texts must be a list of strings or Docs, not one Doc.")
    require_sequence("texts", texts)
    first = list(islice(rest := iter(texts), 1))
    return [*first, *rest] if first and isinstance(first[0], str) else chain(first, rest)


def as_docs(texts: Iterable[Any], nlp: Language, subject: str) -> Iterator[Doc]:
    for row, text in enumerate(texts):
        if isinstance(text, str):
            yield nlp.make_doc(text)
        elif isinstance(text, Doc | Span):
            yield text if isinstance(text, Doc) else text.as_doc()
        else:
            raise TypeError(
                f"{subject} {row} is {reprlib.repr(text)}, but must be a string or a Doc. "
                "Use '' for a missing text."
            )


def cats_of(example: Any, row: int, labels: Collection[str] | None = None) -> dict[str, Any]:
    """The example's gold `cats`; given `labels`, without those that belong to other components."""
    if not isinstance(example, Example):
        raise TypeError(
            f"Example {row} is {reprlib.repr(example)}, not an Example. Make one with "
            "Example.from_dict(doc, {'cats': ...}), or pass texts and labels to the method fit."
        )
    cats = example.reference.cats
    for label in cats:
        if not isinstance(label, str):
            raise ValueError(
                f"Example {row} has the label {label!r} in its cats, but spaCy can save only "
                f"strings there. Write it as {str(label)!r}."
            )
    return {str(label): value for label, value in cats.items() if labels is None or label in labels}


def known_cats(examples: list[Example], scheme: LabelScheme) -> list[dict[str, Any]]:
    """Each example's cats that the model learns. Numbers fitted bare go by any name."""
    labels = {str(label) for label in scheme.labels}
    any_name = scheme.task == "regression" and labels == {UNNAMED}
    known = [cats_of(example, row, labels) for row, example in enumerate(examples)]
    return [
        cats_of(example, row) if any_name and len(example.reference.cats) == 1 else known[row]
        for row, example in enumerate(examples)
    ]


def warn_of_new_labels(examples: list[Example], known: list[dict[str, Any]], name: str) -> None:
    """Other labels may be another component's, but not if they are all that an example has."""
    for example, cats in zip(examples, known, strict=True):
        gold = example.reference.cats
        others = [label for label in gold if label not in cats and gold[label]]
        is_lone_zero = len(cats) == 1  # which a number or a binary label may well be
        if others and not any(cats.values()) and not is_lone_zero:
            warnings.warn(
                f"'{name}' was not initialized with the label {others[0]!r}, and does not learn "
                "it. If it should, call fit or initialize again with examples of every label.",
                stacklevel=2,
            )


def training_config(nlp: Language) -> dict[str, Any]:
    return nlp.config.interpolate()


def refuse_sample(annotations: list[Any], nlp: Language, name: str, is_whole: bool) -> None:
    """Refuse the samples that spaCy passes to `initialize` in place of the training corpus."""
    if len(annotations) <= 1 and not any(annotations):
        raise ValueError(
            f"'{name}' fits its topics in initialize, which was given no labelled examples. Call "
            "nlp.initialize(lambda: examples), or the component's method fit(texts, labels). "
            f"In a config, add:\n\n[initialize.components.{name}]\ncorpus = ${{corpora.train}}"
        )
    is_streamed = training_config(nlp)["training"].get("max_epochs") == -1
    if is_streamed and len(annotations) == _STREAM_SAMPLE and not is_whole:
        raise ValueError(
            f"With max_epochs = -1, spaCy initializes from only {_STREAM_SAMPLE} examples, but "
            f"the topics need them all. Add this to the config:\n\n"
            f"[initialize.components.{name}]\ncorpus = ${{corpora.train}}"
        )


def configured_dev(nlp: Language) -> Reader | None:
    """The development corpus of `spacy train`, which it does not hand to components."""
    config: Any = training_config(nlp)
    path = config.get("paths", {}).get("dev")
    if not (path and os.path.exists(path)):  # a saved pipeline keeps its maker's paths
        return None
    return resolve_dot_names(config, [config["training"]["dev_corpus"]])[0]


def warn_if_unscored(nlp: Language, score: str) -> None:
    config = training_config(nlp)
    if config.get("paths", {}).get("dev") and score not in config["training"]["score_weights"]:
        warnings.warn(
            f"spacy train will choose the best model without regard to {score}. "
            f"Add `{score} = 1.0` under [training.score_weights].",
            stacklevel=2,
        )
