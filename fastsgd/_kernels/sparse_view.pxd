from libc.stdint cimport int32_t

from fastsgd._kernels.primitives cimport SparseWeights
from fastsgd._kernels.views cimport address


cdef inline SparseWeights view_sparse_weights(object weights) except *:
    cdef SparseWeights view
    offsets = weights.offsets
    view.offsets, view.offset_size = address(offsets), offsets.itemsize
    view.outputs = <const int32_t*>address(weights.outputs)
    view.values, view.n_outputs = address(weights.values), weights.n_outputs
    return view
