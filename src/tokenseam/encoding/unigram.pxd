cimport cython

from tokenseam.encoding.buffers cimport Buffer
from tokenseam.encoding.speller cimport Speller
from tokenseam.encoding.stage cimport Job
from tokenseam.encoding.trie cimport Trie
from tokenseam.native cimport F64, I32, f64, u8

cdef double _RESET, _NO_PATH, _PLAMO_UNKNOWN, _PLAMO_INVALID

cdef class Lattice(Speller):
    cdef object tables
    cdef Trie trie
    cdef F64 scores
    cdef Buffer found, best, steps
    cdef int prepare(self, Py_ssize_t count) except -1 nogil

cdef class Unigram(Lattice):
    cdef bint is_single_precision
    cdef double largest, rounding, final_score
    cdef int write_atoms(self, Py_ssize_t at, Py_ssize_t stop) except -1 nogil
    cdef Py_ssize_t _safe_atoms(self, Py_ssize_t at, Py_ssize_t stop) noexcept nogil
    @cython.locals(has_single=bint, stop=Py_ssize_t, start=Py_ssize_t)
    cdef int spell(self, Py_ssize_t count, bint is_word) except -1 nogil
    cdef void _reset(self, Py_ssize_t start, Py_ssize_t frontier) noexcept nogil
    @cython.locals(adds_up=bint, is_unknown=bint)
    cdef int _emit_path(self, Py_ssize_t stop, Py_ssize_t count) except -1 nogil

cdef class Plamo2(Lattice):
    @cython.locals(is_valid=bint)
    cdef int spell(self, Py_ssize_t count, bint is_word) except -1 nogil

@cython.locals(least=double, most=double)
cpdef tuple score_range(object scores, bytes wanted)
@cython.locals(wins=int)
cdef void _offer(F64 best, I32 steps, Py_ssize_t start, Py_ssize_t stop, int piece, double score) noexcept nogil
cdef double _sum(double left, double right, bint is_single) noexcept nogil
cdef double _single(double value) noexcept nogil
