cimport cython

from tokenseam.encoding.buffers cimport Buffer, prefetch
from tokenseam.encoding.speller cimport Speller
from tokenseam.encoding.stage cimport Job, Stage, Text

cdef Py_ssize_t MOST_INPUT, _WORTH_RELEASING_GIL, _MOST_KEPT
cdef int _BEFORE, _AFTER

@cython.final
cdef class Worker:
    cdef readonly Job job
    cdef list numbers
    cdef readonly Speller speller
    cdef Stage first
    cdef Text text
    cdef Buffer spans, batch, stops, before, after
    cdef bint always_tracks
    cdef int bos_id
    cdef readonly Py_ssize_t added_before
    cpdef int start(self, int banned) except -1
    cpdef bint load(self, object text) except -1
    cpdef bint run(self, int frame) except -1
    cdef int _run(self, int frame) except -1 nogil
    @cython.locals(is_done=bint)
    cpdef list run_batch(self, list texts, int frame)
    cpdef list id_list(self)
    cpdef int tidy(self) except -1

cdef bint _widen(object text, Buffer out) except -1
cdef list _listed(Buffer ids, Py_ssize_t start, Py_ssize_t stop, list numbers)
