import pytest

from fastsgd._kernels import simd


@pytest.fixture(params=simd.supported_levels())
def isa(request):
    """Runs a test on every instruction set that this processor has."""
    chosen = simd.level
    simd.select(request.param)
    yield request.param
    simd.select(chosen)
