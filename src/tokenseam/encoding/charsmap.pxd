cimport cython

from tokenseam.encoding.buffers cimport Buffer
from tokenseam.encoding.stage cimport Job, Rewriter, Text, from_utf8, to_utf8
from tokenseam.encoding.trie cimport Trie
from tokenseam.native cimport I32, U8, U32, u8, u32

cdef int _PLAIN, _STOPS, _KEPT_SPACE
cdef unsigned int _LABEL
cdef int _CONTROL, _EXTEND, _LINKER, _JOINER, _SPACING, _PREPEND, _PICTURE, _CONSONANT
cdef int _LEADING, _VOWEL, _TRAILING, _OPEN_SYLLABLE, _CLOSED_SYLLABLE, _FLAG, _NON_JOINER

cdef class Charsmap(Rewriter):
    cdef tuple owners
    cdef U32 units
    cdef U8 values
    cdef Py_ssize_t unit_count, value_count, root, value
    cdef Buffer notes, scratch, replacement, goes_on
    cdef bint is_leaf
    cdef Py_ssize_t _below(self, Py_ssize_t place) noexcept nogil
    cdef Py_ssize_t _step(self, Py_ssize_t node, int char) noexcept nogil
    cdef bint starts_protected(self, int char) noexcept nogil
    @cython.locals(stops=bint, note=int)
    cdef int _note(self, int char) noexcept nogil
    cdef Py_ssize_t skip(self, I32 chars, Py_ssize_t at, Py_ssize_t stop) noexcept nogil
    cdef Py_ssize_t match(self, I32 chars, Py_ssize_t start, Py_ssize_t stop, bint is_shortest) noexcept nogil
    cdef int replace(self, Text out, Text text, Py_ssize_t start, Py_ssize_t stop) except -1 nogil

cdef class GraphemeCharsmap(Charsmap):
    cdef object owner
    cdef U8 classes
    cdef int rewrite(self, Text text, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef Py_ssize_t _short_grapheme(self, I32 chars, Py_ssize_t start, Py_ssize_t at, Py_ssize_t stop) noexcept nogil
    @cython.locals(has_linker=bint)
    cdef bint _is_joined(self, I32 chars, Py_ssize_t start, Py_ssize_t at) noexcept nogil

cdef class SentencePieceCharsmap(Charsmap):
    cdef Trie protected
    cdef bint is_llama_cpp, collapses, adds_prefix, adds_suffix, maps, ends_in_space, has_deleted
    cdef int space
    cdef Text mapped
    cdef Buffer found
    cdef bint starts_protected(self, int char) noexcept nogil
    @cython.locals(continues=bint, is_empty=bint, is_blank=int, size=Py_ssize_t)
    cdef int rewrite(self, Text text, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef int _add_space(self, Text text, Py_ssize_t at) except -1 nogil
    cdef int _map(self, Text text, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef void _keep_inner_spaces(self, Py_ssize_t first) noexcept nogil
    @cython.locals(after_space=int, is_blank=int, is_space=int, is_kept=int)
    cdef int _respace(self, Text text, Py_ssize_t start, Py_ssize_t stop, bint continues) except -1 nogil
