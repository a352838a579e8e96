cimport cython

from tokenseam.automata.interning cimport Interning
from tokenseam.automata.lexemes cimport QUOTED, TEXT, Lexemes, state_of
from tokenseam.automata.terms cimport ANY_CHAR, FAR
from tokenseam.constraints.engine.arena cimport Arena
from tokenseam.constraints.form cimport Node
from tokenseam.native cimport I32, Int, IntVector, Long

cdef Int LEAF, SEQUENCE, EITHER, REPEAT, RULE
cdef Int PRODUCTIVE, NULLABLE, SHARED

@cython.final
cdef class Program:
    cdef Arena arena
    cdef Lexemes lexemes
    cdef list nodes
    cdef IntVector table
    cdef IntVector children
    cdef IntVector symbols
    cdef IntVector deadlines
    cdef IntVector named
    cdef bint needs_verifying
    cdef readonly str unspellable
    cdef readonly Int widest_token
    cdef Int read(self, Node root) except? -1
    cdef Int add_leaf(self, Int index, Node node) except? -1
    cdef Int add_lexeme(self, Int index, Node node) except? -1
    cdef Node resolved(self, Node node)
    cdef Int spread(self, Int flag) except? -1
    cdef Int leaf_state(self, Int index) except? -1
    cdef Int bound(self, Int index, bint upper) except? -1
    cdef Long bytes_used(self)
