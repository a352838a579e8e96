cimport cython

from tokenseam.encoding.buffers cimport Buffer, prefetch
from tokenseam.native cimport I32, U8, U64, i32, u8

ctypedef unsigned long long Word

cdef Word _NONE, _MIX_0, _MIX_1, _HASHED
cdef Py_ssize_t _BATCH

cdef class Table:
    cdef Buffer buckets
    cdef Py_ssize_t count
    cdef void make_keys(self, U8 octets, I32 asks, Py_ssize_t count, U64 keys) noexcept nogil
    cdef bint is_same(self, int piece, U8 octets, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    @cython.locals(place=Py_ssize_t, bucket=Py_ssize_t, found=Word, is_moved=Word)
    cdef void find_all(self, U8 octets, I32 asks, Py_ssize_t count, U64 keys) noexcept nogil
    @cython.locals(place=Py_ssize_t, bucket=Py_ssize_t, is_new=bint)
    cdef int add_all(self, U8 octets, I32 asks, U64 values, Py_ssize_t count, U64 keys, bint first_wins) except -1 nogil

cdef class Pairs(Table):
    cdef readonly int watched
    cdef void make_keys(self, U8 octets, I32 asks, Py_ssize_t count, U64 keys) noexcept nogil

cdef class Lexicon(Table):
    cdef tuple owners
    cdef U8 data
    cdef I32 offsets
    cdef Buffer masks
    @cython.locals(mixed=Word)
    cdef void make_keys(self, U8 octets, I32 asks, Py_ssize_t count, U64 keys) noexcept nogil
    cdef bint is_same(self, int piece, U8 octets, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    cdef int find(self, U8 octets, Py_ssize_t start, Py_ssize_t stop, Buffer ask, Buffer key) noexcept nogil

cdef void _expect(U64 words, Py_ssize_t at) noexcept nogil
cdef void _set_key(U64 keys, Py_ssize_t at, Word first, Word second, U64 buckets, Py_ssize_t count) noexcept nogil
cdef Py_ssize_t _place(U64 buckets, Py_ssize_t bucket, Word first, Word second) noexcept nogil
cdef Word _joined(Word high, Word low) noexcept nogil
cdef Word _eight(U8 octets, Py_ssize_t at) noexcept nogil
cdef Word _score_rank(Word bits) noexcept nogil
