"""The report's options and steps, through both commands and both workbenches."""

import re
from importlib import import_module
from itertools import pairwise

import pytest
from typer.testing import CliRunner

from tests.tickets import read_csv, tickets, write_csv
from tests.workbench import Visitor, text_of

pytestmark = pytest.mark.filterwarnings("ignore::guided_topics.core.messages.InputWarning")
PRIVATE = " says Nurse Okonkwo of NE1 4LP, card 4111 1111 1111 1111"


class Fit:
    """Every text ends in private details, so that no quote can avoid them."""

    def __init__(self, name, root):
        self.package, self.out = import_module(name), root / "out"
        self.app = import_module(f"{name}.cli").app
        rows = tickets(60)
        for number, row in enumerate(rows):
            row["text"] += PRIVATE.replace("4111", str(4000 + number))
            row["id"] = f"person{number}@example.org"
        self.file = write_csv(root / "in.csv", rows)
        self.fit()

    def fit(self, *more):
        options = ["--label-column", "team", "--topics", "3", "--by", "mood", *more]
        return self.run("fit", self.file, "--out", self.out, *options)

    def run(self, *arguments, status=0):
        result = CliRunner().invoke(self.app, list(map(str, arguments)))
        assert result.exit_code == status, result.output
        return result.output

    @property
    def report(self):
        return (self.out / "report.html").read_text("utf-8")

    @property
    def quoted(self):
        return [int(row) for row in re.findall(r">row (\d+)", self.report)]


@pytest.fixture(params=["gensim_drs", "spacy_sltm"])
def fit(request, tmp_path):
    return Fit(request.param, tmp_path)


def test_quotes_are_masked_unless_asked_and_tables_keep_the_texts(fit):
    secrets = ["okonkwo", "4lp", "1111 1111", "example.org"]
    assert fit.quoted
    assert [secret for secret in secrets if secret in fit.report.lower()] == []
    assert "okonkwo" not in " ".join(row["name"] for row in read_csv(fit.out / "topics.csv"))
    assert "Okonkwo" in read_csv(fit.out / "documents.csv")[0]["text"]
    fit.run("report", fit.out, "--quotes", "all")
    assert "person" in fit.report
    fit.fit("--overwrite", "--quotes", "none")
    assert "<blockquote" not in fit.report
    assert "'masked' or 'all' or 'none'" in fit.run("report", fit.out, "--quotes", "no", status=1)


def test_a_struck_quote_stays_out_until_it_is_undone(fit):
    first, second = list(dict.fromkeys(fit.quoted))[:2]
    assert f"row {first}: " in fit.run("strike", fit.out, first)
    fit.run("strike", fit.out, f"person{second - 1}@example.org")
    assert {first, second}.isdisjoint(fit.quoted)
    assert "from 1 to 60" in fit.run("strike", fit.out, 61, status=1)
    fit.package.open_folder(fit.out).undo()
    assert (first in fit.quoted, second in fit.quoted) == (False, True)
    fit.fit("--overwrite")
    assert first not in fit.quoted
    folder = fit.package.open_folder(fit.out)
    assert folder.remove(folder.documents.ids[first - 1]).settings["struck"] == []


def test_a_rating_leaves_the_topics_alone_and_a_typed_edit_is_kept(fit):
    before = read_csv(fit.out / "documents.csv")
    assert "--rating-scale" in fit.run("report", fit.out, "--rating", "mood", status=1)
    fit.fit("--overwrite", "--rating", "Mood", "--rating-scale", "angry,calm")
    assert read_csv(fit.out / "documents.csv") == before
    assert {row["rating_mean"][:3] for row in read_csv(fit.out / "topics.csv")} == {"1.5"}

    column = "topic" if fit.package.__name__ == "gensim_drs" else "team"
    write_csv(fit.out / "documents.csv", [before[0] | {column: before[1][column]}, *before[1:]])
    fit.run("report", fit.out, "--rating", "stars")
    assert "The mean of “stars” (from 1 to 5) is 2.90" in fit.report
    assert read_csv(fit.out / "documents.csv")[0][column] == before[1][column] != before[0][column]


def test_the_workbench_has_the_findings_and_strikes_out_quotes(fit):
    pages = import_module(f"{fit.package.__name__}.folder.workbench").pages
    visitor = Visitor(fit.out, fit.package.open_folder, pages)
    page, topics = visitor.get("findings"), read_csv(fit.out / "topics.csv")
    largest = max(int(row["documents"]) for row in topics)
    assert f"({largest}, or " in text_of(page, ".findings")
    assert "calm" in text_of(page, ".by-group thead")
    assert not page.select("[href^='#topic']")

    page = visitor.get("quotes")
    rows = [int(box["value"]) for box in page.select("[name=row]")]
    assert {row + 1 for row in rows} == set(fit.quoted)
    page = visitor.send(page, "strike", row=rows[0])
    assert "Struck 1 text" in text_of(page, ".notice")
    assert rows[0] + 1 not in fit.quoted


def test_a_topic_has_one_count_everywhere(tmp_path):
    import gensim_drs
    from gensim_drs.folder.workbench import pages

    texts = [row["text"] for row in tickets()]
    texts += [f"{one} {other}" for one, other in pairwise(texts[:21])]
    folder = gensim_drs.fit_texts(texts, tmp_path / "out", topics=3)
    visitor = Visitor(folder.path, gensim_drs.open_folder, pages)
    counts, home = folder.table("topics").documents.tolist(), visitor.get("")
    assert sum(counts) > len(texts)
    for topic, count in enumerate(counts):
        assert f"mentioned in {count} answers" in folder.report()["topics"].body
        assert text_of(home, f".card:has([value='{topic}']) .amount").startswith(f"{count} texts")
        assert f"Mentioned in {count} texts" in text_of(visitor.get(f"topics/{topic}"), ".title")
