import numpy as np
import pytest

from guided_topics.core.messages import InputError
from guided_topics.report.statistics.ratings import Rating


@pytest.mark.parametrize(
    ("cells", "scale", "expected"),
    [
        (["1", "4,5", "", "N/A"], (), [1, 4.5, np.nan, np.nan]),
        (["4 stars", "4/5", "5 - Very good", "-2"], (), [4, 4, 5, -2]),
        (["good", "Poor", "Don't know"], ["poor", "fair", "good"], [3, 1, np.nan]),
        (["1", "5", "7"], ["5", "4", "3", "2", "1"], [5, 1, np.nan]),
    ],
)
def test_ratings_are_read_as_people_write_them(cells, scale, expected):
    np.testing.assert_array_equal(Rating.read("stars", cells, scale).values, expected)


@pytest.mark.parametrize(
    ("cells", "scale", "message"),
    [
        (["4", "good"], (), "not numbers: 'good'.*--rating-scale"),
        (["2024-03-01"], (), "not numbers"),
        (["1-2", "3-4"], (), "not numbers"),
        (["", ""], (), "no rating. It holds nothing"),
        (["good"], ["1", "2"], "no rating. It holds only 'good'"),
    ],
)
def test_a_column_without_ratings_is_refused(cells, scale, message):
    with pytest.raises(InputError, match=message):
        Rating.read("stars", cells, scale)
