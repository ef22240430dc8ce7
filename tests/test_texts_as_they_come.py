"""Mails, surveys with several questions and long interviews, through both kinds of folder."""

import random

import pytest
import spacy
from typer.testing import CliRunner

import gensim_drs
import spacy_sltm
from gensim_drs.cli import app
from guided_topics.core.messages import InputWarning
from guided_topics.text.repeats import held_together
from tests.encoders import WordEncoder
from tests.tickets import SUBJECTS, read_csv, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::guided_topics.core.messages.InputWarning")
PACKAGES = pytest.mark.parametrize("package", [gensim_drs, spacy_sltm], ids=["drs", "sltm"])
TEAMS = [list(SUBJECTS)[row % 3] for row in range(90)]
FOOTERS = ["lamps and candles for every cottage", "timber sawn to any length", "finest dentists"]


def said(team, seed):
    return " the ".join(random.Random(seed).sample(SUBJECTS[team].split(), 4))


MESSAGES = [said(team, row) for row, team in enumerate(TEAMS)]
MAILS = [f"{text}\n\n{FOOTERS[row // 30]}\n> Was it logged?" for row, text in enumerate(MESSAGES)]


def agree(teams, folder):
    return len(set(zip(teams, folder.results.main.tolist(), strict=True))) == len(set(teams))


def test_topics_follow_the_messages_and_the_texts_stay_whole():
    mails = [*MAILS, f"N/A\n{FOOTERS[0]}"]
    with pytest.warns(InputWarning, match="Set aside quoted replies in 90 texts"):
        folder = gensim_drs.fit_texts(mails, topics=3, encoder=(encoder := WordEncoder()))
    assert folder.documents.texts == mails
    assert set(encoder.seen) <= {*MESSAGES, "N/A"}
    assert agree([*TEAMS, None], folder)
    assert folder.is_set_apart.tolist() == [False] * 90 + [True]
    assert len(folder.search("dentists", top=99).documents) >= 30
    kept = gensim_drs.fit_texts(mails, topics=3, keep_boilerplate=True)
    assert "timber" in set(kept.preparation.vocabulary) - set(folder.preparation.vocabulary)


@pytest.mark.parametrize("source", ["folder", "strings", "docs"])
def test_a_saved_pipeline_keeps_boilerplate_out_and_folds_inflections(source, tmp_path):
    if source == "folder":
        nlp = spacy_sltm.fit_texts({"text": MAILS, "team": TEAMS}, label_column="team").nlp
    else:
        nlp = spacy.blank("en")
        texts = MAILS if source == "strings" else map(nlp.make_doc, MAILS)
        nlp.add_pipe("sltm", config={"num_topics": 3}).fit(texts, TEAMS)
    nlp.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert "timber" not in nlp.get_pipe("sltm").topic_model.id2word.values()
    plain = nlp("refund the parcel").cats
    assert nlp(f"refunded the parcels\n{FOOTERS[1]}\n> password reset").cats == plain
    assert nlp("refund the parcel\npassword reset").cats != plain


def test_the_component_can_keep_boilerplate():
    sltm = spacy.blank("en").add_pipe("sltm", config={"num_topics": 3, "keep_boilerplate": True})
    assert "timber" in sltm.fit(MAILS, TEAMS).topic_model.id2word.values()


@PACKAGES
def test_several_questions_are_fitted_updated_applied_and_erased_by_row(package, tmp_path):
    rows = [
        {"team": team, "Good": said(team, row), "Bad": f"{said(team, -row)} note{row}"}
        for row, team in enumerate(TEAMS)
    ]
    columns, file = ["Good", "Bad"], write_csv(tmp_path / "all.csv", rows)
    first = write_csv(tmp_path / "first.csv", rows[:60])
    folder = package.fit_file(first, tmp_path / "out", text_column=columns, label_column="team")
    assert {row["group"] for row in read_csv(folder.path / "topics-by-group.csv")} == {*columns}
    folder.update(file, text_column=columns)
    assert len(package.open_folder(folder.path).remove("2").documents) == 178
    assert package.open_folder(folder.path).documents.ids[:3] == ["1#1", "1#2", "3#1"]
    assert folder.apply(file, tmp_path / "applied.csv") == 180
    assert folder.apply(file, tmp_path / "one.csv", text_column="Bad") == 90
    assert package.evaluate_folder(folder, file, seeds=1).scores


def test_the_command_takes_several_columns_and_languages(tmp_path):
    rows = [{"a": f"{text}. Then {text}.", "b": "el pedido de la tienda"} for text in MESSAGES]
    file, out = write_csv(tmp_path / "a.csv", rows), tmp_path / "out"
    options = "--text-column a --text-column b --split sentences --lang en --lang es --topics 4"
    result = CliRunner().invoke(app, ["fit", str(file), "--out", str(out), *options.split()])
    assert result.exit_code == 0, result.output
    folder = gensim_drs.open_folder(out)
    assert folder.documents.ids[:3] == ["1#1.1", "1#1.2", "1#2.1"]
    assert folder.preparation.splitter.lang == "en,es"


def test_a_few_long_interviews_show_their_subjects(tmp_path):
    for number in range(8):
        paragraphs = (said(team, 100 * number + at) for at, team in enumerate(TEAMS[:30]))
        (tmp_path / f"{number}.txt").write_text("\n\n".join(paragraphs))
    folder = gensim_drs.fit_texts(tmp_path, topics=3)
    assert agree(TEAMS[:30] * 8, folder)
    assert len(set(held_together(folder.documents.texts, folder.documents.row_ids))) == 8


def test_seeds_and_searches_take_inflections(tmp_path):
    more = ["They refunded it", "a refundable fee", "not refunded yet", "Covid-19 refunds"]
    (seeds := tmp_path / "seeds.txt").write_text("money: refund*, invoices")
    folder = gensim_drs.fit_texts(MESSAGES + more, topics=3, seed_words=seeds)
    assert folder.seeds == {"money": ["refund", "refundable", "invoice"]}
    assert folder.search("not refund").documents[0].text == "not refunded yet"
    assert [hit.row for hit in folder.search('"not refund"').documents] == [92]
    assert [hit.row for hit in folder.search("covid").documents] == [93]
    assert folder.hide("refund*").seeds == {"money": ["invoice"]}
