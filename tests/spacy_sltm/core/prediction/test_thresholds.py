import numpy as np
import pytest

from spacy_sltm.core.labels.scheme import Targets
from spacy_sltm.core.prediction.abstention import cutoff_for
from spacy_sltm.core.prediction.calibration import activate
from spacy_sltm.core.prediction.thresholds import LabelCalibration, count_matching_thresholds


def test_a_label_goes_to_as_many_texts_as_its_probabilities_sum_to():
    logits = np.random.default_rng(0).normal([-5, -6], 2, (4000, 2))
    probabilities = activate(logits, exclusive=False)
    given = (probabilities >= count_matching_thresholds(probabilities)).sum(axis=0)
    assert given == pytest.approx(probabilities.sum(axis=0), abs=1)


def test_a_label_that_was_hardly_learned_is_not_given():
    probabilities = np.random.default_rng(0).uniform(0, 0.02, (4000, 1))
    assert not (probabilities >= count_matching_thresholds(probabilities)).any()


def test_calibration_stretches_the_timid_logits_of_rare_labels():
    random, priors = np.random.default_rng(0), np.repeat([-1.0, -6.0], 10)
    evidence = 2 * random.standard_normal((3000, 20))
    values = np.float32(random.random((3000, 20)) < activate(priors + evidence, exclusive=False))
    targets, timid = Targets(values, np.ones_like(values)), np.repeat([1, 0.4], 10)
    slopes = LabelCalibration.fit(priors + timid * evidence, targets, targets).slopes
    assert slopes == pytest.approx(1 / timid, rel=0.2)


def test_the_cutoff_is_the_lowest_that_reaches_the_accuracy():
    scores, are_right = np.arange(100) / 100, np.arange(100) >= 21
    assert cutoff_for(0.9, scores, are_right) == 0.14  # 79 right of 86, and one more
    with pytest.warns(UserWarning, match="abstains on every text"):
        assert cutoff_for(0.99, scores, are_right) > 1
