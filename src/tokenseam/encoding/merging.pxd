cimport cython

from tokenseam.encoding.buffers cimport Buffer
from tokenseam.encoding.stage cimport Job
from tokenseam.encoding.table cimport Table
from tokenseam.native cimport U8, u8

ctypedef unsigned long long Word

cdef Word _NONE, _RANK
cdef Py_ssize_t _WINDOW

@cython.final
cdef class Merger:
    cdef Table table
    cdef bytes owner
    cdef U8 guards, octets
    cdef int banned
    cdef Buffer symbols, tokens, links, tree, halves, asks, keys
    cdef bint keeps_halves, by_spelling
    cdef int run(self, U8 octets, Py_ssize_t count, int banned) except -1 nogil
    cdef bint _repeats(self, Py_ssize_t previous, Py_ssize_t low, Py_ssize_t size) noexcept nogil
    cdef inline void _ask(self, Py_ssize_t ask, Py_ssize_t low, Py_ssize_t left, Py_ssize_t right) noexcept nogil
    cdef inline Word _rate(self, Py_ssize_t ask, Py_ssize_t left) noexcept nogil
    cdef int _merge(self, Py_ssize_t low, Py_ssize_t count) except -1 nogil
    cdef inline void _update(self, Py_ssize_t node, Word value) noexcept nogil
