cimport cython

from tokenseam.automata.interning cimport Interning
from tokenseam.constraints.engine.passages cimport Passages
from tokenseam.constraints.engine.tokens cimport TextTokens
from tokenseam.native cimport Int, IntVector, Long

@cython.final
cdef class Arena:
    cdef readonly TextTokens text
    cdef readonly object spelling
    cdef bint has_bound_chars
    cdef Passages passages
    cdef Interning plain
    cdef Interning quoted
    cdef IntVector end_tokens
    cdef readonly dict named_tokens
    cdef readonly list markers
    cdef readonly Int needed_width
    cdef dict masks
    cdef Long requests
    cdef cython.pymutex lock
    cpdef Long bytes_used(self)
