import json
import shutil
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from spacy_sltm import fit_file, open_folder
from spacy_sltm.folder.workbench import pages
from tests.tickets import tickets, write_csv
from tests.workbench import MARKUP, Visitor, assert_fits_a_tablet, in_chromium, press, text_of

MISLABELLED = 7


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    """The last twenty rows have no label."""
    rows = [
        {
            "id": row["ticket"] + MARKUP,
            "text": f"{row['text']} {MARKUP}",
            "team": (row["team"] + MARKUP) * (number < 60),
            "tags": f"{row['team']}; {row['mood']}" * (number < 60),
            "stars": row["stars"] * (number < 60),
        }
        for number, row in enumerate(tickets(80))
    ]
    rows[MISLABELLED]["team"] = "login" + MARKUP
    return write_csv(tmp_path_factory.mktemp("workbench") / "tickets.csv", rows)


@pytest.fixture(scope="module")
def fitted(file):
    return fit_file(file, file.parent / "out", label_column="team", topics=3).path


@pytest.fixture
def out(fitted, tmp_path):
    return shutil.copytree(fitted, tmp_path / "out")


def test_the_whole_loop_in_a_browser(out):
    with in_chromium("spacy_sltm", out) as tab:
        link = urlsplit(tab.url)
        tab.click("nav >> text=Label")
        assert MARKUP in tab.inner_text(".anchor .prose")
        assert_fits_a_tablet(tab)
        first = tab.inner_text(".option bdi")
        for key in "12us":
            press(tab, key)
        tab.keyboard.type("orefunds")
        press(tab, "Enter")
        assert list(open_folder(out).pending_labels().values()) == [first, "refunds"]

        tab.click("nav >> text=Suspects")
        tab.click("text=Look for suspect labels")
        assert tab.inner_text(".anchor h2").startswith(f"{MISLABELLED:03}")
        tab.wait_for_load_state()
        press(tab, "2")
        tab.click("text=Retrain with 3 decisions")
        assert "On the same held-out texts" in tab.inner_text(".notice[role=status]")
        assert tab.locator(".progress .dot").count() == 2
        assert_fits_a_tablet(tab)

        tab.click("nav >> text=Try a text")
        tab.fill("textarea", f"my parcel {MARKUP}")
        assert tab.inner_text("#answer h2") == "delivery" + MARKUP
        assert "parcel" in tab.locator("#answer .prose mark").all_inner_texts()

        connection = HTTPConnection(link.netloc)
        connection.request("POST", link.path + "decide", headers={"Content-Length": "2000000"})
        assert connection.getresponse().status == 413
        connection.close()
    folder = open_folder(out)
    assert folder.documents.labels[MISLABELLED] == "delivery" + MARKUP
    assert "refunds" in folder.predicted.labels


def test_a_second_tab_cannot_overwrite_a_decision(out):
    visitor = Visitor(out, open_folder, pages)
    page = visitor.get("label")
    visitor.send(page, "decide", typed="first")
    assert "That work is kept" in visitor.send(page, "decide", 409, typed="second").text
    assert list(open_folder(out).pending_labels().values()) == ["first"]
    assert "Labelled first" in text_of(visitor.get("decisions"), ".line")


def test_a_decision_outlives_a_command_but_a_retraining_does_not(out):
    visitor = Visitor(out, open_folder, pages)
    page = visitor.send(visitor.get("label"), "decide", typed="first")
    open_folder(out).update()
    visitor.send(page, "decide", typed="second")
    visitor.send(page, "retrain", 409)
    assert list(open_folder(out).pending_labels().values()) == ["second"]


def test_several_labels_are_ticked_and_typed(file, tmp_path):
    folder = fit_file(file, tmp_path / "out", label_column="tags", multilabel=True, topics=3)
    visitor = Visitor(folder.path, open_folder, pages)
    page = visitor.get("label")
    ticked = [box["value"] for box in page.select("[name=label][checked]")]
    visitor.send(visitor.send(page, "decide", label=ticked, typed="a; b"), "decide")
    assert ticked
    assert list(folder.pending_labels().values()) == [[*map(json.loads, ticked), "a", "b"], []]
    assert "micro F" in text_of(visitor.get(""), ".figures")


def test_a_number_is_typed_and_a_word_refused(file, tmp_path):
    folder = fit_file(file, tmp_path / "out", value_column="stars", topics=3)
    visitor = Visitor(folder.path, open_folder, pages)
    page = visitor.get("label")
    assert "'many'" in text_of(visitor.send(page, "decide", 400, typed="many"), "[role=alert]")
    page = visitor.send(page, "decide", typed="3.5")
    assert list(folder.pending_labels().values()) == [3.5]
    assert "Retrained with 1 decision." in visitor.send(page, "retrain").text
    assert float(text_of(visitor.get("try?text=furious+awful"), "#answer h2")) < 3


def test_a_rating_is_its_own_key(file, tmp_path):
    folder = fit_file(file, tmp_path / "out", label_column="stars", topics=3)
    options = Visitor(folder.path, open_folder, pages).get("label").select("button.option")
    keys = [(option["aria-keyshortcuts"], option.bdi.text) for option in options]
    assert keys == [(rating, rating) for rating in "1245"]
