cimport cython

from tokenseam.automata.terms cimport FAR
from tokenseam.constraints.engine.bitsets cimport remove_tokens
from tokenseam.constraints.engine.completions cimport Completions
from tokenseam.constraints.engine.masks cimport Masks
from tokenseam.constraints.engine.parser cimport FRESH, Parser
from tokenseam.constraints.engine.successors cimport Successors
from tokenseam.constraints.engine.trie cimport Trie
from tokenseam.native cimport U32, Int, IntVector, Long

@cython.final
cdef class Lookahead:
    cdef Masks masks
    cdef Parser parser
    cdef Completions completions
    cdef bint verifies
    cdef dict costs
    cdef bint fill(self, Int state, Int room, U32 out) except? -1
    cdef bint admits(self, Int state, Int target, Int room) except? -1
    cdef list following(self, Int state)
    cdef bint is_finishable(self, Int start) except? -1
    cdef Int token_between(self, Int state, Int target) except -1
    cdef Long cost(self, Int state, Int room)
    cdef object plan(self, Int state)
    cdef object fewest_tokens(self, list symbols)
