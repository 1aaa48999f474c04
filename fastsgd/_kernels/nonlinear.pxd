# C views of the workspaces in core/polynomial.py and core/factorized.py.

from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint32_t

from fastsgd._kernels.lookahead cimport prefetch_records
from fastsgd._kernels.primitives cimport Factors, Monomials, Row, Weights
from fastsgd._kernels.views cimport Matrix, address, row_at, view_weights


cdef struct Expansion:
    Monomials plan
    # Room for two rows, so that one's weights are on their way while the other is worked on.
    int32_t* columns
    char* values
    int64_t room, free
    Row next


cdef inline Expansion view_expansion(object space, object weights) except *:
    cdef Expansion E
    E.plan.degree, E.plan.distinct = space.function.degree, space.function.interaction_only
    E.plan.n_columns, E.plan.n_buckets = space.function.n_columns, space.function.n_buckets or 0
    E.plan.shifts = <const int32_t*>address(space.shifts)
    E.plan.starts = <int32_t*>address(space.starts, True)
    E.plan.seen, E.plan.seen_size = <uint32_t*>address(space.seen, True), len(space.seen)
    E.plan.stamp, E.plan.per_bucket = 0, (UINT32_MAX // max(E.plan.n_buckets, 1) + 1) & UINT32_MAX
    E.plan.weights = address(weights)
    E.plan.record_size = 0 if weights is None else weights.strides[0]
    E.columns = <int32_t*>address(space.columns, True)
    E.values = <char*>address(space.values, True)
    E.room, E.free = space.columns.shape[1], 0
    return E


cdef inline void expand_next(Expansion* E, const Matrix* X, int64_t i) noexcept nogil:
    """Make row i's monomials `next`. The row that was `next` stays valid."""
    cdef int32_t* columns = E.columns + E.free
    cdef char* values = E.values + E.free * X.item_size
    E.next.length = X.ops.expand(row_at(X, i), E.plan, columns, values)
    E.next.columns, E.next.values, E.free = columns, values, E.room - E.free


cdef inline void prefetch_next(const Expansion* E, const Matrix* X, Weights W) noexcept nogil:
    if E.plan.shifts or W.outputs > 1:  # Hashing has asked for each record's first line.
        prefetch_records(X, W, E.next)


cdef inline Factors view_factors(object space) except *:
    cdef Factors F
    F.degree, F.distinct = space.function.degree, space.function.interaction_only
    F.count, F.scratch, F.seed = space.function.n_factors, address(space.sums, True), space.seed
    F.start = F.damping = F.floor = F.strength = 0
    return F


cdef inline Weights view_factor_weights(object array, bint writable) except *:
    cdef Weights W = view_weights(array, writable)
    W.outputs, W.stride, W.slots = W.slots, W.slots, W.outputs
    return W
