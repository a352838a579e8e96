cimport cython

from tokenseam.automata.derivatives cimport Automaton
from tokenseam.automata.partitions cimport Partitions
from tokenseam.automata.tables cimport Interner, TripleMap
from tokenseam.automata.terms cimport EMPTY, NOTHING
from tokenseam.native cimport I32, Int, IntVector, Long

cdef Int TEXT, QUOTED, PENDING, DONE, QUOTE, BACKSLASH

cdef Int state_of(Int term, Int mode) noexcept

@cython.final
cdef class Lexemes:
    cdef Automaton automaton
    cdef Partitions partitions
    cdef Interner pending
    cdef TripleMap memo
    cdef IntVector key
    cdef bint accepts(self, Int state) noexcept
    cdef Int step(self, Int state, Int byte) except? -1
    cdef Int next_byte(self, Int state, Int byte) except? -1
    cdef Int only_byte(self, Int state) except? -1
    cdef Int step_anew(self, Int state, Int byte) except? -1
    cdef Int read(self, Int base, Int point) except? -1
    cdef Int hold(self, Int base, Int phase, Int value, Int left, Int extra) except? -1
    cdef Int in_character(self, Int base, Int value, Int left, Int floor) except? -1
    cdef Int in_hex(self, Int base, Int value, Int left, Int astral) except? -1
    cdef bint reads_any(self, Int base, Int low, Int high) except? -1
    cdef Long bytes_used(self) noexcept
