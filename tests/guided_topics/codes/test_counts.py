import numpy as np
import pytest

from guided_topics.codes.counts import estimate_counts

SHARES = np.array([0.002, 0.01, 0.05, 0.3, 0.9])


def intervals(model):
    """Whether each draw's intervals hold the true counts, and their widths."""
    random = np.random.default_rng(0)
    truth = random.random((3000, len(SHARES))) < SHARES
    probabilities, held, widths = model(truth, random), [], []
    for _ in range(300):
        checked, rest = np.split(random.permutation(len(truth)), [150])
        _, low, high = estimate_counts(truth[checked], probabilities[checked], probabilities[rest])
        held.append((low <= truth[rest].sum(axis=0)) & (truth[rest].sum(axis=0) <= high))
        widths.append(high - low)
    return np.mean(held, axis=0), np.mean(widths, axis=0)


@pytest.mark.parametrize(
    ("model", "most_width"),
    [
        (lambda truth, random: truth ^ (random.random(truth.shape) < 0.01), 0.5),
        (lambda truth, random: truth * (random.random(truth.shape) < 0.5), 0.9),
        (lambda truth, random: random.random(truth.shape), 1),
        (lambda truth, random: ~truth, 1),
    ],
    ids=["good", "misses half", "noise", "backwards"],
)
def test_intervals_hold_for_any_model_and_narrow_with_a_good_one(model, most_width):
    coverage, widths = intervals(model)
    alone = intervals(lambda truth, _: np.zeros(truth.shape))[1]
    assert coverage.min() > 0.91
    assert coverage.mean() > 0.94
    assert widths.mean() <= alone.mean()
    assert widths[3] <= most_width * alone[3]


def test_nothing_is_left_to_estimate_once_every_text_is_checked():
    assert not np.any(estimate_counts(np.eye(2), np.eye(2), np.empty((0, 2))))
