import os
import signal

import numpy as np
import pytest

from fastsgd._kernels import simd
from fastsgd.core import arrays

# A shell starts background jobs with Ctrl-C ignored. Tests of it, and their children, would hang.
signal.signal(signal.SIGINT, signal.default_int_handler)

if os.environ.get("FASTSGD_SANITIZE"):
    # The padding that aligns an array would hide small overruns from AddressSanitizer.
    arrays._aligned = lambda allocate, shape, dtype: allocate(shape, dtype)


@pytest.fixture(autouse=True)
def _seeded():
    """A model without a random_state draws from this, and a test must not pass by luck."""
    np.random.seed(0)  # noqa: NPY002


@pytest.fixture(params=simd.supported_levels())
def isa(request):
    """Runs a test on every instruction set that this processor has."""
    chosen = simd.level
    simd.select(request.param)
    yield request.param
    simd.select(chosen)
