from tokenseam.native cimport U16, U32, U64, Bits, Int, u16, u32, u64

ctypedef Py_ssize_t Size

ctypedef fused Floats:
    U16
    U32
    U64

cdef U32 _bits
cdef U32 _places

cdef list mask_rows(
    object values, object shape, Size row_step, Size step, object masks, Bits minus_infinity, bint check
)
