cimport cython

from tokenseam.automata.derivatives cimport Automaton
from tokenseam.automata.lexemes cimport BACKSLASH, QUOTE, QUOTED, state_of
from tokenseam.automata.partitions cimport Partitions
from tokenseam.automata.tables cimport TripleMap
from tokenseam.automata.terms cimport FAR, NOTHING, UNDYING, Terms
from tokenseam.constraints.engine.bitsets cimport bit
from tokenseam.constraints.engine.tokens cimport (
    ILL_FORMED, MAX_COUNTED, PARTIAL, WHOLE_WIDE_CODES, TextTokens, ascii_code,
)
from tokenseam.constraints.engine.views cimport Views
from tokenseam.native cimport I32, U64, Bits, Int, IntVector, Long

@cython.final
cdef class Span:
    cdef Bits low
    cdef Bits high
    cdef Bits onward_low
    cdef Bits onward_high
    cdef Bits beyond_low
    cdef Bits beyond_high
    cdef Int length
    cdef bint accepts

@cython.final
cdef class Spans:
    cdef Automaton automaton
    cdef Terms terms
    cdef Partitions partitions
    cdef TextTokens text
    cdef list known
    cdef TripleMap numbers
    cdef IntVector cell_starts
    cdef IntVector cell_codes
    cdef IntVector seen
    cdef Int serial
    cdef IntVector queue
    cdef IntVector cell_weights
    cdef Int culprit
    cdef Views views
    cdef Span span(self, Int state)
    cdef bint knows(self, Int state) noexcept
    cdef Span choose(self, Int term, bint quoted)
    cdef Span explore(self, Int start, bint quoted, Bits low, Bits high)
    cdef Int codes_of(self, Int partition) except? -1
    cdef Int mark(self, Int cell, Int code) noexcept
    cdef Span cut_to(self, Span whole, Int length)
    cdef Int lighter(self, Int cell, Int other) noexcept
    cdef Long bytes_used(self)
