import json
from datetime import datetime

import pytest

from guided_topics.core.messages import InputError, InputWarning
from guided_topics.files.documents import Documents, Reading
from guided_topics.files.guidance import read_seed_words, read_stop_words, read_triplets
from guided_topics.files.loading import read_documents

TABLE = "Key , TEXT,Team,Opened\n007,one,NA,31/01/2024\n7,two,,01/02/2024\n12,three,b,\n"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_text(content, encoding)
        return tmp_path / name

    return save


def test_columns_are_found_in_any_case_and_survive_as_json(saved):
    reading = Reading(id_column="key", label_column=" team", by="OPENED")
    documents = read_documents(saved(TABLE), reading)
    assert documents.ids == ["007", "7", "12"]
    assert documents.texts == ["one", "two", "three"]
    assert documents.labels == ["NA", None, "b"]
    assert documents.groups == [datetime(2024, 1, 31), datetime(2024, 2, 1), None]
    assert Documents.from_json(json.loads(json.dumps(documents.to_json()))) == documents


@pytest.mark.parametrize(
    ("content", "reading", "message"),
    [
        (TABLE, Reading(label_column="teem"), r"no column 'teem'.*'Opened'\. Did you mean 'team'"),
        (TABLE, Reading(label_column="NA"), "no column 'NA'"),
        ("text,text\na,b\n", Reading(), "2 columns named 'text'"),
        ("title,body\na b c,d e f\n", Reading(), "--text-column with one of 'title', 'body'"),
        ("id,text\n", Reading(), "no rows"),
        ("id,text\n1,a\n1,b\n", Reading(id_column="id"), "'1' is in both line 2 .* and line 3"),
    ],
)
def test_what_is_unclear_is_named(saved, content, reading, message):
    with pytest.raises(InputError, match=message):
        read_documents(saved(content), reading)


def test_a_column_that_plainly_holds_the_texts_is_taken_and_said(saved):
    with pytest.warns(InputWarning, match="headed 'Comment'"):
        documents = read_documents(saved("Who,Comment\nA,it came far too late\n"), Reading())
    assert documents.texts == ["it came far too late"]


def test_a_column_named_id_is_used_only_if_it_can_be(saved):
    assert read_documents(saved("ID,text\nb,x\na,y\n"), Reading()).ids == ["b", "a"]
    with pytest.warns(InputWarning, match="row numbers"):
        assert read_documents(saved("ID,text\nb,x\nb,y\n"), Reading()).ids == ["1", "2"]


def test_triplets_hold_ids_or_else_row_numbers(saved):
    with_ids = read_documents(saved(TABLE), Reading(id_column="key"))
    file = saved("Farther;Anchor;Closer;note\n007;12.0;7;x\n", "triplets.txt", "utf-16")
    assert read_triplets(file, with_ids).tolist() == [[2, 1, 0]]
    without = read_documents(saved(TABLE), Reading())
    file = saved('{"anchor": 3, "closer": 1.0, "farther": "2"}', "triplets.jsonl")
    assert read_triplets(file, without).tolist() == [[2, 0, 1]]


@pytest.mark.parametrize(
    ("id_column", "row", "message"),
    [
        ("key", "7,07,12", "closer in line 2 .*'07', is not an id"),
        (None, "0,1,2", "anchor .*'0', is not a row number from 1 to 3"),
        (None, "1,2,", "farther"),
        (None, "1,2,1", "one document twice"),
        (None, "", "no triplets"),
    ],
)
def test_a_bad_triplet_is_named(saved, id_column, row, message):
    documents = read_documents(saved(TABLE), Reading(id_column=id_column))
    with pytest.raises(InputError, match=message):
        read_triplets(saved(f"anchor,closer,farther\n{row}\n", "triplets.csv"), documents)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("seeds.txt", "# topics\nbilling: invoice, credit card\n\nlate: delay\n"),
        ("seeds.csv", "Topic;Words\nbilling;invoice\nbilling;credit card\nlate;delay\n"),
        ("seeds.json", '{"billing": ["invoice", "credit card"],\n "late": ["delay"]}'),
    ],
)
def test_seed_words_in_any_form(saved, name, content):
    seeds = {"billing": ["invoice", "credit card"], "late": ["delay"]}
    assert read_seed_words(saved(content, name)) == seeds


def test_seed_words_need_a_name(saved):
    with pytest.raises(InputError, match="line 2"):
        read_seed_words(saved("a: b\ninvoice refund\n", "seeds.txt"))


def test_stop_words_and_phrases_between_lines_or_commas(saved):
    file = saved("# mine\nfoo, bar\r\nbaz qux", "stop.txt", "utf-8-sig")
    assert read_stop_words(file) == ["foo", "bar", "baz qux"]


def test_a_doubtful_list_of_stop_words_gets_a_warning(saved):
    assert read_stop_words(saved('"foo"\n"bar"\0\n', "quoted.csv")) == ["foo", "bar"]
    with pytest.warns(InputWarning, match="'bar,too common'"):
        read_stop_words(saved("foo,\nbar,too common\n", "remarks.csv"))
    with pytest.warns(InputWarning, match="no stop words"):
        read_stop_words(saved("", "empty.txt"))


def test_seed_words_in_bad_json_name_the_line(saved):
    with pytest.raises(InputError, match="Line 2 "):
        read_seed_words(saved('{\n// billing\n"a": ["b"]}', "seeds.json"))


@pytest.mark.parametrize(
    ("yes", "no"), [("1", "0"), ("x", "0"), ("Yes", "no"), ("TRUE", "FALSE"), ("1.0", "0.0")]
)
def test_a_run_of_columns_ticks_labels(saved, yes, no):
    rows = ["text,Late,Rude,Cold,n", "a,Y,N,N,5", "b,Y,Y,,6", "c,N,,,7", "d,,,,8", "e,,Rude,,9"]
    content = "\n".join(rows).replace(",Y", f",{yes}").replace(",N", f",{no}")
    with pytest.warns(InputWarning) as said:
        documents = read_documents(saved(content), Reading(label_columns=("late", "cold")))
    assert documents.labels == [["Late"], ["Late", "Rude"], [], None, ["Rude"]]
    assert documents.reading.multilabel
    assert documents.reading.target_column == "Late … Cold"
    blank, bare, unused = (str(warning.message) for warning in said)
    assert "not yet labelled, such as line 5" in blank
    assert "none of the labels, such as line 4" in bare
    assert "'Cold'" in unused
    assert Documents.from_json(json.loads(json.dumps(documents.to_json()))) == documents
    with pytest.raises(InputError, match=r"'n', 5 cells \('5' in line 2.*--label-columns"):
        read_documents(saved(content), Reading(label_columns=("late", "n")))


def test_documents_are_grouped_by_several_columns(saved):
    documents = read_documents(saved(TABLE), Reading(by=["team", "opened", "TEAM"]))
    assert documents.groups == ["NA", None, "b"]
    dates = [datetime(2024, 1, 31), datetime(2024, 2, 1), None]
    assert documents.groupings == {"Team": documents.groups, "Opened": dates}
    assert Documents.from_json(json.loads(json.dumps(documents.to_json()))) == documents
    assert read_documents(saved(TABLE), Reading(by=["team"])).reading.by == "Team"
