cimport cython

from tokenseam.automata.tables cimport Interner
from tokenseam.constraints.engine.tokens cimport TextTokens
from tokenseam.native cimport I32, U8, U64, Bits, Int, IntVector, Long

@cython.final
cdef class Trie:
    cdef TextTokens text
    cdef IntVector tokens
    cdef IntVector places
    cdef IntVector links
    cdef IntVector shapes
    cdef IntVector depths
    cdef IntVector codes
    cdef Interner remainders
    cdef IntVector remainder_roots
    cdef IntVector scratch
    cdef IntVector pairs
    cdef Int add_node(self, Int first, Int stop, Int depth, Int label) except? -1
    cdef Int expand(self, Int node) except? -1
    cdef Int sort_entries(self, Int first, Int stop, Int depth) except? -1
    cdef Int child_count(self, Int node) except? -1
    cdef Int child_from(self, Int first, Int stop, Int byte) noexcept
    cdef Int child(self, Int node, Int byte) except -2
    cdef Int follow(self, Int node, I32 symbols, Int offset, IntVector out) except -2
    cdef Int add_own_tokens(self, Int node, IntVector out) except? -1
    cdef Int entry_count(self, Int node) noexcept
    cdef Int root_of(self, IntVector entries) except? -1
    cdef Long bytes_used(self) noexcept
