"""Picks the instruction set that the row primitives run on."""

import os
from importlib import import_module

from fastsgd._kernels.simd.cpu import supported_levels

level = ""
tables: dict[int, object] = {}  # By the item size of the dtype.


def select(name: str) -> None:
    global level
    if name not in supported_levels():
        raise ValueError(
            f"FASTSGD_ISA={name!r} is not available: this processor runs "
            f"{', '.join(supported_levels())}."
        )
    module = import_module(f"{__name__}.{name}")
    tables.update({size: module.table(size) for size in (4, 8)})
    level = name


select(os.environ.get("FASTSGD_ISA", "").lower() or supported_levels()[-1])
