import re
from pathlib import Path

import pytest
from typer.main import get_command

import gensim_drs.cli
import spacy_sltm.cli

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("commands", "parcel"),
        ("report", "'map'"),
        ("evaluation", "DrsLdaModel {'npmi'"),
        ("sklearn", "['delivery']\n['billing']"),
    ],
)
def test_the_examples_run(page, printed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text = (DOCS / f"{page}.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    assert printed in capsys.readouterr().out


@pytest.mark.parametrize("app", [gensim_drs.cli.app, spacy_sltm.cli.app])
def test_every_option_is_in_the_manual(app):
    text = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    commands = get_command(app).commands.values()
    options = {name for command in commands for option in command.params for name in option.opts}
    assert {name for name in options if name.startswith("--")} <= set(re.findall(r"--[\w-]+", text))
