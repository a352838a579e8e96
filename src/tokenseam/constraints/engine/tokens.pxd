cimport cython

from tokenseam.constraints.engine.bitsets cimport (
    add_token, add_words, bit, copy_words, remove_words,
)
from tokenseam.native cimport I32, U8, U32, Bits, Int, IntVector, i32, u8, u32

cdef Int ILL_FORMED, PARTIAL, MAX_COUNTED
cdef Bits WHOLE_WIDE_CODES

cdef Int ascii_code(Int byte) noexcept

@cython.final
cdef class TextTokens:
    cdef readonly object vocabulary
    cdef readonly Int size
    cdef readonly Int words
    cdef readonly Int longest
    cdef U8 data
    cdef I32 offsets
    cdef U8 codes
    cdef U8 is_text
    cdef bytearray code_storage
    cdef bytearray text_storage
    cdef IntVector ids
    cdef IntVector wide_chars
    cdef IntVector wide_codes
    cdef Int string_reach
    cdef IntVector weights
    cdef IntVector before_quote
    cdef list containing
    cdef list at_most
    cdef bytearray everything
    cdef bytearray spaced
    cdef bytearray spaced_within
    cdef readonly set whole_chars
    cdef readonly set lone_chars
    cdef readonly set lone_bytes
    cdef readonly set stray_bytes
    cdef Int classify(self, Int token, U8 groups) except? -1
    cdef Int make_sets(self, IntVector lengths) except? -1
    cdef Int weight(self, Bits low, Bits high) noexcept
    cdef bytearray made_of(self, Bits low, Bits high, bint after_space)
