"""`fit` and hand-written loops, alone and beside other components."""

import numpy as np
import pytest
import spacy
from spacy.training import Example
from spacy.vectors import Vectors


def examples_of(nlp, rows):
    return [Example.from_dict(nlp.make_doc(text), {"cats": cats}) for text, cats in rows]


def trained_on(toy, rows, **config):
    nlp, sltm = toy.pipeline(**config)
    examples = examples_of(nlp, rows * 8)
    nlp.initialize(lambda: examples)
    toy.update(nlp, examples, 30)
    return nlp, sltm


def test_an_update_loop_learns_and_leaves_the_topics_alone(toy, task):
    nlp, sltm = toy.pipeline(task=task)
    examples = toy.examples(nlp, task)
    nlp.initialize(lambda: iter(examples))
    topics, weights = sltm.topic_model.get_topics(), sltm.model.get_param("E").copy()
    first, *_, last = toy.update(nlp, examples)

    assert type(last["sltm"]) is float
    assert last["sltm"] < first["sltm"]
    assert nlp.evaluate(toy.examples(nlp, task, seed=1))["sltm_score"] > 0.9
    assert np.array_equal(sltm.topic_model.get_topics(), topics)
    assert not np.array_equal(sltm.model.get_param("E"), weights)


def test_update_gathers_and_finish_update_steps(toy):
    nlp, sltm = toy.fitted()
    examples, before = toy.examples(nlp, size=8), sltm.to_bytes()
    sltm.update(examples)
    assert sltm.to_bytes() == before
    sltm.finish_update(nlp.create_optimizer())
    stepped = sltm.to_bytes()
    assert stepped != before
    sltm.update(examples, sgd=nlp.create_optimizer())
    assert sltm.to_bytes() != stepped


def test_update_tolerates_batches_that_teach_nothing(toy):
    nlp, sltm = toy.fitted()
    before = sltm.to_bytes()
    assert sltm.update([]) == {"sltm": 0.0}
    assert nlp.update(examples_of(nlp, [("soup", {}), ("", {})])) == {"sltm": 0.0}
    assert sltm.to_bytes() == before
    assert nlp.update(examples_of(nlp, [("", {"food": 1}), ("zzz", {"food": 1})]))["sltm"] > 0
    with pytest.warns(UserWarning, match="not initialized with the label 'music'"):
        nlp.update(examples_of(nlp, [("violin", {"music": 1})]))


def test_a_loop_given_development_examples_stays_calibrated(toy):
    nlp, sltm = toy.pipeline()
    dev = toy.examples(nlp, size=300, seed=1)
    for example in dev[::5]:
        cats = example.reference.cats
        example.reference.cats = dict(zip(cats, np.roll(list(cats.values()), 1), strict=True))
    examples = toy.examples(nlp)
    sltm.initialize(lambda: examples, nlp=nlp, dev=lambda nlp: dev)
    toy.update(nlp, examples)
    confidence = np.mean([max(doc.cats.values()) for doc in nlp.pipe(toy.texts(seed=2)[0])])
    assert confidence == pytest.approx(0.8, abs=0.05)


def test_fit_takes_docs_streams_and_numpy_labels(toy):
    texts, labels = toy.texts()
    numbers = np.unique(labels, return_inverse=True)[1]
    nlp, sltm = toy.pipeline(class_weight={"0": 2})
    first = sltm.fit(texts, numbers).to_bytes()
    assert sltm.labels == ("0", "1", "2")
    docs = [nlp.make_doc(text) for text in texts]
    assert sltm.fit(iter(docs), numbers.astype(float)).to_bytes() == first
    assert not any(doc.cats or doc.user_data for doc in docs)


def test_regression_learns_from_cats(toy):
    nlp, _ = trained_on(toy, [("great", {"stars": 4}), ("awful", {"stars": 0})], task="regression")
    values = [doc._.sltm_value for doc in nlp.pipe(["great", "awful"])]
    assert values == pytest.approx([4, 0], abs=0.2)


def test_one_label_with_zeros_and_ones_is_binary(toy):
    rows = [("cheap pills", {"spam": 1}), ("meeting notes", {"spam": 0})]
    nlp, _ = trained_on(toy, rows)
    spam, ham = nlp.pipe(["cheap pills", "meeting notes"])
    assert spam.cats["spam"] > 0.9 > 0.1 > ham.cats["spam"]
    assert (spam._.sltm_label, ham._.sltm_label) == ("spam", None)
    assert nlp.evaluate(examples_of(nlp, rows))["sltm_score"] == 1
    missed = nlp.evaluate(examples_of(nlp, [rows[0], ("cheap pills", {"spam": 0})]))
    assert missed["sltm_score"] == pytest.approx(1 / 3)


