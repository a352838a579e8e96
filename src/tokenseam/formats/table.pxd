cimport cython

from tokenseam.native cimport I32, U8, IntVector, i32, u8

cdef unsigned long long SEED

cdef object as_array(IntVector vector)

@cython.final
cdef class Table:
    cdef readonly bytes data
    cdef readonly object offsets
    cdef readonly Py_ssize_t size
    cdef U8 text
    cdef I32 bounds
    cdef object slot_storage
    cdef I32 slots
    cdef int shift
    cdef Py_ssize_t mask
    cdef int scans_left
    cdef bint has_twins
    cdef inline bint holds(self, Py_ssize_t number, U8 text, Py_ssize_t start, Py_ssize_t stop) noexcept
    cdef int build_index(self) except -1
    cdef Py_ssize_t slot_of(self, U8 text, Py_ssize_t start, Py_ssize_t stop) noexcept

@cython.final
cdef class Builder:
    cdef object storage
    cdef U8 text
    cdef IntVector bounds
    cdef int add(self, U8 text, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef int copy(self, Table table, Py_ssize_t first, Py_ssize_t last) except -1
    cdef Table finish(self)
