# Predictions, written onto Docs. This holds the GIL.

from cpython.dict cimport PyDict_CheckExact, PyDict_Update
from cpython.sequence cimport PySequence_GetItem

cdef enum:
    SHARING_DOCS = 16


cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void* container)


def set_values(
    docs,
    dict cats,  # whose keys name the outputs
    tuple keys,  # in `user_data`: of the answer, topics, top topics, embedding and novelty
    const double[:, ::1] outputs,
    const float[:, ::1] topics,
    const float[:, :] embeddings,
    const double[::1] novelty,
    list answers,
):
    """A few Docs' arrays are rows of one, since a row is far quicker to make than an array.

    Rows of the predictions themselves would let one Doc keep its whole batch in memory.
    """
    cdef Py_ssize_t row = 0, width = topics.shape[1], column, own
    cdef list labels = list(cats)
    if min(outputs.shape[0], topics.shape[0], embeddings.shape[0], novelty.shape[0]) < len(answers):
        raise ValueError("The predictions' arrays have fewer rows than there are answers.")
    if outputs.shape[1] < len(labels) or embeddings.shape[1] < width:
        raise ValueError("The predictions are another model's. Pass what this one's predict gave.")
    cdef float* items = NULL
    answer_key, topics_key, top_key, embedding_key, novelty_key = keys
    for doc in docs:
        if row == len(answers):
            raise ValueError("There are more Docs than predictions.")
        scores, values = doc.cats, doc.user_data
        if PyDict_CheckExact(scores):
            PyDict_Update(scores, cats)  # which sizes it once
        for column in range(len(labels)):
            scores[labels[column]] = outputs[row, column]
        values[answer_key], values[novelty_key] = answers[row], novelty[row]
        values[top_key] = top_topics(&topics[row, 0], width)
        if not (own := row % SHARING_DOCS):
            shared = new_array((2 * min(SHARING_DOCS, len(answers) - row), width), FLOATS)
            items = <float*>address_of(shared)
        for column in range(width):
            items[2 * own * width + column] = topics[row, column]
            items[(2 * own + 1) * width + column] = embeddings[row, column]
        values[topics_key] = PySequence_GetItem(shared, 2 * own)
        values[embedding_key] = PySequence_GetItem(shared, 2 * own + 1)
        row += 1
    if row < len(answers):
        raise ValueError("There are fewer Docs than predictions.")


cdef inline list top_topics(const float* shares, Py_ssize_t size):
    """The three largest shares, each after its number. Of equal ones, the earlier comes first."""
    cdef uint64_t best[3]
    cdef uint64_t rank
    cdef uint32_t bits
    cdef Py_ssize_t topic, place
    cdef list top = []
    memset(best, 0, sizeof(best))
    for topic in range(size):
        memcpy(&bits, shares + topic, sizeof(bits))  # positive floats rise as their bits do
        rank = <uint64_t>bits << 32 | <uint32_t>~topic
        for place in range(3):
            best[place], rank = max(best[place], rank), min(best[place], rank)
    for place in range(min(size, 3)):
        topic = <uint32_t>~best[place]
        top.append(pair := (topic, shares[topic]))
        PyObject_GC_UnTrack(<void*>pair)  # as the collector would, after searching it for cycles
    return top
