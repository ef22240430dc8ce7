from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_sltm import SltmModel
from spacy_sltm.core.topics import likelihood
from tests.any_input import assert_distributions, documents, in_runs, placed, placements

LEAST = [([(0, 1)], 0), ([], 1)]
FOREIGN = [[(0, 1e12)], [(10**6, 1)]]

settings = st.fixed_dictionaries(
    {
        "task": st.sampled_from(["classification", "multilabel", "regression"]),
        "method": st.sampled_from(["auto", "auto", "paper"]),
        "num_topics": st.sampled_from([2, 2, 8, 9]),
    },
    optional={
        "word_loss_weight": st.sampled_from([0, 1]),
        "stop_words": st.just([1, 7]),
        "dev": st.tuples(st.tuples(documents, st.sampled_from(FOREIGN)), st.just([1, None])),
    },
)


@pytest.fixture(autouse=True, scope="module")
def _few_sweeps():
    with patch.object(likelihood, "_MOST_SWEEPS", 10):
        yield


@pytest.mark.filterwarnings("ignore:The development documents share no word")
@given(in_runs(st.tuples(documents, st.sampled_from([None, 0, 1, 2]))), settings, placements)
def test_any_fit_gives_distributions(rows, settings, placement):
    corpus, labels = zip(*rows, *LEAST, strict=True)
    with placed(placement) as max_memory:
        model = SltmModel(corpus, labels, max_memory=max_memory, **settings)

    corpus = [*corpus, *FOREIGN]
    assert_distributions(model.get_topics(), model.transform(corpus))
    outputs = model.predict if settings["task"] == "regression" else model.predict_proba
    assert np.isfinite(outputs(corpus)).all()
    assert np.isfinite([entry["loss"] for entry in model.history]).all()
    assert np.isfinite(model.topic_embeddings()).all()


def test_a_development_set_of_unknown_words_draws_a_warning():
    with pytest.warns(UserWarning, match="share no word"):
        SltmModel(*zip(*LEAST, strict=True), dev=([[(5, 1)], []], [0, 1]))
