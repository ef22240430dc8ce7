import os
import subprocess
import sys

import numpy as np
import pytest

from guided_topics import kernels


def chosen_under(setting):
    code = "from guided_topics import kernels; print(kernels.active.__name__)"
    environment = os.environ | {"GUIDED_TOPICS_KERNEL": setting}
    return subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("setting", "expected"), [("", kernels.available_builds()[-1]), ("baseline", "baseline")]
)
def test_the_fastest_build_is_chosen_unless_one_is_named(setting, expected):
    assert chosen_under(setting).stdout.strip() == f"guided_topics.kernels._{expected}"


def test_an_unknown_build_is_refused():
    assert "GUIDED_TOPICS_KERNEL is 'sse9'" in chosen_under("sse9").stderr


@pytest.mark.skipif("GUIDED_TOPICS_SANITIZE" not in os.environ, reason="for `make sanitize`")
def test_the_checked_kernels_are_in_use(build):
    # The totals are a slice, so that an unchecked kernel would harm nothing.
    words, counts, totals = np.ones(1, np.int32), np.ones(1, np.float32), np.zeros(2, np.int64)
    with pytest.raises(IndexError, match="Out of bounds"):
        kernels.active.count_tokens(words, counts, totals[:1])
