from tokenseam.encoding.buffers cimport Buffer
from tokenseam.encoding.members cimport Members
from tokenseam.encoding.stage cimport Job, Rewriter, Text, buffer_of, is_space

cdef int _PADDED

cdef class CharMap(Rewriter):
    cdef object conversion, decomposition
    cdef tuple touched
    cdef Members padded
    cdef Buffer table, records
    cdef dict clusters
    cdef int _learn(self, int code) except -1
    cdef bint _stays(self, str char, int code) except -1
    cdef int _entry(self, int code) except 0 nogil
    cdef int _lead(self, int code) except -2 nogil
    cdef int rewrite(self, Text text, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef int _convert_cluster(self, Text text, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t place) except -1

cdef class Swap(Rewriter):
    cdef int old, new
    cdef bint prepends_first, prepends_always
    cdef int rewrite(self, Text text, Py_ssize_t start, Py_ssize_t stop) except -1 nogil

cdef class Prefix(Rewriter):
    cdef Buffer prefix
    cdef int rewrite(self, Text text, Py_ssize_t start, Py_ssize_t stop) except -1 nogil

cdef class Stripper(Rewriter):
    cdef bint left, right
    cdef int rewrite(self, Text text, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
