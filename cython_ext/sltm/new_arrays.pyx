# A server annotates one Doc at a time, where passing an array to a kernel costs as much as the work
# itself. So the classes that follow take their tables once, and make their own results.

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer

cdef object new_array = np.empty, BITS = np.dtype("u8"), LONGS = np.dtype("i8")
cdef object IDS = np.dtype("i4"), FLOATS = np.dtype("f4")


cdef void* address_of(new) except? NULL:
    """Where a new array's items are. A memoryview takes several times as long to tell."""
    cdef Py_buffer buffer
    PyObject_GetBuffer(new, &buffer, PyBUF_SIMPLE)
    cdef void* address = buffer.buf
    PyBuffer_Release(&buffer)
    return address
