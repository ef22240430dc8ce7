from types import SimpleNamespace

import numpy as np
import pytest
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel, LdaModel, LsiModel, Nmf
from sklearn import metrics

from guided_topics import evaluation
from guided_topics.core.messages import InputWarning
from guided_topics.evaluation.predictions import scores_by_label
from guided_topics.files.guidance import read_word_pairs
from tests.tickets import tickets

TEXTS = [row["text"].split(" the ") for row in tickets()]
DICTIONARY = Dictionary(TEXTS)
CORPUS = list(map(DICTIONARY.doc2bow, TEXTS))


def model_of(*topics):
    words = sorted(set("".join(topics)))
    weights = np.array([[word in topic for word in words] for topic in topics], float)
    return SimpleNamespace(get_topics=lambda: weights, id2word=dict(enumerate(words)))


@pytest.mark.parametrize("measure", ["c_v", "c_npmi", "c_uci", "u_mass"])
def test_gensims_measures_equal_gensims_own(measure):
    model = LdaModel(CORPUS, 3, DICTIONARY, random_state=0)
    theirs = CoherenceModel(model, texts=TEXTS, coherence=measure, topn=5, processes=1)
    ours = evaluation.coherence(model, TEXTS, measure, 5)[measure]
    assert ours == pytest.approx(theirs.get_coherence_per_topic())


@pytest.mark.parametrize("kind", [LsiModel, Nmf])
def test_a_sweep_takes_any_gensim_model(kind):
    sweep = evaluation.sweep_topics(lambda k: kind(CORPUS, k, DICTIONARY), [3, 2], TEXTS)
    assert [row["topics"] for row in sweep.rows] == [2, 3]
    assert all(-1 <= row["npmi"] <= 1 for row in sweep.rows)
    assert sweep._repr_html_().count("<polyline") == 3


def test_the_papers_measures_worked_by_hand():
    texts = [list(text) for text in ["ab", "ab", "ac", "d"]]
    with pytest.warns(InputWarning, match="'z'"):
        scores = evaluation.coherence(model_of("ab", "cd", "az"), texts, ["npmi", "pmi"])
    assert scores["pmi"][0] == pytest.approx(np.log(4 / 3))
    assert scores["npmi"] == pytest.approx([np.log(4 / 3) / np.log(2), -1, np.nan], nan_ok=True)


def test_stability_matches_topics_one_to_one_by_their_words():
    model = model_of("ab", "cd")
    assert evaluation.stability(model, [model_of("cd", "ab"), model_of("ax")]).tolist() == [
        0.75,
        0.5,
    ]
    assert evaluation.distinct_words(model_of("ab", "bc")) == 0.75


def test_prediction_scores_worked_by_hand():
    assert evaluation.label_scores([*"aabb", None], "abbba") == pytest.approx(
        {"accuracy": 0.75, "kappa": 0.5, "macro_f": (2 / 3 + 4 / 5) / 2}
    )
    assert evaluation.label_scores([["a", "b"], ["a"]], [["b", "a"], []])["accuracy"] == 0.5
    assert evaluation.value_scores([0, 2, None], [1, 2, 9]) == {"mae": 0.5, "r2": 0.5}


@pytest.mark.parametrize("bad", [None, np.nan, np.inf])
def test_a_value_that_cannot_be_scored_is_refused(bad):
    with pytest.raises(ValueError, match="no prediction"):
        evaluation.value_scores([1, 2, 3], [1, bad, 3])


def test_prediction_scores_equal_those_of_scikit_learn():
    random = np.random.default_rng(0)
    true, said = random.integers(4, size=60), random.integers(1, 5, size=60)
    assert evaluation.label_scores(true, said) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(true, said),
            "kappa": metrics.cohen_kappa_score(true, said),
            "macro_f": metrics.f1_score(true, said, average="macro"),
        }
    )
    assert evaluation.value_scores(true, said)["r2"] == pytest.approx(metrics.r2_score(true, said))

    true, said = random.random((2, 60, 4)) < [[[0.5, 0, 0.3, 1]], [[0.5, 0.2, 0, 1]]]
    lists = [[np.flatnonzero(row).tolist() for row in table] for table in (true, said)]
    assert evaluation.label_scores(*lists) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(true, said),
            "kappa": np.mean(list(map(metrics.cohen_kappa_score, true.T[:3], said.T[:3]))),
            "macro_f": metrics.f1_score(true, said, average="macro"),
        }
    )
    *scores, sizes = metrics.precision_recall_fscore_support(true, said, zero_division=np.nan)
    expected = sizes, np.transpose(scores), true.T.astype(int) @ said
    for found, own in zip(scores_by_label(*lists, range(4)), expected, strict=True):
        np.testing.assert_allclose(found, own)


@pytest.mark.parametrize(
    "content",
    ["cat\tdog\t7.5\nsun\tcar\t1\n", "a;b;score\ncat;dog;7,5\nsun;car;1", "cat dog 7.5\nsun car 1"],
)
def test_word_pairs_in_their_usual_forms(tmp_path, content):
    (tmp_path / "pairs.txt").write_text(content)
    assert read_word_pairs(tmp_path / "pairs.txt") == [("cat", "dog", 7.5), ("sun", "car", 1)]


def test_no_word_pair_is_dropped_or_made_up_silently(tmp_path):
    (file := tmp_path / "pairs.csv").write_text("cat,dog,n/a\nsun,car,1\nred,rose,6\n")
    with pytest.warns(InputWarning, match="'cat dog n/a'"):
        assert len(read_word_pairs(file)) == 2
    file.write_text("cat,dog,7\nsun,car,1\nTotal,,8\n")
    with pytest.raises(ValueError, match="line 3"):
        read_word_pairs(file)


def test_scores_by_label_are_undefined_where_nothing_counts():
    truth, said = [["a"], ["a"], ["b"], ["rare"]], [["a"], ["c"], ["a"], ["a"]]
    sizes, scores, confusion = scores_by_label(truth, said, ["a", "b", "c"])
    assert sizes.tolist() == [2, 1, 0]
    np.testing.assert_allclose(scores, [[1 / 3, 1 / 2, 2 / 5], [np.nan, 0, 0], [0, np.nan, 0]])
    assert confusion.tolist() == [[1, 0, 1], [1, 0, 0], [0, 0, 0]]
    lone = scores_by_label([["a"], ["a"], []], [["a"], [], []], ["a"])[1]
    np.testing.assert_allclose(lone, [[1, 1 / 2, 2 / 3]])