@pytest.mark.parametrize("task", ["classification", "multilabel"])
def test_zeros_may_be_left_out(toy, task):
    short = [("red", {"a": 1}), ("green", {"b": 1})]
    full = [("red", {"a": 1, "b": 0}), ("green", {"a": 0, "b": 1})]
    (first, _), (second, _) = (trained_on(toy, rows, task=task) for rows in (short, full))
    assert first("red").cats == second("red").cats
    assert first("red").cats["b"] < 0.2


def test_multilabel_learns_two_labels_at_once_and_skips_missing_values(toy):
    rows = [("red", {"a": 1, "b": 1}), ("green", {"a": 0, "b": 0}), *[("red", {"a": 1})] * 3]
    assert trained_on(toy, rows, task="multilabel")[0]("red")._.sltm_label == ["a", "b"]


def test_empty_cats_shape_topics_but_not_the_score(toy):
    rows = [("red", {"a": 1}), ("green", {"b": 1}), ("purple", {})]
    nlp, sltm = trained_on(toy, rows)
    assert "purple" in sltm.topic_model.id2word.token2id
    assert nlp.evaluate(examples_of(nlp, rows))["sltm_score"] == 1
    assert nlp.evaluate(examples_of(nlp, rows[2:]))["sltm_score"] is None
    assert sltm.score(examples_of(nlp, rows))["cats_macro_f"] == 1


def test_regression_scores_are_r2_and_never_nan(toy):
    nlp, _ = toy.fitted("regression")
    texts, prices = toy.texts("regression", seed=1)
    errors = np.array([doc._.sltm_value for doc in nlp.pipe(texts)]) - prices
    rows = [(text, {"price": price}) for text, price in zip(texts, prices, strict=True)]
    scores = nlp.evaluate(examples_of(nlp, rows))
    assert scores["sltm_score"] == pytest.approx(1 - np.mean(errors**2) / np.var(prices))
    assert scores["sltm_mae"] == pytest.approx(np.abs(errors).mean())
    assert nlp.evaluate(examples_of(nlp, rows[:1]))["sltm_score"] is None


def test_class_weight_rescues_a_rare_class_and_macro_f_shows_it(toy):
    texts, labels = ["paid"] * 94 + ["wired abroad"] * 6, ["ok"] * 98 + ["fraud"] * 2
    scores = []
    for class_weight in (None, "balanced"):
        nlp, sltm = toy.pipeline(class_weight=class_weight)
        sltm.fit(texts, labels)
        rows = [(text, {label: 1}) for text, label in zip(texts, labels, strict=True)]
        scores.append(nlp.evaluate(examples_of(nlp, rows))["sltm_score"])
    assert scores[0] < 0.5 < 0.7 < scores[1]


def test_the_seed_comes_from_the_config_or_else_from_training(toy):
    def fit(training_seed, **config):
        nlp = spacy.blank("en", config={"training": {"seed": training_seed}})
        return nlp.add_pipe("sltm", config=config).fit(*toy.texts()).to_bytes()

    assert fit(1) == fit(1) == fit(2, seed=1) != fit(2)


def test_add_label_declares_before_training_and_says_to_refit_after(toy):
    nlp, sltm = toy.pipeline()
    assert [sltm.add_label("music"), sltm.add_label("music")] == [1, 0]
    assert "music" in sltm.fit(*toy.texts()).labels
    assert nlp("soup").cats["music"] < 0.05
    assert sltm.add_label("food") == 0
    with pytest.raises(ValueError, match=r"'art' cannot be added. Refit"):
        sltm.add_label("art")


def test_two_instances_keep_their_attributes_and_scores_apart(toy):
    nlp, first = toy.fitted()
    texts, labels = toy.texts()
    second = nlp.add_pipe("sltm", "second", config={"prefix": "wrong", "num_topics": 3})
    second.fit(texts, np.roll(labels, 1))
    doc = nlp("soup bread")
    assert (doc._.sltm_label, doc._.wrong_label) == ("food", "sport")
    assert (len(doc._.sltm_topics), len(doc._.wrong_topics)) == (6, 3)
    scores = nlp.evaluate(toy.examples(nlp))
    assert (scores["sltm_score"], scores["cats_score"], scores["wrong_score"]) == (1, 1, 0)
    assert first.labels == second.labels


def test_two_instances_can_share_one_set_of_cats(toy):
    nlp, classes = toy.pipeline()
    number = nlp.add_pipe("sltm", "number", config={"prefix": "star", "task": "regression"})
    examples = examples_of(
        nlp, [("red", {"a": 1, "stars": 5}), ("green", {"b": 1, "stars": 1})] * 8
    )
    classes.initialize(lambda: examples, labels=["a", "b"])
    number.initialize(lambda: examples, labels=["stars"])
    toy.update(nlp, examples, 30)
    assert (nlp("red")._.sltm_label, nlp("red")._.star_value) == ("a", pytest.approx(5, abs=0.3))


