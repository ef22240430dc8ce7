"""How the whole fit of DrsLdaModel gains from more threads, up to all of the machine's cores.

python -m benchmarks.speed_threads
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import vstack

from gensim_drs import DrsLdaModel
from guided_topics.core.corpus import pack_corpus
from guided_topics.core.threads import usable_cores

from .tables import Rows, print_machine, print_table, timed

THREADS = [2**power for power in range(usable_cores().bit_length())]


def scaling(bags: list[Any], dictionary: Any) -> Rows:
    """The median of three fits each. The thread counts take turns."""
    copies = vstack([pack_corpus(bags, len(dictionary)).matrix()] * 20, "csr")
    for title, corpus, num_topics in [
        ("20 Newsgroups, K = 20", bags, 20),
        ("K = 50", bags, 50),
        ("K = 400", bags, 400),
        ("Twenty copies in a SciPy matrix, K = 50", copies, 50),
    ]:
        fit = partial(DrsLdaModel, corpus, num_topics, dictionary, random_state=0, progress=False)
        seconds = np.median([[timed(fit, workers=n)[1] for n in THREADS] for _ in range(3)], axis=0)
        yield [title, *(f"{taken:.2f}, {seconds[0] / taken:.1f}×" for taken in seconds)]


if __name__ == "__main__":
    from .datasets import newsgroups

    data = newsgroups()
    print_machine("gensim")
    print_table(
        "threads", ["Seconds, speed", *map(str, THREADS)], scaling(data.train, data.dictionary)
    )
