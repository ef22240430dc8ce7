"""spaCy's commands on the config that it writes, and our own command."""

import json
import os
import re
import subprocess
import sys

import pytest
import spacy
from spacy.cli._util import app as spacy_app
from spacy.tokens import DocBin
from typer.testing import CliRunner

from spacy_sltm.cli.commands import app

PATHS = "--paths.train train.spacy --paths.dev dev.spacy"


def run(command, folder, **options):
    """Run a Python module in a process of its own."""
    arguments = [sys.executable, "-m", *command.split()]
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def spacy_command(command):
    """Run one of spaCy's commands in this process, which saves importing it again."""
    result = CliRunner().invoke(spacy_app, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def write_corpora(toy, folder, task):
    nlp = spacy.blank("en")
    for seed, name in enumerate(["train", "dev"]):
        docs = [example.reference for example in toy.examples(nlp, task, seed=seed)]
        DocBin(docs=[*docs, nlp("soup without a label")]).to_disk(folder / f"{name}.spacy")


@pytest.fixture(scope="module")
def trained_folder(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write_corpora(toy, folder, "classification")
    run("spacy init config config.cfg -p sltm", folder)
    (folder / "log").write_text(run(f"spacy train config.cfg --output out {PATHS}", folder))
    return folder


@pytest.fixture
def project(trained_folder, monkeypatch):
    monkeypatch.chdir(trained_folder)
    return trained_folder


def test_train_works_on_the_unedited_config(project):
    assert re.search("LOSS SLTM +SLTM_SCORE", (project / "log").read_text())
    nlp = spacy.load("out/model-best")
    assert nlp.meta["performance"]["sltm_score"] == 1
    assert nlp("rocket orbit")._.sltm_label == "space"
    # Calibration on 180 texts without an error allows no more confidence than this.
    assert 0.98 < spacy.load("out/model-last")("rocket orbit comet launch").cats["space"] < 0.9999


def test_evaluate_and_apply(project):
    assert re.search(
        r"TEXTCAT \(macro F\) +100.00", run("spacy evaluate out/model-best dev.spacy", project)
    )
    (project / "texts.jsonl").write_text(json.dumps({"text": "soup and bread"}))
    spacy_command("apply out/model-best texts.jsonl applied.spacy")
    [doc] = DocBin().from_disk("applied.spacy").get_docs(spacy.blank("en").vocab)
    assert (doc._.sltm_label, doc._.sltm_topics.shape) == ("food", (20,))


def test_debug_data_and_debug_model(project):
    assert "checks passed" in spacy_command(f"debug data config.cfg {PATHS}")
    output = spacy_command(f"debug model config.cfg sltm {PATHS}")
    assert "Initialized the model with the training corpus" in output
    assert "model looks good" in output


def test_init_labels_writes_what_initialize_reads(project):
    spacy_command(f"init labels config.cfg labels {PATHS}")
    assert json.loads((project / "labels/sltm.json").read_text()) == ["food", "space", "sport"]
    reader = '@readers = "spacy.read_labels.v1"\npath = "labels/sltm.json"'
    block = f"[initialize.components.sltm.labels]\n{reader}"
    nlp = train_with(project, f"[initialize.components.sltm]\n{block}", "")
    assert nlp.get_pipe("sltm").labels == ("food", "space", "sport")


def train_with(project, block, overrides):
    (project / "edited.cfg").write_text(f"{(project / 'config.cfg').read_text()}\n{block}")
    spacy_command(f"train edited.cfg -o edited --training.max_steps 200 {PATHS} {overrides}")
    return spacy.load("edited/model-best")


def test_a_streamed_corpus_must_be_named_for_initialize(project):
    with pytest.raises(ValueError, match=r"corpus = \$\{corpora.train\}") as refusal:
        train_with(project, "", "--training.max_epochs -1")
    advice = str(refusal.value).partition("\n\n")[2]
    nlp = train_with(project, advice, "--training.max_epochs -1")
    assert nlp.meta["performance"]["sltm_score"] == 1


def test_assemble_says_what_it_needs(project):
    with pytest.raises(ValueError, match=r"\[initialize.components.sltm\]"):
        spacy_command("assemble config.cfg assembled")


def test_another_prefix_is_told_to_weight_its_score(project):
    with pytest.warns(UserWarning, match="Add `mood_score = 1.0`"):
        train_with(project, "", "--components.sltm.prefix mood")


@pytest.mark.parametrize("task", ["multilabel", "regression"])
def test_train_and_evaluate_the_other_tasks(project, toy, tmp_path, task):
    write_corpora(toy, tmp_path, task)
    paths = f"--paths.train {tmp_path}/train.spacy --paths.dev {tmp_path}/dev.spacy"
    nlp = train_with(project, "", f"--components.sltm.task {task} {paths}")
    assert nlp.meta["performance"]["sltm_score"] > 0.9
    spacy_command(f"evaluate edited/model-best {tmp_path}/dev.spacy -o scores.json")
    assert json.loads((project / "scores.json").read_text())["cats_score"] > 0.9


def test_the_packaged_pipeline_installs_and_loads(project):
    (project / "packages").mkdir()
    run("spacy package out/model-best packages --name themes --build wheel", project)
    [meta] = project.glob("packages/*/meta.json")
    assert "guided-topics" in json.loads(meta.read_text())["requirements"][0].replace("_", "-")
    [wheel] = project.glob("packages/*/dist/*.whl")
    run(f"pip install --no-deps --no-index --target site {wheel}", project)
    (project / "use.py").write_text(
        "import spacy; print(spacy.load('en_themes')('soup')._.sltm_label)"
    )
    assert run("use", project, env=os.environ | {"PYTHONPATH": "site"}) == "food\n"


def test_the_demo_shows_accuracy_topics_and_an_explanation(tmp_path):
    output = CliRunner().invoke(app, ["demo", "--out", str(tmp_path)]).output
    assert "Held-out scores" in (tmp_path / "report.html").read_text("utf-8")
    assert float(re.search(r"Held-out accuracy: ([\d.]+)%", output)[1]) > 85
    assert "god" in output.split("Topics of ")[1].split()
    assert "orbit" in output.split("Topics of ")[2].split()
    assert len(re.findall(r"\n  \+\d\.\d\d  \S+", output)) == 6


def test_the_package_runs_as_a_module(tmp_path):
    assert "demo" in run("spacy_sltm --help", tmp_path)
