cimport cython

from tokenseam.native cimport F64, I32, U8, U16, U32, U64, f32, f64, i32, u8, u16, u32, u64

@cython.final
cdef class Buffer:
    cdef I32 ints
    cdef U8 octets
    cdef U16 shorts
    cdef U32 counts
    cdef U64 longs
    cdef F64 reals
    cdef readonly Py_ssize_t size
    cdef readonly Py_ssize_t capacity
    cdef bint is_dense
    cdef object storage
    cdef int room(self, Py_ssize_t count) except -1 nogil
    cdef int push(self, int value) except -1 nogil
    cdef int push_span(self, Py_ssize_t start, Py_ssize_t stop, int tag) except -1 nogil
    cpdef set_singles(self, object values, Py_ssize_t count)
    cdef int _resize(self, Py_ssize_t capacity) except -1

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void* address) noexcept nogil
