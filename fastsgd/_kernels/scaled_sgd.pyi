from collections.abc import Mapping
from enum import IntEnum
from typing import TypeAlias

from numpy import ndarray

_Struct: TypeAlias = dict[str, float]

class ScheduleKind(IntEnum):
    CONSTANT = ...
    OPTIMAL = ...
    INVSCALING = ...
    PA1 = ...
    PA2 = ...

def run(
    rows: object,
    targets: object,
    order: ndarray,
    weights: ndarray,
    intercepts: ndarray,
    scratch: ndarray,
    problem: Mapping[str, object],
    schedule: Mapping[str, float],
    clock: _Struct,
    seen: _Struct,
    tally: _Struct,
) -> tuple[int, _Struct, _Struct, _Struct]: ...
