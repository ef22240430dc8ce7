import shutil
import threading

import pytest
from playwright.sync_api import expect

from gensim_drs import fit_file, open_folder
from gensim_drs.folder import DrsFolder
from gensim_drs.folder.workbench import document_map, pages
from tests.tickets import read_csv, tickets, write_csv
from tests.workbench import MARKUP, Visitor, assert_fits_a_tablet, in_chromium, press, text_of

REPEATED, UNKNOWN, NON_ANSWER = [0, 118, 119], 116, 117


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    rows = [
        {
            "id": row["ticket"] + MARKUP,
            "text": f"{row['text']} {'parking' * (number % 10 == 5)} {MARKUP}",
            "mood": f"{row['mood']}\n{MARKUP}",
            "opened": row["opened"],
        }
        for number, row in enumerate(tickets(120))
    ]
    for row in REPEATED:
        rows[row]["text"] = rows[0]["text"]
    rows[UNKNOWN]["text"], rows[NON_ANSWER]["text"] = "Quixotic zebras", "N/A"
    root = tmp_path_factory.mktemp("workbench")
    file = write_csv(root / "tickets.csv", rows)
    return fit_file(file, root / "out", topics=3, by=["mood", "opened"], min_df=2, max_df=0.9).path


@pytest.fixture
def out(fitted, tmp_path):
    return shutil.copytree(fitted, tmp_path / "out")


@pytest.fixture
def visitor(out):
    return Visitor(out, open_folder, pages)


def topics_in(out):
    return [row["topic"] for row in read_csv(out / "documents.csv")]


def listed(page):
    return [int(box["value"]) for box in page.select(".line [name=row]")]


def check_that_a_refused_name_is_kept(tab):
    tab.keyboard.type("r12")
    press(tab, "Enter")
    expect(tab.locator("dialog[open]")).to_contain_text("would be taken for an id")
    assert tab.input_value("dialog[open] [name=name]") == "12"
    tab.keyboard.press("Escape")


def check_that_back_shows_no_other_ticks_or_group(tab, out):
    tab.click("nav >> text=Texts")
    tab.select_option("[name=group]", index=1)
    tab.click(".filters >> text=Show")
    expect(tab.locator(".line.heading")).to_contain_text("in mood: angry")
    tab.go_back()
    assert tab.input_value("[name=group]") == ""

    # Ticks on two pages outlast a refusal, and are then sent once.
    tab.check("#row-1")
    press(tab, "n")
    tab.check("#row-50")
    tab.select_option(".selection select", "non-answers")
    open_folder(out).rename(1, "by command")
    tab.click(".selection >> text=Move")
    tab.click("text=See the page as it is now")
    expect(tab.locator(".selection")).to_contain_text("2 selected, 1 on other pages")
    with tab.expect_navigation():
        tab.locator(".selection >> text=Move").press("Enter")
    expect(tab.locator(".notice[role=status]")).to_contain_text("2 texts to the non-answers")
    assert topics_in(out)[1] == topics_in(out)[50] == ""
    tab.go_back()
    expect(tab.locator(".selection")).to_be_hidden()
    assert not tab.locator("[data-pick]:checked").count()


def test_the_whole_loop_in_a_browser(out):
    before = topics_in(out)
    with in_chromium("gensim_drs", out) as tab:
        assert_fits_a_tablet(tab)
        tab.goto(f"{tab.url}topics/{before[0]}")
        assert MARKUP in tab.inner_text(".line label")
        assert_fits_a_tablet(tab)
        tab.keyboard.type(f"r{MARKUP}")
        press(tab, "Enter")
        assert tab.inner_text("h1 bdi") == MARKUP

        check_that_a_refused_name_is_kept(tab)
        tab.check("#row-0")
        tab.select_option(".selection select", before[1])
        tab.click(".selection >> text=Move")
        moved = sum(old != new for old, new in zip(before, topics_in(out), strict=True))
        assert f"{moved} texts" in tab.inner_text(".flows")
        assert topics_in(out)[0] == before[1]
        tab.wait_for_load_state()
        press(tab, "u")
        assert "Undone" in tab.inner_text(".notice")
        assert topics_in(out) == before

        tab.keyboard.type("/parking")
        press(tab, "Enter")
        tab.click("text=Make a topic of this search")
        press(tab, "Enter")
        assert tab.inner_text("h1:has(.badge)") == "3 parking"
        tab.go_back()
        tab.reload()
        assert "parking" in tab.inner_text(".hits")
        assert len(open_folder(out).steps) == 2

        check_that_back_shows_no_other_ticks_or_group(tab, out)

        tab.click("nav >> text=Map")
        tab.hover("[data-tip$='…'], [data-tip*='<img']")
        assert '"><img' in tab.inner_text(".tip")

        tab.click("nav >> text=Questions")
        tab.wait_for_selector(".question")
        tab.wait_for_load_state()
        for key in ("1", "1", "u", "n", "s"):
            press(tab, key)
        tab.click("text=Refit with 2 new answers")
        tab.wait_for_selector(".notice[role=status]")
    folder = open_folder(out)
    assert [step.kind for step in folder.steps] == ["rename", "add", "rename", "move", "refit"]
    assert [answer.skipped for answer in folder.answers()] == [False, False, True]


