import numpy as np
import pytest

from guided_topics.report.results import Results


@pytest.mark.parametrize("count", [1, 32, 70])
def test_each_text_lists_the_topics_that_it_mentions(count):
    random = np.random.default_rng(0)
    mentions, known = random.random((500, count)) < 1.5 / (count + 2), random.random(500) < 0.9
    results = Results(random.random((500, count)), known, mentions=mentions)
    cells = results.cells({2 * topic: f"name {topic}" for topic in range(count)})
    expected = [";".join(map(str, 2 * np.flatnonzero(row))) for row in mentions & known[:, None]]
    assert list(cells[-1]) == expected
