cimport cython

from tokenseam.automata.terms cimport (
    AHEAD, ANY_CHAR, BEHIND, BOTH, EITHER, EMPTY, FAR, MULTIPLE, NOTHING, Terms,
)
from tokenseam.native cimport Int, Long

@cython.final
cdef class Interning:
    cdef Terms terms
    cdef tuple alphabet
    cdef Int alphabet_char
    cdef dict known
    cdef Long weight
    cpdef Int term_of(self, object expression, Int depth=*) except? -1
    cdef Int convert(self, object expression, Int depth) except? -1
    cdef Int chain(self, object parts) except? -1
    cdef bint spells(self, str text) except? -1
    cdef Int within_alphabet(self, Int term) except? -1
