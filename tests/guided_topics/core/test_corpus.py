import numpy as np
import pytest
from gensim.matutils import Dense2Corpus, Sparse2Corpus
from scipy import sparse

from guided_topics.core.corpus import concatenate, pack_chunks, pack_corpus
from guided_topics.core.threads import Runner

DENSE = np.array([[2, 0, 0.5], [0, 0, 0], [0, 1, 0]])
ROWS = [[(0, 2), (2, 0.5)], [], [(1, 1)]]


@pytest.mark.parametrize(
    "corpus",
    [
        ROWS,
        (iter(row) for row in ROWS),
        [np.array(row) for row in ROWS],
        [[[2, 0.25], (0.0, 2), (np.int64(2), np.float32(0.25))], [(1, 0)], {1: 1}.items()],
        sparse.csr_matrix(DENSE),
        sparse.coo_array(DENSE),
        Sparse2Corpus(sparse.csc_matrix(DENSE.T)),
        Dense2Corpus(DENSE.T),
    ],
)
def test_every_form_of_a_corpus_packs_alike(corpus):
    packed = pack_corpus(corpus)
    assert list(packed) == ROWS
    assert packed.num_terms == 3
    assert packed.lengths().tolist() == [2.5, 0, 1]


@pytest.mark.parametrize(
    ("entry", "error", "message"),
    [
        ((3, 1), IndexError, "word id 3, but the vocabulary has 3 words.*Rebuild the corpus"),
        ((-1, 1), IndexError, "word id -1"),
        ((10**400, 1), IndexError, "word id 1000"),
        ((0.5, 1), ValueError, "must be whole"),
        ((np.nan, 1), ValueError, "must be whole"),
        ((0, -1), ValueError, "count -1 for word 0"),
        ((0, np.nan), ValueError, "count nan"),
        ((0, np.inf), ValueError, "count inf"),
        ((0, 1e30), MemoryError, "could not fit in memory"),
        ((0, 10**400), MemoryError, "could not fit in memory"),
        ((0, None), TypeError, "doc2bow"),
        (("0", "1"), TypeError, "doc2bow"),
        ((0, 1, 2), TypeError, "doc2bow"),
        ("token", TypeError, "doc2bow"),
        ("12", TypeError, "doc2bow"),
        (b"\x00\x01", TypeError, "doc2bow"),
        ({0, 1}, TypeError, "doc2bow"),
        ({0: 5, 1: 7}, TypeError, "doc2bow"),
        (2, TypeError, "doc2bow"),
    ],
)
def test_a_bad_entry_is_named_with_its_document(entry, error, message):
    with pytest.raises(error, match=f"Document 1 .*{message}"):
        pack_corpus([[(0, 1)], [(1, 1), entry]], 3)


@pytest.mark.parametrize("corpus", ["a text", ["a text"], [None], [(0, 1), (1, 2)], DENSE, 5])
def test_what_is_no_corpus_gets_an_error_that_names_doc2bow(corpus):
    with pytest.raises(TypeError, match="doc2bow"):
        pack_corpus(corpus)


@pytest.mark.parametrize("value", [-1, np.nan])
def test_a_matrix_is_checked_like_a_list(value):
    with pytest.raises(ValueError, match=f"Document 2 has count {value}.* for word 1"):
        pack_corpus(sparse.csr_array([[1, 0], [0, 0], [1, value]]))


@pytest.mark.parametrize("repeated", [[], [(2, 0.25)]])
def test_each_document_is_sorted_by_id(repeated):
    bags = [[(9, 1), (2, 0.5), (70_000, 3), (4, 0), *repeated], [], [(1, 2), (0, 1)], [(5, 1)]]
    first = [(2, 0.75 if repeated else 0.5), (9, 1), (70_000, 3)]
    assert list(pack_corpus(bags)) == [first, [], [(0, 1), (1, 2)], [(5, 1)]]


def test_packing_leaves_a_matrix_as_it_was():
    matrix = sparse.csr_array((np.float32([1, 0, 2]), [1, 0, 1], [0, 3]))
    assert list(pack_corpus(matrix)) == [[(1, 3)]]
    assert matrix.data.tolist() == [1, 0, 2]


def test_an_error_in_the_users_own_stream_comes_through():
    def document():
        yield (0, 1)
        raise ValueError("the disk is gone")

    with pytest.raises(ValueError, match="the disk is gone"):
        pack_corpus([document()])


def test_unused_words_can_be_left_out():
    used = pack_corpus([[(7, 1)], [(2, 3), (7, 1)]], 9).over(np.array([2, 7]))
    assert list(used) == [[(1, 1)], [(0, 3), (1, 1)]]
    assert used.num_terms == 2


@pytest.mark.parametrize("workers", [1, 3])
def test_a_matrix_in_chunks_is_the_whole_and_stays_as_it_was(monkeypatch, workers):
    for name, size in {"_MATRIX_CHUNK": 50, "_ENTRIES_IN_CACHE": 7, "_ROWS_PER_TASK": 2}.items():
        monkeypatch.setattr(f"guided_topics.core.corpus.{name}", size)
    random = np.random.default_rng(0)
    offsets = np.cumsum([0, *random.integers(6, size=60), 120, 0])
    ids, data = random.integers(40, size=offsets[-1]), random.integers(9, size=offsets[-1])
    matrix = sparse.csr_array((data.copy(), ids.copy(), offsets))
    with Runner(workers) as runner:
        chunks = list(pack_chunks(matrix, None, runner))
        np.testing.assert_array_equal([matrix.indices, matrix.data], [ids, data])
        assert len(chunks) > 3
        expected = [[(word, n) for word, n in enumerate(row) if n] for row in matrix.toarray()]
        assert list(concatenate(chunks)) == expected
        matrix.data[-1] = -1
        with pytest.raises(ValueError, match="Document 60 has count -1"):
            list(pack_chunks(matrix, None, runner))


@pytest.mark.parametrize("rows", [[2, 1, 0, 2], [1], [], [-1, 0]])
def test_documents_are_taken_in_the_given_order(build, rows):
    assert list(pack_corpus(ROWS).take(np.array(rows, int))) == [ROWS[row] for row in rows]


def test_a_document_beyond_the_last_cannot_be_taken():
    with pytest.raises(IndexError):
        pack_corpus(ROWS).take(np.array([3]))


def test_the_dot_product_is_that_of_the_table(build):
    values = np.array([0.1, -2, 3])
    np.testing.assert_allclose(pack_corpus(ROWS).dot(values), DENSE @ values)
