import numpy as np
import pytest
from gensim.models import LdaModel

from gensim_drs import suggest_triplets


def test_anchors_lie_between_two_topics_and_candidates_stand_for_them(model, planted):
    anchor, first, second = suggest_triplets(model, planted.corpus, 20, random_state=0).T
    assert len(set(anchor)) == 20
    assert planted.shares[anchor].max(axis=1).mean() < 0.65 < planted.shares.max(axis=1).mean()
    assert planted.shares[np.r_[first, second]].max(axis=1).mean() > 0.88
    assert np.mean(planted.labels[first] != planted.labels[second]) > 0.9
    own = planted.labels[anchor]
    assert np.mean((own == planted.labels[first]) | (own == planted.labels[second])) > 0.9


def test_one_seed_gives_the_same_questions_and_asked_anchors_wait_their_turn(model, planted):
    asked = suggest_triplets(model, planted.corpus, 50, random_state=0)
    np.testing.assert_array_equal(
        suggest_triplets(model, planted.corpus, 50, random_state=0), asked
    )
    more = suggest_triplets(model, planted.corpus, 50, asked=asked, random_state=0)
    assert not set(more[:, 0]) & set(asked[:, 0])


@pytest.mark.parametrize("num_topics", [1, 4])
def test_a_tiny_corpus_runs_out_of_questions(fit, planted, num_topics):
    corpus = [[], *planted.corpus[:3]]
    left = suggest_triplets(
        fit(num_topics=num_topics), corpus, 99, asked=[(1, 3, 2)], random_state=0
    )
    assert sorted((anchor, *sorted(rest)) for anchor, *rest in left.tolist()) == [
        (2, 1, 3),
        (3, 1, 2),
    ]


def test_gensims_own_model_can_suggest_too(planted):
    lda = LdaModel(planted.corpus, 4, planted.dictionary, random_state=0)
    assert suggest_triplets(lda, planted.corpus, 7, random_state=0).shape == (7, 3)


def test_two_documents_are_too_few(model, planted):
    with pytest.raises(ValueError, match="three documents with words, not 2"):
        suggest_triplets(model, [*planted.corpus[:2], []], 1)
