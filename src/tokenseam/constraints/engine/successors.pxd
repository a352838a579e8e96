cimport cython

from tokenseam.automata.lexemes cimport PENDING
from tokenseam.automata.partitions cimport Partitions
from tokenseam.constraints.engine.bitsets cimport bit
from tokenseam.constraints.engine.parser cimport Parser
from tokenseam.constraints.engine.tokens cimport WHOLE_WIDE_CODES
from tokenseam.constraints.engine.trie cimport Trie
from tokenseam.native cimport I32, Bits, Int, IntVector, Long, u8

@cython.final
cdef class Successors:
    cdef Parser parser
    cdef Trie trie
    cdef IntVector runs
    cdef IntVector loop_starts
    cdef IntVector loops
    cdef Int find(self, Int state) except -1
    cdef Int add(self, Int target, Int first, Int stop) except -1
    cdef Int add_tokens_of(self, Int run, IntVector out) except -1
    cdef Int walk(self, Int node, Int state) except -1
    cdef Int loop(self, Int state) except -1
    cdef bint ignores_wide_chars(self, Int state) except -1
    cdef bint goes_on(self, Int node, Int state) except -1
    cdef Long bytes_used(self) noexcept
