cimport cython

from tokenseam.native cimport F64, I32, U8, U16, U64, f64, i32, u8, u16, u64

@cython.final
cdef class Buffer:
    cdef I32 ints
    cdef U8 octets
    cdef U16 shorts
    cdef U64 longs
    cdef F64 reals
    cdef readonly Py_ssize_t size
    cdef readonly Py_ssize_t capacity
    cdef bint is_dense
    cdef object storage
    cdef int room(self, Py_ssize_t count) except -1 nogil
    cdef int push(self, int value) except -1 nogil
    cdef int push_span(self, Py_ssize_t start, Py_ssize_t stop, int tag) except -1 nogil
    cdef int _resize(self, Py_ssize_t capacity) except -1
