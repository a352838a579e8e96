from tokenseam.constraints.schema.containers cimport Arrays, Objects, key_matches
from tokenseam.constraints.schema.scalars cimport Choice, Numbers, Strings
from tokenseam.constraints.schema.values cimport Algebra, Term, Values, make_values

cdef class KeywordReader(Algebra):
    cdef readonly object document
    cdef readonly dict not_enforced
    cdef bint is_lenient
    cdef int refusals, aliases
    cpdef str locate(self, schema)
    cpdef Term term(self, schema, scope)
    cdef Term target(self, reference, scope)
    cdef Term child(self, Term parent, keyword, schema, key=*)
    cpdef Term optional_child(self, Term parent, keyword)
    cpdef list children(self, Term parent, keyword)
    cpdef mapping(self, schema, keyword)
    cdef dict names(self, schema, keyword, found)
    cdef number(self, schema, keyword)
    cdef long long count(self, schema, keyword, long long unstated) except -2
    cdef Values typed(self, Term term)
    cdef int kinds(self, schema) except -1
    cdef Numbers numbers(self, schema, bint is_integer)
    cdef list bounds(self, schema, inclusive, exclusive, side)
    cdef Strings strings(self, Term term)
    cdef Arrays arrays(self, Term term)
    cdef Objects objects(self, Term term)
    cdef Values listed(self, Term term, keyword)
