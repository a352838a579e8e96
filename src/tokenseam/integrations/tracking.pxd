cimport cython

from tokenseam.native cimport Int

cpdef Int rows_each(Int rows, Int owners)

@cython.final
cdef class Track:
    cdef Int owner
    cdef readonly object state
    cdef Py_ssize_t prompt_length
    cdef list ids
    cdef Track fork(self)
    cdef Int extend(self, object ids)
    cdef Int cut(self, Py_ssize_t length)

@cython.final
cdef class Tracker:
    cdef object begin
    cdef Int owners
    cdef Int share
    cdef Int first_new
    cdef list tracks
    cdef list marks
    cdef dict by_key
    cdef Py_ssize_t length
    cdef object prompt_length
    cpdef list follow(self, object ids)
    cdef list step(self, object ids, Py_ssize_t rows, Py_ssize_t length)
    cdef list search(self, object rows)
    cdef list start(self, object rows)
    cdef list branch(self, object ways)
    cdef Int index(self)
    cdef tuple key(self, Track track)
