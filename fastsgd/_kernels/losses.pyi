from collections.abc import Mapping
from enum import IntEnum

from numpy import ndarray

class LossKind(IntEnum):
    HINGE = ...  # The others are in losses.pxd, and are looked up by name.

def evaluate_rows(
    loss: Mapping[str, float], targets: object, scores: ndarray
) -> tuple[ndarray, ndarray]: ...
