import numpy as np
import pytest

from gensim_drs import fit_file
from tests.encoders import WordEncoder
from tests.tickets import SUBJECTS, write_csv

WORDS = {name: words.split() for name, words in SUBJECTS.items()} | {
    "food": ["meal", "menu", "soup", "cold", "tasty", "portion"],
    "parking": ["garage", "barrier", "space", "permit", "fee", "ramp"],
}


@pytest.fixture
def write(tmp_path):
    """A file of 40 short texts on each subject. Its ids begin with the file's name."""

    def written(name, subjects):
        random = np.random.default_rng(list(name.encode()))
        rows = [
            {"id": f"{name}{row:03}", "text": " ".join(random.choice(WORDS[each], 7)), "on": each}
            for row, each in enumerate(subjects * 40)
        ]
        return write_csv(tmp_path / f"{name}.csv", rows)

    return written


@pytest.fixture(params=[False, True], ids=["words", "encoder"])
def folder(request, write, tmp_path):
    """Four topics, each named after its subject."""
    file, encoder = write("a", list(WORDS)[:4]), WordEncoder() if request.param else None
    options = {"text_column": "text", "id_column": "id", "topics": 4, "encoder": encoder}
    fitted = fit_file(file, tmp_path / "out", lang="xx", **options)
    for row, name in enumerate(list(WORDS)[:4]):
        fitted = fitted.rename(int(fitted.results.main[row]), name)
    return fitted
