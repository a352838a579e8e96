cimport cython

from tokenseam.native cimport I32, I64, U8, i32, i64, u8

cdef list as_id_list(object ids)
cdef Py_ssize_t unfinished_length(U8 data, Py_ssize_t size) except -1
cdef str text_of(U8 data, Py_ssize_t start, Py_ssize_t end)

cdef class Decoder:
    cdef readonly object vocabulary
    cdef Py_ssize_t size
    cdef bint dummy_space
    cdef bytes padded
    cdef U8 data
    cdef I32 offsets
    cdef U8 kinds
    cdef list texts
    cdef bytearray signature_buffer
    cdef I32 signatures
    cdef Py_ssize_t position(self, object token_id) except -2
    cdef Py_ssize_t checked(self, object token_id) except -1
    cdef object joined(self, object given, bint skip_special, bint as_text)
    cpdef bytes unfinished_tail(self, list ids)
