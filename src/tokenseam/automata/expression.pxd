cimport cython

@cython.final
cdef class Expression:
    cdef readonly object operator
    cdef readonly tuple parts
    cdef readonly tuple chars
    cdef readonly tuple words
    cdef readonly object low
    cdef readonly object high
    cdef readonly object lazy
