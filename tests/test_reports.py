import re
import shutil

import numpy as np
import pytest

import gensim_drs
import spacy_sltm
from tests.tickets import SUBJECTS, tickets, write_csv

MARKUP = "<img src=x onerror=alert(1)></p><script>alert(2)</script>"
MISLABELLED = 7
_OVERFLOWING = """[...document.querySelectorAll("th, td, .card")]
    .filter(each => each.getBoundingClientRect().right > 703).map(each => each.outerHTML)"""


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Both fits, of a table with markup in its texts, labels, ids and column names."""
    rows = [
        {
            "id": row["ticket"] + MARKUP,
            "text": f"{row['text']} {MARKUP}",
            MARKUP: row["team"] + MARKUP,
            "opened": row["opened"],
            "ward": f"Ward {int(row['ticket']) % 11}",
        }
        for row in tickets()
    ]
    rows[MISLABELLED][MARKUP] = rows[MISLABELLED + 1][MARKUP]
    root = tmp_path_factory.mktemp("reports")
    file = write_csv(root / "tickets.csv", rows)
    return [
        gensim_drs.fit_file(
            file, root / "drs", label_column=MARKUP, by=["opened", "ward"], topics=3
        ),
        spacy_sltm.fit_file(file, root / "sltm", label_column=MARKUP, by=MARKUP, topics=3),
    ]


def test_in_a_browser_reports_fit_any_screen_fetch_nothing_and_run_nothing(folders):
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if not chromium:
        pytest.skip("There is no chromium on the PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        events = []
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        for folder in folders:
            page.goto(address := (folder.path / "report.html").as_uri())
            assert (events.pop(), events) == (address, [])
            assert page.locator("script, img").count() == 0
            assert MARKUP in page.inner_text("#topics")
            for width in (1400, 360):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") <= width
                page.locator("#map a[href='#topic-1'] .number").click()
                assert page.inner_text(":target .name") == folder.topics[1].name
            # A4, less its margins, is 703 pixels wide.
            page.set_viewport_size({"width": 703, "height": 1000})
            page.emulate_media(media="print")
            assert page.evaluate(_OVERFLOWING) == []
            page.emulate_media(media="screen")


def test_a_notebook_shows_the_same_views_whole_or_one_by_one(folders):
    common = {"findings", "methods", "sizes", "topics", "map", "labels", "groups", "training"}
    own = [
        {"groups_2", "triplets", "misfits", "tree"},
        {"scores", "coverage", "counts", "predictions", "label_topics"},
    ]
    for folder, names in zip(folders, own, strict=True):
        report, page = folder.report(), (folder.path / "report.html").read_text("utf-8")
        assert set(report) == common | names
        assert folder._repr_html_().strip() in page
        for view in report.values():
            assert view.body in view._repr_html_()
            assert "<script" not in view._repr_html_()


def test_the_worst_violated_triplet_has_the_mislabelled_document(folders):
    sources = re.findall(r"<cite><bdi>row (\d+)", folders[0].report()["triplets"].body)
    assert MISLABELLED + 1 in map(int, sources[:3])


def test_the_confusion_matrix_counts_each_held_out_document_once(folders):
    cells = re.findall(r'--heat: [\d.]+">(\d*)<', folders[1].report()["scores"].body)
    matrix = np.array([int(cell or 0) for cell in cells]).reshape(3, 3)
    trial = folders[1].trial
    truth = [folders[1].documents.labels[row] for row in trial.rows]
    assert matrix.sum(axis=1).tolist() == np.unique(truth, return_counts=True)[1].tolist()
    assert matrix.trace() == trial.predicted.are_right(truth).sum()


def test_the_most_highlighted_word_is_the_one_that_decides(folders):
    trial = folders[1].trial
    for at, _, pieces in trial.explained:
        word = max(pieces, key=lambda piece: piece[1])[0].strip()
        assert word in SUBJECTS[trial.predicted.answers[at].removesuffix(MARKUP)].split()
