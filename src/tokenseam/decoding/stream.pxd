cimport cython

from tokenseam.decoding.stops cimport StopAutomaton, automaton_for, signature
from tokenseam.decoding.decoder cimport Decoder, as_id_list, text_of, unfinished_length
from tokenseam.native cimport I32, U8, u8

@cython.final
cdef class Stream:
    cdef Decoder decoder
    cdef list texts
    cdef I32 signatures
    cdef StopAutomaton stops
    cdef bint include_stop, skip_special, ignore_eos
    cdef Py_ssize_t min_tokens
    cdef object accept_stop
    cdef Py_ssize_t fast_ids
    cdef int state
    cdef bint drop_space, ended
    cdef bytearray buffer
    cdef U8 pending
    cdef Py_ssize_t pending_size
    cdef Py_ssize_t overlap
    cdef readonly Py_ssize_t characters
    cdef list sent
    cdef readonly Py_ssize_t tokens
    cdef readonly object stopped
    cdef readonly list events
    cdef int reserve(self, Py_ssize_t size) except -1
    cdef int choose_path(self) except -1
    cdef str take(self, object token_id)
    cdef str take_slowly(self, object token_id)
    cdef str take_special(self, Py_ssize_t at)
    cdef str take_bytes(self, Py_ssize_t at)
    cdef str scan(self, str text)
    cdef str front(self, str text, Py_ssize_t count)
    cdef str try_stops(self, str text, Py_ssize_t end, int state)
    cdef str close(self, object reason, str spelling)
    cdef bint accepts(self, str text) except -1
    cpdef Stream fork(self)
