from tokenseam.constraints.schema.scalars cimport tighter
from tokenseam.constraints.schema.values cimport Algebra, Shape, Term

cdef class Arrays(Shape):
    cdef readonly tuple prefix, tallies
    cdef readonly Term rest
    cdef readonly long long low, high
    cdef readonly object distinct, repeated
    cpdef Term item(self, long long index)
    cpdef Shape meet(self, other, Algebra algebra)
    cpdef bint excludes(self, other, Algebra algebra) except -1
    cpdef list complement(self)

cdef class Clause:
    cdef tuple missing, witnesses, strays

cdef bint key_matches(expression, key) except -1

cdef class Objects(Shape):
    cdef dict properties, required
    cdef tuple rules, clauses
    cdef long long low, high
    cdef object source
    cdef Term value(self, key, Algebra algebra)
    cdef bint may_meet(self, Clause clause, Algebra algebra) except -1
    cdef list as_clauses(self, int limit)
    cpdef Shape meet(self, other, Algebra algebra)
    cpdef bint excludes(self, other, Algebra algebra) except -1
    cpdef Shape merge(self, other, int limit)
    cpdef list complement(self)
