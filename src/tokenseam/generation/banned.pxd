cimport cython

from tokenseam.decoding.decoder cimport Decoder
from tokenseam.decoding.stops cimport StopAutomaton
from tokenseam.native cimport U8, u8

@cython.final
cdef class BannedPhrases:
    cdef Decoder decoder
    cdef StopAutomaton automaton
    cdef dict known
    cdef int walk(self, int state, bytes hidden, Py_ssize_t token, bint near) except -2
