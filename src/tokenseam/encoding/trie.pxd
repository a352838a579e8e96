cimport cython

from tokenseam.encoding.buffers cimport Buffer, prefetch
from tokenseam.encoding.stage cimport from_utf8
from tokenseam.native cimport I32, U64, i32, u8

ctypedef unsigned long long Word

cdef Word _MIX, _HALF

@cython.final
cdef class Trie:
    cdef Buffer table
    cdef Py_ssize_t capacity, free
    cdef bint _fill(self, object pieces, bytes usable) except -1
    @cython.locals(mixed=Word, node=Py_ssize_t, free=Py_ssize_t)
    cdef bint _add(self, I32 units, Py_ssize_t count) noexcept nogil
    @cython.locals(mixed=Word, node=Py_ssize_t)
    cdef long long descend(self, I32 units, Py_ssize_t count) noexcept nogil
    @cython.locals(mixed=Word)
    cdef void expect(self, I32 units, Py_ssize_t low, Py_ssize_t high, Py_ssize_t stop) noexcept nogil
    @cython.locals(mixed=Word, node=Py_ssize_t, size=Py_ssize_t)
    cdef int prefixes(self, long long place, I32 units, Py_ssize_t start, Py_ssize_t stop, Buffer found) except -1 nogil

cdef Word _edge(Word node, Word unit) noexcept nogil
cdef Word _mixed(Word mixed, Word unit) noexcept nogil
cdef Py_ssize_t _slot(U64 entries, Py_ssize_t capacity, Word mixed, Word edge) noexcept nogil
cdef void _expect(U64 entries, Py_ssize_t capacity, Word mixed) noexcept nogil
