from types import SimpleNamespace

import numpy as np
import pytest
from gensim.corpora import Dictionary
from scipy.optimize import linear_sum_assignment

from gensim_drs import DrsLdaModel
from gensim_drs.cli.lee import Lee


def _bags(counts):
    return [[(int(word), int(row[word])) for word in row.nonzero()[0]] for row in counts]


def _dictionary(size):
    dictionary = Dictionary([[f"w{word:03}" for word in range(size)]])
    dictionary[0]  # fills id2token
    return dictionary


@pytest.fixture(scope="session")
def plant():
    """Draw a corpus from known topics, which own 20 words each; 20 more words are common."""

    def draw(num_topics=4, documents=200, length=50, common=0.0, seed=0):
        random = np.random.default_rng(seed)
        zipf = 1 / np.arange(2, 22)
        *topics, background = np.kron(np.eye(num_topics + 1), zipf / zipf.sum())
        shares = random.dirichlet(np.full(num_topics, 0.1), documents)
        words = (1 - common) * shares @ topics + common * background

        def match(model):
            """For each planted topic: the model's topic, and the mass that the two share."""
            overlap = np.minimum(np.array(topics)[:, None], model.get_topics()).sum(axis=2)
            rows, found = linear_sum_assignment(overlap, maximize=True)
            return found, overlap[rows, found]

        return SimpleNamespace(
            corpus=_bags(random.multinomial(length, words)),
            dictionary=_dictionary(len(background)),
            shares=shares,
            labels=shares.argmax(axis=1),
            match=match,
        )

    return draw


@pytest.fixture(scope="session")
def planted(plant):
    return plant()


@pytest.fixture
def fit(planted):
    """Fit the planted corpus, under any other settings."""
    usual = {"corpus": planted.corpus, "num_topics": 4, "id2word": planted.dictionary}
    return lambda **settings: DrsLdaModel(**(usual | {"random_state": 0} | settings))


@pytest.fixture
def model(fit):
    return fit()


@pytest.fixture(scope="session")
def two_views():
    """Documents that differ strongly in subject and weakly in style: two topics can show one."""
    random = np.random.default_rng(0)
    subject, style = random.integers(2, size=(2, 300))
    blocks = np.kron(np.eye(4), np.full(20, 1 / 20))
    counts = random.multinomial(40, 0.65 * blocks[subject] + 0.35 * blocks[2 + style])

    def agreement(model, view):
        share = np.mean(model.transform(_bags(counts)).argmax(axis=1) == view)
        return max(share, 1 - share)

    def fit(**settings):
        return DrsLdaModel(_bags(counts), 2, _dictionary(80), random_state=0, **settings)

    return SimpleNamespace(
        corpus=_bags(counts), subject=subject, style=style, fit=fit, agreement=agreement
    )


@pytest.fixture(scope="session")
def lee():
    return Lee.load()
