import numpy as np

from gensim_drs.core.edits.lessons import after_moves
from gensim_drs.core.edits.similarity import Similarity
from guided_topics.core.corpus import pack_corpus


def test_with_embeddings_a_move_takes_its_own_subject_and_little_of_a_similar_one():
    subjects = np.repeat(range(4), [30, 60, 2000, 2000])
    centres = np.zeros((4, 32))
    centres[:, :3] = [[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 0, -1]]
    noise = np.random.default_rng(0).normal(0, 0.04, (len(subjects), 32))
    main = np.array([0, 0, 1, 2])[subjects]
    topics = np.float32(0.85 * np.eye(3)[main] + 0.05)
    unshared_words = pack_corpus([[(row, 1)] for row in range(len(main))])
    similarity = Similarity(unshared_words, np.float32(centres[subjects] + noise))

    after = after_moves(similarity, topics, main, np.arange(10), np.full(10, 1))
    assert (after[:30] == 1).all()
    assert np.count_nonzero(after[30:] != main[30:]) < 15
