# Rows of topics as gensim's lists of (topic, share). These kernels hold the GIL.

from cpython.object cimport PyTypeObject


cdef extern from *:
    """
    /* The layout that NumPy's PyArrayScalar_ASSIGN compiles into every extension that uses it. */
    typedef struct { PyObject_HEAD float value; } Float32Scalar;
    """
    ctypedef struct Float32Scalar:
        float value

    object PyType_GenericAlloc(PyTypeObject* kind, Py_ssize_t items)
    void PyObject_GC_UnTrack(void* container)


cdef object FLOAT32 = np.float32


cdef inline tuple pair_of_topic(Py_ssize_t topic, double share, scalar):
    """Calling NumPy's class, and collecting garbage, would take longer than a short text does."""
    if scalar is FLOAT32:
        boxed = PyType_GenericAlloc(<PyTypeObject*>FLOAT32, 0)
        (<Float32Scalar*><PyObject*>boxed).value = <float>share
    else:
        boxed = scalar(share)
    pair = topic, boxed
    PyObject_GC_UnTrack(<PyObject*>pair)  # two numbers can be in no cycle
    return pair


cdef list listed_pairs(const float* shares, Py_ssize_t size, float least, scalar):
    cdef Py_ssize_t k
    return [pair_of_topic(k, shares[k], scalar) for k in range(size) if shares[k] >= least]


def topic_pairs(const float[:, ::1] topics, float least, scalar):
    """For each row, list (k, scalar(share)) wherever the share reaches `least`."""
    cdef Py_ssize_t row
    return [
        listed_pairs(&topics[row, 0], topics.shape[1], least, scalar)
        for row in range(topics.shape[0])
    ]


def word_topic_pairs(const int32_t[::1] words, const double[:, ::1] counts, double least, scalar):
    """Each word with its topics, likeliest first; and each with their parts of its count."""
    cdef Py_ssize_t entry, k
    cdef list ranked = [], listed = [], topics, pairs, order
    for entry in range(words.shape[0]):
        topics = [k for k in range(counts.shape[1]) if counts[entry, k] >= least]
        pairs = [pair_of_topic(k, counts[entry, k], scalar) for k in topics]
        order = [(-counts[entry, k], k) for k in topics]
        order.sort()
        ranked.append((words[entry], [topic for _, topic in order]))
        listed.append((words[entry], pairs))
    return ranked, listed
