cimport cython
from libc.string cimport memcpy

from tokenseam.encoding.buffers cimport Buffer, prefetch
from tokenseam.native cimport I32, U16, U64

ctypedef unsigned long long Word

cdef Py_ssize_t _SHORT, _PACKED, _LONG, _WIDE, _FIRST_BITS, _MOST_BITS, _MOST_ARENA, _BATCH
cdef Word _LOW_BYTES, _NOT_ASCII, _HASHED, _NO_LEVEL, _IDS, _WORD, _MIX_0, _MIX_1, _MIX_2

@cython.final
cdef class Cache:
    cdef Buffer narrow, padding, arena, table, keys, values, slots, longer, fresh
    cdef I32 chars
    cdef bint has_wide, is_latin
    cdef Py_ssize_t shift, credit, unfilled
    cdef int _start(self, Py_ssize_t bits) except -1
    @cython.locals(slot=Py_ssize_t, second=Word, at=Py_ssize_t, bits=Py_ssize_t)
    cdef int _make_room(self) except -1
    cdef int read(self, I32 chars, Py_ssize_t count) except -1 nogil
    @cython.locals(slot=Py_ssize_t, is_clogged=bint)
    cdef int look(self, I32 items, Py_ssize_t count) except -1 nogil
    @cython.locals(slot=Py_ssize_t, start=Py_ssize_t, length=Py_ssize_t, level=Word, count=Py_ssize_t)
    cdef Py_ssize_t _make_keys(self, I32 items, Py_ssize_t low, Py_ssize_t size) noexcept nogil
    @cython.locals(start=Py_ssize_t, length=Py_ssize_t, level=Word)
    cdef void _make_long_key(self, I32 items, Py_ssize_t item, Py_ssize_t key) noexcept nogil
    @cython.locals(home=Py_ssize_t, slot=Py_ssize_t, probe=Py_ssize_t, start=Py_ssize_t, stop=Py_ssize_t, level=Word, is_hashed=bint)
    cdef Py_ssize_t _find(self, I32 items, Py_ssize_t item, Py_ssize_t key) except -1 nogil
    cdef inline bint _has_wide(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    @cython.locals(seen=Word)
    cdef inline bint _pack(self, Py_ssize_t start, Py_ssize_t length, Word level, Py_ssize_t key) noexcept nogil
    cdef inline void _aim(self, Word mixed, Word level, Py_ssize_t key) noexcept nogil
    cdef inline void _hash(self, Py_ssize_t start, Py_ssize_t stop, Word level, Py_ssize_t key) noexcept nogil
    cdef inline bint _is_kept(self, Py_ssize_t place, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    @cython.locals(count=Py_ssize_t, place=Py_ssize_t, size=Py_ssize_t)
    cdef Py_ssize_t recall(self, Py_ssize_t at, Py_ssize_t stop, Buffer ids) except -1 nogil
    cdef inline Word _value(self, Py_ssize_t item) noexcept nogil
    cdef int single(self, Py_ssize_t item) noexcept nogil
    @cython.locals(value=Word, count=Word, first=Word, second=Word, third=Word)
    cdef int fill(self, Py_ssize_t item, I32 ids, Py_ssize_t start, Py_ssize_t stop) except -1 nogil
    cdef int _keep(self, I32 values, Py_ssize_t start, Py_ssize_t stop) except -1 nogil

cdef Word _mixed(Word first, Word second, Word third, Word level) noexcept nogil
cdef Word _four(U16 units, Py_ssize_t at) noexcept nogil
cdef void _expect(I32 ints, Py_ssize_t at) noexcept nogil
cdef void _copy_sixteen(I32 out, Py_ssize_t to, I32 source, Py_ssize_t start) noexcept nogil
