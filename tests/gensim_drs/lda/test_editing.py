import numpy as np
import pytest
from gensim.models import LdaModel
from scipy.cluster.hierarchy import is_valid_linkage
from sklearn.metrics import adjusted_rand_score

from gensim_drs import DrsLdaModel

EDITS = {
    "merge": (lambda model, corpus: model.merge_topics([2, 0]), 3),
    "drop": (lambda model, corpus: model.drop_topic(1), 3),
    "split": (lambda model, corpus: model.split_topic(1, corpus, into=3), 6),
    "add": (lambda model, corpus: model.add_topic("rare", ["w019"], corpus), 5),
}


def main_topics(model, corpus):
    return model.transform(corpus).argmax(axis=1)


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_gives_a_whole_new_model_and_leaves_the_old(name, fit, planted, tmp_path):
    model, (edit, count) = fit(seed_words={"first": ["w000"]}), EDITS[name]
    before = model.transform(planted.corpus)
    edited = edit(model, planted.corpus)
    assert isinstance(edited, LdaModel)
    assert len(edited.show_topics(-1)) == len(set(edited.topic_names)) == len(edited.alpha) == count
    np.testing.assert_allclose(edited.get_topics().sum(axis=1), 1, rtol=1e-5)
    edited.save(tmp_path / "model")
    loaded = DrsLdaModel.load(tmp_path / "model")
    assert np.array_equal(loaded.transform(planted.corpus), edited.transform(planted.corpus))
    edited.update(planted.corpus[:20])
    assert np.isfinite(edited.log_perplexity(planted.corpus))
    assert np.array_equal(model.transform(planted.corpus), before)


def test_a_merged_topic_has_the_shares_of_its_parts_and_a_split_finds_them_again(model, planted):
    before, merged = model.transform(planted.corpus), model.merge_topics([1, 3])
    after = merged.transform(planted.corpus)
    assert np.abs(after[:, 1] - before[:, 1] - before[:, 3]).mean() < 0.02
    parted = main_topics(merged.split_topic(1, planted.corpus), planted.corpus)
    assert adjusted_rand_score(before.argmax(axis=1), parted) > 0.9


def test_dropping_a_topic_leaves_the_others_their_documents(model, planted):
    before, after = (main_topics(each, planted.corpus) for each in (model, model.drop_topic(3)))
    assert np.mean((before == after)[before != 3]) > 0.97


def test_the_tree_first_joins_the_halves_of_one_subject(model, planted):
    tree = model.split_topic(2, planted.corpus).topic_tree()
    assert is_valid_linkage(tree)
    assert sorted(tree[0, :2]) == [2, 4]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda model, corpus: model.merge_topics([1, 1]), "two different"),
        (lambda model, corpus: model.drop_topic(4), "topic's number"),
        (lambda model, corpus: model.split_topic(0, corpus, into=1), "number of parts"),
        (lambda model, corpus: model.split_topic(0, corpus[:1] * 9), "too few or too alike"),
        (lambda model, corpus: model.add_topic("zoo", ["zebra"], corpus), "No text has.*zebra"),
    ],
)
def test_an_impossible_edit_names_the_cause(edit, message, model, planted):
    with pytest.raises(ValueError, match=message):
        edit(model, planted.corpus)
