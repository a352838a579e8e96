cimport cython

@cython.locals(state=Py_ssize_t, spare=Py_ssize_t, kind=Py_ssize_t, fresh=Py_ssize_t, step=Py_ssize_t, accepted=bint)
cdef tuple _onward(object steps, object accepts, Py_ssize_t width)
@cython.locals(start=Py_ssize_t, stop=Py_ssize_t)
cdef tuple _partition(object sets)
