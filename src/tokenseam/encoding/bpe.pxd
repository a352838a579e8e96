cimport cython

from tokenseam.encoding.buffers cimport Buffer
from tokenseam.encoding.lockstep cimport MOST_SYMBOLS, Lockstep
from tokenseam.encoding.merging cimport Merger
from tokenseam.encoding.speller cimport Speller
from tokenseam.encoding.stage cimport Job, to_utf8
from tokenseam.encoding.table cimport Lexicon, Pairs
from tokenseam.native cimport I32, U8, i32, u8

cdef class BPE(Speller):
    cdef object tables
    cdef Lexicon lexicon
    cdef Merger merger
    cdef Lockstep lockstep
    cdef Buffer key, asks, keys, learners, char_ids
    cdef I32 single_bytes
    cdef U8 prefix, suffix, unused
    cdef Py_ssize_t prefix_size, suffix_size
    cdef bint starts_from_bytes, takes_whole_words, falls_back_first, fuses_first, is_plain, is_regular
    cdef int unknown_symbol
    @cython.locals(low=Py_ssize_t, size=Py_ssize_t, others=Py_ssize_t)
    cdef int learn(self, I32 fresh, Py_ssize_t count) except -1 nogil
    @cython.locals(total=Py_ssize_t, size=Py_ssize_t, start=Py_ssize_t, stop=Py_ssize_t, wide=int)
    cdef int _load_all(self, I32 fresh, Py_ssize_t count) except -1 nogil
    @cython.locals(width=Py_ssize_t)
    cdef Py_ssize_t _lay_out(self, Py_ssize_t item, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t low) noexcept nogil
    cdef int _keep_merged(self, Py_ssize_t item, Py_ssize_t at) except -1 nogil
    cdef int _find(self, U8 octets, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    cdef int spell(self, Py_ssize_t count, bint is_word) except -1 nogil
    cdef int _allowed(self, int token) noexcept nogil
    cdef int _add_symbol(self, int token, Py_ssize_t start) except -1 nogil
    cdef int _find_symbols(self, Py_ssize_t count) except -1 nogil
    cdef Py_ssize_t _affix(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t count) except -1 nogil
    cdef Py_ssize_t _add_to_key(self, Py_ssize_t size, U8 octets, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    cdef int _emit_symbol(self, int token, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
