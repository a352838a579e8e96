cimport cython
from libc.string cimport memcpy

from tokenseam.encoding.buffers cimport Buffer
from tokenseam.native cimport I32, U16

ctypedef unsigned long long Word

cdef Py_ssize_t _SHORT, _LONG, _WIDE, _FIRST_BITS, _MOST_BITS, _MOST_PROBES, _MOST_ARENA, _BATCH
cdef Word _HASHED, _WORD, _MIX_0, _MIX_1, _MIX_2

@cython.final
cdef class Cache:
    cdef Buffer narrow, padding, arena, table
    cdef I32 chars
    cdef bint is_on, has_wide
    cdef Py_ssize_t shift, free
    cdef int _start(self, Py_ssize_t bits) except -1
    cdef int _make_room(self) except -1
    cdef int read(self, I32 chars, Py_ssize_t count) except -1 nogil
    cdef inline Py_ssize_t _slot(self, Word first, Word second, Word third, Word level) noexcept nogil
    cdef Py_ssize_t recall(self, I32 spans, Py_ssize_t at, Py_ssize_t stop, Word level, Buffer ids) except -1 nogil
    cdef bint _is_short(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    cdef Word _hash(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    cdef Py_ssize_t _hashed_slot(self, Py_ssize_t start, Py_ssize_t stop, Word level) noexcept nogil
    @cython.locals(fits=bint, value=Word)
    cdef int store(self, Py_ssize_t start, Py_ssize_t stop, Word level, Buffer ids, Py_ssize_t first) except -1 nogil
    cdef int _keep(self, I32 values, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef int _put(self, Word first, Word second, Word third, Word value) noexcept nogil

cdef Word _four(U16 units, Py_ssize_t at) noexcept nogil
cdef void _copy_sixteen(I32 out, Py_ssize_t to, I32 source, Py_ssize_t start) noexcept nogil
