from tokenseam.constraints.form cimport Node, either_of, literal, sequence_of
from tokenseam.constraints.schema.keywords cimport KeywordReader
from tokenseam.constraints.schema.scalars cimport Numbers, is_spellable

cdef str spelled_rest(text)
cdef list spelled_numbers(numbers)
cdef Node one_of(list texts)
cdef Node listed_strings(strings)
cdef Node number_node(Numbers shape, KeywordReader reader)
