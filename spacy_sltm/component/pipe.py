"""The "sltm" pipeline component."""

import copyreg
import os
import warnings
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc, Span, Token
from spacy.training import Example, validate_examples
from thinc.api import Model, NumpyOps

from guided_topics.codes.names import Codes, CodesLike
from guided_topics.kernels.arrays import Doubles, Floats
from guided_topics.sharding.placement import open_executor
from spacy_sltm.core.arguments import listed, listed_labels, split_dev
from spacy_sltm.core.fitting import fit_network, start_network
from spacy_sltm.core.labels.annotations import label_text, with_text_labels
from spacy_sltm.core.labels.scheme import LabelScheme
from spacy_sltm.core.model import SltmModel
from spacy_sltm.core.pooling import Labelled
from spacy_sltm.core.prediction.tuning import TUNING_SCHEDULES, Tuner
from spacy_sltm.core.storage import Archive, read_folder, reading, write_folder

from . import examples as given
from .config import DEFAULT_CONFIG, ComponentConfig
from .doc_model import Annotated, DocModel, Predictions, Tokenized, training_data
from .extensions import annotate, register_extensions
from .other_pipes import OtherPipes
from .reading import TrainingReader
from .scoring import score_outputs
from .sentences import SentenceReader
from .words import WordReader

_MOST_DEV_EXAMPLES = 5000
_PARAMETERS = ("E", "W", "b")


@Language.factory(
    "sltm",
    assigns=["doc.cats"],
    default_config=DEFAULT_CONFIG,
    default_score_weights={"sltm_score": 1.0},
)
def make_sltm(
    nlp: Language,
    name: str,
    num_topics: Any,
    task: Any,
    method: Any,
    word_loss_weight: Any,
    class_weight: Any,
    attr: Any,
    stop_words: Any,
    seed: Any,
    workers: Any,
    prefix: Any,
    threshold: Any = None,
    word_rule: Any = True,
    topic_words: Any = None,
    encoder: Any = None,
    abstain: Any = None,
    topic_sweeps: Any = None,
    keep_boilerplate: Any = False,
) -> "SltmComponent":
    # The values are typed Any so that they reach our checks, whose errors say what to do.
    return SltmComponent(
        nlp, name, num_topics=num_topics, task=task, method=method,
        word_loss_weight=word_loss_weight, class_weight=class_weight, attr=attr,
        stop_words=stop_words, seed=seed, workers=workers, prefix=prefix, threshold=threshold,
        word_rule=word_rule, topic_words=topic_words, encoder=encoder, abstain=abstain,
        topic_sweeps=topic_sweeps,
        keep_boilerplate=keep_boilerplate,
    )  # fmt: skip


