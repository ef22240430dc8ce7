from dataclasses import replace

import numpy as np
import pytest

from benchmarks.analyses import analysis_of
from guided_topics.report.overview import topic_views
from guided_topics.report.statistics.ratings import Rating
from guided_topics.report.views.leftovers import misfits_view

PRIVATE = "Nurse Okonkwo took my card 4111 1111 1111 1111 to NE1 4LP and never brought it back"
TEXTS = [f"the wait was far too long for me, {n} minutes on a hard chair" for n in range(20)]


def shown(texts, members=None, **options):
    ids = [f"person{row}@example.org" for row in range(len(texts))]
    members = np.ones((len(texts), 1)) if members is None else members
    analysis = analysis_of(members, texts=texts, ids=ids, **options)
    return " ".join(v.body for v in [*topic_views(analysis), misfits_view(analysis)] if v).lower()


@pytest.mark.parametrize("secret", ["okonkwo", "4111", "4lp", "example.org"])
def test_by_default_nothing_private_is_shown(secret):
    texts, members = [PRIVATE, PRIVATE + " again", "Okonkwo NE1 4LP 4111"], [[1], [1], [0]]
    assert secret not in shown(texts, members)
    assert secret in shown(texts, members, quotes="all")


def test_quotes_that_need_no_mask_come_first():
    assert "never brought" not in shown([PRIVATE, *TEXTS])
    assert "never brought" in shown([PRIVATE, *TEXTS], quotes="all")
    assert "nurse [name] took my card [number] to [address]" in shown([PRIVATE])


def test_no_text_is_shown_without_quotes():
    assert "chair" not in shown([*TEXTS, "a chair"], [[1]] * 20 + [[0]], quotes="none")


def test_a_struck_text_is_not_quoted_from_another_row():
    texts = [TEXTS[0], TEXTS[0].upper(), *TEXTS[1:]]
    assert " 0 minutes" in shown(texts)
    assert " 0 minutes" not in shown(texts, struck=[1])


def test_a_rare_surname_is_not_shown_as_a_top_word():
    analysis = analysis_of(np.ones((21, 1)), texts=[PRIVATE, *TEXTS])
    topic = analysis.topics[0]._replace(words=[("okonkwo", 0.5), ("4lp", 0.3), ("wait", 0.2)])
    assert replace(analysis, topics=[topic]).shown_topics[0].words == [("wait", 0.2)]


def test_quotes_come_from_both_ends_of_a_rating():
    stars = np.array([3.0] * 17 + [1, 5, np.nan])
    body = shown(TEXTS, rating=Rating("stars", stars)).partition("<details>")[0]
    assert "row 18 · stars 1" in body
    assert "row 19 · stars 5" in body


def test_a_stretch_of_tokens_is_masked_as_in_its_whole_text():
    quoter = analysis_of(np.ones((1, 1)), texts=[PRIVATE]).quoter
    pieces = [("… ", 0), ("1111 ", 1), ("to ", 2), ("NE1 ", 3), ("4LP ", 4), ("and ", 5), ("…", 0)]
    expected = [("[number] ", 0), ("to ", 2), ("[address] ", 0), ("and ", 5), ("…", 0)]
    assert quoter.weighted(0, pieces) == expected
