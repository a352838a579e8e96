cimport cython

from tokenseam.native cimport I32, i32

@cython.final
cdef class Members:
    cdef object owner
    cdef I32 bounds
    cdef Py_ssize_t count
    @cython.locals(low=Py_ssize_t, count=Py_ssize_t)
    cpdef bint has(self, int code) noexcept
    cpdef str replace(self, str text, str template)
