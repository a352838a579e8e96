cpdef tuple span(int first, int last)
cpdef tuple from_ranges(object ranges)
cpdef bint contains(tuple members, int code) except? -1
cpdef tuple union_of(object sets)
cpdef tuple intersection(tuple first, tuple second)
cpdef tuple difference(tuple first, tuple second)
cpdef tuple symmetric_difference(tuple first, tuple second)
cpdef tuple complement(tuple members)
cpdef object size(tuple members)
