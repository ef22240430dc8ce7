import re

import pytest
from typer.testing import CliRunner

import gensim_drs.cli
import spacy_sltm.cli
from tests.test_public_api import parameters_of
from tests.tickets import SUBJECTS, tickets, write_csv


@pytest.fixture(params=[gensim_drs, spacy_sltm], ids=lambda package: package.__name__)
def package(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "tickets.csv", tickets())
    write_csv(tmp_path / "new.csv", tickets(30, seed=1) + tickets(2))
    return request.param


@pytest.fixture
def run(package):
    package.fit_file("tickets.csv", "out", label_column="team", topics=3)
    return lambda line: invoke(package, f"evaluate out {line}")


def invoke(package, line):
    return CliRunner().invoke(package.cli.app, line.split(), catch_exceptions=False)


def scores(result):
    assert result.exit_code == 0, result.stderr
    found = re.findall(r"^  (\S.*?) +(-?[\d.]+)$", result.stdout, re.MULTILINE)
    return {name: float(score) for name, score in found}


def test_fit_has_the_same_options_as_a_function(package):
    command, function = (
        set(parameters_of(f)) for f in (package.cli.commands.fit, package.fit_file)
    )
    assert command | {"progress"} == function | {"encoder_prefix"}  # in Python, part of `encoder`


def test_a_folder_alone_gives_coherence_stability_and_held_out_scores(run):
    found = scores(run("--top 6"))
    assert {"NPMI", "PMI", "c_v", "c_npmi", "c_uci", "u_mass", "kappa", "macro F"} < set(found)
    assert min(found[name] for name in ("NPMI", "distinct words", "stability", "accuracy")) > 0.6


def test_new_documents_are_scored_without_those_that_were_fitted(run, tmp_path):
    result = run("new.csv --seeds 1")
    assert scores(result)["accuracy"] == 1
    assert "On 30 new documents" in result.stdout
    assert "not scored on 2 texts" in result.stderr
    assert scores(run("new.csv --seeds 1 --label-column mood"))["accuracy"] == 0


def test_values_get_mae_and_r2(package):
    package.fit_file("tickets.csv", "out", value_column="stars")
    for file in ("", "new.csv"):
        found = scores(invoke(package, f"evaluate out {file} --seeds 1"))
        assert found["MAE"] < 0.8
        assert found["R²"] > 0.6


def test_word_pairs_a_reference_and_a_sweep(run, tmp_path):
    words = [(word, team) for team, line in SUBJECTS.items() for word in line.split()[:2]]
    lines = [f"{a}\t{b}\t{int(x == y)}" for a, x in words for b, y in words if a < b]
    (tmp_path / "pairs.tsv").write_text("\n".join([*lines, "zebra\tquagga\t1"]))
    (tmp_path / "apart.txt").write_text("\n".join(" ".join(SUBJECTS.values()).split()))
    result = run("--seeds 1 --word-pairs pairs.tsv --reference apart.txt --sweep 2,4")
    found = scores(result)
    assert (found["NPMI"], found["pairs"], found["coverage"]) == (-1, 15, 0.938)
    assert found["spearman"] > 0.6
    assert "4 topics: -1.000" in (tmp_path / "out/sweep.html").read_text("utf-8")


def test_bad_options_are_refused_in_one_line(run):
    for line, cause in [
        ("--sweep few", "5,10,20"),
        ("--sweep 0", "--sweep"),
        ("--plot p.html", "needs --sweep"),
        ("--sweep 2 --plot out/report.html --overwrite", "a web page of its own"),
        ("--seeds 0", "--seeds"),
        ("--label-column team", "a column of FILE"),
        ("new.csv --value-column stars", "holds numbers, and the model learned from labels"),
        ("--word-pairs absent.tsv", "no file absent.tsv"),
    ]:
        result = run(line)
        assert (result.exit_code, result.stderr.count("\n")) == (1, 1), line
        assert cause in result.stderr


def test_drs_scores_a_file_of_triplets(tmp_path):
    folder = gensim_drs.fit_file(write_csv(tmp_path / "t.csv", tickets()), tmp_path / "o", topics=3)
    (tmp_path / "test.csv").write_text("anchor,closer,farther\n1,4,2\n2,5,3\n3,6,1\n1,2,4\n")
    evaluation = gensim_drs.evaluate_folder(folder, triplets=tmp_path / "test.csv", seeds=1)
    assert evaluation.scores["On test.csv"] == {"triplet_accuracy": 0.75, "triplets": 4}
