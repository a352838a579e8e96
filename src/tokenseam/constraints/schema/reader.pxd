from tokenseam.constraints.schema.containers cimport Clause
from tokenseam.constraints.schema.keywords cimport KeywordReader
from tokenseam.constraints.schema.scalars cimport Choice
from tokenseam.constraints.schema.values cimport Term, Values, make_values

cdef class Reader(KeywordReader):
    cdef Values read(self, Term term)
    cpdef list combinators(self, Term term)
    cdef Values passing(self, Term term, keyword, Values values)
    cdef Values failing(self, Term term, keyword)
    cdef Values conditional(self, Values values, Term test, Term then, Term otherwise)
    cdef Values exactly_one(self, Values values, list branches)
