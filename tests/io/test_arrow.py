"""The ways between Arrow and NumPy that import no pandas, against those of pyarrow."""

import numpy as np
import pyarrow as pa
import pytest

from fastsgd.io._arrow import from_numpy, from_strings, to_numpy


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "float32", "float64"])
@pytest.mark.parametrize("part", [slice(None), slice(3, 29), slice(11, 11)])
@pytest.mark.parametrize("has_nulls", [False, True])
def test_numbers_and_flags(dtype, part, has_nulls):
    values, nulls = (np.arange(80) % 7).astype(dtype)[::2], (np.arange(40) % 3 == 0) & has_nulls
    array = pa.array(values, mask=nulls)
    assert from_numpy(values[part], nulls[part]).equals(array[part])
    expected = np.where(nulls, np.nan if "float" in dtype else 0, values).astype(dtype)
    np.testing.assert_array_equal(to_numpy(array[part]), expected[part], strict=True)


@pytest.mark.parametrize("strings", [[], [""], ["São Paulo", None, "", "电影"]])
def test_strings(strings):
    assert from_strings(strings).equals(pa.array(strings, pa.large_string()))
