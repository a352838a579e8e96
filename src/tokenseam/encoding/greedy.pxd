cimport cython

from tokenseam.encoding.buffers cimport Buffer
from tokenseam.encoding.speller cimport Speller
from tokenseam.encoding.stage cimport Job, buffer_of
from tokenseam.encoding.trie cimport Trie

cdef class LongestMatch(Speller):
    cdef Trie trie
    cdef Buffer found
    cdef int piece
    cdef Py_ssize_t longest(self, long long node, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef int spell(self, Py_ssize_t count, bint is_word) except -1 nogil

cdef class WordPiece(LongestMatch):
    cdef long long first_node, later_node, most_units
    cdef int bare_start
    cdef int spell(self, Py_ssize_t count, bint is_word) except -1 nogil

cdef class WordLevel(LongestMatch):
    cdef int divider
    cdef bint divides_all
    cdef int spell(self, Py_ssize_t count, bint is_word) except -1 nogil
