"""The demo: topics of news items, guided by people's ratings of their similarity."""

from collections.abc import Iterator

import numpy as np

from .lee import Lee

_SEEDS = 3


def demo_lines() -> Iterator[str]:
    lee = Lee.load()
    yield (
        f"The Lee corpus: {len(lee.texts)} news items. People's ratings of {len(lee.ratings)} "
        f'of them give\n{len(lee.triplets):,} triplets of the form "a is more like b than like c".'
    )

    model = lee.fit(lee.triplets, seed=0)
    sizes = model.state.sstats.sum(axis=1) / model.state.sstats.sum()
    yield "\nTopics, largest first:"
    for topic in np.argsort(-sizes):
        words = " ".join(word for word, _ in model.show_topic(topic, 8))
        yield f"  {sizes[topic]:5.1%}  {words}"

    yield f"\nAgreement with held-out ratings (five folds, mean of {_SEEDS} seeds):"
    without, guided = np.mean([lee.agreement(seed) for seed in range(_SEEDS)], axis=0)
    yield f"  without triplets  {without:.1%}"
    yield f"  with triplets     {guided:.1%}"
