"""Whether so much memory can be had."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

# A container's allowance, under version 2 and version 1 of Linux's control groups.
ALLOWANCES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def can_hold(n_bytes: int) -> bool:
    """A system may grant more than it has, and kill the process that goes on to use it."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in ALLOWANCES:
        with suppress(OSError, ValueError):  # There is none, or it is "max".
            limits.append(int(Path(path).read_bytes()))
    try:
        # Untouched pages cost nothing, but they count against the process's own limits.
        return n_bytes <= min(limits) and np.empty(n_bytes, np.uint8).size == n_bytes
    except MemoryError:
        return False
