"""What both kinds of folder promise: a person's work is never lost, doubled or leaked."""

import errno
import gzip
import os
import shutil
import stat
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

import gensim_drs.cli
import spacy_sltm.cli
from guided_topics.core.messages import InputError, InputWarning
from guided_topics.text.repeats import fingerprint
from tests import excel
from tests.encoders import WordEncoder
from tests.tickets import read_csv, tickets, write_csv

SECRET = "zebediah quillfeather xylograph refund invoice payment receipt"
pytestmark = pytest.mark.filterwarnings("ignore:No word is known")


def rows_of(count=48):
    rows = [
        {"id": str(4_400_000_000_000_000 + at), "text": row["text"], "team": row["team"].upper()}
        | {"site": ["NEAS", "Kent"][at % 2], "opened": row["opened"], "mood": row["mood"]}
        for at, row in enumerate(tickets(count))
    ]
    rows[3] |= {"text": SECRET, "mood": "wistful"}
    return rows


@pytest.fixture(scope="module", params=[gensim_drs, spacy_sltm], ids=["drs", "sltm"])
def fits(request, tmp_path_factory):
    root, rows = tmp_path_factory.mktemp("fits"), rows_of()
    options = {"label_column": "team", "topics": 3, "by": ["site", "opened"]}
    request.param.fit_file(write_csv(root / "ids.csv", rows), root / "ids", **options)
    bare = [{name: cell for name, cell in row.items() if name != "id"} for row in rows]
    request.param.fit_file(write_csv(root / "bare.csv", bare), root / "bare", **options)
    return request.param, root


