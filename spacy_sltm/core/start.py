"""From the topic stage to a first predictor, on a sample: for an ordinary corpus, all of it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from guided_topics.core.corpus import PackedCorpus
from guided_topics.core.projection import topic_coordinates
from guided_topics.core.randomness import generator_for
from guided_topics.core.threads import Runner, single_threaded_libraries
from guided_topics.kernels.arrays import Floats, padded, padded_table, zero_table

from .labels.guidance import LabelGuidance
from .labels.pseudo_labels import PseudoLabeller, are_few, with_pseudo_labels
from .labels.scheme import LabelScheme, Targets
from .network import Network
from .pooling import Labelled, Pooling
from .prediction.encoder_head import USUAL_PENALTY, Regression, pseudo_labels_from_vectors
from .prediction.head_start import add_head_start
from .prediction.predictor import Predictor
from .prediction.tuning import TUNING_SCHEDULES, TuningState
from .purposes import Purpose
from .sampling import some_of
from .settings import SltmSettings
from .topics.contrast import fit_contrast
from .topics.distributions import Distributions, TopicInference, Topics
from .topics.siamese import fit_siamese, random_start
from .vector_head import VectorHead
from .vocabulary import Vocabulary

_PRETRAINING_EPOCHS = 3
_EMBEDDING_SCALE = 0.15
# Against the features, until development documents say otherwise.
_VECTOR_FACTOR = 0.6


class TrainingSample(NamedTuple):
    train: Labelled
    topical: PackedCorpus
    scheme: LabelScheme
    vocabulary: Vocabulary


class PseudoLabels(NamedTuple):
    groups: Floats
    """For each document of the sample."""
    labeller: PseudoLabeller | None
    are_few: bool


@single_threaded_libraries()
def guess(
    sample: TrainingSample, known: Floats, has_more: bool, seed: int, runner: Runner
) -> PseudoLabels:
    groups = with_pseudo_labels(known, sample.topical, seed, runner)
    return PseudoLabels(
        groups, PseudoLabeller.of(groups, sample.topical) if has_more else None, are_few(known)
    )


@single_threaded_libraries()
def start_as_published(
    sample: TrainingSample,
    dev: Labelled | None,
    num_topics: int,
    settings: SltmSettings,
    runner: Runner,
) -> Network:
    train, topical, scheme, vocabulary = sample
    guidance = LabelGuidance.of(train.targets, scheme)
    check = dev or train.take(some_of(train.targets.labelled, settings.seed))
    check_set = vocabulary.topical(check.corpus), LabelGuidance.of(check.targets, scheme)
    fitted = random_start(topical, guidance, num_topics, settings.seed)
    fitted, losses = fit_siamese(fitted, topical, guidance, check_set, settings, runner)
    topics = _summarised(fitted, sample)

    embeddings = first_embeddings(sample, topics, settings)
    predictor = Predictor(
        Pooling(np.sign(embeddings.max(axis=1)), is_tfidf=False),
        embeddings,
        padded_table(scheme.logit_scale * _noise_like(topics.label_topics, settings.seed)),
        zero_table(1, padded(len(scheme.labels))),
    )
    return Network(settings.method, scheme, topics, predictor, {"topics": losses})


@single_threaded_libraries()
def default_topics(
    sample: TrainingSample,
    guesses: PseudoLabels,
    likeliest: tuple[Floats, Floats],
    settings: SltmSettings,
    runner: Runner,
) -> tuple[Topics, list[float]]:
    """`likeliest` is W1 and W2 from the likelihood fit. Also returns each epoch's loss."""
    train, topical, scheme, _ = sample
    guidance, groups = LabelGuidance.of(train.targets, scheme), guesses.groups
    document_topics, word_topics = likeliest
    word_topics, losses = fit_contrast(word_topics, topical, settings.word_loss_weight)
    # W3 is fitted to topics that were inferred without the labels, as new documents' will be.
    word_topics, shares = padded_table(word_topics), document_topics.mean(axis=0, dtype=np.float64)
    mixtures = TopicInference(word_topics, shares.astype(np.float32)).mixtures(topical, runner)
    label_topics = guidance.label_topics(groups, mixtures)
    fitted = Distributions(document_topics, word_topics, label_topics, len(shares))
    return _summarised(fitted, sample), losses


