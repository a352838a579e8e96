cimport cython

from tokenseam.constraints.buffers cimport logits_shape, mask_logits
from tokenseam.constraints.engine.bitsets cimport add_token, clear_words
from tokenseam.constraints.matcher cimport Matcher
from tokenseam.native cimport U32, Int, u32

@cython.final
cdef class Cursor:
    cdef readonly Matcher matcher
    cdef readonly Py_ssize_t astray
    cdef readonly object refused


@cython.final
cdef class Masker:
    cdef readonly object masks
    cdef list rows
    cdef object ends
    cdef Int width
    cpdef reserve(self, object logits)
    cpdef fill(self, Py_ssize_t row, Cursor cursor)
