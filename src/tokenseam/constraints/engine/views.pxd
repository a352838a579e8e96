cimport cython

from tokenseam.automata.terms cimport (
    ANY_CHAR, CHARS, COMPLEMENT, EITHER, FAR, LENGTH, NULLABLE, PLAIN, REPEAT, SEQUENCE, WORDS, Terms,
)
from tokenseam.constraints.engine.tokens cimport TextTokens
from tokenseam.native cimport Int, IntVector, Long

@cython.final
cdef class Views:
    cdef Terms terms
    cdef Int horizon
    cdef IntVector known
    cdef IntVector known_quoted
    cdef IntVector closable
    cdef Int quoted_view(self, Int term) except -1
    cdef bint excludes_words(self, Int term) noexcept
    cdef Int any_string(self, Int term) except -1
    cdef bint may_close(self, Int term) noexcept
    cdef Int view(self, Int term) except? -1
    cdef Int room(self, Int term) except? -1
    cdef Int unbounded(self, Int term) except? -1
    cdef Long slack(self, Int term)