@single_threaded_libraries()
def default_predictor(
    sample: TrainingSample,
    guesses: PseudoLabels,
    topics: Topics,
    settings: SltmSettings,
    runner: Runner,
) -> Predictor:
    (corpus, targets, _), _, scheme, vocabulary = sample
    groups, seed = guesses.groups, settings.seed
    # Before any tuning, a label's logit follows how strongly the document has its topics.
    associations = topics.label_topics - topics.label_topics.mean(axis=1, keepdims=True)
    associations /= np.linalg.norm(associations, axis=1, keepdims=True) + 1e-6
    predictor = Predictor(
        Pooling.tfidf(corpus, vocabulary.is_known).attending_to(groups, corpus),
        first_embeddings(sample, topics, settings),
        padded_table(scheme.logit_scale * associations),
        padded_table(scheme.prior_logits(targets)[None]),
    )
    if len(scheme.labels) < len(topics):
        predictor = predictor.narrowed(scheme.logit_scale)
    if vocabulary.word_vectors is not None:
        some = sample.train.take(some_of(targets.labelled, seed))
        add_head_start(predictor, vocabulary.word_vectors, some)
    if scheme.exclusive and guesses.are_few:
        predictor = pretrained(predictor, sample, groups, seed, runner)
    return predictor


@single_threaded_libraries()
def fit_vector_head(
    sample: TrainingSample,
    guesses: PseudoLabels,
    dev: Labelled | None,
    penalty: float = USUAL_PENALTY,
) -> tuple[VectorHead, float]:
    """The labels' logits from sentence vectors, and the penalty, which `dev` chooses if given."""
    (_, targets, vectors), scheme = sample.train, sample.scheme
    regression = Regression(vectors, targets, scheme)
    head, penalty = regression.best_on(dev) if dev else (regression.fit(penalty), penalty)
    if scheme.exclusive and guesses.are_few:
        guessed = pseudo_labels_from_vectors(head, vectors, targets)
        head = Regression(vectors, guessed, scheme).fit(USUAL_PENALTY)
    return head, penalty


def with_vector_head(predictor: Predictor, head: VectorHead) -> Predictor:
    return replace(
        predictor, vector_head=head, sharpness=1 - _VECTOR_FACTOR, vector_factor=_VECTOR_FACTOR
    )


def first_embeddings(sample: TrainingSample, topics: Topics, settings: SltmSettings) -> Floats:
    """The topic words' embeddings, and zeros for the other features."""
    embeddings = zero_table(sample.train.corpus.num_terms, padded(len(topics)))
    scale = 1 if settings.method == "paper" else _EMBEDDING_SCALE
    embeddings[: len(topics.word_topics)] = scale * topics.word_embeddings(settings.method)
    return embeddings


def pretrained(
    start: Predictor, sample: TrainingSample, groups: Floats, seed: int, runner: Runner
) -> Predictor:
    """Tune on the guessed labels first, which reach words that the true ones do not."""
    weights = groups @ np.array(sample.scheme.weights, np.float32)
    targets = Targets(groups, np.repeat(weights[:, None], groups.shape[1], axis=1))
    weighted = start.weigh(sample.train.corpus)
    schedule = replace(TUNING_SCHEDULES["auto"], epochs=_PRETRAINING_EPOCHS)
    state = TuningState(start, sample.scheme, schedule, seed)
    while not state.is_over():
        state.learn(weighted, targets)
        state.end_epoch(None, runner)
    return state.outcome().predictor


def _noise_like(label_topics: Floats, seed: int) -> np.ndarray:
    generator = generator_for(seed, Purpose.FIRST_WEIGHTS)
    return generator.normal(0, label_topics.shape[1] ** -0.5, label_topics.shape)


def _summarised(fitted: Distributions, sample: TrainingSample) -> Topics:
    scheme, vocabulary = sample.scheme, sample.vocabulary
    label_topics = fitted.label_topics[: len(scheme.labels), : fitted.num_topics]
    order = np.argsort(
        label_topics[0] if scheme.task == "regression" else label_topics.argmax(axis=0),
        kind="stable",
    )
    word_topics = zero_table(len(vocabulary.can_be_topical), padded(len(order)))
    word_topics[vocabulary.word_ids, : len(order)] = fitted.word_topics[:, order]
    coordinates = topic_coordinates(fitted.document_topics[:, order]).astype(np.float32)
    topics = Topics(word_topics, label_topics[:, order], fitted.shares()[order], coordinates)
    if (vectors := sample.train.vectors) is None:
        return topics
    return replace(
        topics, vector_head=VectorHead.of_topics(vectors, fitted.document_topics[:, order])
    )
