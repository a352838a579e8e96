cimport cython

from tokenseam.encoding.buffers cimport Buffer
from tokenseam.encoding.stage cimport Job, Stage, Text, is_space
from tokenseam.encoding.trie cimport Trie
from tokenseam.native cimport I32, U8, i32, u8

cdef int _GUARD, _SINGLE_WORD, _LEFT_STRIP, _RIGHT_STRIP

cdef class AddedTokens(Stage):
    cdef object table
    cdef Trie trie
    cdef I32 ids, lengths
    cdef U8 flags, starts
    cdef int kinds, token
    cdef bint by_length, only_if_rendered
    cdef Buffer found
    cdef int run(self, Text text, Buffer spans) except -1 nogil
    cdef int _cut_leftmost(self, Text text, Py_ssize_t start, Py_ssize_t stop, int wanted) except -1 nogil
    cdef Py_ssize_t _longest(self, Text text, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef bint _is_allowed(self, Text text, int token, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    cdef int _is_contested(self, Text text, int token, Py_ssize_t start, Py_ssize_t end, Py_ssize_t last, Py_ssize_t stop) except -1 nogil
    cdef bint _strips(self, int char) noexcept nogil
    @cython.locals(is_word=int)
    cdef int _is_word(self, int char) except -1 nogil
    cdef int _cut_by_length(self, Text text, Py_ssize_t start, Py_ssize_t stop) except -1

cdef Py_ssize_t _next_start(I32 chars, Py_ssize_t at, Py_ssize_t stop, U8 starts, int wanted) noexcept nogil