def test_a_sourced_and_renamed_component_goes_on_learning(toy, tmp_path):
    toy.fitted()[0].to_disk(tmp_path / "source")
    nlp = spacy.blank("en")
    nlp.add_pipe("sltm", "renamed", source=spacy.load(tmp_path / "source"))
    history = toy.update(nlp, examples_of(nlp, [("soup", {"sport": 1})] * 16), 100)
    assert history[-1]["renamed"] < history[0]["renamed"]
    nlp.to_disk(tmp_path / "copy")
    assert spacy.load(tmp_path / "copy")("soup")._.sltm_label == "sport"


def test_word_vectors_reach_words_that_no_text_had_and_are_not_needed_afterwards(toy, task):
    nlp, sltm = toy.pipeline(task=task)
    for theme, vector in zip(toy.themes, np.eye(3, dtype="f"), strict=True):
        for word in [*toy.themes[theme], {"food": "pie", "space": "ufo", "sport": "ski"}[theme]]:
            nlp.vocab.set_vector(word, vector)
    bare = toy.pipeline(task=task)[1].from_bytes(sltm.fit(*toy.texts(task)).to_bytes())
    pie, ufo, unknown = bare.explain(nlp.make_doc("pie ufo zzz"))
    space = 0 if task == "regression" else sltm.labels.index("space")
    assert ufo[space] > 0 > pie[space]
    assert not unknown.any()
    assert "ufo" not in sltm.topic_model.id2word.token2id


def test_floret_vectors_and_a_table_that_misses_every_word_are_accepted(toy):
    table = np.random.default_rng(0).random((50, 4), "f")
    for settings in ({"mode": "floret", "minn": 3, "maxn": 4, "hash_count": 2}, {"keys": [7]}):
        nlp, sltm = toy.pipeline()
        data = table if "mode" in settings else table[:1]
        nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=data, **settings)
        sltm.fit(*toy.texts())
        assert nlp("soup and bread")._.sltm_label == "food"


def test_reading_tokens_in_chunks_changes_nothing(toy, monkeypatch):
    texts, labels = toy.texts()
    texts[0] = texts[7] = texts[-1] = ""
    whole = toy.pipeline()[1].fit(texts, labels).to_bytes()
    monkeypatch.setattr("spacy_sltm.component.features._TOKENS_PER_CHUNK", 5)
    assert toy.pipeline()[1].fit(texts, labels).to_bytes() == whole


@pytest.fixture
def tagging_pipeline():
    """A trained tagger, and rules that give the lemma "mouse" to whatever it tags as a noun."""
    nlp = spacy.blank("en")
    nlp.add_pipe("tagger")
    tagged = [("mice ran", ["NN", "VB"]), ("rain fell", ["WX", "VB"])]
    examples = [Example.from_dict(nlp.make_doc(text), {"tags": tags}) for text, tags in tagged]
    nlp.initialize(lambda: examples)
    for _ in range(30):
        nlp.update(examples)
    rules = nlp.add_pipe("attribute_ruler")
    rules.add([[{}]], {"LEMMA": "thing"})
    rules.add([[{"TAG": "NN"}]], {"LEMMA": "mouse"})
    return nlp


@pytest.fixture(params=["small tagger", "en_core_web_sm"])
def pretrained(request):
    if request.param == "small tagger":
        return request.getfixturevalue("tagging_pipeline")
    return pytest.importorskip("en_core_web_sm").load()


def test_fit_uses_earlier_pipes_for_lemmas_and_leaves_them_intact(pretrained):
    before = pretrained.get_pipe("tagger").model.to_bytes()
    sltm = pretrained.add_pipe("sltm", config={"attr": "LEMMA"})
    sltm.fit(["mice ran", "rain fell"] * 5, ["animal", "weather"] * 5)
    assert "mouse" in sltm.topic_model.id2word.token2id
    assert pretrained.get_pipe("tagger").model.to_bytes() == before
    assert pretrained("mice ran")._.sltm_label == "animal"
    assert sum(pretrained("").cats.values()) == pytest.approx(1)


def test_initialize_and_update_get_lemmas_from_frozen_pipes(pretrained, toy):
    sltm = pretrained.add_pipe("sltm", config={"attr": "LEMMA"})
    examples = examples_of(pretrained, [("mice ran", {"a": 1}), ("rain fell", {"b": 1})] * 8)
    with pretrained.select_pipes(enable="sltm"):
        sltm.initialize(lambda: examples, nlp=pretrained)
        toy.update(pretrained, examples, 30)
    assert pretrained("mice ran").cats["a"] > 0.9
    assert not examples[0].predicted.has_annotation("LEMMA")


def test_lemmas_that_nothing_sets_are_an_error(toy):
    with pytest.raises(ValueError, match="nothing before this component sets lemmas"):
        toy.fitted(attr="LEMMA")
