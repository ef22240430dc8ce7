import json
from importlib import import_module
from importlib.resources import files

import pytest


@pytest.mark.parametrize("package", ["gensim_drs", "guided_topics", "spacy_sltm"])
def test_a_released_name_gives_the_very_module_that_took_its_place(package):
    moves = json.loads((files(package) / "_moved.json").read_bytes())
    assert len(moves) > 20
    for old, new in moves.items():
        home = new if new.startswith("guided_topics.") else f"{package}.{new}"
        assert import_module(f"{package}.{old}") is import_module(home)
        assert import_module(f"{package}.{old}").__name__ == home
