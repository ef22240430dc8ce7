import json
import shutil
import threading
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from guided_topics.core.terminal import watching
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
            "tags": f"{row['team']}; {row['mood']}" if number < 60 else "",
            "stars": row["stars"] if number < 60 else "",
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
        tab.keyboard.type("oyes")
        press(tab, "Enter")
        tab.click("text=Go back")
        expect(tab.locator("[name=typed]")).to_have_value("yes")
        tab.keyboard.type("orefunds")
        press(tab, "Enter")
        assert list(open_folder(out).pending_labels().values()) == [first, "refunds"]

        # The next text has arrived by the second half of this double click.
        box = tab.locator(".option").first.bounding_box()
        tab.clock.set_fixed_time(0)
        with tab.expect_navigation():
            tab.mouse.click(box["x"] + 20, box["y"] + 10)
        tab.mouse.click(box["x"] + 20, box["y"] + 10)
        assert tab.get_attribute("body", "aria-busy") is None
        assert len(open_folder(out).pending_labels()) == 3
        press(tab, "u")
        tab.clock.set_system_time(1000)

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
    assert "Labelled 1 document." in visitor.send(page, "retrain").text
    assert float(text_of(visitor.get("try?text=furious+awful"), "#answer h2")) < 3


def test_a_rating_is_its_own_key(file, tmp_path):
    folder = fit_file(file, tmp_path / "out", label_column="stars", topics=3)
    options = Visitor(folder.path, open_folder, pages).get("label").select("button.option")
    keys = [(option["aria-keyshortcuts"], option.bdi.text) for option in options]
    assert keys == [(rating, rating) for rating in "1245"]


@pytest.mark.parametrize(("times", "keys"), [(1, list("1245")), (20, ["g"])])
def test_a_digit_never_saves_another_value(tmp_path, times, keys):
    rows = [row | {"stars": int(row["stars"]) * times} for row in tickets(40)]
    rows[-1]["stars"] = ""
    file = write_csv(tmp_path / "in.csv", rows)
    folder = fit_file(file, tmp_path / "out", value_column="stars", topics=3)
    visitor = Visitor(folder.path, open_folder, pages)
    options = (page := visitor.get("label")).select("button.option")
    assert [option["aria-keyshortcuts"] for option in options] == keys
    if times == 1:
        visitor.send(page, "decide", label=options[0]["value"])
        assert list(folder.pending_labels().values()) == [1]


def test_typed_labels_are_read_as_a_sheets_are_and_checked_at_once(tmp_path):
    rows = [
        {"text": row["text"]}
        | {
            name: "" if number > 35 else int(name.lower() == row["team"])
            for name in ("Billing", "Pain management", "Delivery")
        }
        | {"mood": row["mood"]}
        for number, row in enumerate(tickets(40))
    ]
    file = write_csv(tmp_path / "in.csv", rows)
    folder = fit_file(file, tmp_path / "out", label_columns=("Billing", "Delivery"), topics=3)
    visitor = Visitor(folder.path, open_folder, pages)
    page = visitor.get("label")
    assert "Pain management" in [option["value"] for option in page.select("datalist option")]
    assert "is a column's name" in visitor.send(page, "decide", 400, typed="Mood").text
    for typed in "delivery, Billing", "pain MANAGEMENT", "Biling":
        page = visitor.send(page, "decide", typed=typed)
    assert "Biling (new; did you mean Billing?)" in text_of(page, ".last")
    expected = [["Delivery", "Billing"], ["Pain management"], ["Biling"]]
    assert list(folder.pending_labels().values()) == expected


def test_repeats_share_a_mistyped_label_which_can_be_found_corrected_and_undone(tmp_path):
    rows = tickets(40) + [tickets(41)[40] | {"team": "", "ticket": number} for number in range(6)]
    file = write_csv(tmp_path / "in.csv", rows)
    out = fit_file(file, tmp_path / "out", label_column="team", topics=3).path
    visitor = Visitor(out, open_folder, pages)
    page = visitor.get("label")
    assert "its 5 repeats" in page.text
    page = visitor.send(page, "decide", typed="refnuds")
    assert "Every text has a label" in page.text
    assert "lack your last 1 decision" in text_of(page, ".menu")
    assert not visitor.send(page, "retrain").select(".menu .pending")
    assert open_folder(out).documents.labels[40:] == ["refnuds"] * 6

    [line] = visitor.get("texts?q=REFNUDS").select(".line:not(.heading)")
    key = visitor.get("texts").find("option", string="refnuds")["value"]
    assert visitor.get(f"texts?label={key}").select(".line:not(.heading) a") == [line.a]
    page = visitor.send(
        visitor.send(visitor.get(line.a["href"]), "decide", typed="Login"), "retrain"
    )
    assert open_folder(out).documents.labels[40:] == ["login"] * 6
    assert "Undone: Corrected 6 documents." in text_of(visitor.send(page, "undo"), ".notice")
    assert list(open_folder(out).pending_labels().values()) == ["login"]
    assert len(visitor.get("history").select(".line")) == 1


def test_a_label_that_a_retraining_has_read_is_not_silently_taken_back(out):
    visitor, may_finish = Visitor(out, open_folder, pages), threading.Event()
    page = visitor.send(visitor.get("label"), "decide", typed="first")
    [name] = (before := open_folder(out)).pending_labels()
    job = visitor.bench.start(
        "Retraining", lambda own: may_finish.wait() and own, before.revision, str
    )
    assert "has read that decision" in visitor.send(page, "withdraw", 409).text
    may_finish.set()
    job.wait()

    # A command cannot be refused so, but the label goes at the next update.
    def withdraw_once(*_):
        if before.pending_labels():
            before.withdraw_label(name)

    with watching(withdraw_once):
        after = before.update()
    assert "first" in after.documents.labels
    assert after.pending_labels() == {name: None}


def test_correcting_held_out_labels_is_not_shown_as_a_gain(out):
    folder = open_folder(out)
    first, second = (folder.documents.ids[row] for row in folder.trial.rows[:2])
    folder.update(labels={first: "other"}).add_label(second, "other")
    visitor = Visitor(out, open_folder, pages)
    page = visitor.send(visitor.get(""), "retrain")
    [score] = {row.select("td")[2].text for row in page.select(".progress tbody tr")}
    assert f"stayed at {score}" in text_of(page, ".notice")
    assert score != "100.0%"
