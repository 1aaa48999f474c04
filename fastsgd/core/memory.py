"""Whether so much memory can be had."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

MEMBERSHIPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the controller's name: version 2 of Linux's control groups has none, and version 1 has one.
LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def allowances() -> Iterator[int]:
    """The limits of this process's control group, and of each group that contains it."""
    with suppress(OSError):  # Not Linux.
        for line in MEMBERSHIPS.read_bytes().splitlines():
            _, controller, own = os.fsdecode(line).split(":", 2)
            if controller in LIMIT_FILES:
                for group in (Path(own), *Path(own).parents):
                    folder = GROUPS / controller / group.relative_to("/")
                    with suppress(OSError, ValueError):  # There is none, or it is "max".
                        yield int((folder / LIMIT_FILES[controller]).read_bytes())


def can_hold(n_bytes: int) -> bool:
    """A system may grant more than it has, and kill the process that goes on to use it."""
    limit = min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *allowances()])
    try:
        # Untouched pages cost nothing, but they count against the process's own limits.
        return n_bytes <= limit and np.empty(n_bytes, np.uint8).size == n_bytes
    except MemoryError:
        return False
