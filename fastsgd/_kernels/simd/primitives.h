// Fills the tables. Each instruction set's module includes this under its own compiler flags.
#pragma once
#include "factors.h"
#include "monomials.h"
#include "gram.h"
#include "rules.h"
#include "sparse_dot.h"
#include "stored.h"
#include "wide.h"

namespace {

template <class T>
const Primitives TABLE = {gram::TABLE<T>,   WIDE<T>,
                          scan<T>,        sort<T>,           squares<T>,        nonzeros<T>,
                          dot<T>, scaled_update<T>, adaptive_scores<T>, adaptive_update<T>,
                          expand<T>, factor_dot<T>, factor_scores<T>, factor_update<T>,
                          sparse_dot<T>};

void* primitives_for(int item_size) {
    return (void*)(item_size == 4 ? &TABLE<float> : &TABLE<double>);
}

}  // namespace
