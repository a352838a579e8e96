from tokenseam.constraints.schema.values cimport Algebra, Shape

cpdef bint is_spellable(text) except -1
cpdef any_of(texts)
cdef long long tighter(long long first, long long second) noexcept

cdef class Choice(Shape):
    cdef readonly dict items
    cpdef Shape meet(self, other, Algebra algebra)
    cpdef bint excludes(self, other, Algebra algebra) except -1
    cpdef list complement(self)

cdef class Strings(Shape):
    cdef readonly object expression
    cdef readonly long long low, high
    cpdef Shape meet(self, other, Algebra algebra)
    cpdef list complement(self)

cdef class Numbers(Shape):
    cdef readonly object low, high, step, source
    cdef readonly tuple avoided
    cdef readonly bint is_integer
    cpdef Shape meet(self, other, Algebra algebra)
    cpdef list complement(self)
