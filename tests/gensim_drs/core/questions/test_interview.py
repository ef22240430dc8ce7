import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from gensim_drs.core.questions.answers import Choice, Evidence, Triplet
from gensim_drs.core.questions.interview import Interview
from gensim_drs.core.questions.layout import Layout, Points
from gensim_drs.core.questions.selection import proposals
from guided_topics.kernels.arrays import unit_rows

# Twelve subjects have five wordings each, and each wording has 25 texts.
WORDINGS = np.arange(1500) // 25
SUBJECTS = WORDINGS // 5


@pytest.fixture(scope="module")
def points():
    random = np.random.default_rng(0)
    centres = random.normal(size=(12, 40))[SUBJECTS] + 0.5 * random.normal(size=(60, 40))[WORDINGS]
    noise = random.normal(size=centres.shape)
    return Points(*(unit_rows(np.float32(centres + scale * noise)) for scale in (0.4, 0.05)))


def begin(points, topics, placed=(), kept=(), firsts=None):
    is_placed = np.isin(np.arange(len(topics)), placed)
    firsts = np.arange(len(topics)) if firsts is None else firsts
    return Interview.begin(Layout.of(points, topics, topics.max() + 1, firsts, is_placed, kept))


def faulty():
    """Subjects 0 and 1 share a topic, subject 2 has two, and one wording of 3 is under 4."""
    topics = np.where(SUBJECTS == 1, 0, SUBJECTS)
    topics[np.isin(WORDINGS, [10, 11])] = 1
    topics[WORDINGS == 15] = 4
    return topics


def answered(interview, count, at_random=0.0, judge=None):
    """Every state, from the first."""
    random, states = np.random.default_rng(1), [interview]
    while len(states) <= count and (asked := next(proposals(states[-1], judge), None)):
        rows = tuple(random.permutation(asked.candidates).tolist())
        choice = next(
            (i for i, row in enumerate(rows) if SUBJECTS[row] == SUBJECTS[asked.row]), None
        )
        if random.random() < at_random:
            choice = random.choice([*range(len(rows)), None])
        states.append(states[-1].after(Choice(asked.row, rows, choice, judge=judge)))
    return states


def told(interview, row, topic, judge=None):
    rows = tuple(interview.exemplars[[topic, 9, 10, 11]].tolist())
    return interview.after(Choice(row, rows, 0, judge=judge))


def test_a_faultless_judges_answers_have_the_likelihoods_worked_out_by_hand():
    answers = [Choice(0, (1, 2, 3), 0), Choice(0, (1, 2), None), Triplet(0, 2, 1)]
    evidence = Evidence.of([*answers, Choice(0, (1,), None, skipped=True)], np.arange(4))
    table = evidence.likelihoods(np.array([0, 0, 1, 0]), 3)
    assert table.tolist() == [[0.5, 0, 0], [0, 0, 1], [0, 1, 0.5]]
    assert evidence.chance().tolist() == pytest.approx([1 / 4, 1 / 3, 1 / 2])


@pytest.mark.parametrize("at_random", [0, 0.15])
def test_answers_move_a_group_found_a_topic_and_join_two_within_the_cap(points, at_random):
    states = answered(begin(points, faulty()), 90, at_random)
    assert adjusted_rand_score(SUBJECTS, states[0].assignments) < 0.9
    assert adjusted_rand_score(SUBJECTS, states[-1].assignments) > 0.99 - at_random / 3
    tables = np.array([state.assignments for state in states])
    assert (tables[1:] != tables[:-1]).sum(axis=1).max() <= 0.02 * len(SUBJECTS)
    assert len(set(tables[-1][SUBJECTS == 2])) == 1


def test_the_smaller_of_two_topics_joins_the_larger(points):
    interview = begin(points, np.where(WORDINGS == 10, 12, SUBJECTS))
    shares = interview.posterior.shares[interview.layout.groups.of_row[interview.exemplars]]
    assert shares[2, 12] == 0 < shares[12, 2]
    assert np.array_equal(answered(interview, 40)[-1].assignments, SUBJECTS)


def test_right_topics_stay_and_the_questions_run_out(points):
    states = answered(begin(points, SUBJECTS), 200)
    assert len(states) < 80
    assert all(np.array_equal(state.assignments, SUBJECTS) for state in states)


def test_a_large_change_is_confirmed_with_another_text_and_can_be_overturned(points):
    interview = begin(points, SUBJECTS)
    sizes = interview.layout.groups.sizes * (interview.topics == 0)
    sizes[interview.roots] = 0
    rows = interview.layout.groups.members[sizes.argmax()].tolist()
    interview = told(interview, rows.pop(0), 5)
    assert np.array_equal(interview.assignments, SUBJECTS)
    assert next(proposals(interview)).row == rows[0]
    interview = told(interview, rows.pop(0), 5)
    assert (interview.assignments[rows] == 5).all()
    for _ in range(3):
        interview = told(interview, rows.pop(0), 0)
    assert np.array_equal(interview.assignments, SUBJECTS)


def test_a_change_that_waits_is_what_the_next_question_is_about(points):
    firsts = np.where(np.arange(1500) % 2, np.arange(1500), WORDINGS * 25)
    states = answered(begin(points, faulty(), firsts=firsts), 200, at_random=0.5)
    waiting = [state for state in states if state.held]
    assert len(waiting) > 5
    for state in waiting:
        assert state.layout.groups.of_row[next(proposals(state)).row] == state.held[0]