@pytest.fixture
def package(fits, tmp_path, monkeypatch):
    """The working folder has the fits `ids` and `bare`, beside the files that they were made of."""
    shutil.copytree(fits[1], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return fits[0]


def run(package, *arguments):
    return CliRunner().invoke(package.cli.app, arguments, catch_exceptions=False)


def edit(folder, rows, row):
    """Type the topic or label of the next row into a row, and return a function that reads it."""
    column = "topic" if folder.command == "gensim-drs" else "team"
    rows[row][column] = typed = rows[row + 1][column]
    return lambda: read_csv(folder.path / "documents.csv")[row][column] == typed


def correct(folder, row, like):
    id = folder.documents.ids[row]
    if folder.command == "gensim-drs":
        return folder.move(folder.topic_ids[folder.results.main[like]], id)
    return folder.update(labels={id: folder.documents.labels[like]})


def contents(folder):
    for path in filter(Path.is_file, folder.path.rglob("*")):
        if path.suffix == ".npz":
            with zipfile.ZipFile(path) as archive:
                yield path, b"".join(map(archive.read, archive.namelist()))
        else:
            yield path, (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes())


@pytest.mark.parametrize("name", ["ids", "bare"])
def test_an_export_that_excel_saved_with_a_row_less_adds_only_what_is_new(package, name):
    rows = excel.opened(Path(f"{name}.csv"))
    new = rows[0] | {"text": "where is my parcel", "site": "neas", "team": "billing"}
    new |= {"opened": "45372"} | ({"id": "x1"} if name == "ids" else {})
    file = excel.save(Path("more.csv"), [*rows[:7], *rows[8:], new])
    documents = package.open_folder(name).update(file).documents
    assert documents.texts[48:] == ["where is my parcel"]
    assert [str(groups[-1]) for groups in documents.groupings.values()] == [
        "NEAS",
        "2024-03-21 00:00:00",
    ]
    assert documents.labels[-1] == "BILLING"


def test_a_typo_fixed_in_a_file_without_ids_is_no_new_row(package):
    rows = excel.opened(Path("bare.csv"))
    rows[5]["text"] = rows[5]["text"].replace(" the ", " teh ", 1)
    with pytest.warns(InputWarning, match="remove .*bare 6`"):
        assert not package.open_folder("bare").update(excel.save(Path("more.csv"), rows)).steps


def test_a_text_redacted_in_a_file_without_ids_is_no_new_row(package):
    rows = read_csv(Path("bare.csv"))
    called = rows[5] | {"text": f"{rows[5]['text']} or call 07700900123"}
    folder = package.open_folder("bare").update(write_csv(Path("more.csv"), [called]))
    redacted = called | {"text": f"{rows[5]['text']} or call [phone]"}
    with pytest.warns(InputWarning, match="remove .*bare 49`"):
        assert len(folder.update(write_csv(Path("more.csv"), [*rows, redacted])).documents) == 49


@pytest.mark.parametrize(("old", "new"), [("id", "Response ID"), ("site", "Trust")])
def test_a_renamed_column_is_named(package, old, new):
    rows = [{new if name == old else name: c for name, c in row.items()} for row in rows_of(50)]
    with pytest.raises(InputError, match=f"no column '{old}'.*'{new}'"):
        package.open_folder("ids").update(write_csv(Path("more.csv"), rows))


def test_an_edited_text_is_replaced_by_removing_it_first(package):
    rows, folder = rows_of(), package.open_folder("ids")
    rows[3]["text"] = "[name] refund invoice"
    with pytest.raises(InputError, match=f"remove .*ids {rows[3]['id']}` and update again"):
        folder.update(write_csv(Path("more.csv"), rows))
    documents = folder.remove(rows[3]["id"]).update("more.csv").documents
    assert (len(documents), documents.ids[-1]) == (48, rows[3]["id"])
    assert documents.texts[-1] == "[name] refund invoice"


def test_a_table_that_was_open_during_a_step_brings_only_its_own_edit_and_only_once(package):
    folder, path = package.open_folder("ids"), Path("ids/documents.csv")
    rows = excel.opened(path)
    folder = correct(folder, 0, 1)
    corrected, has_edit = read_csv(path)[0], edit(folder, rows, 9)
    excel.save(path, rows[::-1])
    folder = folder.update()
    assert has_edit()
    assert [read_csv(path)[0][name] == corrected[name] for name in ("team", "id")] == [True] * 2
    assert folder.command == "spacy-sltm" or read_csv(path)[0]["topic"] == corrected["topic"]

    folder = correct(folder, 9, 12)
    excel.save(path, rows)
    assert len(folder.update().steps) == 3
    assert not has_edit()
    assert not list(folder.path.glob("*edited*"))


def test_an_outdated_table_without_its_keys_is_refused(package):
    rows = excel.opened(path := Path("ids/documents.csv"))
    folder = correct(package.open_folder("ids"), 0, 1)
    excel.save(path, [{name: cell for name, cell in row.items() if name != "key"} for row in rows])
    with pytest.raises(InputError, match="has no column key"):
        folder.update()


def test_a_table_that_is_saved_while_a_step_runs_is_taken_up_by_the_next(package, monkeypatch):
    folder, rows = package.open_folder("ids"), read_csv(path := Path("ids/documents.csv"))
    has_edit, report = edit(folder, rows, 9), type(folder).report

    def save_and_report(self):
        write_csv(path, rows)
        return report(self)

    with monkeypatch.context() as patch:
        patch.setattr(type(folder), "report", save_and_report)
        with pytest.warns(InputWarning, match="saved in the meantime"):
            folder = folder.update(by="mood")
    assert "mood" in folder.update().documents.groupings
    assert has_edit()
    assert len(package.open_folder("ids").steps) == 2


def test_a_table_that_windows_will_not_replace_loses_nothing(package, monkeypatch):
    folder, rows = package.open_folder("ids"), read_csv(path := Path("ids/documents.csv"))
    has_edit, replace = edit(folder, rows, 9), os.replace

    def refuse(source, target):
        if Path(target) == path.resolve():
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", refuse)
        with pytest.warns(InputWarning, match="Another program has"):
            folder.update(by="mood")
    write_csv(path, rows)
    assert len(package.open_folder("ids").update().steps) == 2
    assert has_edit()


@pytest.mark.parametrize("spoil", [list.pop, lambda rows, at: rows[at].update(text="[redacted]")])
def test_a_deleted_or_redacted_row_is_not_written_back(package, spoil):
    rows = read_csv(path := Path("bare/documents.csv"))
    spoil(rows, 3)
    write_csv(path, rows)
    with pytest.raises(InputError, match=r"remove .*bare 4`"):
        package.open_folder("bare").update(by="mood")
    assert "cannot be undone" in run(package, "remove", "bare", "4").stdout
    assert [row["document_id"] for row in read_csv(path)[2:4]] == ["3", "5"]


def test_columns_that_were_sorted_apart_are_refused(package):
    rows = read_csv(path := Path("ids/documents.csv"))
    write_csv(
        path, [row | {"key": other["key"]} for row, other in zip(rows, rows[::-1], strict=True)]
    )
    with pytest.raises(InputError, match="only some columns were sorted"):
        package.open_folder("ids").update()


@pytest.mark.filterwarnings("ignore:.* was edited")
def test_a_removed_row_is_in_no_file_and_stays_out(package, tmp_path):
    rows, options = rows_of(), {"label_column": "team", "topics": 3, "encoder": WordEncoder()}
    folder, id = package.fit_file("ids.csv", "out", **options), rows[3]["id"]
    vector = folder.embeddings[3].tobytes()
    table = read_csv(path := Path("out/documents.csv"))
    write_csv(path, [row | {"note": "call back"} for row in table])
    folder = correct(correct(folder, 3, 1), 0, 1)
    if package is gensim_drs:
        folder.add_answer(3, 6, 1)
        folder.add_answer(9, 6, 1)
        folder = folder.add("quills", "quillfeather", "courier").rename("quills", "mine").refit()
    else:
        folder.review("out/review.csv", suspects=48, next=0)
        folder.add_label(id, "LOGIN")
    traces = [*SECRET.split()[:3], "wistful", id, fingerprint(SECRET)]
    traces = [*map(str.encode, traces), vector]
    assert all(any(trace in content for _, content in contents(folder)) for trace in traces)

    before, after = read_csv(path), folder.remove(id)
    assert [
        (p, trace) for p, content in contents(after) for trace in traces if trace in content
    ] == []
    column = "topic_name" if package is gensim_drs else "team"
    assert [row[column] for row in read_csv(path)[:3]] == [row[column] for row in before[:3]]
    assert len(read_csv(Path("out/documents-edited-1.csv"))) == len(after.documents) == 47
    if package is gensim_drs:
        assert (after.moved_rows, [each[:3] for each in after.answers()]) == ([0], [(8, 5, 1)])
    with pytest.raises(InputError, match="cannot be undone"):
        after.undo()
    with pytest.warns(InputWarning, match="1 row of ids.csv that had been removed"):
        assert len(after.update("ids.csv").documents) == 47


@pytest.mark.filterwarnings("ignore:Left out", "ignore:Found 47 repeats")
def test_one_question_of_a_row_is_erased_or_replaced_alone(package):
    rows = [row | {"more": other["text"]} for row, other in zip(rows_of(), tickets(), strict=False)]
    options = {"text_column": ["text", "more"], "label_column": "team", "topics": 3}
    folder = package.fit_file(file := write_csv(Path("two.csv"), rows), "two", **options)
    folder = folder.remove(f"{rows[3]['id']}#1").update(file)
    assert len(folder.documents) == 95
    assert SECRET not in folder.documents.texts

    rows[5]["more"] = "where is my parcel"
    folder = folder.remove(rows[5]["id"]).update(write_csv(file, rows))
    assert folder.documents.texts[93:] == [rows[5]["text"], "where is my parcel"]


@pytest.mark.filterwarnings("ignore:.* is not UTF-8")
def test_removed_rows_stay_out_of_a_respelled_export_and_a_fresh_fit_names_them(package):
    rows, options = rows_of(), {"label_column": "team", "topics": 3, "overwrite": True}
    rows[3]["text"] += " żółć 😀"
    file = write_csv(Path("ids.csv"), rows)
    folder = package.fit_file(file, "ids", **options).remove(rows[3]["id"], rows[4]["id"])
    with pytest.warns(InputWarning, match="Left out 2 rows"):
        assert len(folder.update(excel.save(Path("more.csv"), excel.opened(file))).documents) == 46
    with pytest.warns(InputWarning, match=f"2 texts that you had removed.* {rows[4]['id']}`"):
        package.fit_file(file, "ids", **options)


def test_erasure_reaches_sheets_hidden_words_and_replies_and_names_other_files(package):
    folder = package.open_folder("bare")
    folder.apply("bare.csv", "bare/applied.csv")
    Path("bare/sweep.html").write_text("zebediah")
    Path("bare/replies.jsonl").write_text('{"key": "k", "reply": "Zebediah", "texts": []}\n')
    if package is gensim_drs:
        folder = folder.hide("zebediah", "parcel")
    else:
        folder.review("bare/for Sam.csv", suspects=48, next=0)
    with pytest.warns(InputWarning, match=r"Did not search 'applied.csv' in"):
        folder = folder.remove(4)
    found = [path.name for path, content in contents(folder) if b"zebediah" in content.lower()]
    assert found == ["applied.csv"]
    assert package is spacy_sltm or folder.preparation.options.stop_words == ["parcel"]


def test_a_quotes_row_number_stays_its_id_after_an_erasure(package):
    folder = package.open_folder("bare").remove(1)
    assert folder.analysis.quoter.source(2).startswith("row 4")
    assert [folder.documents.texts[row] for row in folder.strike(4).analysis.struck] == [SECRET]


def test_edits_are_read_from_a_copy_under_another_name(package):
    folder = package.open_folder("ids")
    has_edit = edit(folder, rows := excel.opened(Path("ids/documents.csv")), 9)
    folder = folder.update(excel.save(Path("mine.csv"), rows))
    assert has_edit()
    assert (len(folder.documents), len(folder.steps)) == (48, 1)
    if package is gensim_drs:
        names = [row | {"name": f"part {row['id']}"} for row in read_csv(Path("ids/topics.csv"))]
        assert folder.update(write_csv(Path("mine.csv"), names)).topics[1].name == "part 1"
        file = write_csv(Path("mine.csv"), [row | {"ward": row["id"][-1]} for row in rows])
        assert "ward" in folder.update(file, by="ward").documents.groupings


def test_what_is_typed_but_not_taken_gets_a_warning(package):
    folder, path = package.open_folder("ids"), Path("ids/documents.csv")
    edit(folder, rows := read_csv(path), 9)
    original = read_csv(path)
    write_csv(path, rows)
    folder = folder.update()
    write_csv(path, original)
    with pytest.warns(InputWarning, match=r"line 11 .* went back to an earlier value"):
        folder = folder.update()

    rows, column = read_csv(path), "non_answer" if package is gensim_drs else "predicted"
    write_csv(path, [rows[0] | {column: "TRUE"}, *rows[1:]])
    with pytest.warns(InputWarning) as caught:
        folder.update()
    assert f"typed under {column}, as in line 2" in str(caught[0].message)
    assert read_csv(Path("ids/documents-edited-1.csv"))[0][column] == "TRUE"


def test_a_row_that_was_copied_with_its_key_is_not_taken_for_a_redaction(package):
    rows = read_csv(path := Path("ids/documents.csv"))
    write_csv(path, [*rows, rows[0] | {"id": "new", "text": "where is my parcel"}])
    with pytest.raises(InputError, match=r"line 50 .* the key is another row's"):
        package.open_folder("ids").update()


@pytest.mark.filterwarnings("ignore:.* was edited")
def test_sltm_reads_its_table_with_the_given_spelling_and_takes_no_total_for_a_row(tmp_path):
    options = {"value_column": "opened", "topics": 3}
    folder = spacy_sltm.fit_file(
        write_csv(tmp_path / "a.csv", rows_of()), tmp_path / "a", **options
    )
    rows = read_csv(path := folder.path / "documents.csv")
    rows[0]["opened"] = "03/04/2024"
    write_csv(path, [*rows, dict.fromkeys(rows[0], "") | {"id": "Total"}])
    documents = folder.update(dates="day-first").documents
    assert (len(documents), str(documents.values[0].date())) == (48, "2024-04-03")


def test_a_breakdown_is_added_and_undone_from_the_command_line(package):
    correct(package.open_folder("ids"), 0, 1)
    before = {path.name: path.read_bytes() for path in Path("ids").glob("*.csv")}
    assert "breakdown by 'mood'" in run(package, "update", "ids", "--by", "Mood").stdout
    assert {row["by"] for row in read_csv(Path("ids/topics-by-group.csv"))} >= {"site", "mood"}
    undo = ["edit", "ids", "undo"] if package is gensim_drs else ["undo", "ids"]
    assert "Undid this step" in run(package, *undo).stdout
    assert {path.name: path.read_bytes() for path in Path("ids").glob("*.csv")} == before
    run(package, *undo)
    assert package.open_folder("ids").documents.labels[0] == "BILLING"
    assert "no step to undo" in run(package, *undo).stderr


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
def test_permissions_are_kept_and_the_history_is_as_private_as_the_model(package):
    modes = {"documents.csv": 0o600, "model": 0o700, "model/documents.json": 0o640}
    for name, mode in modes.items():
        Path("ids", name).chmod(mode)
    package.open_folder("ids").update(by="mood")
    modes |= {"history": 0o700, next(Path("ids/history").iterdir()).resolve(): 0o640}
    assert {name: stat.S_IMODE(Path("ids", name).stat().st_mode) for name in modes} == modes


def test_a_read_only_folder_opens_and_says_why_it_cannot_change(package, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name != "ids")
    with pytest.raises(InputError, match="ids is read-only"):
        package.open_folder("ids").update(by="mood")
