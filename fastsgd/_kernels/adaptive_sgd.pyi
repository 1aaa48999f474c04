from collections.abc import Mapping
from typing import TypeAlias

from numpy import ndarray

_Struct: TypeAlias = dict[str, float]

def factor_strength(problem: Mapping[str, object], seen: _Struct) -> float: ...
def mean_norms(records: ndarray, mean_count: float) -> tuple[float, float]: ...
def step_units(
    problem: Mapping[str, object], rule: _Struct, seen: _Struct
) -> tuple[float, float, float]: ...
def run(
    rows: object,
    targets: object,
    order: ndarray,
    weights: ndarray,
    intercepts: ndarray,
    scratch: ndarray,
    problem: Mapping[str, object],
    rule: Mapping[str, float],
    clock: _Struct,
    watch: dict[str, _Struct],
    seen: _Struct,
    tally: _Struct,
    expansion: object = None,
    factors: object = None,
) -> tuple[int, _Struct, dict[str, _Struct], _Struct, _Struct]: ...
def late_count(steps: float) -> float: ...
