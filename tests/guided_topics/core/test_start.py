import numpy as np
from scipy.sparse import csr_array

from guided_topics.core.products import SparseProducts
from guided_topics.core.start import word_evidence
from guided_topics.core.threads import Runner


def test_a_document_is_judged_nearly_as_if_its_words_were_left_out():
    random = np.random.default_rng(0)
    weights = random.random((200, 30)) * (random.random((200, 30)) < 0.5)
    groups = np.eye(3, dtype=np.float32)[np.arange(200) % 3]
    evidence = word_evidence(SparseProducts.of(csr_array(weights), Runner(1)), groups, 0.1)

    counts = weights.T @ groups + 0.1
    others = counts - np.outer(weights[0], groups[0])
    left_out, kept_in = (weights[0] @ np.log(c / counts.sum(axis=0)) for c in (others, counts))
    np.testing.assert_allclose(evidence[0], left_out, atol=(kept_in - left_out).max() / 10)
