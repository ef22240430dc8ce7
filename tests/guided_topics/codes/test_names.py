import pytest
from openpyxl import Workbook

from guided_topics.codes.names import Codes
from guided_topics.core.corpus import pack_corpus

FRAME = {"Billing": ["invoice", "refund"], "Staff, and manner": []}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("codes.txt", "# ours\nBilling: invoice\n\nStaff, and manner\nbilling: refund\n"),
        ("codes.csv", 'topic,words\nBilling,"invoice, refund"\n"Staff, and manner",\n'),
        ("codes.csv", "Code;Label;Description\n1;Billing;invoice, refund\n2;Staff, and manner;\n"),
        ("codes.csv", 'Codes\n"Billing: invoice, refund"\n"Staff, and manner"\n'),
        ("codes.json", '{"Billing": ["invoice", "refund"], "Staff, and manner": null}'),
        ("codes.json", '["Billing: invoice, refund", "Staff, and manner"]'),
    ],
)
def test_a_frame_is_read_from_any_format(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert Codes.of(tmp_path / name).entries == FRAME


def test_a_sheet_of_names_needs_no_header(tmp_path):
    book = Workbook()
    for name in "Billing", "Parking", "Food":
        book.active.append([name])
    book.save(tmp_path / "codes.xlsx")
    with pytest.warns(UserWarning, match="'Billing', for a name too"):
        assert list(Codes.of(tmp_path / "codes.xlsx").entries) == ["Billing", "Parking", "Food"]


def test_a_list_and_a_dict_give_the_same_frame():
    assert Codes.of(["Billing: invoice, refund", "Staff, and manner"]).entries == FRAME
    assert Codes.of({"Billing": "invoice; refund", "Staff, and manner": None}).entries == FRAME


@pytest.mark.parametrize(
    ("codes", "message"),
    [(["a"], "two codes"), (["a", " "], "needs a name"), ({"a": 1, "b": ""}, "described by 1")],
)
def test_a_bad_frame_is_refused(codes, message):
    with pytest.raises(ValueError, match=message):
        Codes.of(codes)


def test_names_are_read_as_words_and_numbers_are_left_out():
    codes = Codes.of({"card_arrival": None, "topUpFailed": None, "12": "parking"})
    assert codes.texts == ["card arrival", "top Up Failed", "parking"]


def test_a_common_word_covers_little_of_a_name():
    words, names = ["staff", "continuity", "parked"], ["Staff continuity", "Parking"]
    corpus = pack_corpus([[(0, 1)]] * 50 + [[(1, 1)], [(2, 1)]] + [[]] * 50)
    coverage = Codes.of(names).frame(names, words).coverage(corpus)
    assert 0 < coverage[0, 0] < coverage[50, 0] / 5
    assert coverage[:, 1].nonzero()[0].tolist() == [51]
