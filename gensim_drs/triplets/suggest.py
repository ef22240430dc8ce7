"""The comparisons that are most worth a person's time."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gensim_drs.core.questions.interview import Interview
from gensim_drs.core.questions.layout import Layout, Points
from gensim_drs.core.questions.selection import ranked_groups
from gensim_drs.core.steps.hinge import check_triplets
from guided_topics.core.corpus import Corpus, PackedCorpus, pack_corpus
from guided_topics.core.randomness import RandomSource, generator
from guided_topics.kernels.arrays import Longs

from .drawing import check_count

# A candidate stands for a topic with odds of its share of that topic to this power.
_TYPICALITY = 6
_ATTEMPTS = 200


def suggest_triplets(
    model: Any,
    corpus: Corpus,
    n: int,
    *,
    asked: ArrayLike | None = None,
    random_state: RandomSource = None,
) -> Longs:
    """Pick the comparisons whose answers would teach `model` the most.

    Of three random documents, usually no two are related, and the answer says nothing. Here the
    anchor comes from a group of like documents whose topic is in doubt, as in a folder's
    questions, and the candidates are typical of one topic each.

    Parameters
    ----------
    model : DrsLdaModel or LdaModel
    corpus
        The documents to choose from. Empty ones are never chosen.
    n : int
        How many comparisons. A small corpus may have fewer to give.
    asked : array of shape (any, 3), optional
        Comparisons already made. None comes again, and their anchors come last.
    random_state : int, RandomState, Generator or None

    Returns
    -------
    numpy.ndarray
        Rows of (anchor, candidate, candidate). The first candidate is from the anchor's likeliest
        topic, so shuffle the two before you show them.
    """
    n, packed = check_count(n), pack_corpus(corpus, model.num_terms)
    earlier = check_triplets(asked, len(packed))
    rows = np.flatnonzero(np.diff(packed.offsets))
    if len(rows) < 3:
        raise ValueError(f"A comparison needs three documents with words, not {len(rows)}.")
    topics = model.inference(packed)[0][rows].astype(np.float64)
    topics /= topics.sum(axis=1, keepdims=True)

    uses = np.bincount(earlier[:, 0], minlength=len(packed))[rows]
    queue, rivals = _queue(packed.take(rows), topics, uses)
    random = generator(random_state)

    seen = {_question(*triplet) for triplet in earlier.tolist()}
    chosen: list[list[int]] = []
    failures = 0
    while len(chosen) < n and failures < _ATTEMPTS:
        anchors = queue[np.argsort(uses[queue], kind="stable")][: n - len(chosen)]
        uses[anchors] += 1
        # Once the typical documents are used up, others must serve.
        candidates = _typical_of(rivals[anchors], topics, _TYPICALITY / 2**failures, random)
        before = len(chosen)
        for triplet in rows[np.column_stack([anchors, candidates])].tolist():
            if len(set(triplet)) == 3 and _question(*triplet) not in seen:
                seen.add(_question(*triplet))
                chosen.append(triplet)
        failures += len(chosen) == before
    return np.array(chosen, np.int64).reshape(-1, 3)


def _queue(corpus: PackedCorpus, topics: np.ndarray, uses: Longs) -> tuple[Longs, Longs]:
    """Order the documents as anchors, and give each its own topic and that topic's best rival."""
    (size, count), own = topics.shape, topics.argmax(axis=1)
    points = Points.of(corpus, None, 0)
    layout = Layout.of(points, own, count, np.arange(size), np.zeros(size, bool))
    interview = Interview.begin(layout)
    gains, groups = ranked_groups(interview, None)[1], layout.groups
    shares, worth = topics.copy(), np.zeros(size)
    for group, members in enumerate(groups.members):
        shares[members] *= interview.posterior.shares[group, :-1]
        # Each further question about a group is worth less than the one before.
        worth[members] = gains[group] / (1 + uses[members].sum() + np.arange(len(members)))
    shares[np.arange(size), own] = 0
    rivals = np.column_stack([own, shares.argmax(axis=1)])
    first, second = np.take_along_axis(topics, rivals, axis=1).T
    return np.argsort(-worth * second / first, kind="stable"), rivals


def _question(anchor: int, *candidates: int) -> tuple[int, ...]:
    return anchor, *sorted(candidates)


def _typical_of(
    wanted: Longs, topics: np.ndarray, power: float, random: np.random.Generator
) -> Longs:
    documents = np.empty_like(wanted)
    for topic in np.unique(wanted):
        odds = topics[:, topic] ** power
        places = wanted == topic
        documents[places] = random.choice(len(odds), places.sum(), p=odds / odds.sum())
    return documents