def test_placed_texts_and_kept_topics_stay_and_repeats_move_together(points):
    firsts = np.arange(1500)
    firsts[376] = 375
    last = answered(begin(points, faulty(), placed=[380], kept=[1], firsts=firsts), 90)[-1]
    assert last.assignments[[375, 376, 380]].tolist() == [3, 3, 4]
    assert np.mean(last.assignments[SUBJECTS == 2] == 1) > 0.9


def test_a_model_moves_nothing_until_it_has_shown_that_it_can_judge(points):
    useless = answered(begin(points, faulty()), 60, at_random=1, judge="dice")[-1]
    assert useless.rates.error("dice") > 0.6
    assert np.array_equal(useless.assignments, faulty())
    good = answered(begin(points, faulty()), 90, judge="good")[-1]
    assert good.rates.error("good") < 0.2
    assert adjusted_rand_score(SUBJECTS, good.assignments) > 0.99


def test_a_person_outranks_a_model(points):
    interview = answered(begin(points, SUBJECTS), 15, judge="good")[-1]
    assert interview.rates.trusts("good")
    first, *others = max(interview.layout.groups.members, key=len)[:4].tolist()
    interview = told(interview, first, SUBJECTS[first])
    for row in others:
        interview = told(interview, row, (SUBJECTS[first] + 1) % 9, judge="good")
    assert np.array_equal(interview.assignments, SUBJECTS)


def test_a_group_that_lost_a_text_is_asked_about_next_and_follows_several(points):
    wording = 3 if WORDINGS[begin(points, SUBJECTS).exemplars[0]] == 2 else 2
    topics, rows = SUBJECTS.copy(), np.flatnonzero(wording == WORDINGS)[:15]
    topics[rows[0]] = 7
    asked = next(proposals(begin(points, topics, placed=rows[:1])))
    assert WORDINGS[asked.row] == wording
    assert 7 in topics[list(asked.candidates)]

    topics[rows] = 7
    moved = begin(points, topics, placed=rows).after_moves(rows).assignments
    assert set(WORDINGS[moved != topics]) == {wording}
    assert np.sum(moved[wording == WORDINGS] == 7) >= 24


def test_odd_texts_that_are_moved_out_of_a_mixed_group_take_no_other_along(points):
    topics, rows = SUBJECTS.copy(), np.flatnonzero(SUBJECTS == 0)[::25]
    topics[rows] = 7
    assert np.array_equal(begin(points, topics, placed=rows).after_moves(rows).assignments, topics)


def test_texts_that_are_more_like_their_topic_stay_when_their_group_moves(points):
    members = begin(points, faulty()).layout.groups.members
    *rows, stray = max((own for own in members if WORDINGS[own[0]] == 15), key=len)
    # The graph drew a text of subject 4 into a wording of subject 3, which is under 4 too.
    own = points.own.copy()
    own[stray] = own[SUBJECTS == 4][0]
    interview = begin(Points(own, points.smoothed), faulty())
    for row in rows[:2]:
        interview = told(interview, row, 3)
    assert interview.assignments[[*rows, stray]].tolist() == [3] * len(rows) + [4]
    groups = interview.layout.groups
    assert stray in groups.members[groups.of_row[stray]]
    assert np.array_equal(groups.sizes, np.bincount(groups.of_row))


def test_none_of_some_topics_does_not_confirm_a_later_match_with_another(points):
    interview = begin(points, np.where(np.isin(WORDINGS, [10, 11]), 12, SUBJECTS))
    groups = interview.layout.groups
    *rows, last = groups.members[groups.of_row[interview.exemplars[12]]][:3].tolist()
    for row in rows:
        interview = interview.after(Choice(row, tuple(interview.exemplars[5:8].tolist()), None))
    interview = told(interview, last, 2)
    assert interview.held
    assert np.sum(interview.assignments == 12) == 50


def test_two_answers_that_differ_do_not_confirm_each_other(points):
    interview = begin(points, SUBJECTS)
    first, second = max(interview.layout.groups.members, key=len)[1:3].tolist()
    one, another = (SUBJECTS[first] + np.array([1, 2])) % 9
    interview = told(told(interview, first, one), second, another)
    assert np.array_equal(interview.assignments, SUBJECTS)


def test_any_small_corpus_gives_valid_questions_and_moves():
    random = np.random.default_rng(0)
    for size in [1, 2, 3, 5, 20, 60]:
        own = unit_rows(
            np.float32(random.normal(size=(size, 3))) * (random.random((size, 1)) < 0.8)
        )
        topics, placed = random.integers(-1, 3, size), random.random(size) < 0.2
        interview = Interview.begin(Layout.of(Points(own, own), topics, 4, np.arange(size), placed))
        while asked := next(proposals(interview), None):
            assert len({asked.row, *asked.candidates}) == len(asked.candidates) + 1
            choice = random.choice([*range(len(asked.candidates)), None])
            interview = interview.after(Choice(asked.row, asked.candidates, choice))
        is_fixed = placed | (topics < 0)
        assert np.array_equal(interview.assignments[is_fixed], topics[is_fixed])
