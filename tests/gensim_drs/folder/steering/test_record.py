"""The record is the one truth: the tables, the model and `apply` all follow from it."""

import numpy as np
import pytest

from gensim_drs import fit_file, open_folder
from gensim_drs.core.edits.recount import recount
from guided_topics.core.messages import InputError
from tests import excel
from tests.tickets import read_csv, tickets, write_csv

pytestmark = pytest.mark.filterwarnings("ignore:Found .* repeat", "ignore:No word is known")


def rows_of(first, count):
    rows = [{"id": f"{first + at:03}", **row} for at, row in enumerate(tickets(count, seed=first))]
    for row in rows[5::12]:
        row["text"] = "Did not answer"
    rows[-1]["text"] = rows[0]["text"].upper()
    return [{name: row[name] for name in ("id", "text", "opened")} for row in rows]


@pytest.fixture
def survey(tmp_path):
    return fit_file(write_csv(tmp_path / "in.csv", rows_of(0, 60)), tmp_path / "out", topics=3)


def table_of(folder):
    return {row["id"]: row["topic"] for row in read_csv(folder.path / "documents.csv")}


def names_of(folder):
    return {topic.id: topic.name for topic in folder.topics}


def check_agreement(folder):
    rows, results = read_csv(folder.path / "documents.csv"), folder.results
    assert [int(row["topic"] or -1) for row in rows] == folder.record.assignments.tolist()
    assert all(row["topic"] in row["mentions"].split(";") for row in rows)
    again = folder.annotate([f" {text.upper()}" for text in folder.documents.texts])
    assert np.array_equal(again.main, results.main)
    assert np.array_equal(again.non_answers, results.non_answers)
    assert folder.model.topic_names == list(names_of(folder).values())
    assert open_folder(folder.path).topics == folder.topics


@pytest.mark.parametrize("seed", range(4))
def test_random_steps_between_spreadsheet_saves_lose_and_double_nothing(survey, tmp_path, seed):
    random, folder, everyone = np.random.default_rng(seed), survey, rows_of(0, 60)
    open_tables, states = [], []

    def pick(items):
        return list(items)[random.integers(len(items))]

    def more_rows():
        everyone.extend(rows_of(len(everyone), 9))
        return folder.update(excel.save(tmp_path / "all.csv", export()))

    def export():
        return excel.opened(write_csv(tmp_path / "all.csv", everyone))

    steps = [
        lambda: folder.rename(pick(folder.topic_ids), pick(["1-2", "May 2024", "物流", "=x"])),
        lambda: folder.merge(random.permutation(folder.topic_ids)[:2].tolist()),
        lambda: folder.split(pick(folder.topic_ids)),
        lambda: folder.drop(pick(folder.topic_ids)),
        lambda: folder.add(f"mine {len(folder.steps)}", pick(["courier", "refund", "lovely"])),
        lambda: folder.move(pick([*folder.topic_ids, "non-answers"]), pick(folder.documents.ids)),
        lambda: folder.hide(pick(folder.preparation.vocabulary)),
        more_rows,
    ]
    for _ in range(12):
        name = pick(["topics.csv", "documents.csv"])
        open_tables.append((name, excel.opened(folder.path / name)))
        before = [(folder.path / name).read_bytes() for name in ("topics.csv", "documents.csv")]
        try:
            folder = pick(steps)()
        except ValueError:
            assert open_folder(folder.path).steps == folder.steps
            continue
        states.append(before)
        expected = table_of(folder), names_of(folder)

        name, rows = pick(open_tables)
        excel.save(folder.path / name, [rows[at] for at in random.permutation(len(rows))])
        folder = folder.update(excel.save(tmp_path / "all.csv", export()))
        assert (table_of(folder), names_of(folder), len(folder.steps)) == (*expected, len(states))
        assert len(folder.documents) == len(everyone)
        check_agreement(folder)

    assert not list(folder.path.glob("*edited*"))
    for state in reversed(states):
        folder = folder.undo()
        assert [(folder.path / n).read_bytes() for n in ("topics.csv", "documents.csv")] == state


def test_the_model_is_a_function_of_the_record_whatever_steps_led_there(survey):
    first, second, _ = survey.topic_ids
    there_and_back = survey.split(first).merge(first, 3).merge(first, second)
    columns, seeds = there_and_back.record.columns, [[], []]
    direct = recount(survey.model.state, *survey.inputs, columns, seeds)
    np.testing.assert_array_equal(there_and_back.model.state.sstats, direct.sstats)


