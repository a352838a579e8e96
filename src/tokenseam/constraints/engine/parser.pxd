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
    cdef Interner contexts
    cdef IntVector origins
    cdef IntVector positions
    cdef IntVector first_positions
    cdef IntVector entered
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
    cdef Int position(self, Int node, Int count, Int rest) except? -1
    cdef bint was_entered(self, Int node, Int rest, Int origin) except -1
    cdef bint was_resumed(self, Int position, Int origin) noexcept
    cdef Int start_round(self) except? -1
    cdef Int set_of_kernel(self) except? -1
    cdef Int close(self, Int number) except? -1
    cdef Int share_origin(self, Int number) except? -1
    cdef Int plan(self, Int node, Int rest, Int origin) except? -1
    cdef Int enter(self, Int node, Int rest, Int origin, Int number) except? -1
    cdef Int resume(self, Int position, Int origin, Int number) except? -1
    cdef Int load(self, Int state) except? -1
    cdef Int store(self) except? -1
    cdef bint feed(self, Int symbol) except? -1
    cdef Int add_to_kernel(self, Int position, Int origin) except? -1
    cdef Int follow(self, Int lexeme, Int position, Int origin) except? -1
    cdef Int step(self, Int state, Int symbol) except? -1
    cdef Int read(self, Int state, U8 data, Int start, Int stop) except? -1
    cdef Int take(self, Int state, Int token) except? -1
    cdef Int with_flags(self, Int state, Int flags) except? -1
    cdef Int only_symbol(self, Int state) except? -1
    cdef Long bytes_used(self)
