"""The attributes that the component sets on Docs."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from spacy.tokens import Doc

from spacy_sltm.core.network import Network

from .doc_model import Predictions

_SUFFIXES = ("label", "value", "topics", "top_topics", "embedding", "novelty", "vector")
_TOP_TOPICS = 3


def register_extensions(prefix: str = "sltm") -> None:
    """Make ``doc._.sltm_label`` and its kin readable, as on Docs loaded without the pipeline.

    prefix: The component's `prefix`, which begins the attributes' names.
    """
    for suffix in _SUFFIXES:
        if not Doc.has_extension(f"{checked_prefix(prefix)}_{suffix}"):
            Doc.set_extension(f"{prefix}_{suffix}", default=None)


def checked_prefix(prefix: object) -> str:
    if not (isinstance(prefix, str) and prefix.isidentifier()):
        raise ValueError(
            f"prefix begins the attributes' names, so it must be a name such as 'mood', "
            f"not {prefix!r}."
        )
    return prefix


def annotate(docs: Iterable[Doc], predictions: Predictions, network: Network, prefix: str) -> None:
    # A process that was spawned has not run the component's __init__.
    register_extensions(prefix)
    scheme, (outputs, topics, embeddings, novelties, answers) = network.scheme, predictions
    is_number = scheme.task == "regression"
    labels = () if is_number else tuple(map(str, scheme.labels))
    # These are spaCy's keys in user_data. Going through `doc._` would double the time.
    label_key, value_key, topics_key, top_key, embedding_key, novelty_key, _ = (
        ("._.", f"{prefix}_{suffix}", None, None) for suffix in _SUFFIXES
    )
    decision_key = value_key if is_number else label_key

    # Flat streams, since a list for each document would keep the garbage collector busy.
    top = np.argsort(-topics, axis=1, kind="stable")[:, :_TOP_TOPICS]
    top_shares = np.take_along_axis(topics, top, axis=1)
    top_topics = zip(top.ravel().tolist(), top_shares.ravel().tolist(), strict=True)
    probabilities, num_top = iter(outputs.ravel().tolist()), top.shape[1]
    for doc, decision, mixture, embedding, novelty in zip(
        docs, answers, topics, embeddings, novelties.tolist(), strict=True
    ):
        doc.cats.update(zip(labels, probabilities, strict=False))
        values: Any = doc.user_data
        values[decision_key], values[top_key] = decision, list(islice(top_topics, num_top))
        values[novelty_key] = novelty
        # Copies, so that one Doc does not keep its whole batch in memory.
        values[topics_key], values[embedding_key] = mixture.copy(), embedding.copy()
