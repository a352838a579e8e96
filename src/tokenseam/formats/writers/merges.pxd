cimport cython

from tokenseam.formats.table cimport Table
from tokenseam.native cimport I32, U8, i32

cdef int _NO_RANK
cdef Py_ssize_t _LONGEST

@cython.final
cdef class _Replay:
    cdef Table table
    cdef object owners
    cdef I32 ranks
    cdef I32 starts
    cdef I32 pair_ranks
    cdef bint by_characters
    cdef int find(self, Py_ssize_t start, Py_ssize_t stop) except -2
    cdef int rank(self, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef Py_ssize_t last_cut(self, Py_ssize_t start, Py_ssize_t stop) except -1
