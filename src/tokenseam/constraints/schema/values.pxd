cimport cython

cdef class Algebra

cdef class Shape:
    cdef readonly int kind
    cpdef Shape meet(self, other, Algebra algebra)
    cpdef bint excludes(self, other, Algebra algebra) except -1
    cpdef Shape merge(self, other, int limit)
    cpdef list complement(self)

@cython.final
cdef class Values:
    cdef readonly int whole
    cdef readonly tuple shapes

cpdef Values make_values(int whole, list shapes)

@cython.final
cdef class Term:
    cdef readonly object schema, scope
    cdef readonly int keywords
    cdef bint is_negative, is_busy, is_shared
    cdef tuple factors
    cdef Term opposite
    cdef Values values
    cpdef Term negation(self)
    cdef tuple atoms(self)

cdef class Algebra:
    cdef dict conjunctions
    cdef long long steps
    cdef int depth, probes
    cdef object current
    cdef Values read(self, Term term)
    cpdef str locate(self, schema)
    cpdef spend(self, long long steps)
    cpdef Values evaluate(self, Term term)
    cpdef Term conjoin(self, Term first, Term second)
    cdef Values meet(self, Values first, Values second)
    cdef Values join(self, list sets)
    cdef Values unite(self, list sets, int limit)
    cpdef Values complement(self, Values values)
    cdef bint misses(self, Shape shape, Values values) except -1
    cdef bint are_apart(self, Values first, Values second) except -1
    cdef bint are_disjoint(self, Term first, Term second) except -1
    cdef Values without(self, Values values, Term term)
    cpdef list split(self, Term term, list tests)
