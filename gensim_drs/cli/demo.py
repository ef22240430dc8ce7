"""The demo: topics of news items, guided by people's ratings of their similarity."""

from pathlib import Path

import numpy as np

from gensim_drs.folder.drs_folder import DrsFolder
from gensim_drs.folder.from_file import fit_file
from guided_topics.cli.demo import demo_input
from guided_topics.cli.output import say, show_topics
from guided_topics.files.writer import write_table

from .lee import NUM_TOPICS, Lee

_SEEDS = 3


def run_demo(out: Path) -> None:
    lee = Lee.load()
    say(f"The Lee corpus: {len(lee.texts)} news items. People's ratings of {len(lee.ratings)} give")
    say(f'{len(lee.triplets):,} triplets of the form "a is more like b than like c".')
    say()
    show_topics(_fit(lee, out))
    say()
    say(f"Agreement with held-out ratings (five folds, mean of {_SEEDS} seeds):")
    without, guided = np.mean([lee.agreement(seed) for seed in range(_SEEDS)], axis=0)
    say(f"  without triplets  {without:.1%}")
    say(f"  with triplets     {guided:.1%}")


def _fit(lee: Lee, out: Path) -> DrsFolder:
    with demo_input("lee-corpus.csv", out, DrsFolder.command) as texts:
        triplets = texts.with_name("triplets.csv")
        write_table(texts, ["text"], ([text] for text in lee.texts))
        write_table(triplets, ["anchor", "closer", "farther"], (lee.triplets + 1).astype(str))
        return fit_file(texts, out, triplets=triplets, topics=NUM_TOPICS, overwrite=True)
