import json
import textwrap

import numpy as np
import pandas as pd
import pytest

from guided_topics.core.messages import InputError, InputWarning
from guided_topics.files.documents import Documents, Reading
from guided_topics.files.loading import read_batches, read_documents, with_long_texts_split
from guided_topics.files.parts import passages
from guided_topics.files.reader import open_table

SURVEY = {
    "ward": ["A", "B"],
    "Good": ["Kind staff. Clean room.", ""],
    "Bad": ["Cold food", "Long wait"],
}


def reloaded(documents):
    return Documents.from_json(json.loads(json.dumps(documents.to_json())))


def test_each_question_gives_a_document_and_becomes_a_group():
    documents = read_documents(SURVEY, Reading(["good", "bad"], by="ward", label_column="ward"))
    assert documents.texts == ["Kind staff. Clean room.", "Cold food", "", "Long wait"]
    assert documents.ids == ["1#1", "1#2", "2#1", "2#2"]
    assert documents.labels == [*"AABB"]
    assert documents.groupings == {"ward": [*"AABB"], "question": ["Good", "Bad"] * 2}
    assert reloaded(documents) == documents


def test_passages_keep_the_id_and_the_columns_of_their_row():
    data = SURVEY | {"id": ["x", "y"], "Text": ["", ""]}
    documents = read_documents(data, Reading(["Good", "Bad"], split="sentences"))
    assert documents.ids == ["x#1.1", "x#1.2", "x#2.1", "y#1.1", "y#2.1"]
    assert documents.row_ids == [*"xxxyy"]
    assert list(documents.columns) == ["ward", "id", "Text", "question", "text (2)", "passage"]
    assert documents.rows_named(["y", "x#1.2"]) == [1, 3, 4]
    with pytest.raises(InputError, match="'z'"):
        documents.rows_named(["z"])
    # The same reading cuts a new export alike, and leaves a table of the documents as it is.
    for again in (data, documents.columns):
        read = read_documents(again, documents.reading)
        assert (read.columns, read.groupings) == (documents.columns, documents.groupings)
        (batch,) = read_batches(open_table(again), documents.reading)
        assert batch.columns == documents.columns


def test_the_numbers_of_erased_rows_are_never_used_again():
    left = reloaded(read_documents([*"abcd"], Reading()).take([0, 2]))
    assert left.ids == ["1", "3"]
    grown = left.appended(read_documents({"text": ["e"], "note": ["new"]}, Reading()))
    assert grown.ids == ["1", "3", "5"]
    assert grown.columns == {"text": [*"ace"], "note": ["", "", "new"]}


@pytest.mark.parametrize(
    "data",
    [
        ["one", None, "two"],
        np.array(["one", "", "two"]),
        (text for text in ["one", float("nan"), "two"]),
        pd.Series(["one", pd.NA, "two"], name="answer", index=[5, 5, 3]),
        pd.DataFrame({"text": ["one", None, "two"], 0: pd.to_datetime(["2024", None, "2025"])}),
        [{"text": "one"}, {}, {"text": "two"}],
    ],
)
def test_data_in_memory_keeps_every_row(data):
    assert read_documents(data, Reading()).texts == ["one", "", "two"]


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        ("One\nTwo.\n\n---\n\nThree", "paragraphs", ["One", "Two.", "Three"]),
        ('Dr. A. Lee came. "Why?" It cost 3.5, e.g. Tea', "sentences", 3),
        ("房间很好。服务差！好", "sentences", ["房间很好。", "服务差！", "好"]),
        ("\n\n".join([textwrap.fill("some more words " * 30)] * 2), "paragraphs", 2),
        ("A short sentence of some length is here. " * 100, "paragraphs", 10),
        ("word " * 800, "paragraphs", 10),
    ],
    ids=["lines", "abbreviations", "chinese", "wrapped", "no breaks", "no stops"],
)
def test_passages(text, unit, expected):
    found = passages(text, unit)
    assert (len(found) if isinstance(expected, int) else found) == expected


def test_only_a_few_long_texts_are_split_without_being_asked():
    long = "\n".join(["A paragraph about one thing." * 5] * 10)
    with pytest.warns(InputWarning, match="Split 8 long texts into 80 paragraphs"):
        assert with_long_texts_split(read_documents([long] * 8, Reading())).ids[10] == "2#1"
    for texts, split in [([long] * 8, "none"), ([long] * 100, None), (["a\nb"] * 8, None)]:
        assert with_long_texts_split(read_documents(texts, Reading(split=split))).texts == texts
