import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

import gensim_drs.cli
import spacy_sltm.cli

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"

PRINTED = {
    "README": "'fear': 0.",
    "commands": "parcel",
    "evaluation": "DrsLdaModel {'npmi'",
    "gensim": "cricket [(",
    "report": "'map'",
    "scale": "(array([0.",
    "sklearn": "['delivery']\n['billing']",
    "spacy": "['fear' 'fear' 'joy' 'joy']",
    "triplets": "more like",
}


def examples_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


@pytest.mark.parametrize(
    "page",
    [page for page in (ROOT / "README.md", *sorted(DOCS.glob("*.md"))) if examples_of(page)],
    ids=lambda page: page.stem,
)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(examples_of(page), {})
    assert PRINTED[page.stem] in capsys.readouterr().out


def test_the_manual_builds_without_warnings(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    assert "triplets_from_labels" in (tmp_path / "api/index.html").read_text("utf-8")


def test_the_readmes_links_lead_to_files():
    links = re.findall(r"\]\(([^)#]+)", (ROOT / "README.md").read_text("utf-8"))
    assert links
    assert [link for link in links if not (ROOT / link).is_file()] == []


@pytest.mark.parametrize("app", [gensim_drs.cli.app, spacy_sltm.cli.app])
def test_every_option_is_in_the_manual(app):
    text = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    commands = get_command(app).commands.values()
    options = {name for command in commands for option in command.params for name in option.opts}
    assert {name for name in options if name.startswith("--")} <= set(re.findall(r"--[\w-]+", text))
