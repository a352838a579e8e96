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
    cdef Int step(self, Int term, Int point) except? -1
    cdef Int step_cell(self, Int term, Int cell) except? -1
    cdef Int pruned(self, Int term) except? -1
    cdef bint is_live(self, Int term) except? -1
    cdef bint is_nullable(self, Int term) noexcept
    cdef bint search(self, Int start) except? -1
    cdef bint leads_nowhere(self, Int term) noexcept
    cdef Int partition(self, Int term) except? -1
    cdef Int find_partition(self, Int term) except? -1
    cdef Int with_hidden(self, Int partition, Int term) except? -1
    cdef Int derive(self, Int term, Int point) except? -1
    cdef Int derive_anew(self, Int term, Int point) except? -1
    cdef Int words_from(self, Int term, Int point) noexcept
    cdef Int condition(self, Int term, Int point) except? -1
    cdef Int carried(self, Int term, Int point) except? -1
    cdef Long bytes_used(self) noexcept
