"""A path that a pickle names must resolve for ever, so new pickles may name only a few."""

import io
import pickle

import pytest

import gensim_drs
import spacy_sltm
from tests.tickets import tickets, write_csv

PUBLIC = {"gensim_drs", "spacy_sltm", "guided_topics.evaluation"}
# The first release's pickles name these already.
STABLE = {
    "gensim_drs.folder",
    "spacy_sltm.folder",
    "guided_topics.files.documents",
    "guided_topics.report.page",
    "guided_topics.text.preparation",
    "guided_topics.text.words",
}


class Watcher(pickle.Unpickler):
    def __init__(self, content):
        super().__init__(io.BytesIO(content))
        self.ours = set()

    def find_class(self, module, name):
        if module.startswith(("gensim_drs", "guided_topics", "spacy_sltm")):
            self.ours.add(module)
        return super().find_class(module, name)


@pytest.mark.parametrize("package", [gensim_drs, spacy_sltm], ids=["drs", "sltm"])
def test_a_folder_its_report_and_its_evaluation_name_only_stable_paths(package, tmp_path):
    file = write_csv(tmp_path / "tickets.csv", tickets(40))
    folder = package.fit_file(file, tmp_path / "out", label_column="team", topics=3)
    evaluation = package.evaluate_folder(str(folder.path), seeds=1, sweep=[3])
    watcher = Watcher(pickle.dumps((folder, folder.report(), evaluation)))
    copy, report, scored = watcher.load()
    assert {package.__name__, "guided_topics.evaluation"} <= watcher.ours <= PUBLIC | STABLE
    assert copy.report().html() == report.html() == folder.report().html()
    assert scored.sweep == evaluation.sweep