def test_the_pages_steps_give_the_tables_that_the_methods_give(visitor, fitted, out, tmp_path):
    visitor.send(visitor.get("topics/0"), "split", into=2)
    visitor.send(visitor.get("topics/1"), "/merge", topic=2)
    visitor.send(visitor.get(""), "add", name="cars", words="parking, parcel")
    home = visitor.send(visitor.get("topics/3"), "drop")
    twin = open_folder(shutil.copytree(fitted, tmp_path / "twin"))
    twin = twin.split(0).merge([1, 2]).add("cars", ["parking", "parcel"]).drop(3)
    for table in ("topics.csv", "documents.csv"):
        assert (out / table).read_bytes() == (twin.path / table).read_bytes()
    assert text_of(home, "h1").startswith("3 topics")
    assert twin.steps[-1].summary in text_of(home, ".notice")
    assert len(visitor.get("history").select(".line")) == 4
    assert "merged or dropped" in visitor.get("topics/3", 404).text


def test_every_page_opens_with_any_number_of_topics(visitor):
    for last in (2, 1, None):
        for address in ("", "tree", "map", "texts", "texts/0", "topics/0?show=doubtful", "history"):
            assert visitor.get(address).h1.text
        if last:
            visitor.send(visitor.get("topics/0"), "/merge", topic=last)
    assert "needs three topics" in visitor.get("tree").text


def test_a_topics_pages_hold_each_of_its_texts_once(visitor, out, monkeypatch):
    monkeypatch.setattr("gensim_drs.folder.workbench.browsing._LINES", 25)
    topics = topics_in(out)
    own = [row for row, topic in enumerate(topics) if topic == topics[0] and row < 118]
    for order in ("", "doubtful"):
        both = [visitor.get(f"topics/{topics[0]}?show={order}&page={page}") for page in (1, 2)]
        assert sorted(listed(both[0]) + listed(both[1])) == own
    assert {mark.text for mark in both[0].select(".line mark")} >= {"invoice", "refund"}
    assert [text_of(card, "h2") for card in both[0].select(".groups")] == ["By mood", "By opened"]


def test_a_search_is_filtered_by_group(visitor):
    page = visitor.get("texts?q=parking")
    angry, calm = (option["value"] for option in page.select("[label=mood] option"))
    assert sorted(listed(visitor.get(f"texts?q=parking&group={angry}"))) == [*range(5, 120, 10)]
    assert "No text matches" in visitor.get(f"texts?q=parking&group={calm}").text
    visitor.get("texts?group=other", 404)


def test_a_topic_of_a_search_has_just_the_texts_that_its_dialog_counts(visitor, out):
    angry = visitor.get("texts").select_one("[label=mood] option")["value"]
    page = visitor.get(f"texts?q=parcel+late&group={angry}")
    rows = read_csv(out / "documents.csv")
    rows = [
        n
        for n, r in enumerate(rows)
        if {"parcel", "late"} <= set(r["text"].split()) and "angry" in r["mood"]
    ]
    assert f"The {len(rows)} texts with all of these words" in text_of(page, "dialog")
    assert len(listed(page)) > len(rows) > 0
    assert sorted(listed(visitor.send(page, "gather", name="late", texts="complete"))) == rows


def test_words_are_hidden_and_a_phrase_is_added_whole(visitor, out, monkeypatch):
    page = visitor.get("topics/0")
    first, second = (box["value"] for box in page.select("[name=word]")[:2])
    page = visitor.send(page, "hide", word=first, words=second)
    assert {first, second}.isdisjoint(word.text for word in page.select(".words li"))
    given = []
    monkeypatch.setattr(DrsFolder, "add", lambda own, _, words: given.extend(words) or own)
    visitor.send(visitor.get(""), "add", name="calls", words="call back")
    assert given == ["call back"]


