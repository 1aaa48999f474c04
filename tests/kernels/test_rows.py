"""The kernels that look at the structure of rows."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastsgd._kernels.rows import distinct


@pytest.mark.parametrize("count", [0, 1, 50, 5000])
@pytest.mark.parametrize("n_columns", [1, 63, 64, 65, 1000])
def test_distinct_columns(n_columns, count):
    columns = np.random.default_rng(0).integers(n_columns, size=count, dtype=np.int32)
    assert_array_equal(distinct(columns, n_columns), np.unique(columns))
