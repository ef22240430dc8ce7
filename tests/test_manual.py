import csv
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from typer.main import get_command

import gensim_drs.cli
import guided_topics
import spacy_sltm.cli
from guided_topics import evaluation
from tests.tickets import tickets, write_csv

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def top_words(model, topic, count):
    return {word for word, _ in model.show_topic(topic, count)}


def check_readme(example, printed):
    assert example.effects.query("by == 'team'").low.max() > 0.2
    graphs = {"graph", "trees", "minors"}
    assert sorted(len(top_words(example.model, topic, 4) & graphs) for topic in (0, 1)) == [0, 3]
    assert example.doc.cats["fear"] > 0.75
    towards_fear = example.sltm.explain(example.doc)[:, example.sltm.labels.index("fear")]
    assert example.doc[int(towards_fear.argmax())].text == "dark"


def check_codes(example, printed):
    counts = example.folder.table("counts")
    assert sorted(counts.label) == sorted(example.codes)
    assert ((counts.low <= 40) & (counts.high >= 40) & (counts.high - counts.low < 25)).all()


def check_commands(example, printed):
    names = [topic.name for topic in example.folder.topics]
    asked = example.folder.annotate(["where is my parcel"]).topics[0]
    assert "parcel" in names[asked.argmax()]
    assert len(example.folder.answers()) == 1
    rows = list(csv.DictReader(Path("tagged.csv").read_text("utf-8-sig").splitlines()))
    assert ["parcel" in row["topic_name"] for row in rows] == [False, False, True, True]


def check_evaluation(example, printed):
    assert min(evaluation.coherence(example.model, example.texts, ["npmi"], topn=4)["npmi"]) > 0
    assert printed[-1] == "1.0 [1. 1.]"
    assert "<svg" in Path("sweep.html").read_text("utf-8")


def check_gensim(example, printed):
    assert example.model.topic_names[0] == "cricket"
    cricket = {"bowler", "wicket", "test", "match", "cricket", "innings"}
    assert len(top_words(example.model, 0, 20) & cricket) >= 3
    assert printed[-1].endswith("(300, 10)")


def check_notebooks(example, printed):
    assert printed[0].startswith("['findings', 'sizes', 'change', 'topics', 'groups', ")
    assert example.report["findings"].body in Path("copy.html").read_text("utf-8")
    assert sorted(example.effects.effect) == [-0.5, 0.5]
    assert example.tagged.topic.item() == example.folder.results.main[0]
    assert gensim_drs.open_folder("my-topics").topics[0].name == "first"


def check_review(example, printed):
    assert printed[0] == "1 delivery billing"
    assert example.folder.documents.labels[0] == "billing"
    assert example.folder.explain("my parcel is late").answer == "delivery"


def check_scale(example, printed):
    assert len(list(Path("progress").glob("round-*/checkpoint.json"))) == 1
    first, second = map(float, re.findall(r"0\.\d+", printed[-1]))
    np.testing.assert_allclose([first, second], example.model.transform(example.corpus)[0], 1e-4)
    assert max(first, second) > 0.7


def check_sklearn(example, printed):
    assert printed[:2] == ["['delivery']", "['billing']"]
    assert float(printed[2].strip("[]")) == pytest.approx(48, abs=8)


def check_spacy(example, printed):
    assert example.doc._.sltm_label == "fear"
    assert example.doc.cats["fear"] > 0.75
    assert set(re.findall(r"'(\w+)'", printed[1])[:3]) == {"dark", "night", "noise"}
    assert [example.nlp(text)._.sltm_label for text in example.texts] == example.labels
    assert printed[-1] == "['fear' 'fear' 'joy' 'joy']"


def check_questions(example, printed):
    assert len(printed) == 2
    assert [answer.choice for answer in example.folder.answers()] == [None]
    assert [step.kind for step in example.folder.steps] == ["refit"]


def check_steering(example, printed):
    assert printed[0].startswith(f"Moved 1 text to topic {example.parcels} “delivery”")
    names = [example.folder.topics[topic].name for topic in example.folder.results.main]
    assert [name == "delivery" for name in names] == [False, False, True, True]
    assert printed[-1] == "late parcel was lost"


def check_triplets(example, printed):
    satisfied, *questions = printed
    assert satisfied == "1.0 1.0"
    topics = example.model.transform(example.corpus).argmax(axis=1)
    assert list(topics == topics[0]) == [True] * 3 + [False] * 3
    assert len(set(questions)) == 2
    assert [len(set(re.findall(r"'(.*?)'", question))) for question in questions] == [3, 3]


def examples_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


@pytest.mark.parametrize(
    "page",
    [page for page in (ROOT / "README.md", *sorted(DOCS.glob("*.md"))) if examples_of(page)],
    ids=lambda page: page.stem,
)
def test_the_examples_do_what_their_page_says(page, tmp_path, monkeypatch, capsys):
    """Each page's check is named after it, and gets its variables and its printed lines."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    write_csv(tmp_path / "tickets.csv", tickets())
    variables = {}
    exec(examples_of(page), variables)
    check = globals()[f"check_{page.stem.lower()}"]
    check(SimpleNamespace(**variables), capsys.readouterr().out.splitlines())


def test_the_manual_builds_without_warnings_and_has_every_public_callable(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    entries = re.findall(r'<h\d id="([\w.]+)"', (tmp_path / "api/index.html").read_text("utf-8"))
    public = {
        f"{package.__name__}.{name}"
        for package in (gensim_drs, spacy_sltm, evaluation)
        for name in package.__all__
        if callable(getattr(package, name))
    }
    assert public - set(entries) == set()


def test_the_readme_links_to_every_page_and_only_to_files():
    links = re.findall(r"\]\(([^)#]+)", (ROOT / "README.md").read_text("utf-8"))
    assert [link for link in links if not (ROOT / link).is_file()] == []
    assert set(DOCS.glob("*.md")) - {ROOT / link for link in links} == {DOCS / "index.md"}


def options_in(text):
    return set(re.findall(r"--[a-z][\w-]*", text))


def test_each_commands_section_has_its_options_and_no_others():
    page = (DOCS / "commands.md").read_text("utf-8")
    sections = dict(re.findall(r"^## (\w+)\n(.*?)(?=^## )", page, re.DOTALL | re.MULTILINE))
    sections["evaluate"] = (DOCS / "evaluation.md").read_text("utf-8")
    reviewing = (DOCS / "review.md").read_text("utf-8")
    sections["review"] = reviewing.partition("## Options")[2].partition("\n## ")[0]
    options = {}
    for app in (gensim_drs.cli.app, spacy_sltm.cli.app):
        for name, command in get_command(app).commands.items():
            flags = " ".join(flag for option in command.params for flag in option.opts)
            name = "review" if (app, name) == (spacy_sltm.cli.app, "update") else name
            options[name] = options.get(name, set()) | options_in(flags)
    assert {name: options_in(sections.get(name, "")) for name in options} == options


def test_nothing_sends_people_to_an_index_for_our_name():
    """It is not ours there."""
    packages = gensim_drs, spacy_sltm, guided_topics
    files = [path for each in packages for path in Path(each.__file__).parent.rglob("*.py")]
    advice = re.compile(r"pip install \W?guided.topics|guided.topics\[", re.IGNORECASE)
    pages = [ROOT / "README.md", *DOCS.glob("*.md")]
    assert not [path for path in [*files, *pages] if advice.search(path.read_text("utf-8"))]
