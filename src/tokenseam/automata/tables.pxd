cimport cython

from tokenseam.native cimport I32, Int, IntVector, Long

@cython.final
cdef class TripleMap:
    cdef IntVector slots
    cdef Int count
    cdef Int mask
    cdef Int find(self, Int a, Int b, Int c) noexcept
    cdef Int get(self, Int a, Int b, Int c) noexcept
    cdef Int put(self, Int a, Int b, Int c, Int value)
    cdef Int resize(self, Int slot_count)
    cdef Long bytes_used(self) noexcept

@cython.final
cdef class Interner:
    cdef IntVector items
    cdef IntVector starts
    cdef IntVector slots
    cdef Int count
    cdef Int mask
    cdef Int intern(self, I32 values, Int start, Int stop)
    cdef Int rehash(self)
    cdef Long bytes_used(self) noexcept
