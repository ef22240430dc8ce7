"""The component's config, and what it leaves to the pipeline."""

import os
import reprlib
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from spacy.language import Language

from guided_topics.core.checks import one_of
from guided_topics.text.boilerplate import Boilerplate
from guided_topics.text.vectors import Encodes, as_encoder
from guided_topics.text.words import Splitter, as_typed, usual_stop_terms
from spacy_sltm.core.labels.annotations import label_text
from spacy_sltm.core.settings import SltmSettings

from .doc_model import DocModel
from .extensions import checked_prefix
from .features import is_private
from .words import ATTRS, WordChoice, WordReader


@dataclass
class ComponentConfig:
    num_topics: Any = None
    task: Any = "classification"
    method: Any = "auto"
    word_loss_weight: Any = 0.5
    class_weight: Any = None
    attr: Any = "LOWER"
    stop_words: Any = None
    seed: Any = None
    workers: Any = None
    prefix: Any = "sltm"
    threshold: Any = None
    word_rule: Any = True
    """A folder passes the `Splitter` that it has learned."""
    topic_words: Any = None
    encoder: Any = None
    abstain: Any = None
    topic_sweeps: Any = None
    keep_boilerplate: Any = False

    def __post_init__(self) -> None:
        self._settings(0)
        one_of("attr", self.attr, ATTRS)
        checked_prefix(self.prefix)
        if not isinstance(self.word_rule, bool | Splitter):
            raise ValueError(f"word_rule must be true or false, not {self.word_rule!r}.")
        if not isinstance(keeps := self.keep_boilerplate, bool):
            raise ValueError(f"keep_boilerplate must be true or false, not {keeps!r}.")
        _check_words("stop_words", self.stop_words, "those of the language")
        _check_words("topic_words", self.topic_words, "any")
        if isinstance(self.encoder, os.PathLike):
            self.encoder = os.fspath(self.encoder)
        if self.new_encoder() and self.method == "paper":
            raise ValueError('method="paper" reads words alone. Leave out the encoder.')

    def new_encoder(self) -> Encodes | None:
        return None if self.encoder is None else as_encoder(self.encoder, self.workers)

    def settings(self, nlp: Language) -> SltmSettings:
        return self._settings(nlp.config.interpolate()["training"].get("seed") or 0)

    def _settings(self, training_seed: int) -> SltmSettings:
        weights = self.class_weight
        if isinstance(weights, Mapping):
            weights = {label_text(label): weight for label, weight in weights.items()}
        seed = training_seed if self.seed is None else self.seed
        return SltmSettings(
            self.num_topics, self.task, self.method, self.word_loss_weight,
            weights, seed, self.workers, self.threshold, self.abstain, self.topic_sweeps,
        )  # fmt: skip

    def word_choice(self, nlp: Language) -> WordChoice:
        lang, usual, listed = str(nlp.lang), nlp.Defaults.stop_words, self.topic_words
        if not self.word_rule:
            stop = {
                word.lower() for word in (usual if self.stop_words is None else self.stop_words)
            }
            return WordChoice(WordReader(self.attr), stop, None if listed is None else set(listed))
        given = self.word_rule if isinstance(self.word_rule, Splitter) else None
        lang = given.spelling if given else lang
        is_usual = self.stop_words is None
        stop = usual_stop_terms(usual, lang) if is_usual else set(as_typed(self.stop_words, lang))
        topic_words = None if listed is None else set(as_typed(listed, lang))
        terms = stop.union(topic_words or ())
        phrases = sorted(term for term in terms if " " in term and not is_private(term))
        splitter = given or Splitter(
            lang, boilerplate=None if self.keep_boilerplate else Boilerplate()
        )
        if not given and topic_words and self.attr == "LOWER":
            splitter = splitter.showing(term for term in topic_words if not is_private(term))
        # The pipeline brings the lemmas, and a saved model should not name where they were.
        saved = replace(splitter, lemmas=None) if splitter.rule > 2 else None
        reader = WordReader(self.attr, lang, phrases, saved, nlp.make_doc)
        return WordChoice(reader, stop, topic_words, is_settled=given is not None)

    def warn_of_overrides(self, trained: DocModel) -> None:
        """A loaded model stays as it was trained, whatever the config now says."""
        fixed = {
            "num_topics": trained.model.num_topics,
            "task": trained.network.scheme.task,
            "method": trained.network.method,
            "attr": trained.reader.attr,
        }
        for name, value in fixed.items():
            if getattr(self, name) not in (value, DEFAULT_CONFIG[name]):
                warnings.warn(
                    f"The config has {name}={getattr(self, name)!r}, but the loaded model was "
                    f"trained with {value!r}. The new value takes effect at the next fit.",
                    stacklevel=2,
                )


def _check_words(name: str, given: Any, default: str) -> None:
    words = [] if given is None else given
    if isinstance(words, str) or not (np.iterable(words) and set(map(type, words)) <= {str}):
        raise ValueError(
            f"{name} must be a list of words, or null for {default}, not {reprlib.repr(words)}."
        )


DEFAULT_CONFIG = asdict(ComponentConfig())
