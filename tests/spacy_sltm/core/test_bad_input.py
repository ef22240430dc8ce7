import numpy as np
import pytest
import spacy
from spacy.training import Example

from spacy_sltm import SltmModel

TEXTS = ["red apple", "green pear", "red cherry", "green lime"]
CORPUS = [[(0, 1)], [(1, 1)], [(0, 1)], [(1, 1)]]
LABELS = ["red", "green", "red", "green"]

BAD_LABELS = [
    ("classification", LABELS[:3], "4 documents but 3 labels"),
    ("classification", ["red"] * 4, r"only one class, \['red'\]"),
    ("classification", [None] * 4, "None of the 4 documents has a label"),
    ("classification", [0, 1, 0.5, 1], "Document 2 is labelled 0.5.*task='regression'"),
    ("classification", [["a"], ["b"], "a", "b"], "Document 0.*task='multilabel'"),
    ("classification", [b"a", "b", "a", "b"], "a label must be a string or a whole number"),
    ("classification", "abab", "labels must be a list"),
    ("classification", None, "from labels or from codes"),
    ("multilabel", np.ones((4, 2, 2)), "labels has 3 dimensions"),
    ("multilabel", [["a", "b"]] * 4, "only one class"),
    ("regression", [1, 2, 3, -np.inf], "Document 3.*infinity"),
    ("regression", [1, 2, 3, 10**400], "Document 3.*infinity"),
    ("regression", [1, "2", 3, 4], "Document 1.*a number is needed"),
    ("regression", [3, 3, None, 3], "has the value 3.0"),
    ("regression", [{"a": 1}, {"b": 2}] * 2, "Regression learns one number"),
]


@pytest.mark.parametrize(("task", "labels", "message"), BAD_LABELS)
def test_bad_labels_get_an_error_that_names_the_cause(toy, task, labels, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SltmModel(CORPUS, labels, task=task)
    with pytest.raises((TypeError, ValueError), match=message):
        toy.pipeline(task=task)[1].fit(TEXTS, labels)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dev": CORPUS}, "dev must be a pair"),
        ({"dev": (CORPUS, LABELS[:1])}, "4 development documents but 1"),
        ({"dev": (CORPUS, [None] * 4)}, "No development document has a label"),
        ({"dev": (CORPUS[:1], ["blue"])}, "Development document 0 has the label 'blue'"),
        ({"class_weight": {"blue": 2}}, r"class_weight names \['blue'\]"),
        ({"stop_words": "english"}, "stop_words must be a list"),
        ({"stop_words": ["the"]}, "Pass id2word"),
        ({"stop_words": [0, 1]}, "no words to make topics of"),
        ({"id2word": {"red": 0}}, "id2word must map ids to words"),
        ({"id2word": ["red"]}, "word id 1"),
        ({"id2word": {2**31 - 2: "far"}}, "Number the words from 0"),
        ({"random_state": -1}, "random_state must be"),
    ],
)
def test_bad_model_arguments(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SltmModel(CORPUS, LABELS, **arguments)


@pytest.mark.parametrize(
    "config",
    [
        {"num_topics": "7"},
        {"num_topics": 1},
        {"num_topics": 2.5},
        {"task": "regress"},
        {"method": None},
        {"word_loss_weight": 1.5},
        {"class_weight": "even"},
        {"class_weight": {"a": -1}},
        {"class_weight": "balanced", "task": "regression"},
        {"attr": "POS"},
        {"stop_words": "the"},
        {"stop_words": [1]},
        {"seed": -1},
        {"workers": 0},
        {"prefix": "my model"},
    ],
    ids=str,
)
def test_a_wrong_config_value_is_named_at_once(config):
    with pytest.raises(ValueError, match=f"{next(iter(config))}.* (must|does not apply)"):
        spacy.blank("en").add_pipe("sltm", config=config)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("four", "texts must be a list"),
        (["a", None, "b", "c"], "Document 1 is None"),
        (["", "the", "of ,", " "], "no words to make topics of"),
        ([""] * 4, "no words to make topics of"),
    ],
)
@pytest.mark.parametrize("method", ["auto", "paper"])
def test_a_failed_fit_leaves_the_earlier_model_working(toy, texts, message, method):
    nlp, sltm = toy.pipeline(method=method)
    before = sltm.fit(TEXTS, LABELS).to_bytes()
    with pytest.raises((TypeError, ValueError), match=message):
        sltm.fit(texts, ["w", "x", "y", "z"])
    assert sltm.to_bytes() == before
    assert set(nlp("red apple").cats) == {"red", "green"}


def test_an_interrupted_fit_leaves_the_earlier_model(toy, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    _, sltm = toy.fitted()
    before = sltm.to_bytes()
    monkeypatch.setattr("spacy_sltm.core.prediction.tuning.Tuner.run_pass", interrupt)
    with pytest.raises(KeyboardInterrupt):
        sltm.fit(TEXTS, LABELS)
    assert sltm.to_bytes() == before


def test_an_untrained_pipe_says_how_to_train_it(toy):
    nlp, sltm = toy.pipeline()
    examples, doc = toy.examples(nlp, size=3), nlp.make_doc("soup")
    for use in (
        lambda: nlp("soup"),
        lambda: nlp.update(examples),
        lambda: sltm.explain(doc),
        lambda: sltm.embed(doc),
        lambda: sltm.topic_model,
    ):
        with pytest.raises(ValueError, match=r"not been trained. Call its method fit"):
            use()


def test_a_bare_initialize_says_what_to_call_and_spoils_nothing(toy):
    nlp, sltm = toy.fitted()
    before = sltm.to_bytes()
    with pytest.raises(ValueError, match=r"nlp.initialize\(lambda: examples\)"):
        nlp.initialize()
    assert sltm.to_bytes() == before


@pytest.mark.parametrize(
    ("cats", "message"),
    [
        ({"stars": 4}, "Example 2 is labelled {'stars': 4}.*task='regression'"),
        ({"food": 0.7, "space": 0.3}, "Example 2.*0 or 1"),
        ({"food": 1, "space": 1}, "Example 2.*task='multilabel'"),
        ({1: 1.0}, "Example 2 has the label 1 .* Write it as '1'"),
        ({np.int64(1): 1.0}, "Example 2 has the label .* Write it as '1'"),
    ],
)
def test_bad_cats_are_refused_by_example(toy, cats, message):
    nlp, _ = toy.pipeline()
    examples = toy.examples(nlp, size=6)
    examples[2] = Example.from_dict(nlp.make_doc("soup"), {"cats": cats})
    with pytest.raises(ValueError, match=message):
        nlp.initialize(lambda: examples)


def test_questions_that_have_no_answer():
    model, numeric = SltmModel(CORPUS, LABELS), SltmModel(CORPUS, range(4), task="regression")
    for ask, message in [
        (lambda: model.show_topic(20), "topicid must be a whole number from 0 to 19"),
        (lambda: model.show_label("blue"), "'blue' is not among the labels"),
        (lambda: model.predict(CORPUS[0]), "a corpus is a list of documents"),
        (lambda: numeric.predict_proba(CORPUS), "Call predict"),
        (lambda: numeric.show_label("value"), "ordered by value"),
    ]:
        with pytest.raises(ValueError, match=message):
            ask()
