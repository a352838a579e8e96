cimport cython

from tokenseam.automata.lexemes cimport DONE, PENDING, QUOTE, QUOTED, Lexemes, state_of
from tokenseam.automata.tables cimport TripleMap
from tokenseam.automata.terms cimport CHARS, FAR, REPEAT, Terms
from tokenseam.constraints.engine.bitsets cimport (
    add_common_words, add_tokens, add_words, bit, clear_words, copy_common_words, copy_words,
    has_token,
)
from tokenseam.constraints.engine.spans cimport Span, Spans
from tokenseam.constraints.engine.tokens cimport MAX_COUNTED, TextTokens
from tokenseam.constraints.engine.trie cimport Trie
from tokenseam.constraints.engine.views cimport Views
from tokenseam.native cimport I32, U32, Bits, Int, IntVector, Long, u32

@cython.final
cdef class Passages:
    cdef TextTokens text
    cdef Lexemes lexemes
    cdef Terms terms
    cdef Trie trie
    cdef Spans spans
    cdef TripleMap known
    cdef IntVector records
    cdef list sets
    cdef dict slices
    cdef IntVector inside
    cdef IntVector exits
    cdef IntVector dying
    cdef IntVector remainders
    cdef IntVector sources
    cdef IntVector recent
    cdef Span no_span
    cdef Int space
    cdef Int passed_over
    cdef bint wants_exits
    cdef Int find(self, Int state, Int node, bint wants_exits) except? -1
    cdef Int borrow(self, Int term, Int node, bint wants_exits) except -2
    cdef Int shortened(self, Int source, Int length) except -1
    cdef bint closes_word(self, Int state, Int node) except? -1
    cdef Int work_out(self, Int state, Int node, bint wants_exits) except? -1
    cdef Int walk(self, Int node, Int state, Span span, Int left, bint sliced, bint ended) except? -1
    cdef Int step(self, Int state, Int byte) except? -1
    cdef Int keep(self, Int first, Int stop) noexcept
    cdef Int note_exit(self, Int node, Int mark) except? -1
    cdef Int write(self, Int record, U32 out, bint first) except? -1
    cdef Long bytes_used(self)
