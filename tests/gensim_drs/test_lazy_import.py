import subprocess
import sys

import pytest

import gensim_drs

SCRIPT = """
import pickle, sys
import gensim_drs

assert not {"gensim", "spacy", "sklearn", "scipy"} & sys.modules.keys()
assert set(gensim_drs.__all__) <= set(dir(gensim_drs))
assert pickle.loads(b"cgensim_drs\\nDrsLdaModel\\n.").__name__ == "DrsLdaModel"
assert gensim_drs.triplets.triplets_from_labels
from gensim_drs import *
assert set(gensim_drs.__all__) <= set(globals())
"""


def test_names_load_on_first_use():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="LdaModel"):
        _ = gensim_drs.LdaModel