class SltmComponent(TrainablePipe):
    """Gives each Doc a label or a number, and its topics.

    ``nlp.add_pipe("sltm", config=settings)`` makes one with the same `settings`.

    nlp: The pipeline that it belongs to.
    name: Its name there.
    **settings: The keys of the component's config, such as `num_topics` and `task`.
    """

    __module__ = "spacy_sltm"  # pickles name the public path, so that this file can move

    def __init__(self, nlp: Language, name: str = "sltm", **settings: Any) -> None:
        config = ComponentConfig(**settings)
        self.vocab, self.name, self.cfg = nlp.vocab, name, vars(config)
        self._nlp, self._config = nlp, config
        self._added_labels: list[str] = []
        self._sentences = SentenceReader(f"{config.prefix}_vector", config.new_encoder())
        self._adopt(None)
        register_extensions(config.prefix)

    def _adopt(self, trained: DocModel | None) -> None:
        """Switch to another model in one step, once nothing more can fail."""
        tables = trained.network.predictor.parameters if trained else (None, None, None)
        parameters: Any = dict(zip(_PARAMETERS, tables, strict=True))
        self.model: Model = Model(
            "sltm", _forward, params=parameters, attrs={"predict": self.predict}, ops=NumpyOps()
        )
        self._trained = trained
        self._tuner: Tuner | None = None
        self._dev: Labelled | None = None

    @property
    def _fitted(self) -> DocModel:
        if self._trained is None:
            raise ValueError(
                f"The component '{self.name}' has not been trained. Call its method "
                "fit(texts, labels), or nlp.initialize(lambda: examples) and then nlp.update."
            )
        return self._trained

    @property
    def topic_model(self) -> SltmModel:
        return self._fitted.model

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(str, self._trained.model.labels if self._trained else self._added_labels))

    @property
    def label_data(self) -> list[str]:
        return list(self.labels)

    @property
    def bias(self) -> Doubles:
        """The part of each label's logit that `explain` gives to no row."""
        predictor = self._fitted.network.predictor
        bias = predictor.sharpness * predictor.bias[0, : len(self.labels)].astype(np.float64)
        if predictor.vector_head:
            bias += predictor.vector_factor * predictor.vector_head.bias.astype(np.float64)
        return bias

    def add_label(self, label: str) -> int:
        """Declare a label before training. Returns 1 if it is new.

        label: A key of `cats`.
        """
        if not isinstance(label, str):
            raise ValueError(f"A label must be a string, such as {str(label)!r}, not {label!r}.")
        if label in self.labels:
            return 0
        if self._trained:
            raise ValueError(
                f"The topics of '{self.name}' were fitted to its labels, so {label!r} cannot be "
                "added. Refit: call fit or initialize again with examples of every label."
            )
        self._added_labels.append(label)
        return 1

    def fit(
        self,
        texts: Iterable[str | Doc] | Tokenized,
        labels: Iterable[Any] | None = None,
        *,
        codes: CodesLike | Codes | None = None,
        dev: tuple[Iterable[str | Doc], Iterable[Any]] | None = None,
        client: Any = None,
        nlp: Language | None = None,
    ) -> Self:
        """Train both stages from scratch, and leave the other components as they are.

        texts: Strings or Docs.
        labels: For each a label, a list of labels, a number or a `cats` dict; None if unlabelled.
        codes: The labels' names, a dict of names and their descriptions or keywords, or a file of
            those. With codes, few labels or none are needed.
        dev: (texts, labels) to stop training and calibrate by. Without it, some are held out.
        client: A Dask client, on whose cluster to train. The texts are tokenized here.
        nlp: The pipeline, if it has sourced the component; by default, the one that made it.
        """
        self._join(nlp)
        if labels is None and codes is None:
            raise TypeError("fit learns from labels or from codes. Pass one of them, or both.")
        reading, named = self._new_reading(), None if codes is None else Codes.of(codes)
        if labels is None:
            texts = texts if isinstance(texts, Tokenized) else list(given.listed_texts(texts))
            labels = [None] * (texts.size if isinstance(texts, Tokenized) else len(texts))
        train = self._read_texts(reading, texts, listed_labels("labels", labels), "")
        held = None if dev is None else self._read_texts(reading, *split_dev(dev), "development ")
        config, settings = self._config, self._config.settings(self._nlp)
        names = [label_text(name) for name in named.entries] if named else []
        scheme = LabelScheme.learn(
            train.annotations, config.task, settings.class_weight, self._added_labels, codes=names
        )
        with open_executor(None, settings.workers, None, client) as executor:
            data, features = training_data(
                train, held, scheme, reading.choice, self.vocab.vectors, settings, executor
            )
            if named:
                frame = reading.read_codes(named, scheme.labels, features.words, train, self._nlp)
                data = data._replace(codes=frame)
            network = fit_network(data, settings)
            self._adopt(DocModel.of(network, features, reading.choice.reader, settings.workers))
        self._sentences = reading.sentences
        return self

    def _join(self, nlp: Language | None) -> Language:
        """spaCy does not tell a component that another pipeline has sourced it."""
        if nlp is not None:
            self.vocab, self._nlp = nlp.vocab, nlp
        return self._nlp

    def _new_reading(self) -> TrainingReader:
        sentences = SentenceReader(self._sentences.attribute, self._sentences.encoder)
        return TrainingReader(self._config.word_choice(self._nlp), sentences, self._trainable)

    def _read_texts(
        self, reading: TrainingReader, texts: Any, annotations: list[Any], part: str
    ) -> Annotated:
        subject = f"{part}document".capitalize()
        annotations = with_text_labels(annotations, self._config.task, subject)
        if isinstance(texts, Tokenized):
            return Annotated(texts.tokens, annotations, texts.vectors)
        texts, tokenizer = given.listed_texts(texts), self._nlp.tokenizer
        are_plain = isinstance(texts, list) and all(isinstance(text, str) for text in texts)
        can_skip_docs = are_plain and not OtherPipes(self._nlp, self).retokenize
        if can_skip_docs and reading.choice.reader.can_read_texts(tokenizer):
            return reading.read_texts(texts, tokenizer, annotations, part)
        return reading.read(given.as_docs(texts, self._nlp, subject), annotations, part)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Iterable[str] | None = None,
        corpus: Callable | None = None,
        dev: Callable | None = None,
    ) -> None:
        """Fit the topics. `update` then tunes the predictions.

        get_examples: A function that returns all the training examples.
        nlp: The pipeline; by default, the one that made the component.
        labels: The keys of `cats` to learn; by default, all of them.
        corpus: A reader such as ``${corpora.train}``, to use in place of `get_examples`.
        dev: A reader of examples to calibrate by; by default, the config's development corpus.
        """
        if not callable(get_examples):
            raise TypeError("initialize takes a function that returns examples: lambda: examples.")
        nlp = self._join(nlp)
        config, settings = self._config, self._config.settings(nlp)
        chosen = None if labels is None else [str(label) for label in listed("labels", labels)]
        reading = self._new_reading()
        train = reading.read_examples(corpus(nlp) if corpus else get_examples(), chosen)
        given.refuse_sample(train.annotations, nlp, self.name, is_whole=corpus is not None)
        declared = self._added_labels if chosen is None else chosen
        scheme = LabelScheme.learn(
            train.annotations, config.task, settings.class_weight, declared, "Example"
        )
        held = None
        if reader := dev or given.configured_dev(nlp):
            examples = islice(reader(nlp), _MOST_DEV_EXAMPLES)
            held = reading.read_examples(examples, scheme.labels, keep=True)
            held = held if dev or any(held.annotations) else None
        given.warn_if_unscored(nlp, f"{config.prefix}_score")

        with open_executor(None, settings.workers, None, None) as executor:
            data, features = training_data(
                train, held, scheme, reading.choice, self.vocab.vectors, settings, executor
            )
            network = start_network(data, settings)
            self._adopt(DocModel.of(network, features, reading.choice.reader, settings.workers))
        self._sentences = reading.sentences
        self._start_tuning(data.dev)

    def _vectors(self, docs: Iterable[Doc]) -> Floats | None:
        width, sentences = self._fitted.network.vector_width, self._sentences
        if not width:
            return None
        sources = list(map(sentences.source, docs))
        return sentences.vectors(self._fitted.reader.messages(sources), width)

    def _readable(self, docs: Iterable[Doc], reader: WordReader) -> Iterable[Doc]:
        return OtherPipes(self._nlp, self).with_lemmas(docs) if reader.attr == "LEMMA" else docs

    def _trainable(self, docs: Iterable[Doc], reader: WordReader) -> Iterable[Doc]:
        return self._readable(OtherPipes(self._nlp, self).retokenized(docs), reader)

    def _start_tuning(self, dev: Labelled | None = None) -> Tuner:
        network, seed = self._fitted.network, self._config.settings(self._nlp).seed
        schedule = TUNING_SCHEDULES[network.method]
        self._dev, self._tuner = dev, Tuner(network.predictor, network.scheme, schedule, seed, dev)
        return self._tuner

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Any = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Gather the prediction stage's gradients, and return `losses`.

        examples: A batch, with the gold labels in `reference.cats`.
        drop: The share of the features to leave out.
        sgd: Unless it is None or False, take a step too; see `finish_update`.
        losses: The batch's loss is added here, under the component's name.
        """
        losses = {} if losses is None else losses
        examples = list(examples)
        validate_examples(examples, "SltmComponent.update")
        trained, tuner = self._fitted, self._tuner or self._start_tuning()
        annotations = given.known_cats(examples, trained.network.scheme)
        given.warn_of_new_labels(examples, annotations, self.name)
        targets = trained.network.scheme.encode(annotations, "Example")
        docs = self._trainable((example.predicted for example in examples), trained.reader)
        corpus = trained.features.bags(trained.reader.read(docs))
        loss = tuner.gather(Labelled(corpus, targets), drop)
        losses[self.name] = losses.get(self.name, 0.0) + loss
        if sgd not in (None, False):
            self.finish_update(sgd)
        return losses

    def finish_update(self, sgd: Any) -> None:
        """Step by RMSprop.

        sgd: Unused, since thinc's optimizers would rewrite every embedding.
        """
        is_calibrated = self._tuner and self._tuner.step()
        if is_calibrated and self._dev and self._config.abstain:
            with warnings.catch_warnings(action="ignore"):  # early steps reach no accuracy
                self._fitted.network.fit_cutoff(self._dev, self._config.abstain)

    def predict(self, docs: Iterable[Doc] | Tokenized) -> Predictions:
        """The Docs' probabilities or scaled numbers, answers, topics and embeddings.

        docs: A batch, which is left unchanged.
        """
        if isinstance(docs, Tokenized):
            return self._fitted.predict(*docs)
        docs, fitted = list(docs), self._fitted
        tokens = fitted.reader.read(self._readable(docs, fitted.reader))
        return fitted.predict(tokens, self._vectors(docs) if fitted.network.vector_width else None)

    def set_annotations(self, docs: Iterable[Doc], predictions: Predictions) -> None:
        """Set `doc.cats` and the extension attributes.

        docs: The Docs to change.
        predictions: What `predict` returned for them.
        """
        annotate(docs, predictions, self._fitted.cats, self._config.prefix)

    def explain(self, doc: Doc) -> Doubles:
        """The (tokens, labels) shares of each label's logit. With `bias`, they sum to it.

        If the model reads sentence vectors, the vector's share is a last, further row.

        doc: The Doc whose prediction to explain.
        """
        if not isinstance(doc, Doc):
            raise TypeError(f"explain takes a Doc, not a {type(doc).__name__}. Pass nlp(text).")
        reader = self._fitted.reader
        vectors, [doc] = self._vectors([doc]), self._readable([doc], reader)
        return self._fitted.explain(reader.placed(doc), len(doc), vectors)

    def embed(self, part: Doc | Span | Token) -> Floats:
        """The topic embedding of part of a Doc, as ``doc._.sltm_embedding`` is of the whole.

        part: A Doc, Span or Token.
        """
        if not isinstance(part, Doc | Span | Token):
            raise TypeError(f"embed takes a Doc, Span or Token, not a {type(part).__name__}.")
        fitted = self._fitted
        [doc] = self._readable([part.doc], fitted.reader)
        words = fitted.reader.placed(doc)
        if isinstance(part, Doc):
            return fitted.embed(words.tokens)
        ends = (part.i, part.i + 1) if isinstance(part, Token) else (part.start, part.end)
        return fitted.embed(words.touching(*ends))

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """``{prefix}_score`` is macro F, macro AUC or R².

        The default prefix adds ``cats_*``, unless those belong to a `textcat` in the pipeline.

        examples: With the gold labels in `reference.cats`.
        **kwargs: Unused.
        """
        examples, prefix = list(examples), self._config.prefix
        # Predict anew, since a later component may have written the same keys of doc.cats.
        outputs = self.predict(example.predicted for example in examples).outputs
        annotations = given.known_cats(examples, self._fitted.network.scheme)
        scores = score_outputs(outputs, annotations, self._fitted.network.scheme)
        own = {f"{prefix}_score": scores["cats_score"]}
        if "cats_mae" in scores:
            own[f"{prefix}_mae"] = scores.pop("cats_mae")
        is_alone = prefix == DEFAULT_CONFIG["prefix"] and not OtherPipes(self._nlp, self).score_cats
        return own | scores if is_alone else own

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """The trained model and the declared labels, without the config.

        exclude: With "model" among these, the trained model is left out.
        """
        archive = self._trained.archive() if self._trained and "model" not in exclude else Archive()
        archive.header["added_labels"] = self._added_labels
        archive.header.update(self._sentences.header())
        return archive.to_bytes()

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        """Take over a saved model, in place.

        bytes_data: What `to_bytes` returned.
        exclude: With "model" among these, nothing changes.
        """
        return self if "model" in exclude else self._restore(bytes_data, "these bytes")

    def to_disk(self, path: str | os.PathLike[str], *, exclude: Iterable[str] = ()) -> None:
        """Save what `to_bytes` holds, in a form that `SltmModel.load` opens too.

        An encoder that lies in a folder is copied, so that the pipeline can move.

        path: The folder to write to.
        exclude: As for `to_bytes`.
        """
        write_folder(path, self.to_bytes(exclude=exclude))
        self._sentences.save_encoder(Path(path))

    def from_disk(self, path: str | os.PathLike[str], *, exclude: Iterable[str] = ()) -> Self:
        """Take over a saved model, in place.

        path: A folder that `to_disk` wrote.
        exclude: As for `from_bytes`.
        """
        return self if "model" in exclude else self._restore(read_folder(path), path, Path(path))

    def _restore(self, data: bytes, source: object, folder: Path | None = None) -> Self:
        with reading(source):
            archive = Archive.from_bytes(data)
            if "added_labels" not in archive.header:
                raise ValueError("it is not a component's, so open it with SltmModel.load")
            added_labels = archive.strings("added_labels")
            workers, tokenize = self._config.workers, self._nlp.make_doc
            trained = DocModel.from_archive(archive, workers, tokenize) if archive.arrays else None
            sentences = self._sentences.restored(archive.header, folder, workers)
        if trained:
            self._config.warn_of_overrides(trained)
        self._added_labels, self._sentences = added_labels, sentences
        self._adopt(trained)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # The pipeline refers back to this object, so it must travel as state, not as an argument.
        state = self.vocab, self._nlp, self.name, self.cfg, self.to_bytes()
        later = self._sentences.encoder, self.get_error_handler()
        return copyreg.__newobj__, (type(self),), state + later  # type: ignore[attr-defined]

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.vocab, self._nlp, self.name, self.cfg, data, *later = state
        self._config = ComponentConfig(**self.cfg)
        self._sentences = SentenceReader(f"{self._config.prefix}_vector", *later[:1])
        if later:
            self.set_error_handler(later[1])
        self._restore(data, "a pickle")
        register_extensions(self._config.prefix)


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[Doubles, Callable]:
    def backprop(gradient: Any) -> NoReturn:
        raise NotImplementedError("SLTM's gradients are sparse. Train it with its update method.")

    return model.attrs["predict"](docs).outputs, backprop
