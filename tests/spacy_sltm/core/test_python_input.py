"""Labels and corpora as pandas, scikit-learn and gensim hand them over."""

import numpy as np
import pandas as pd
import pytest
import spacy
from gensim.corpora import Dictionary
from scipy.sparse import csr_array
from spacy.training import Example

from spacy_sltm import SltmModel

WORDS = ["cat", "dog", "bus", "car", "tea", "jam", "owl", "van", "pie", "ant"]
CORPUS = [[(2 * (row % 3), 2), (2 * (row % 3) + 1, 1)] for row in range(9)]
TEXTS = [" ".join(WORDS[word] for word, _ in document) for document in CORPUS]
FLAGS = np.array([[1, 0, 0], [0, 1, 1], [0, 0, 1]] * 3)


def fit(labels, corpus=CORPUS, **options):
    return SltmModel(corpus, labels, num_topics=3, workers=1, **options)


@pytest.mark.parametrize(
    ("values", "task", "dtypes"),
    [
        ("abc", "classification", ["object", "string", "category"]),
        ((1, 2, 3), "classification", ["float64", "Int64"]),
        ((0.5, 2.0, 3.5), "regression", ["float64", "Float64"]),
    ],
)
def test_what_pandas_calls_missing_is_unlabelled(values, task, dtypes):
    labels = [*values, *values, None, None, None]
    expected = fit(labels, task=task).predict(CORPUS).tolist()
    for dtype in dtypes:
        assert fit(pd.Series(labels, dtype=dtype), task=task).predict(CORPUS).tolist() == expected


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, csr_array, lambda f: list(f > 0)])
def test_rows_of_flags_have_a_column_for_each_label(form):
    expected = fit([np.flatnonzero(row) for row in FLAGS], task="multilabel")
    model = fit(form(FLAGS), task="multilabel")
    assert model.labels == (0, 1, 2)
    assert np.array_equal(model.predict_proba(CORPUS), expected.predict_proba(CORPUS))


def test_a_data_frame_names_its_labels():
    frame = pd.DataFrame(FLAGS, columns=["pets", "roads", "town"], dtype="Int64")
    frame.iloc[0] = pd.NA
    nlp = spacy.blank("en")
    pipe = nlp.add_pipe("sltm", config={"task": "multilabel"})
    pipe.fit(TEXTS, frame, dev=(TEXTS, frame))
    assert [label for label, p in nlp("bus car").cats.items() if p > 0.5] == ["roads", "town"]
    assert fit(pd.get_dummies(list("abc" * 3))).predict(CORPUS).tolist() == list("abc" * 3)


def test_lists_of_the_labels_0_and_1_are_still_lists():
    assert fit([[0, 1], [], [0, 1]] * 3, task="multilabel").predict(CORPUS)[:2] == [[0, 1], []]


def test_a_string_among_cats_is_named_with_its_label_and_example():
    nlp = spacy.blank("en")
    nlp.add_pipe("sltm")
    cats = [{"a": 1, "b": 0}, {"a": 0, "b": "1"}]
    examples = [Example.from_dict(nlp.make_doc("cat"), {"cats": given}) for given in cats]
    with pytest.raises(ValueError, match=r"Example 1 .* 'b' is the string '1'"):
        nlp.initialize(lambda: examples)


def test_a_transposed_matrix_is_named():
    with pytest.raises(ValueError, match="transposed"):
        fit(list("abc" * 3), csr_array(np.ones((10, 9))), id2word=WORDS)


def test_a_dictionary_may_have_gaps():
    dictionary = Dictionary()
    dictionary.token2id = {word: 3 * at for at, word in enumerate(WORDS)}
    corpus = [dictionary.doc2bow(text.split()) for text in TEXTS]
    model = fit(list("abc" * 3), corpus, id2word=dictionary)
    assert model.predict(corpus).tolist() == list("abc" * 3)
