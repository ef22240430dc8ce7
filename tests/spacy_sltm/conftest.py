from types import SimpleNamespace

import numpy as np
import pytest
import spacy
from gensim.corpora import Dictionary
from spacy.training import Example

THEMES = {
    "food": "bread cheese soup salad butter pepper oven dinner",
    "space": "rocket orbit planet comet lunar galaxy launch telescope",
    "sport": "goal match referee league coach stadium tennis score",
}
# "number", "agent" and "root" have symbol ids in spaCy, not hashes.
FILLER = "the a of and , . today really number agent root"


def write(generator, *themes):
    words = [word for theme in themes for word in generator.choice(THEMES[theme].split(), 4)]
    return " ".join(generator.permutation([*words, *generator.choice(FILLER.split(), 4)]))


def make_texts(task="classification", size=180, seed=0):
    """Texts whose labels follow from their themes. A price rises with its share of space words."""
    generator, names = np.random.default_rng(seed), list(THEMES)
    if task == "classification":
        labels = [names[row % 3] for row in range(size)]
        return [write(generator, label) for label in labels], labels
    if task == "multilabel":
        labels = [[name for name in names if generator.random() < 0.4] for _ in range(size)]
        return [write(generator, *label) for label in labels], labels
    parts = [generator.choice(["food", "space"], 3).tolist() for _ in range(size)]
    return [write(generator, *p) for p in parts], [1000.0 + 500 * p.count("space") for p in parts]


def cats_for(label):
    if isinstance(label, float):
        return {"price": label}
    return {name: float(name in label) for name in THEMES}


def make_examples(nlp, task="classification", size=180, seed=0):
    return [
        Example.from_dict(nlp.make_doc(text), {"cats": cats_for(label)})
        for text, label in zip(*make_texts(task, size, seed), strict=True)
    ]


def make_bags(task="classification", size=180, seed=0):
    """(corpus, labels, dictionary); the dictionary is the same for every seed."""
    texts, labels = make_texts(task, size, seed)
    dictionary = Dictionary([" ".join([*THEMES.values(), FILLER]).split()])
    return [dictionary.doc2bow(text.split()) for text in texts], labels, dictionary


def make_pipeline(lang="en", **config):
    nlp = spacy.blank(lang)
    return nlp, nlp.add_pipe("sltm", config={"num_topics": 6, **config})


def make_fitted(task="classification", **config):
    nlp, sltm = make_pipeline(task=task, **config)
    sltm.fit(*make_texts(task))
    return nlp, sltm


def run_updates(nlp, examples, epochs=10):
    history = []
    for _ in range(epochs):
        losses = {}
        for batch in spacy.util.minibatch(examples, 16):
            nlp.update(batch, losses=losses)
        history.append(losses)
    return history


def annotations_of(doc):
    """All that the component sets, in a form that compares with ==."""
    values = doc._
    top_topics = [tuple(pair) for pair in values.sltm_top_topics]
    arrays = values.sltm_topics.tolist(), values.sltm_embedding.tolist()
    return doc.cats, values.sltm_label, values.sltm_value, top_topics, arrays


@pytest.fixture(scope="session")
def toy():
    return SimpleNamespace(
        themes={name: words.split() for name, words in THEMES.items()},
        texts=make_texts,
        examples=make_examples,
        bags=make_bags,
        pipeline=make_pipeline,
        fitted=make_fitted,
        update=run_updates,
        annotations=annotations_of,
    )


@pytest.fixture(scope="session")
def fitted():
    """A pipeline and its component, which tests must not change."""
    return make_fitted()


@pytest.fixture(params=["classification", "multilabel", "regression"])
def task(request):
    return request.param
