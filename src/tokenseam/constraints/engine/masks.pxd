cimport cython

from tokenseam.automata.tables cimport TripleMap
from tokenseam.constraints.engine.arena cimport Arena
from tokenseam.constraints.engine.bitsets cimport (
    add_tokens, add_words, clear_words, remove_words,
)
from tokenseam.constraints.engine.parser cimport COMPLETE, FRESH, Parser
from tokenseam.constraints.engine.passages cimport Passages
from tokenseam.constraints.engine.program cimport Program
from tokenseam.constraints.engine.successors cimport Successors
from tokenseam.constraints.engine.tokens cimport TextTokens
from tokenseam.constraints.engine.trie cimport Trie
from tokenseam.constraints.form cimport Node
from tokenseam.native cimport I32, U32, Int, IntVector, Long, u32

@cython.final
cdef class Masks:
    cdef Parser parser
    cdef Passages passages
    cdef Trie trie
    cdef TextTokens text
    cdef Successors successors
    cdef IntVector end_tokens
    cdef IntVector recipe_starts
    cdef IntVector recipes
    cdef list wholes
    cdef IntVector records
    cdef IntVector ids
    cdef IntVector path_starts
    cdef IntVector paths
    cdef IntVector exits
    cdef TripleMap last_exits
    cdef Int visits
    cdef TripleMap visited
    cdef public object completions
    cdef Int fill(self, Int state, U32 out) except? -1
    cdef Int write(self, Int recipe, U32 out, bint first) except? -1
    cdef Int recipe(self, Int state, Int node) except? -1
    cdef Int visit(self, Int node, Int state) except? -1
    cdef bint may_enter(self, Int node, Int lexeme) except -1
    cdef Int add_exit(self, Int node, Int position, Int origin) except -1
    cdef Int visit_exits(self, Int first) except -1
    cdef Int visit_literal(self, Int node, Int offset, Int position, Int origin) except? -1
    cdef Int follow_from_root(self, Int offset) except -2
    cdef Long bytes_used(self)
