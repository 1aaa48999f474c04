from cpython.pycapsule cimport PyCapsule_New


cdef extern from "simd/primitives.h":
    void* primitives_for(int item_size)


def table(int item_size):
    return PyCapsule_New(primitives_for(item_size), NULL, NULL)
