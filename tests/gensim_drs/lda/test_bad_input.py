import pickle
import signal

import numpy as np
import pytest
from gensim.models import callbacks
from gensim.models.ldamodel import LdaState

from gensim_drs import DrsLdaModel
from gensim_drs.core import fitting

GOOD = [[(0, 1)], [(1, 1)], [(2, 1)], [(3, 1)]]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"triplets": [0, 1, 2]}, ValueError, r"Row 0 .* of shape \(n, 3\)"),
        ({"triplets": np.zeros((3, 5), int)}, ValueError, r"Row 0 .* of shape \(n, 3\)"),
        ({"triplets": [(0, 1, 2), (0, 1)]}, ValueError, r"Row 1 of the triplets is \(0, 1\)"),
        ({"triplets": [(0, 1, 2), (0, "1", 2)]}, ValueError, "Row 1 .* row numbers"),
        ({"triplets": [(0, 1, 2), (0, None, 2)]}, ValueError, "Row 1 .* row numbers"),
        ({"triplets": "triplets.csv"}, ValueError, "not 'triplets.csv'"),
        ({"triplets": [(0, 1, 2), (0, 1, 4)]}, ValueError, "Row 1 .* has 4 documents"),
        ({"triplets": [(0, 1, 2), (0, 1, -1)]}, ValueError, "Row 1 .* has 4 documents"),
        ({"triplets": [(0, 1, 2), (0, 1, 2**32 + 2)]}, ValueError, "Row 1 .* has 4 documents"),
        ({"triplets": [(0, 1, 2), (0, 1, 2**70)]}, ValueError, "Row 1 .* has 4 documents"),
        ({"triplets": [(0, 1, 2), (0, 1.5, 2)]}, ValueError, "Row 1 .* must be whole"),
        ({"triplets": [(0, 1, 2), (0, np.nan, 2)]}, ValueError, "Row 1 .* must be whole"),
        ({"triplets": [(0, 1, 2), (3, 1, 3)]}, ValueError, r"Row 1 .*\[3, 1, 3\].* different"),
        ({"corpus": [*GOOD, [(100, 1)]]}, IndexError, "Document 4 has word id 100.* 100 words"),
        ({"corpus": [*GOOD, [(0, np.nan)]]}, ValueError, "Document 4 has count nan"),
        ({"corpus": [["some", "tokens"]]}, TypeError, "doc2bow"),
        ({"corpus": [[(0, 1e11)]]}, MemoryError, "tokens would need"),
        ({"embeddings": np.ones((3, 2))}, ValueError, "3 rows for 4 documents"),
        ({"embeddings": np.ones(4)}, ValueError, "a row for each document"),
        ({"embeddings": [[0], [0], [np.nan], [0]]}, ValueError, "NaN or infinity in row 2"),
        ({"embeddings": np.ones((4, 2))}, ValueError, "has learned no embeddings"),
        ({"passes": -1}, ValueError, "passes must be a whole number"),
        ({"eval_every": "often"}, ValueError, "eval_every must be"),
    ],
)
def test_bad_input_is_named_and_leaves_the_model_as_it_was(model, arguments, error, message):
    before = pickle.dumps(model)
    with pytest.raises(error, match=message):
        model.update(**{"corpus": GOOD} | arguments)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    "triplets", [[(0.0, 1.0, 2.0)], {(0, 1, 2)}, iter([(0, 1, 2)]), np.uint8([[0, 1, 2]])]
)
def test_triplets_may_come_in_any_container(fit, triplets):
    expected = fit(triplets=[(0, 1, 2)]).training_topics
    np.testing.assert_array_equal(fit(triplets=triplets).training_topics, expected)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("num_topics", 0), ("num_topics", 2.5), ("num_topics", 10**9), ("iterations", np.inf),
        ("alpha", -1), ("alpha", [1, 1, np.nan, 1]), ("alpha", [1, 2]), ("alpha", "sparse"),
        ("alpha", [[1], [1, 2]]), ("eta", 0), ("eta", 1e-60), ("eta", np.ones((100, 4))),
        ("eta", "asymmetric"), ("distance", "cosine"), ("init", None), ("margin", -1),
        ("constraint_weight", "high"), ("prior_scale", 0), ("background", 1), ("background", True),
        ("tolerance", np.nan), ("gibbs_sweeps", 0), ("gradient_steps", -1), ("workers", 0),
        ("gamma_threshold", np.nan), ("random_state", "seed"), ("dtype", int),
        ("minimum_probability", "0.1"),
        ("seed_words", dict.fromkeys("abcde", ("w001",))),
        ("id2word", {"word": 0}), ("id2word", {-1: "word"}),
    ],
)  # fmt: skip
def test_a_bad_setting_is_named_before_the_corpus_is_read(fit, name, value):
    def corpus():
        yield pytest.fail("the corpus was read")

    with pytest.raises(ValueError, match=name.replace("seed_words", "seed.words")):
        fit(corpus=corpus(), **{name: value})


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({}, ValueError, "Pass a corpus or id2word"),
        ({"corpus": [[]]}, ValueError, "vocabulary is empty"),
        ({"id2word": ["a", "b"]}, TypeError, r"dict\(enumerate\(words\)\)"),
        ({"id2word": {0: "a"}, "triplets": [(0, 1, 2)]}, ValueError, "need a corpus"),
        ({"id2word": {0: "a"}, "seed_words": {"a": "a"}}, TypeError, "a list of words"),
        ({"id2word": {0: "a"}, "seed_words": [["a"]]}, TypeError, "map topics' names"),
        ({"corpus": [[(2_000_000_000, 1)]]}, MemoryError, "2,000,000,001 words"),
        ({"corpus": GOOD, "distributed": True}, ValueError, "needs a Dask client. Start one"),
    ],
)
def test_what_cannot_make_a_model_says_why(arguments, error, message):
    with pytest.raises(error, match=message):
        DrsLdaModel(**arguments)


