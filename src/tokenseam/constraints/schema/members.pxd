cimport cython

from tokenseam.constraints.form cimport Node, either_of, literal, repeat, sequence_of
from tokenseam.constraints.schema.containers cimport Clause, Objects, key_matches
from tokenseam.constraints.schema.keywords cimport KeywordReader
from tokenseam.constraints.schema.layout cimport Layout
from tokenseam.constraints.schema.leaves cimport spelled_rest
from tokenseam.constraints.schema.scalars cimport any_of
from tokenseam.constraints.schema.values cimport Term

cdef class NodeSource:
    cdef readonly KeywordReader reader
    cdef Node node(self, Term term, Layout layout, bint is_shared)
    cpdef Node entry(self, Term term, Layout layout, bint is_shared)

@cython.final
cdef class Members:
    cdef NodeSource source
    cdef KeywordReader reader
    cdef Objects shape
    cdef Layout layout
    cdef bint is_shared, may_be_empty
    cdef list names, strays, others
    cdef long long low, high
    cdef Node other, loop, first
    cdef dict endings
    cdef gather_names(self)
    cdef list regions(self)
    cdef gather_others(self)
    cdef Node other_key(self, region)
    cdef Node member(self, Node key, Term term)
    cdef Node tail(self, Node keys, bint may_close, bint is_free)
    cdef begin(self, Node keys, Node tail)
    cdef walk(self)
    cdef Node ending(self, unmet, long long count)
