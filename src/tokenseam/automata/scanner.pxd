from tokenseam.automata cimport charsets

ctypedef Py_UCS4 Char

cdef class Scanner:
    cdef Py_ssize_t steps_left
    cdef str pattern
    cdef Py_ssize_t size
    cdef Py_ssize_t at
    cdef object dialect
    cdef bint is_python
    cdef bint is_ecma
    cdef bint is_oniguruma
    cdef bint is_rust
    cdef bint splits
    cdef int flags
    cdef int depth

    cdef object error(self, str problem, Py_ssize_t at)
    cdef int deepen(self, Py_ssize_t at) except -1
    cdef int spend(self, Py_ssize_t steps) except -1
    cdef Char peek(self, Py_ssize_t offset=*) noexcept
    cdef bint take(self, Char wanted) noexcept
    cdef str until(self, str closer, str what)
    cdef tuple folded(self, tuple members)
    cdef tuple shorthand(self, str letter, bint bracketed)
    cdef object escaped_set(self, bint bracketed)
    cdef int one_char(self, bint bracketed) except -1
    cdef tuple bracketed(self)
    cdef tuple _property(self, bint bracketed)
    cdef int _number(self, int base, Py_ssize_t fewest, Py_ssize_t most) except -2
    cdef int _coded_char(self, Char letter, Py_ssize_t start) except -2
    cdef int _named_char(self, Py_ssize_t start) except -1
    cdef int _digit_escape(self, bint bracketed, Py_ssize_t start) except -1
    cdef tuple _operand(self, Py_ssize_t start, bint is_first)
    cdef bint _at_operator(self) noexcept
    cdef object _member_set(self)
    cdef int _member_char(self, Py_ssize_t start) except -1