def test_stop_holds_for_a_step_that_shows_no_progress(visitor, out):
    before, was_stopped = (out / "documents.csv").read_bytes(), threading.Event()
    revision = visitor.bench.folder().revision
    job = visitor.bench.start(
        "Splitting", lambda own: was_stopped.wait() and own.split(0), revision, lambda: "/token/"
    )
    visitor.client.post(f"/token/stop/{job.key}")
    was_stopped.set()
    job.wait()
    assert "Nothing was changed. You stopped it." in text_of(
        visitor.get(f"working/{job.key}"), "main"
    )
    assert ((out / "documents.csv").read_bytes(), open_folder(out).steps) == (before, ())


def test_what_has_no_topic_is_listed_and_can_be_placed(visitor, out):
    assert listed(visitor.get("texts?show=non-answers")) == [NON_ANSWER]
    groups = [option["value"] for option in visitor.get("texts").select("[label=mood] option")]
    for order in "non-answers", "":
        found = (listed(visitor.get(f"texts?show={order}&group={key}&page=9")) for key in groups)
        assert sum(NON_ANSWER in rows for rows in found) == 1
    assert 5 < len(listed(visitor.get("texts?show=misfits"))) <= 12
    page = visitor.get("texts?show=unknown")
    assert listed(page) == [UNKNOWN]
    visitor.send(page, "move", row=UNKNOWN, topic=1)
    assert topics_in(out)[UNKNOWN] == "1"
    assert "moved by you" in visitor.get(f"texts/{UNKNOWN}").text


def test_a_line_moves_all_its_repeats(visitor, out):
    page = visitor.get("texts")
    calm = page.select("[label=mood] option")[1]["value"]
    page = visitor.get(f"texts?group={calm}")
    assert "moves with its 2 repeats" in text_of(page, ".line:has(#row-0)")
    page = visitor.send(page, "move", row=0, topic=topics_in(out)[1])
    assert "with 2 repeats" in text_of(page, ".notice")
    assert sorted(open_folder(out).moved_rows) == [0, 118, 119]


def test_the_map_draws_a_sample_apart(visitor, monkeypatch):
    monkeypatch.setattr(document_map, "MOST_DOTS", 50)
    page = visitor.get("map")
    assert len({(dot["cx"], dot["cy"]) for dot in page.select("[data-tip] circle")}) == 50
    assert "A random 50 of 118 texts" in text_of(page, ".note")


@pytest.mark.parametrize(
    ("action", "fields"),
    [
        ("rename", {"name": "late"}),
        ("/merge", {"topic": 1}),
        ("drop", {}),
        ("move", {"row": 0, "topic": 1}),
    ],
)
def test_a_step_from_a_stale_page_is_refused(visitor, out, action, fields):
    page = visitor.get("topics/0")
    open_folder(out).rename(0, "by command")
    assert "That work is kept" in visitor.send(page, action, 409, **fields).text
    assert len(open_folder(out).steps) == 1
    assert text_of(visitor.get("topics/0"), "h1") == "0 by command"


def test_a_step_that_the_folder_refuses_is_explained(visitor, out):
    page = visitor.get("topics/0")
    assert "Nothing was changed." in visitor.send(page, "split", into=1).text
    assert "Nothing was changed." in visitor.send(page, "/merge", topic=99).text
    visitor.send(page, "move", 400, row=10**30, topic=1)
    visitor.get(f"texts/{10**30}", 404)
    assert not open_folder(out).steps


def test_a_question_is_answered_once_and_outlives_an_edit(visitor, out):
    page = visitor.get("questions")
    row, *candidates = (int(field["value"]) for field in page.select("[name=row]"))
    question = open_folder(out).question()
    assert [name.text for name in page.select(".choice b")] == list(question.names)
    assert text_of(page, ".anchor h2").startswith(f"Question 1, for {question.size} text")
    visitor.send(page, "questions", 400, choice="5")
    open_folder(out).rename(0, "by command")
    after = visitor.send(page, "questions", choice="1")
    visitor.send(page, "questions", 409, choice="1")
    assert open_folder(out).answers() == [(row, tuple(candidates), 0, False, None)]
    assert text_of(visitor.send(after, "take-back"), ".title .note") == "Took back the last answer."
    visitor.send(after, "take-back", 409)
    assert not open_folder(out).answers()
