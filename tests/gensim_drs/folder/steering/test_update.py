import pytest

from gensim_drs import fit_file
from guided_topics.core.messages import InputError
from tests.tickets import read_csv, write_csv


def topics_on(folder, subject):
    rows = read_csv(folder.path / "documents.csv")
    return {row["topic_name"] for row in rows if row["on"] == subject}


def as_excel_saves(path, rows):
    """Sorted, with semicolons, decimal commas and a Windows encoding."""
    lines = [";".join(row.values()).replace(".", ",") for row in rows]
    path.write_text("\r\n".join([";".join(rows[0]), *sorted(lines, reverse=True)]), "cp1252")


def test_a_new_subject_gets_a_new_id_and_its_words(folder, write):
    updated = folder.update(write("b", ["billing", "parking", "food", "login", "delivery"]))
    assert updated.steps[-1].new_topics == [4]
    assert "New topic: 4" in updated.steps[-1].summary
    assert topics_on(updated, "parking") == {updated.topics[4].name}
    assert topics_on(updated, "food") == {"food"}
    assert (updated.results.main[:160] == folder.results.main).all()
    assert updated.annotate(["the garage barrier"]).main.tolist() == [4]


@pytest.mark.parametrize("subjects", [["food"], ["billing", "delivery", "login", "food"]])
def test_more_rows_on_old_subjects_make_no_topic_and_are_added_once(folder, write, subjects):
    updated = folder.update(file := write("b", subjects))
    assert (updated.topic_ids, topics_on(updated, "food")) == ([0, 1, 2, 3], {"food"})
    assert updated.update(file).documents == updated.documents
    assert len(updated.documents) == 160 + 40 * len(subjects)


def test_names_and_topics_typed_in_a_spreadsheet_are_taken_up(folder):
    topics, documents = (read_csv(folder.path / f"{name}.csv") for name in ("topics", "documents"))
    next(row for row in topics if row["name"] == "food")["name"] = "Café"
    documents[0]["topic"], documents[1]["topic_name"] = documents[2]["topic"], "café"
    as_excel_saves(folder.path / "topics.csv", topics)
    as_excel_saves(folder.path / "documents.csv", documents)
    updated = folder.update()
    names = [row["topic_name"] for row in read_csv(folder.path / "documents.csv")]
    assert (names[:4], updated.moved_rows) == (["login", "Café", "login", "Café"], [0, 1])


def test_no_command_overwrites_typed_edits_unread(folder):
    rows = read_csv(path := folder.path / "topics.csv")
    write_csv(path, [rows[0] | {"name": "typed"}, *rows[1:]])
    with pytest.raises(InputError, match="undo would lose"):
        folder.undo()
    assert [topic.name for topic in folder.rename(1, "other").topics[:2]] == ["typed", "other"]

    write_csv(path, [row | {"note": "ask the kitchen"} for row in read_csv(path)])
    with pytest.warns(UserWarning, match="topics"):
        fit_file(folder.path.with_name("a.csv"), folder.path, text_column="text", overwrite=True)
    assert sum("ask the kitchen" in each.read_text() for each in folder.path.glob("*.csv")) == 1


def test_an_unknown_topic_in_the_sheet_is_refused_by_its_line(folder):
    rows = read_csv(path := folder.path / "documents.csv")
    write_csv(path, [*rows[:5], rows[5] | {"topic": "99"}, *rows[6:]])
    with pytest.raises(InputError, match=r"line 7.*'99' is no topic"):
        folder.update()
