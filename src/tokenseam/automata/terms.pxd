cimport cython

from tokenseam.automata.partitions cimport Partitions
from tokenseam.automata.tables cimport Interner
from tokenseam.native cimport I32, Int, IntVector, Long

cdef Int NOTHING, EMPTY, ANY_CHAR, ANY_TEXT, FAR
cdef Int CHARS, WORDS, SEQUENCE, EITHER, REPEAT, BOTH, COMPLEMENT, LENGTH, MULTIPLE, AHEAD, BEHIND
cdef Int NULLABLE, LIVE, DEAD, PLAIN, HAS_AHEAD, HAS_BEHIND, LOOKS, UNDYING, OPEN, CLOSED

@cython.final
cdef class Terms:
    cdef Partitions partitions
    cdef Interner table
    cdef IntVector flags
    cdef IntVector least
    cdef IntVector most
    cdef IntVector complements
    cdef IntVector letters
    cdef IntVector word_starts
    cdef IntVector stack
    cdef IntVector key
    cdef Int kind(self, Int term) noexcept
    cdef Int part(self, Int term, Int index) noexcept
    cdef Int part_count(self, Int term) noexcept
    cdef Int subterm_count(self, Int term) noexcept
    cdef Int rebuilt(self, Int term, Int mark) except? -1
    cdef Int letter(self, Int word, Int depth) noexcept
    cdef Int make(self, Int kind, Int a, Int b, Int c) except? -1
    cdef Int describe(self, Int term) except? -1
    cdef Int endurance(self, Int term) noexcept
    cdef Int chars(self, object bounds) except? -1
    cdef Int add_words(self, object texts) except? -1
    cdef Int words(self, Int first, Int stop, Int depth) except? -1
    cdef Int sequence(self, Int head, Int tail) except? -1
    cdef Int repeat(self, Int body, Int low, Int high) except? -1
    cdef Int complement(self, Int body) except? -1
    cdef Int length(self, Int body, Int low, Int high) except? -1
    cdef Int look(self, Int kind, Int body) except? -1
    cdef Int pair(self, Int kind, Int left, Int right) except? -1
    cdef Int gather(self, Int kind, Int term) except? -1
    cdef Int join(self, Int kind, Int mark) except? -1
    cdef Int merge_alternatives(self, Int mark) except? -1
    cdef Int merged(self, Int left, Int right) except? -1
    cdef Long bytes_used(self) noexcept
