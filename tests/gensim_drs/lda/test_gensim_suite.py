"""gensim's own tests, from its wheel, with our classes in place of its own."""

import numpy as np
import pytest
from gensim.corpora import MmCorpus
from gensim.test import test_coherencemodel, test_ldamodel, test_tmdiff
from gensim.test.utils import datapath

from gensim_drs import CoherenceModel, DrsLdaModel, LdaMulticore


@pytest.fixture(autouse=True)
def swapped(monkeypatch):
    np.random.seed(0)
    for module in (test_coherencemodel, test_tmdiff):
        monkeypatch.setattr(module, "LdaModel", DrsLdaModel)
    monkeypatch.setattr(test_coherencemodel, "CoherenceModel", CoherenceModel)


class TestLdaModel(test_ldamodel.TestLdaModel):
    def setUp(self):
        self.corpus = MmCorpus(datapath("testcorpus.mm"))
        self.class_ = DrsLdaModel
        self.model = DrsLdaModel(test_ldamodel.corpus, 2, test_ldamodel.dictionary, passes=100)


class TestLdaMulticore(TestLdaModel):
    def setUp(self):
        super().setUp()
        self.class_ = LdaMulticore
        self.model = LdaMulticore(test_ldamodel.corpus, 2, test_ldamodel.dictionary, passes=100)


class TestDiff(test_tmdiff.TestLdaDiff):
    pass


class TestCoherence(test_coherencemodel.TestCoherenceModel):
    pass
