"""The same model, under the name and the order of arguments of gensim's LdaMulticore."""

from typing import Any

import numpy as np
from gensim.models import ldamulticore
from numpy.typing import DTypeLike

from guided_topics.core.corpus import Corpus
from guided_topics.core.randomness import RandomSource

from .model import DrsLdaModel


class LdaMulticore(DrsLdaModel, ldamulticore.LdaMulticore):
    """`DrsLdaModel`, in place of gensim's `LdaMulticore`. Both of ours use every core.

    Parameters
    ----------
    corpus, num_topics, id2word, chunksize, passes, batch, eta, decay, offset, eval_every
        As in `DrsLdaModel`.
    iterations, gamma_threshold, random_state, minimum_probability, minimum_phi_value
        Likewise.
    per_word_topics, dtype
        Likewise.
    workers : int, optional
        The most threads to use; by default, one for each core. The result is the same.
    alpha : float, array of shape (K,), "symmetric", "asymmetric" or "auto"
        gensim's class refuses "auto", and this one takes it.
    **settings
        The other arguments of `DrsLdaModel`, such as `triplets`.
    """

    __module__ = "gensim_drs"  # pickles name the public path, so that this file can move

    def __init__(
        self,
        corpus: Corpus | None = None,
        num_topics: int = 100,
        id2word: Any = None,
        workers: int | None = None,
        chunksize: int = 2000,
        passes: int = 1,
        batch: bool = False,
        alpha: Any = "symmetric",
        eta: Any = None,
        decay: float = 0.5,
        offset: float = 1.0,
        eval_every: int | None = 10,
        iterations: int = 50,
        gamma_threshold: float = 0.001,
        random_state: RandomSource = None,
        minimum_probability: float = 0.01,
        minimum_phi_value: float = 0.01,
        per_word_topics: bool = False,
        dtype: DTypeLike = np.float32,
        **settings: Any,
    ) -> None:
        super().__init__(
            corpus, num_topics, id2word, workers=workers, chunksize=chunksize, passes=passes,
            batch=batch, alpha=alpha, eta=eta, decay=decay, offset=offset, eval_every=eval_every,
            iterations=iterations, gamma_threshold=gamma_threshold, random_state=random_state,
            minimum_probability=minimum_probability, minimum_phi_value=minimum_phi_value,
            per_word_topics=per_word_topics, dtype=dtype, **settings,
        )  # fmt: skip
