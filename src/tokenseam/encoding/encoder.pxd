cimport cython

from tokenseam.encoding.worker cimport Worker

cdef int _CONTROL, _FRAMED

@cython.final
cdef class Encoder:
    cdef readonly object plan
    cdef readonly list numbers
    cdef list idle
    cdef Worker _take(self)
    cdef int _give_back(self, Worker worker) except -1
    cpdef list encode(self, object text, bint add_special, bint parse_special, object errors)
