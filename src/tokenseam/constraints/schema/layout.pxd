cimport cython

from tokenseam.constraints.form cimport Node, either_of, sequence_of

@cython.final
cdef class Brackets:
    cdef readonly Node start, empty, lead, close
    cdef Node around(self, Node entries, bint may_be_empty)

@cython.final
cdef class Layout:
    cdef readonly Brackets array, record
    cdef readonly Node trail, comma, next_key, colon, any_value, any_array, any_object
    cdef readonly Layout inner
