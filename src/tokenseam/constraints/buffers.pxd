from tokenseam.native cimport U32, Int, u32

cdef U32 _bits

cpdef object mask_view(object out, Int words, Int rows=*)
cdef Int apply_words(U32 logits, U32 mask, Int width) noexcept
cpdef apply_masks(object logits, object masks)
