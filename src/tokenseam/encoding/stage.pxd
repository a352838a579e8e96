cimport cython

from tokenseam.encoding.buffers cimport Buffer
from tokenseam.native cimport U8

@cython.final
cdef class Job:
    cdef readonly list buffers
    cdef Buffer plain
    cdef public int banned
    cdef public bint is_rendered, continues, is_open, resumes, pauses, tracks, wants_offsets
    cdef public bint keeps_words_whole, has_escapes
    cdef public Py_ssize_t lost
    cpdef void reset(self)
    cpdef Buffer buffer(self)

@cython.final
cdef class Text:
    cdef Buffer chars, origins
    cdef bint is_traced
    cdef void clear(self, bint is_traced) noexcept nogil
    cdef Py_ssize_t origin(self, Py_ssize_t at) noexcept nogil
    cdef Py_ssize_t origin_stop(self, Py_ssize_t at) noexcept nogil
    cdef int copy(self, Text source, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef int extend(self, Buffer chars, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef int trace_each(self, Text source, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef int trace_all(self, Text source, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef str string(self, Py_ssize_t start, Py_ssize_t stop)

cdef class Stage:
    cdef Job job
    cdef Buffer spans
    cdef Stage following
    cpdef link(self, Stage following)
    cdef int run(self, Text text, Buffer spans) except -1 nogil

cdef class Rewriter(Stage):
    cdef Text out
    cdef int rewrite(self, Text text, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef bint continues_at(self, Text text, Py_ssize_t start) noexcept nogil
    cdef int run(self, Text text, Buffer spans) except -1 nogil

cdef class Collector(Stage):
    cdef str result
    cdef int run(self, Text text, Buffer spans) except -1 nogil
    cpdef str normalize(self, Stage first, Text text, str content)

cdef Buffer buffer_of(str text)
cdef bint is_space(int char) noexcept nogil
cdef Py_ssize_t to_utf8(int char, U8 out, Py_ssize_t at) noexcept nogil
@cython.locals(lead=int, char=int, width=int, is_whole=bint)
cdef int from_utf8(U8 data, Py_ssize_t start, Py_ssize_t stop, Buffer out) except -1 nogil
