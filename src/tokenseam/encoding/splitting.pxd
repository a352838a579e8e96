cimport cython

from tokenseam.encoding.buffers cimport Buffer
from tokenseam.encoding.stage cimport Job, Rewriter, Stage, Text, buffer_of
from tokenseam.native cimport I32, U8, i32, u8

cdef Py_ssize_t _FAR

cdef class Finder:
    cdef object search
    cdef Buffer cuts
    cdef int find(self, Text text, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef int _search(self, Text text, Py_ssize_t start, Py_ssize_t stop) except -1

cdef class Scanner(Finder):
    cdef object table
    cdef U8 classes, accepts, actions
    cdef I32 steps, onward
    cdef Py_ssize_t end, in_gap, at_start, noted, shift, state
    cdef Buffer failures, strides, stride_actions
    cdef bint has_strides
    @cython.locals(action=int, then=int, earlier=int)
    cdef void _add_strides(self, Py_ssize_t entries) noexcept nogil
    @cython.locals(state=Py_ssize_t, action=Py_ssize_t, entry=Py_ssize_t)
    cdef int find(self, Text text, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    @cython.locals(state=size_t, action=size_t, entry=size_t)
    cdef Py_ssize_t _stride(self, I32 chars, Py_ssize_t at, Py_ssize_t last) noexcept nogil
    cdef Py_ssize_t _back_up(self, I32 chars, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef int _note_failure(self, I32 chars, Py_ssize_t start, Py_ssize_t end, Py_ssize_t stop) except -1 nogil

cdef class Splitter(Stage):
    cdef Finder finder
    cdef int invert, removes, loses, joins
    @cython.locals(start=Py_ssize_t, stop=Py_ssize_t)
    cdef int run(self, Text text, Buffer spans) except -1 nogil
    @cython.locals(is_delimiter=int, delimiters=int, stop=int, invert=int, removes=int, size=Py_ssize_t)
    cdef int _keep(self, Py_ssize_t start) noexcept nogil
    @cython.locals(pair=int, ends_here=int, size=Py_ssize_t)
    cdef void _join(self, Py_ssize_t start) noexcept nogil
    cdef void _report_loss(self, Text text, Py_ssize_t start) noexcept nogil

cdef class MarkSplitter(Stage):
    cdef int mark
    @cython.locals(size=Py_ssize_t, at=Py_ssize_t)
    cdef int run(self, Text text, Buffer spans) except -1 nogil

cdef class Replacer(Rewriter):
    cdef Finder finder
    cdef Buffer content
    cdef int rewrite(self, Text text, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
