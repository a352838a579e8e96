from tokenseam.constraints.form cimport Node, either_of, repeat, sequence_of
from tokenseam.constraints.schema.containers cimport Arrays, Objects
from tokenseam.constraints.schema.layout cimport Layout
from tokenseam.constraints.schema.leaves cimport listed_strings, number_node, one_of, spelled_numbers
from tokenseam.constraints.schema.members cimport Members, NodeSource
from tokenseam.constraints.schema.scalars cimport Choice, Numbers, Strings
from tokenseam.constraints.schema.values cimport Shape, Term, Values

cdef class Writer(NodeSource):
    cdef dict nodes
    cdef list waiting
    cdef int nesting
    cdef Node node(self, Term term, Layout layout, bint is_shared)
    cdef Node whole(self, int kinds, Layout layout)
    cdef Node body(self, Values values, Layout layout)
    cdef Node objects(self, list shapes, Layout layout)
    cdef Node arrays(self, list shapes, Layout layout)
    cpdef Node items(self, Arrays shape, Layout layout, long long start, bint is_shared)
