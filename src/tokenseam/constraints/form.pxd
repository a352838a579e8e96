cimport cython

@cython.final
cdef class Node:
    cdef readonly int kind
    cdef readonly tuple parts
    cdef readonly object value
    cdef readonly long long low
    cdef readonly long long high

cpdef Node literal(str text)
cpdef Node lexeme(object expression)
cpdef Node string_rest(object expression)
cpdef Node sequence_of(tuple[Node, ...] parts)
cpdef Node either_of(tuple[Node, ...] parts)
cpdef Node repeat(Node body, long long low=*, long long high=*)
cpdef Node optional(Node body)
cpdef Node rule(str name=*)
