cimport cython

from tokenseam.native cimport I32, Int, IntVector, Long

@cython.final
cdef class TripleMap:
    cdef IntVector slots
    cdef Int count
    cdef Int mask
    cdef Int find(self, Int a, Int b, Int c) noexcept
    cdef Int get(self, Int a, Int b, Int c) noexcept
    cdef Int put(self, Int a, Int b, Int c, Int value) except -2
    cdef Int resize(self, Int slot_count) except? -1
    cdef Long bytes_used(self) noexcept

@cython.final
cdef class Interner:
    cdef IntVector items
    cdef IntVector starts
    cdef IntVector slots
    cdef Int count
    cdef Int hashed
    cdef Int mask
    cdef Int append(self, I32 values, Int start, Int stop) except -1
    cdef Int intern(self, I32 values, Int start, Int stop) except? -1
    cdef Int rehash(self) except? -1
    cdef Long bytes_used(self) noexcept
