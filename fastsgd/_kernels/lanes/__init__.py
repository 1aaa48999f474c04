"""Dual steps for a block of outputs at once, compiled for each instruction set."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from fastsgd._kernels import simd

if TYPE_CHECKING:
    from fastsgd._kernels.lanes.level import Level


def compiled() -> "Level":
    return _module(simd.level)


@cache
def _module(level: str) -> "Level":
    return import_module(f"{__name__}.{level}")
