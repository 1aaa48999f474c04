# The primitives of the instruction set in use, for kernels that are given no rows to ask.

from cpython.pycapsule cimport PyCapsule_GetPointer

from fastsgd._kernels.primitives cimport Primitives


cdef inline const Primitives* primitives_for(int item_size) except NULL:
    from fastsgd._kernels.simd import tables
    return <const Primitives*>PyCapsule_GetPointer(tables[item_size], NULL)
