import subprocess
import sys

SCRIPT = """
import sys
import spacy

nlp = spacy.blank("en")
for _ in range(2):  # as when a notebook's cell is run twice
    nlp = spacy.blank("en")
    nlp.add_pipe("sltm").fit(["red fox", "old owl"], ["a", "b"])
    assert nlp("red fox")._.sltm_label == "a"
print(*{name.partition(".")[0] for name in sys.modules})
"""


def test_a_fresh_process_finds_the_factory_and_loads_nothing_heavy(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=tmp_path, text=True)
    loaded = set(printed.split())
    assert {"spacy_sltm", "guided_topics"} <= loaded
    assert not loaded & {"gensim", "gensim_drs", "sklearn", "matplotlib", "plotly", "dask"}
