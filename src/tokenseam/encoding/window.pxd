cimport cython

from tokenseam.encoding.buffers cimport Buffer
from tokenseam.encoding.seams cimport Seams
from tokenseam.encoding.stage cimport Job, Stage, Text

cdef Py_ssize_t _MARGIN_CUTS, _LONG_WORD

cdef class Window(Stage):
    cdef Seams seams
    cdef Py_ssize_t margin, span
    cdef public Py_ssize_t start, stop, context
    cdef public bint is_last
    cdef int run(self, Text text, Buffer spans) except -1 nogil
    @cython.locals(has_seams=bint, is_divisible=bint, is_cut=bint)
    cdef Py_ssize_t _cut_before(self, Text text, Buffer spans, Py_ssize_t at) noexcept nogil
