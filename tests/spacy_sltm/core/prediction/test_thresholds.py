import numpy as np
import pytest

from spacy_sltm.core.labels.scheme import Targets
from spacy_sltm.core.prediction.thresholds import best_thresholds


def thresholds(cuts, sizes, documents=4000):
    """Each label is present just where its probability reaches its cut."""
    probabilities = np.random.default_rng(0).random((documents, len(cuts)))
    present = (probabilities >= cuts).astype(np.float32)
    return best_thresholds(probabilities, Targets(present, np.ones_like(present)), np.array(sizes))


def test_a_common_label_gets_its_own_threshold():
    assert thresholds([0.2, 0.7], [9000, 9000]) == pytest.approx([0.2, 0.7], abs=0.04)


def test_a_label_that_was_never_held_out_gets_the_common_one_lowered_by_its_rarity():
    common, unseen, rare = thresholds([0.4, 2, 2], [9000, 9000, 16])
    assert unseen > 0.9 * common
    assert rare == pytest.approx(unseen / 10, rel=0.05)
