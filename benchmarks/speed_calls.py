"""The time of the calls beyond LdaModel's, on 2,000 IMDB reviews and on 50,000.

python -m benchmarks.speed_calls
"""

import gc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer

import gensim_drs
from gensim_drs import DrsLdaModel
from gensim_drs.sklearn import DrsTransformer
from guided_topics import evaluation

from .datasets import read_records, words_of
from .tables import Rows, cpu_timed, run_tables

SIZES = 2000, 50_000
SEEDS = {"horror": ["horror", "gore", "scary"], "comedy": ["funny", "comedy", "laugh"]}


def jobs(texts: list[list[str]], stars: list[int]) -> dict[str, Callable[[], Any]]:
    """K is 20, with ten triplets a review. Random projections of the words stand for an encoder."""
    vectorizer, random = CountVectorizer(analyzer=list, min_df=5), np.random.default_rng(0)
    counts, size = vectorizer.fit_transform(texts), len(texts)
    words = dict(enumerate(vectorizer.get_feature_names_out()))
    vectors = counts.astype(np.float32) @ random.standard_normal((len(words), 384), np.float32)
    pairs = random.integers(size, size=(10 * size, 2))
    fit = partial(DrsLdaModel, counts, id2word=words, num_topics=20, random_state=0, workers=1)
    model, encoded = fit(), fit(embeddings=vectors)
    transformer = DrsTransformer(random_state=0).fit(counts)
    triplets = gensim_drs.triplets_from_labels(stars, 10 * size, random_state=0)
    sources = {
        "labels": stars,
        "values": stars,
        "embeddings": vectors,
        "links": pairs,
        "ratings": np.column_stack([pairs, random.random(len(pairs))]),
        "rankings": dict(enumerate(pairs[:, 0].reshape(size, 10).tolist())),
    }
    makers = {
        f"`triplets_from_{name}`": partial(
            getattr(gensim_drs, f"triplets_from_{name}"), source, 10 * size, random_state=0
        )
        for name, source in sources.items()
    }
    return {
        "A fit": fit,
        "with `triplets`": partial(fit, triplets=triplets),
        "with `seed_words`": partial(fit, seed_words=SEEDS),
        "with `embeddings`": partial(fit, embeddings=vectors),
        'with `num_topics="auto"`': partial(fit, num_topics="auto"),
        "`transform`": partial(model.transform, counts),
        "the same, with embeddings": partial(encoded.transform, counts, vectors),
        "`mentions`": partial(model.mentions, counts),
        "`novelty`": partial(model.novelty, counts),
        "`perplexity`": partial(model.perplexity, counts),
        "`triplet_accuracy`": partial(model.triplet_accuracy, counts, triplets),
        "`merge_topics`": partial(model.merge_topics, [0, 1]),
        "`split_topic`": partial(model.split_topic, int(model.state.sizes().argmax()), counts),
        "`add_topic`": partial(model.add_topic, "war", ["war", "soldiers"], counts),
        "`DrsTransformer.fit`, with `y`": partial(
            DrsTransformer(random_state=0).fit, counts, stars
        ),
        "`DrsTransformer.transform`": partial(transformer.transform, counts),
        **makers,
        "`suggest_triplets`, 100": partial(gensim_drs.suggest_triplets, model, counts, 100),
        "`evaluation.coherence`, all measures": partial(evaluation.coherence, model, texts),
        "`evaluation.stability`": partial(evaluation.stability, model, [encoded]),
        "`evaluation.label_scores`": partial(evaluation.label_scores, stars, stars[::-1]),
    } | (_peers(counts) if size == SIZES[0] else {})


def _peers(counts: Any) -> dict[str, Callable[[], Any]]:
    peer = LatentDirichletAllocation(20, random_state=0)
    return {
        "scikit-learn's `LatentDirichletAllocation.fit`": partial(peer.fit, counts),
        "its `transform`": partial(peer.transform, counts),
    }


def calls() -> Rows:
    """Each call runs once, in CPU milliseconds."""
    records = [record for record in read_records("imdb") if record["split"] != "unsup"]
    records = [records[row] for row in np.random.default_rng(0).permutation(len(records))]
    texts, stars = [words_of(r["text"]) for r in records], [r["value"] for r in records]
    jobs(texts[:500], stars[:500])["`evaluation.label_scores`"]()  # for its imports
    gc.freeze()
    small, large = (jobs(texts[:size], stars[:size]) for size in SIZES)
    yield ["Milliseconds", *(f"{size:,} reviews" for size in SIZES)]
    for name in small:
        taken = (cpu_timed(each[name])[1] for each in (small, large) if name in each)
        yield [name, *[*(f"{seconds * 1e3:,.0f}" for seconds in taken), None][:2]]


if __name__ == "__main__":
    run_tables([calls], [], __doc__)
