import re

import numpy as np
import pytest

import gensim_drs
from benchmarks.survey import coded_answers
from guided_topics.files.documents import Documents, Reading
from guided_topics.report.names import phrase_names
from guided_topics.report.results import Results, summarise_topics
from guided_topics.text.preparation import Preparation, TextOptions

OTHERS = [f"{food} was cold on day {n}" for n in range(20) for food in ("soup", "toast")]


def name_of(texts, **options):
    """The name of a topic that has exactly these texts, beside one about food."""
    every = [*texts, *OTHERS]
    preparation, counts = Preparation.learn(every, TextOptions(**options))
    shares = np.eye(2)[[0] * len(texts) + [1] * len(OTHERS)]
    results, weights = Results(shares, np.ones(len(every), bool)), shares.T @ counts
    weights /= weights.sum(axis=1, keepdims=True)
    topics = summarise_topics(weights, preparation.vocabulary, results)
    documents = Documents({"text": every}, Reading("text"))
    return phrase_names(topics, ["", "food"], documents, preparation, results, counts)[0]


def numbered(text, count):
    return [f"{text} {n}" for n in range(count)]


def test_a_phrase_that_most_texts_use_is_the_name():
    assert name_of(numbered("the waiting time was", 30)) == "waiting time"
    assert name_of(numbered("I have no complaints", 30)) == "no complaints"


def test_a_phrase_of_a_few_texts_is_not():
    assert name_of([*numbered("covid", 30), *numbered("covid restrictions", 2)]) == "covid"


def test_phrases_are_joined_until_they_cover_the_topic():
    texts = [*numbered("car park", 12), *numbered("bus", 10), *numbered("taxi", 8)]
    assert name_of(texts) == "car park, bus"


def test_vague_words_and_quotation_marks_name_nothing():
    texts = numbered("I don't think I feel like it. The ward >> noise", 30)
    assert set(name_of(texts).split(", ")) == {"ward", "noise"}


def test_a_word_that_is_mostly_denied_does_not_stand_alone():
    denials = ["no real", "not one", "never any", "not a", "no big", "not the", "no such"]
    texts = [f"crew, {denial} fault {n}" for denial in denials for n in range(3)]
    assert name_of([*texts, *numbered("crew", 12)]) == "crew"


def test_a_hidden_word_is_not_even_inside_a_phrase():
    texts = numbered("parcel acme courier", 30)
    assert "acme" in name_of(texts)
    assert "acme" not in name_of(texts, stop_words=["acme"])


def test_a_rare_surname_is_in_no_name():
    assert name_of(numbered("we thank Okonkwo for bandages", 4)) == "bandages, thank"


@pytest.mark.filterwarnings("ignore::guided_topics.core.messages.InputWarning")
def test_on_a_survey_every_phrase_is_in_a_tenth_of_its_texts_or_a_top_word(public_data):
    texts = public_data(coded_answers)[0][::3]
    folder = gensim_drs.fit_texts(texts, topics=20)
    assert sum(" " in part for t in folder.topics for part in t.name.split(", ")) >= 1
    for topic, members in zip(folder.topics, folder.results.members.T, strict=True):
        own = [texts[row].lower() for row in np.flatnonzero(members)]
        for phrase in topic.name.split(", "):
            uses = sum(bool(re.search(rf"\b{re.escape(phrase)}", text)) for text in own)
            assert uses >= len(own) / 10 or phrase in dict(topic.words[:5]), topic.name
