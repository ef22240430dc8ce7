"""gensim's own tests, from its wheel, with our class in place of LdaModel."""

import numpy as np
import pytest
from gensim.corpora import MmCorpus
from gensim.test import test_coherencemodel, test_ldamodel, test_tmdiff
from gensim.test.utils import datapath

from gensim_drs import DrsLdaModel


@pytest.fixture(autouse=True)
def swapped(monkeypatch):
    np.random.seed(0)
    for module in (test_coherencemodel, test_tmdiff):
        monkeypatch.setattr(module, "LdaModel", DrsLdaModel)


class TestLdaModel(test_ldamodel.TestLdaModel):
    def setUp(self):
        self.corpus = MmCorpus(datapath("testcorpus.mm"))
        self.class_ = DrsLdaModel
        self.model = DrsLdaModel(test_ldamodel.corpus, 2, test_ldamodel.dictionary, passes=100)


class TestDiff(test_tmdiff.TestLdaDiff):
    pass


# gensim's indirect measures divide by zero on this corpus, with its own model as well.
@pytest.mark.filterwarnings("ignore::RuntimeWarning:gensim")
class TestCoherence(test_coherencemodel.TestCoherenceModel):
    pass
