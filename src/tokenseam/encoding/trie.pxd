cimport cython

from tokenseam.encoding.buffers cimport Buffer
from tokenseam.encoding.stage cimport from_utf8
from tokenseam.native cimport I32, i32, u8

cdef unsigned long long _MIX, _WORD

@cython.final
cdef class Trie:
    cdef Buffer table
    cdef Py_ssize_t capacity
    cdef bint _fill(self, object pieces, bytes usable) except -1
    cdef inline Py_ssize_t _slot(self, unsigned long long edge) noexcept nogil
    cdef Py_ssize_t descend(self, I32 units, Py_ssize_t count) noexcept nogil
    cdef int prefixes(self, Py_ssize_t node, I32 units, Py_ssize_t start, Py_ssize_t stop, Buffer found) except -1 nogil

cdef unsigned long long _edge(unsigned long long node, unsigned long long unit) noexcept nogil
