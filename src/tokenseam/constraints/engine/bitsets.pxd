from libc.string cimport memcpy

from tokenseam.native cimport I32, U32, Bits, Int

cdef Int copy_words(U32 target, U32 source, Int count) noexcept
cdef Int clear_words(U32 target, Int start, Int stop) noexcept
cdef Int add_words(U32 target, U32 source, Int count) noexcept
cdef Int remove_words(U32 target, U32 source, Int count) noexcept
cdef Int add_common_words(U32 target, U32 left, U32 right, Int count) noexcept
cdef Int copy_common_words(U32 target, U32 left, U32 right, Int count) noexcept
cdef Int add_token(U32 target, Int token) noexcept
cdef Int add_tokens(U32 target, I32 tokens, Int start, Int stop) noexcept
cdef Int remove_tokens(U32 target, I32 tokens, Int count) noexcept
cdef bint has_token(U32 words, Int token) noexcept
cdef Bits bit(Int index) noexcept
