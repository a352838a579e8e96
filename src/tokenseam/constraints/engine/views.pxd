cimport cython

from tokenseam.automata.terms cimport (
    CHARS, EITHER, FAR, LENGTH, PLAIN, REPEAT, SEQUENCE, WORDS, Terms,
)
from tokenseam.native cimport Int, IntVector, Long

@cython.final
cdef class Views:
    cdef Terms terms
    cdef Int horizon
    cdef IntVector known
    cdef Int view(self, Int term)
    cdef Int room(self, Int term)
    cdef Int unbounded(self, Int term)
    cdef Long slack(self, Int term)
