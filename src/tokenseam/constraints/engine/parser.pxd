cimport cython

from tokenseam.automata.lexemes cimport DONE, Lexemes
from tokenseam.automata.tables cimport Interner, TripleMap
from tokenseam.automata.terms cimport FAR
from tokenseam.constraints.engine.program cimport (
    EITHER, LEAF, NULLABLE, PRODUCTIVE, REPEAT, RULE, SEQUENCE, SHARED, Program,
)
from tokenseam.constraints.engine.tokens cimport TextTokens
from tokenseam.native cimport I32, U8, Int, IntVector, Long

cdef Int COMPLETE, FRESH, FINISHED

@cython.final
cdef class Parser:
    cdef Program program
    cdef Lexemes lexemes
    cdef TextTokens text
    cdef Int start
    cdef Int finished
    cdef Interner states
    cdef Interner kernels
    cdef IntVector sets
    cdef IntVector callers
    cdef IntVector positions
    cdef TripleMap memo
    cdef TripleMap marks
    cdef Int stamp
    cdef TripleMap members
    cdef Int round
    cdef IntVector stack
    cdef IntVector closure
    cdef IntVector kernel
    cdef IntVector current
    cdef IntVector following
    cdef Int flags(self, Int state) noexcept
    cdef Int position(self, Int node, Int count, Int rest)
    cdef Int after(self, Int position, Int origin)
    cdef Int set_of_kernel(self)
    cdef Int close(self, Int number)
    cdef Int plan(self, Int node, Int rest, Int origin)
    cdef Int enter(self, Int node, Int rest, Int origin, Int number)
    cdef Int resume(self, Int position, Int origin, Int number)
    cdef Int load(self, Int state)
    cdef Int store(self)
    cdef bint feed(self, Int symbol)
    cdef Int follow(self, Int lexeme, Int position, Int origin)
    cdef Int step(self, Int state, Int symbol)
    cdef Int read(self, Int state, U8 data, Int start, Int stop)
    cdef Int take(self, Int state, Int token)
    cdef Int with_flags(self, Int state, Int flags)
    cdef Int only_symbol(self, Int state)
    cdef Long bytes_used(self)
