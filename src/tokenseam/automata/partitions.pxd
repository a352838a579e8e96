cimport cython

from tokenseam.automata.tables cimport Interner, TripleMap
from tokenseam.native cimport I32, Int, IntVector, Long

@cython.final
cdef class Partitions:
    cdef Interner runs
    cdef IntVector ascii_cells
    cdef IntVector samples
    cdef IntVector sample_starts
    cdef TripleMap meets
    cdef IntVector draft
    cdef IntVector renumbered
    cdef Int add_run(self, Int start, Int cell) except? -1
    cdef Int finish(self, Int cell_limit) except? -1
    cdef Int of_set(self, object bounds) except? -1
    cdef Int meet(self, Int left, Int right) except? -1
    cdef Int run_at(self, Int partition, Int point) noexcept
    cdef Int cell_of(self, Int partition, Int point) noexcept
    cdef Int cell_count(self, Int partition) noexcept
    cdef Int sample(self, Int partition, Int cell) noexcept
    cdef Long bytes_used(self) noexcept
