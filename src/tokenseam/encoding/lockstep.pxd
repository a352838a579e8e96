cimport cython

from tokenseam.encoding.buffers cimport Buffer
from tokenseam.encoding.stage cimport Job
from tokenseam.encoding.table cimport Table
from tokenseam.native cimport I32, U8, U64

ctypedef unsigned long long Word

cdef Word _NONE, _RANK
cdef Py_ssize_t MOST_SYMBOLS

@cython.final
cdef class Lockstep:
    cdef Table table
    cdef bint by_spelling
    cdef Buffer symbols, links, ranks, active, asks, askers, keys, memo
    cdef int start(self, Py_ssize_t count) except -1 nogil
    @cython.locals(left=Py_ssize_t, right=Py_ssize_t, before=Py_ssize_t, after=Py_ssize_t, asked=Py_ssize_t, count=Py_ssize_t, low=Py_ssize_t, high=Py_ssize_t)
    cdef void run(self, U8 octets) noexcept nogil
    cdef void _answer(self, U8 octets, Py_ssize_t asked) noexcept nogil

cdef Py_ssize_t _pair(I32 symbols, U8 octets, Py_ssize_t at) noexcept nogil
cdef Word _least(U64 ranks, Py_ssize_t at) noexcept nogil
