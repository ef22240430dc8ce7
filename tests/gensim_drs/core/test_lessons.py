import numpy as np

from gensim_drs.core.edits.lessons import after_moves
from gensim_drs.core.edits.likeness import Likeness
from guided_topics.core.corpus import pack_corpus


def test_with_embeddings_a_move_takes_its_own_subject_and_leaves_a_similar_one():
    random = np.random.default_rng(0)
    subjects = np.repeat(range(4), [30, 60, 2000, 2000])
    centres = np.eye(4, 32)
    centres[1, :2] = 0.7  # near the first, and in the same topic
    vectors = np.float32(centres[subjects] + random.normal(0, 0.04, (len(subjects), 32)))
    main = np.array([0, 0, 1, 2])[subjects]
    topics = np.float32(0.85 * np.eye(3)[main] + 0.05)
    likeness = Likeness(pack_corpus([[(0, 1)]] * len(main)), vectors)

    after = after_moves(likeness, topics, main, np.arange(10), np.full(10, 1))
    assert (after[:30] == 1).all()
    assert np.array_equal(after[30:], main[30:])
