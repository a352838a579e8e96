from tokenseam.constraints.masking cimport Size, mask_rows
from tokenseam.native cimport Int

cpdef object mask_view(object out, Int words, Int rows=*)
cpdef tuple logits_shape(object logits)
cpdef apply_masks(object logits, object masks)
cpdef list mask_logits(object logits, object view, bint check)
