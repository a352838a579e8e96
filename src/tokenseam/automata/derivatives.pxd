cimport cython

from tokenseam.automata.partitions cimport Partitions
from tokenseam.automata.tables cimport TripleMap
from tokenseam.automata.terms cimport (
    AHEAD, ANY_TEXT, BEHIND, BOTH, CHARS, COMPLEMENT, DEAD, EITHER, EMPTY, FAR, HAS_AHEAD,
    HAS_BEHIND, LENGTH, LIVE, LOOKS, MULTIPLE, NOTHING, NULLABLE, REPEAT, SEQUENCE, WORDS, Terms,
)
from tokenseam.native cimport I32, Int, IntVector, Long

@cython.final
cdef class Automaton:
    cdef readonly Terms terms
    cdef Partitions partitions
    cdef IntVector tables
    cdef IntVector targets
    cdef TripleMap memo
    cdef Int step(self, Int term, Int point)
    cdef Int step_cell(self, Int term, Int cell)
    cdef Int pruned(self, Int term)
    cdef bint is_live(self, Int term)
    cdef bint is_nullable(self, Int term) noexcept
    cdef bint search(self, Int start)
    cdef Int partition(self, Int term)
    cdef Int find_partition(self, Int term)
    cdef Int with_hidden(self, Int partition, Int term)
    cdef Int derive(self, Int term, Int point)
    cdef Int derive_anew(self, Int term, Int point)
    cdef Int words_from(self, Int term, Int point) noexcept
    cdef Int condition(self, Int term, Int point)
    cdef Int carried(self, Int term, Int point)
    cdef Long bytes_used(self) noexcept
