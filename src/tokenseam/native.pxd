ctypedef int Int
ctypedef long long Long
ctypedef unsigned long long Bits
ctypedef unsigned char* U8
ctypedef unsigned short* U16
ctypedef int* I32
ctypedef unsigned int* U32
ctypedef long long* I64
ctypedef unsigned long long* U64
ctypedef float* F32
ctypedef double* F64

cimport cython

cdef U8 u8(object buffer) except? NULL
cdef U16 u16(object buffer) except? NULL
cdef I32 i32(object buffer) except? NULL
cdef U32 u32(object buffer) except? NULL
cdef I64 i64(object buffer) except? NULL
cdef U64 u64(object buffer) except? NULL
cdef F32 f32(object buffer) except? NULL
cdef F64 f64(object buffer) except? NULL

@cython.final
cdef class IntVector:
    cdef I32 data
    cdef U64 wide
    cdef public Py_ssize_t size
    cdef readonly Py_ssize_t capacity
    cdef bytearray storage
    cdef int reserve(self, Py_ssize_t capacity) except -1
    cdef int push(self, int value) except -1
    cdef Py_ssize_t grow(self, Py_ssize_t count, int value) except -1
    cdef int extend(self, I32 source, Py_ssize_t start, Py_ssize_t stop) except -1
    cpdef list to_list(self)
