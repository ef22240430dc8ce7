import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from gensim_drs import fit_file, open_folder
from guided_topics.core.messages import InputError
from guided_topics.text.repeats import fingerprint
from tests.tickets import write_csv

pytestmark = pytest.mark.filterwarnings("ignore:Few of these words")

# Each subject has four wordings. The first two subjects share words, so a fit of five joins them.
SUBJECTS = np.arange(600) % 6
WORDINGS = np.arange(600) % 24


def texts_of(seed):
    random = np.random.default_rng(seed)

    def words(kind, number, count):
        return [f"{kind}{chr(97 + number)}{c}" for c in random.choice(list("bcdfgh"), count)]

    return [
        " ".join([*words("ba", max(s, 1), 6), *words("ko", s, 4), *words("mi", w, 2)])
        for s, w in zip(SUBJECTS, WORDINGS, strict=True)
    ]


@pytest.fixture(scope="module")
def first_fit(tmp_path_factory):
    path = tmp_path_factory.mktemp("asking")
    file = write_csv(path / "texts.csv", [{"text": text} for text in texts_of(0)])
    return fit_file(file, path / "out", topics=5)


@pytest.fixture
def folder(first_fit, tmp_path):
    return first_fit.save(tmp_path / "out")


def answer(folder, count, judge=None):
    outcomes = []
    while len(outcomes) < count and (question := folder.question(judge)):
        same = np.flatnonzero(SUBJECTS[list(question.candidates)] == SUBJECTS[question.row])
        outcomes.append(folder.answer(question, same[0] if len(same) else None, judge))
    return outcomes


def test_answers_show_in_the_topics_in_new_texts_and_after_an_update(folder, tmp_path):
    mixed = folder.record.assignments[0]
    folder = folder.rename(mixed, "mine")
    outcomes = answer(folder, 60)
    assert max(outcome.moved for outcome in outcomes) <= 12
    assert any(outcome.summary.startswith("Made a new topic") for outcome in outcomes)
    assert np.array_equal(open_folder(folder.path).record.assignments, folder.record.assignments)

    after = open_folder(folder.path).refit()
    assert after.topic_ids == [0, 1, 2, 3, 4, 5]
    assert after.record.topic("mine").id == mixed
    assert adjusted_rand_score(SUBJECTS, folder.record.assignments) < 0.85
    assert adjusted_rand_score(SUBJECTS, after.record.assignments) > 0.97
    assert adjusted_rand_score(SUBJECTS, after.annotate(texts_of(1)).main) > 0.97
    assert not after.new_answers()
    assert len(after.refit().steps) == len(after.steps)

    grown = after.update(write_csv(tmp_path / "more.csv", [{"text": t} for t in texts_of(1)[:60]]))
    assert adjusted_rand_score([*SUBJECTS, *SUBJECTS[:60]], grown.record.assignments) > 0.97
    assert (len(grown.answers()), grown.new_answers()) == (len(outcomes), 0)


def test_one_moved_text_moves_no_other_and_its_like_are_asked_about(folder):
    target = next(t for t in folder.topic_ids if t != folder.record.assignments[0])
    moved = folder.move(target, 1)
    assert np.array_equal(moved.record.assignments[1:], folder.record.assignments[1:])
    question = moved.question()
    assert SUBJECTS[question.row] == SUBJECTS[0]
    assert moved.record.topic(target).name in question.names


def test_a_move_that_would_leave_only_non_answers_is_refused(folder):
    with pytest.raises(InputError, match="only non-answers"):
        folder.move("non-answers", *folder.documents.ids)
    assert not open_folder(folder.path).steps


def test_the_same_answers_give_the_same_question_when_reopened_or_taken_back(folder):
    answer(folder, 4)
    question, log = folder.question(), (folder.path / "answers.jsonl").read_bytes()
    assert open_folder(folder.path).question() == question
    folder.skip(question)
    assert folder.question().row != question.row
    answer(folder, 1)
    assert folder.take_back(2).question() == question
    assert (folder.path / "answers.jsonl").read_bytes() == log

    answer(folder, 1)
    refitted = folder.refit()
    assert open_folder(folder.path).question() == refitted.question()
    earlier = refitted.take_back()
    assert not earlier.steps
    assert earlier.question() == question
    with pytest.raises(InputError, match="Undo the later steps"):
        earlier.refit().rename(0, "later").take_back()


def test_a_question_that_is_answered_again_counts_once(folder):
    question = folder.question()
    folder.answer(question, 0)
    folder.answer(question, None)
    assert folder.answers() == [(question.row, question.candidates, None, False, None)]
    assert folder.take_back().answers()[0].choice == 0


def test_answering_an_old_question_again_leaves_what_the_later_answers_did(folder):
    asked = []
    for _ in range(30):
        asked.append(folder.question())
        answer(folder, 1)
    for question, given in zip(asked[:8], folder.answers(), strict=False):
        assert folder.answer(question, given.choice).moved == 0
        assert folder.answer(question, None if given.choice == 0 else 0).moved <= 12
        assert open_folder(folder.path).question() == folder.question()
        folder.take_back()
    assert len(folder.answers()) == 30

    reached = folder.refit()
    folder = reached.undo()
    for question in asked[:-1]:
        folder.skip(question)
    assert np.array_equal(folder.refit().record.columns, reached.record.columns)


def test_taking_back_keeps_the_lines_about_other_texts(folder):
    answer(folder, 1)
    other = '{"ids": ["a", "b", "c"], "texts": ["x", "y", "z"], "skipped": false}\n'
    with (folder.path / "answers.jsonl").open("a") as log:
        log.write(other)
    with pytest.warns(UserWarning, match="Left out 1 answer"):
        folder.take_back()
    assert (folder.path / "answers.jsonl").read_text() == other


def test_bad_answers_are_refused_and_not_saved(folder):
    question = folder.question()
    for choice in -1, len(question.candidates), "1", 0.5:
        with pytest.raises((ValueError, TypeError), match="The choice"):
            folder.answer(question, choice)
    with pytest.raises(TypeError, match="Pass a question"):
        folder.answer(None, 0)
    with pytest.raises(InputError, match="no answer"):
        folder.take_back()
    assert not folder.answers()


def test_erasing_a_row_erases_its_answers(folder):
    answer(folder, 6)
    question, row = folder.question(), folder.answers()[-1].row
    after = folder.refit().remove(row + 1, 1)
    assert (
        fingerprint(folder.documents.texts[row]) not in (after.path / "answers.jsonl").read_text()
    )
    assert len(after.record.learned) == len(after.answers()) < 6
    with pytest.raises(InputError, match="no longer has that question's texts"):
        after.answer(question, None)


def test_a_models_answers_bear_its_name_and_guide_a_fit_once_it_is_trusted(folder):
    assert "until judge has shown" in folder.answer(folder.question("judge"), 0, "judge").summary
    assert not len(folder.triplets())
    answer(folder, 19, "judge")
    assert len(folder.triplets())
    assert "20 of them model-labelled by judge." in folder.refit().steps[-1].summary
