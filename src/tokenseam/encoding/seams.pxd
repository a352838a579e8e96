cimport cython

from tokenseam.encoding.buffers cimport Buffer
from tokenseam.encoding.stage cimport from_utf8
from tokenseam.native cimport I32, U64, i32, u8

@cython.final
cdef class Seams:
    cdef Buffer pairs, partial
    cdef bint has_partial
    @cython.locals(first=int, last=int, lead=int, width=int, bit=Py_ssize_t)
    cdef void _join_partial(self, I32 chars, Py_ssize_t at, Py_ssize_t count) noexcept nogil
    cdef int joins(self, Py_ssize_t left, Py_ssize_t right) noexcept nogil
    cdef Py_ssize_t cut(self, I32 chars, Py_ssize_t start, Py_ssize_t stop, Buffer atoms) noexcept nogil

cdef Py_ssize_t _joins(U64 pairs, U64 partial, bint has_partial, Py_ssize_t left, Py_ssize_t right) noexcept nogil
cdef void _mark(U64 bits, Py_ssize_t bit) noexcept nogil
cdef Py_ssize_t _pair_bit(Py_ssize_t left, Py_ssize_t right) noexcept nogil
cdef Py_ssize_t _partial_bit(Py_ssize_t left, Py_ssize_t right) noexcept nogil
