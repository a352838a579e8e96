cimport cython
from libc.string cimport memcpy

from tokenseam.encoding.buffers cimport Buffer
from tokenseam.encoding.stage cimport Job
from tokenseam.native cimport I32, U8, f64, i32, u8

ctypedef unsigned long long Word

cdef Word _NONE, _RANK, _HASHED, _MIX
cdef Py_ssize_t _WINDOW

cdef class Table:
    cdef Buffer entries, filter
    cdef Py_ssize_t capacity, blocks

@cython.final
cdef class Pairs(Table):
    cdef readonly int watched

@cython.final
cdef class Lexicon(Table):
    cdef tuple owners
    cdef U8 data
    cdef I32 offsets
    cdef int find(self, U8 octets, Py_ssize_t start, Py_ssize_t stop) noexcept nogil

cdef Word _joined(Word high, Word low) noexcept nogil
@cython.locals(one=Word)
cdef Word _filter_bits(Word mixed) noexcept nogil
cdef Word _mixed(Word key) noexcept nogil
cdef Py_ssize_t _admit(Table table, Word key) noexcept nogil
cdef Py_ssize_t _home(Table table, Word key) noexcept nogil
cdef Py_ssize_t _next(Table table, Py_ssize_t slot) noexcept nogil
cdef Word _find_pair(Pairs pairs, int left, int right) noexcept nogil
cdef Word _find_spelling(Lexicon lexicon, U8 octets, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
cdef Py_ssize_t _spelling_slot(Lexicon lexicon, Py_ssize_t slot, Word key, U8 octets, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
cdef Word _key(U8 octets, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
@cython.locals(low=Word, high=Word)
cdef Word _eight(U8 octets, Py_ssize_t at) noexcept nogil
cdef Word _score_rank(double score) noexcept nogil

@cython.final
cdef class Merger:
    cdef Pairs pairs
    cdef Lexicon lexicon
    cdef bytes owner
    cdef U8 guards, octets
    cdef int banned
    cdef Buffer symbols, tokens, links, tree, halves
    cdef bint keeps_halves
    cdef int run(self, U8 octets, Py_ssize_t count, int banned) except -1 nogil
    cdef bint _repeats(self, Py_ssize_t previous, Py_ssize_t low, Py_ssize_t size) noexcept nogil
    cdef inline Word _rate(self, Py_ssize_t low, Py_ssize_t left, Py_ssize_t right) noexcept nogil
    cdef int _merge(self, Py_ssize_t low, Py_ssize_t count) except -1 nogil
    cdef inline void _update(self, Py_ssize_t node, Word value) noexcept nogil
