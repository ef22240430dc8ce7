import subprocess
import sys

import pytest

import gensim_drs

HEAVY = {"gensim", "spacy", "thinc", "sklearn", "scipy", "numpy"}

NAMES = """
import pickle
import gensim_drs, spacy_sltm

for package, name in [(gensim_drs, b"DrsLdaModel"), (spacy_sltm, b"SltmModel")]:
    assert set(package.__all__) <= set(dir(package))
    found = pickle.loads(b"c%s\\n%s\\n." % (package.__name__.encode(), name))
    assert found.__module__ == package.__name__
assert gensim_drs.triplets.triplets_from_labels
from gensim_drs import *
from spacy_sltm import *
"""
HELP = """
import importlib, sys
from typer.main import get_command
from typer.testing import CliRunner

app = importlib.import_module(sys.argv[1]).app
for command in [[], *([name] for name in get_command(app).commands)]:
    assert CliRunner().invoke(app, [*command, "--help"]).exit_code == 0
    assert CliRunner().invoke(app, [*command, "--no-such-option"]).exit_code == 2
assert CliRunner().invoke(app, ["fit", "no-out.csv"]).exit_code == 2
print(*sys.modules)
"""
LIMITED = """
import numpy as np, spacy
from threadpoolctl import threadpool_info
from guided_topics.core import threads
from spacy_sltm.folder.reviewing.suggestions import cluster_centres

class Holder:
    def __setattr__(self, name, is_holding):
        loaded = {library["filepath"] for library in threadpool_info()}
        assert is_holding or loaded == self.loaded, loaded - self.loaded
        vars(self).update(is_holding=is_holding, loaded=loaded)

threads._holder = Holder()
sltm = spacy.blank("en").add_pipe("sltm", config={"num_topics": 2, "workers": 1})
sltm.fit(["card lost", "transfer late"] * 10, codes=["card", "transfer"])
cluster_centres(np.eye(8, dtype=np.float32), np.arange(6), np.arange(6, 7), 2)
"""


def test_no_library_is_first_loaded_while_the_others_are_held_to_one_thread():
    subprocess.run([sys.executable, "-c", LIMITED], check=True)


def test_names_load_on_first_use():
    subprocess.run([sys.executable, "-c", NAMES], check=True)


def test_importing_installs_no_import_hook():
    script = """
import sys
hooks = [*sys.meta_path, *sys.path_hooks]
import gensim_drs, guided_topics, spacy_sltm
assert hooks == [*sys.meta_path, *sys.path_hooks]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_gensim_model_loads_no_file_reader_and_no_template():
    code = "import sys; from gensim_drs import DrsLdaModel; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "gensim_drs.lda.model" in loaded
    unwanted = {
        "bs4",
        "jinja2",
        "guided_topics.files",
        "guided_topics.text",
        "guided_topics.report",
    }
    assert not unwanted.intersection(loaded)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="LdaModel"):
        _ = gensim_drs.LdaModel


@pytest.mark.parametrize("command", ["gensim_drs.cli", "spacy_sltm.cli"])
def test_help_and_usage_errors_load_no_heavy_library(command):
    loaded = subprocess.check_output([sys.executable, "-c", HELP, command], text=True).split()
    assert command in loaded
    assert not HEAVY.intersection(loaded)
