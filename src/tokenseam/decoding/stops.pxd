cimport cython

from tokenseam.native cimport I32, I64, U8, i32, i64, u8

cdef int signature(str text) except -1

@cython.final
cdef class StopAutomaton:
    cdef list buffers
    cdef int starts
    cdef U8 may_start
    cdef I64 keys
    cdef I32 targets
    cdef int shift
    cdef Py_ssize_t last_slot
    cdef I32 depth
    cdef I32 fallback
    cdef I32 longest
    cdef I32 held
    cdef list owners
    cdef frozenset stops
    cdef I32 table(self, Py_ssize_t size) except? NULL
    cdef Py_ssize_t slot(self, long long key) noexcept
    cdef int step(self, int state, int code) noexcept

cpdef StopAutomaton automaton_for(object stop)
