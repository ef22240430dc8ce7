"""What a fit makes of vectors, seeds and non-answers, and how many topics it takes."""

import numpy as np
import pytest

from gensim_drs import fit_file, open_folder
from gensim_drs.folder.seeds import Seeds
from guided_topics import Encoder
from guided_topics.core.messages import InputError, InputWarning
from guided_topics.text.preparation import TextOptions
from tests.encoders import WordEncoder, write_encoder
from tests.tickets import read_csv, results_in, tickets, write_csv

NON_ANSWERS = ["N/A", "n.a.", "#N/A", "Did not answer", " NONE! ", "Don’t know…", "-", "?", ""]
ANSWERS = ["rude", "parking", "no parking", "no refund", "nothing works", "ok", "👍", ":(", "0"]


@pytest.fixture
def file(tmp_path):
    return write_csv(tmp_path / "tickets.csv", tickets(60))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def with_texts(path, texts):
    rows = tickets(60)
    return write_csv(path, rows + [rows[0] | {"text": text} for text in texts])


@pytest.mark.filterwarnings("ignore::guided_topics.core.messages.InputWarning")
@pytest.mark.parametrize("encoder", [None, WordEncoder()])
def test_non_answers_are_set_apart_and_short_answers_are_not(tmp_path, out, encoder):
    file = with_texts(tmp_path / "in.csv", ANSWERS + NON_ANSWERS * 20)
    folder = fit_file(file, out, topics=3 + bool(encoder), encoder=encoder)
    rows = read_csv(out / "documents.csv")
    assert list(rows[0])[-4:] == ["mentions", "novelty", "non_answer", "key"]
    assert [row["non_answer"] for row in rows] == ["FALSE"] * 69 + ["TRUE"] * 180
    assert {row["topic"] + row["mentions"] + row["novelty"] for row in rows[69:]} == {""}
    assert "answer" not in folder.preparation.vocabulary
    # An encoder gives the short answers a place, and so a topic of their own.
    largest = sorted(topic.share for topic in folder.topics)[-3:]
    assert largest == pytest.approx([1 / 3] * 3, abs=0.06)
    for topic in read_csv(out / "topics.csv"):
        assert int(topic["documents"]) == sum(topic["id"] in r["mentions"].split(";") for r in rows)
    open_folder(out).apply(file, tmp_path / "applied.csv")
    assert read_csv(tmp_path / "applied.csv") == results_in(out)


@pytest.mark.filterwarnings("ignore::guided_topics.core.messages.InputWarning")
@pytest.mark.parametrize(("listed", "apart"), [("", []), ("\n", []), ("Keine Angabe\n", [61, 62])])
def test_a_file_replaces_the_non_answers(tmp_path, out, listed, apart):
    (own := tmp_path / "list.txt").write_text(listed)
    file = with_texts(tmp_path / "in.csv", ["N/A", "keine Angabe.", ""])
    fit_file(file, out, topics=3, non_answers=own)
    assert np.flatnonzero(open_folder(out).results.non_answers).tolist() == apart


def test_the_number_of_topics_is_chosen_with_a_reason_and_room_for_labels(tmp_path, out):
    rows = [row | {"desk": f"desk {at % 15}"} for at, row in enumerate(tickets())]
    file = write_csv(tmp_path / "in.csv", rows)
    chosen = len(fit_file(file, out).topics)
    assert 2 <= chosen <= 9
    assert str(chosen) in open_folder(out).settings["num_topics_reason"]
    assert len(fit_file(file, out, label_column="desk", overwrite=True).topics) == 15


def test_absent_seeds_warn_and_leave_their_topic_empty(file, out, tmp_path):
    (seeds := tmp_path / "seeds.txt").write_text("Food: soup, meal\n")
    with pytest.warns(InputWarning, match="any of the seed words for 'Food'") as caught:
        fit_file(file, out, seed_words=seeds, topics=4)
    assert len(caught) == 1
    food = read_csv(out / "topics.csv")[0]
    assert (food["name"], food["documents"]) == ("Food", "0")