def test_a_moved_text_gets_its_shares_by_inference_and_the_others_get_the_models(survey):
    target = next(id for id in survey.topic_ids if id != survey.results.main[1])
    moved = survey.move(target, "001")
    alone, shares = moved.model.transform(moved.counts), moved.results.topics
    agrees = alone.argmax(axis=1) == moved.results.main
    np.testing.assert_allclose(shares[agrees], alone[agrees], atol=1e-6)
    assert (agrees[1], shares[1].argmax()) == (False, target)
    assert not np.allclose(np.sort(shares[1]), np.sort(alone[1]), atol=0.01)


def test_names_typed_into_an_old_table_join_those_given_since(survey):
    rows = excel.opened(path := survey.path / "topics.csv")
    folder = survey.rename(0, "1-2").rename(1, "May 2024")
    excel.save(path, [*rows[:2], rows[2] | {"name": "third"}])
    assert names_of(folder := folder.update()) == {0: "1-2", 1: "May 2024", 2: "third"}
    excel.save(path, excel.opened(path))
    assert folder.update().steps == folder.steps


def test_a_table_from_an_earlier_fit_is_refused(survey, tmp_path):
    rows = read_csv(path := survey.path / "documents.csv")
    folder = fit_file(tmp_path / "in.csv", survey.path, topics=2, overwrite=True)
    write_csv(path, rows)
    with pytest.raises(InputError, match=r"from another fit.*delete"):
        folder.update()


def test_a_new_repeat_of_a_moved_text_gets_the_moves_topic(survey, tmp_path):
    target = next(id for id in survey.topic_ids if id != survey.results.main[1])
    again = [{"id": "x", "text": survey.documents.texts[1].title(), "opened": ""}]
    folder = survey.move(target, "001").update(write_csv(tmp_path / "more.csv", again))
    assert (table_of(folder)["x"], folder.moved_rows) == (str(target), [1, 60])


def test_non_answers_move_with_their_repeats_and_come_back_when_their_topic_goes(survey):
    moved = survey.move(0, "005")
    assert "Moved 1 text to topic 0" in moved.steps[-1].summary
    assert ", with 4 repeats. " in moved.steps[-1].summary
    assert (moved.results.unanswered, moved.drop(0).results.unanswered) == (0, 5)
    apart = open_folder(survey.path).move("Non-answers", "001")
    assert (apart.results.unanswered, table_of(apart)["001"]) == (6, "")
    check_agreement(apart)


def test_a_split_leaves_the_name_and_the_moved_texts_with_the_id(survey):
    whole = survey.merge(0, 1).move(0, "002")
    parts = whole.split(0, into=3)
    assert (names_of(parts)[0], table_of(parts)["002"]) == (names_of(whole)[0], "0")
    assert "1 text that you moved there" in parts.steps[-1].summary
    assert len(set(names_of(parts).values())) == 4


def test_a_given_name_outranks_a_generated_one_in_a_merge(survey):
    assert names_of(survey.rename(1, "mine").merge(0, 1))[0] == "mine"


def test_a_hidden_word_leaves_topics_and_names_for_good_and_no_text_moves(survey, tmp_path):
    word = next(w for w, _ in survey.topics[0].words if w in survey.topics[0].name)
    hidden = survey.rename(1, "mine").hide(word.upper())
    assert (table_of(hidden), names_of(hidden)[1]) == (table_of(survey.undo().undo()), "mine")
    more = write_csv(tmp_path / "more.csv", rows_of(60, 30))
    open_folder(survey.path).hide(word).update(more)
    assert word not in (survey.path / "topics.csv").read_text("utf-8")
    with pytest.raises(InputError, match="No topic has the words 'zebra'"):
        survey.hide("zebra")


def test_a_fresh_fit_is_counted_as_a_step_would_count_it(survey):
    direct = recount(survey.model.state, *survey.inputs, survey.record.columns, [[]] * 3)
    np.testing.assert_array_equal(survey.model.state.sstats, direct.sstats)


def test_no_text_is_given_a_seeded_topic_that_it_does_not_mention(survey):
    folder = survey.add("parcels", "parcel")
    shares = np.array([[0.1, 0.3, 0, 0.6]] * 2)
    mentioned = np.array([[False, True, False, False], [False, True, False, True]])
    assert folder.best_columns(shares, mentioned).tolist() == [1, 3]
