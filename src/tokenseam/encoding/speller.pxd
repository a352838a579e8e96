cimport cython

from tokenseam.encoding.buffers cimport Buffer
from tokenseam.encoding.cache cimport Cache
from tokenseam.encoding.seams cimport Seams
from tokenseam.encoding.stage cimport Job, Stage, Text, to_utf8
from tokenseam.native cimport I32, U8, i32, u8

cdef Py_ssize_t _BLOCK
cdef int _OPENS, _CLOSES

cdef class Speller(Stage):
    cdef object habits
    cdef U8 guards
    cdef I32 byte_ids, chars
    cdef Seams seams
    cdef Cache cache
    cdef Buffer ids, bounds, items, runs, octets, places, units, scratch
    cdef bint is_bytewise, fuses_unknown, has_met_unknown, marks_word_starts, may_cut, goes_by_words, splits_punctuation
    cdef int unk_id, unknown, banned
    cdef Py_ssize_t doubts, lost, start, word_first
    cdef public double score
    cdef int spell(self, Py_ssize_t count, bint is_word) except -1 nogil
    @cython.locals(resumes=bint)
    cdef int run(self, Text text, Buffer spans) except -1 nogil
    @cython.locals(is_rare=bint, least=int, longest=int, size=Py_ssize_t)
    cdef int _add_words(self, I32 spans, Py_ssize_t at, Py_ssize_t stop) except -1 nogil
    @cython.locals(flags=int)
    cdef int _add_atoms(self, Py_ssize_t start, Py_ssize_t stop, int opens, bint is_whole) except -1 nogil
    cdef int _spell_block(self) except -1 nogil
    cdef int learn(self, I32 fresh, Py_ssize_t count) except -1 nogil
    cdef int learn_one(self, Py_ssize_t item) except -1 nogil
    cdef int write_atoms(self, Py_ssize_t at, Py_ssize_t stop) except -1 nogil
    cdef int _write(self, Py_ssize_t at, Py_ssize_t stop) except -1 nogil
    cdef int spell_item(self, Py_ssize_t item) except -1 nogil
    cdef int _attempt(self, Py_ssize_t start, Py_ssize_t stop, bint is_word) except -1 nogil
    cdef Py_ssize_t _load(self, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef int widen(self, Py_ssize_t count) except -1 nogil
    cdef Py_ssize_t _place(self, Py_ssize_t unit) noexcept nogil
    cdef int _append(self, int token, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef int emit(self, int token, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef bint has_byte_ids(self, U8 octets, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    cdef int emit_fallback(self, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef int emit_unknown(self, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef int lose(self, Py_ssize_t unit) noexcept nogil
    cdef int _settle(self, Py_ssize_t first) noexcept nogil