def test_a_description_goes_to_the_encoder_or_else_stands_for_its_content_words():
    entries = {"a": ["problems with parking"], "b": ["car park", "bay"], "c": ["soup meal tea"]}
    plain, encoded = (Seeds.of(entries, TextOptions(), can) for can in (False, True))
    rest = {"b": ["car park", "bay"], "c": ["soup", "meal", "tea"]}
    assert plain == ({"a": ["problems", "parking"]} | rest, {})
    assert encoded == ({"a": []} | rest, entries | {"b": ["car park"]})


def test_a_broad_word_in_a_name_is_no_seed():
    texts = ["kind staff"] * 30 + ["no continuity", "soup", "a meal"] * 2
    entries = {"a": ["Staff continuity"], "b": ["soup meal"]}
    plain, encoded = (Seeds.of(entries, TextOptions(), can, texts) for can in (False, True))
    assert plain.words == {"a": ["continuity"], "b": ["soup", "meal"]}
    assert encoded.words == {"a": [], "b": ["soup", "meal"]}


def test_a_described_topic_is_found_and_survives_reopening(file, out, tmp_path):
    (seeds := tmp_path / "seeds.txt").write_text("Post: the parcel courier late tracking\n")
    fitted = fit_file(file, out, seed_words=seeds, topics=3, encoder=WordEncoder(64))
    assert np.flatnonzero(fitted.results.main == 0).tolist() == [*range(1, 60, 3)]
    opened = open_folder(out)
    assert np.array_equal(*(each.record.topic("Post").seed_embeddings for each in (opened, fitted)))
    assert np.array_equal(opened.results.topics, fitted.results.topics)


def test_the_recorded_encoder_is_used_again_and_only_for_new_texts(
    file, out, tmp_path, monkeypatch
):
    pytest.importorskip("onnxruntime")
    encoded, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, t: (encoded.extend(t), encode(self, t))[1])
    fit_file(file, out, topics=3, encoder=write_encoder(model := tmp_path / "model"))
    fit_file(file, out, topics=2, encoder=model, overwrite=True)
    new = with_texts(tmp_path / "new.csv", ["red fox", "red fox"])
    open_folder(out).apply(new, tmp_path / "a.csv")
    assert encoded == [*(row["text"] for row in tickets(60)), "red fox"]

    moved = model.rename(tmp_path / "moved")
    open_folder(out).apply(new, tmp_path / "b.csv", encoder=moved)
    assert read_csv(tmp_path / "a.csv") == read_csv(tmp_path / "b.csv")
    write_encoder(model, {"pooling_mode": "max"})
    with pytest.raises(InputError, match="not the model that this was fitted with"):
        open_folder(out).apply(new, tmp_path / "c.csv")


def test_wrong_embeddings_are_refused_by_name(file, out, tmp_path):
    good = WordEncoder().encode([row["text"] for row in tickets(60)])
    path, table = tmp_path / "vectors.npy", tmp_path / "applied.csv"
    np.save(path, good)
    folder = fit_file(file, out, topics=3, embeddings=path)
    folder.apply(file, table, embeddings=path)
    assert read_csv(table) == results_in(out)
    with pytest.raises(InputError, match="Pass --embeddings"):
        folder.annotate(["a new text"])
    for bad, message in [(good[1:], "59 rows"), (good[:, 1:], "width 15"), (good * np.nan, "NaN")]:
        np.save(path, bad)
        with pytest.raises(InputError, match=f"vectors.npy.*{message}"):
            folder.apply(file, table, embeddings=path, overwrite=True)
    with pytest.raises(InputError, match=r"vectors\.npy.*NaN"):
        fit_file(file, out, embeddings=path, overwrite=True)
    with pytest.raises(InputError, match=r"not a whole \.npy"):
        fit_file(file, out, embeddings=file, overwrite=True)
    with pytest.raises(ValueError, match="from words alone"):
        fit_file(file, out, topics=3, overwrite=True).apply(file, tmp_path / "c", embeddings=good)


def test_a_seed_is_a_phrase_where_the_texts_use_it_so():
    texts = ["My Credit Card is out of stock", "a gift card", "invoice refund"]
    texts += ["invoice and refund"] * 3
    entries = {"a": ["credit card"], "b": ["Out of stock", "gift"], "c": ["invoice refund"]}
    assert Seeds.of(entries, TextOptions(), False, texts).words == {
        "a": ["credit card"],
        "b": ["out of stock", "gift"],
        "c": ["invoice", "refund"],
    }
