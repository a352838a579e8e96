cimport cython

from tokenseam.automata.derivatives cimport Automaton
from tokenseam.automata.lexemes cimport DONE, PENDING, QUOTE, QUOTED, Lexemes, state_of
from tokenseam.automata.terms cimport FAR, NOTHING
from tokenseam.constraints.engine.parser cimport COMPLETE, Parser
from tokenseam.constraints.engine.program cimport (
    EITHER, LEAF, PRODUCTIVE, REPEAT, RULE, SEQUENCE, Program,
)
from tokenseam.native cimport I32, Int, Long

@cython.final
cdef class Completions:
    cdef Parser parser
    cdef Program program
    cdef Lexemes lexemes
    cdef dict lexeme_paths
    cdef dict item_paths
    cdef dict state_paths
    cdef list lengths
    cdef list choices
    cdef dict finishable
    cdef dict followers
    cdef dict plans
    cdef Long length(self, Int state)
    cdef list symbols(self, Int state)
    cdef tuple best_thread(self, Int state)
    cdef Long lexeme_length(self, Int lexeme)
    cdef Int add_lexeme(self, Int lexeme, list out) except? -1
    cdef Int measure_nodes(self) except? -1
    cdef Int add_node(self, Int root, list out) except? -1
    cpdef Long bytes_used(self)