def test_inference_checks_its_documents_too(model):
    with pytest.raises(TypeError, match="doc2bow"):
        model[["some", "tokens"]]
    with pytest.raises(IndexError, match="Document 4000 has word id 100"):
        list(model[[*GOOD * 1000, [(100, 1)]]])
    with pytest.raises(ValueError, match=r"Row 0 .* has 4 documents"):
        model.triplet_accuracy(GOOD, [(0, 1, 9)])
    with pytest.raises(ValueError, match="at least one triplet"):
        model.triplet_accuracy(GOOD, [])


@pytest.mark.parametrize(
    ("name", "value"),
    [("sstats", np.ones((4, 9))), ("sstats", np.full((4, 100), np.nan)), ("alpha", np.ones(9)),
     ("alpha", np.zeros(4)), ("eta", -np.ones(100)), ("background_share", 1.5)],
)  # fmt: skip
def test_a_spoiled_state_never_reaches_a_kernel(model, name, value):
    setattr(model.state, name, value)
    for use in (model.sync_state, lambda: model.update(GOOD)):
        with pytest.raises(ValueError, match=f"state.{name}"):
            use()


def test_gensims_own_state_is_pointed_to_from_lda(model):
    model.state = LdaState(model.eta, (4, 100))
    with pytest.raises(TypeError, match="from_lda"):
        model.sync_state()


def test_ctrl_c_stops_a_fit_and_leaves_the_model_as_it_was(model, planted, monkeypatch):
    rounds, run_round = [], fitting.run_round

    def interrupted(*arguments, **shared):
        rounds.append(1)
        if len(rounds) == 12:
            signal.raise_signal(signal.SIGINT)
        return run_round(*arguments, **shared)

    monkeypatch.setattr(fitting, "run_round", interrupted)
    model.tolerance = 0
    model.callbacks = [callbacks.ConvergenceMetric()]
    before, topics = pickle.dumps(model), model.transform(planted.corpus)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # off in background jobs
    with pytest.raises(KeyboardInterrupt):
        model.update(planted.corpus, passes=100, iterations=5)
    signal.signal(signal.SIGINT, previous)

    assert len(rounds) == 12
    model.callbacks = [callbacks.ConvergenceMetric()]
    assert pickle.dumps(model) == before
    np.testing.assert_array_equal(model.transform(planted.corpus), topics)
